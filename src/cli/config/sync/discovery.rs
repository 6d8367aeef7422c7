//! The part of `config sync` that asks AWS, and asks the user which roles to use.

use crate::{
    aws::{
        Pools,
        fleet::{self, Closure, Survey},
        settings::Settings,
        sso::accounts::AccessPortal,
        target::IdentityFlags,
    },
    cli::config::picker,
    eks::{
        plugin::{PluginCommand, warn_if_keys_beat_the_profile},
        sync::{
            Assignment, Assignments, Choices, Fleet, RoleChoices, SyncRequest, choose_profiles,
            no_role_chosen,
        },
    },
    report::{
        self, Code, Error, Result,
        text::{count, name_list},
    },
    sys::environment::Environment,
};
use std::{collections::BTreeSet, sync::Arc};

/// Also notes in `request` the roles that were chosen, and the account of the default credentials.
pub fn discover(
    request: &mut SyncRequest,
    choices: &Choices,
    is_repeat: bool,
    environment: &Environment,
) -> Result<Fleet> {
    let options = request.options.clone();
    let command = PluginCommand::new(options.command.as_deref(), environment)?;
    let pools = Arc::<Pools>::default();
    let (mut assignments, mut failures) = (Vec::new(), Vec::new());
    let identities = match &options.sso_session {
        Some(session) => {
            if options.uses_default_region() {
                require_a_region(environment)?;
            }
            let portal = AccessPortal::open(environment, session, pools.clone())?;
            (assignments, failures) = choose_roles(&portal, request, is_repeat)?;
            let roles = assignments.iter().flat_map(|it| it.identities(session));
            let identity = |role| IdentityFlags {
                sso: Some(role),
                ..IdentityFlags::default()
            };
            roles.map(identity).collect()
        }
        None => choose_profiles(&options.profiles, environment)?,
    };
    if options.uses_default_credentials() {
        warn_if_keys_beat_the_profile(&Settings::load(environment, None)?);
    }
    let kind = if options.sso_session.is_some() {
        "role"
    } else {
        "profile"
    };
    let survey = fleet::survey(
        environment,
        &identities,
        &options.regions(),
        pools,
        |progress| {
            let (done, total) = (progress.places_done, progress.places);
            let clusters = count(progress.clusters, "cluster");
            let text =
                format!("listed {done} of {total} {kind} and region pairs; {clusters} described");
            report::progress_of(done, total, text);
        },
    );
    if options.uses_default_credentials() {
        pin_account(request, &survey)?;
    }
    note_closed_regions(&survey);
    let mut fleet = Fleet::of(survey.places, &assignments, choices, &command, environment)?;
    fleet.failures.splice(..0, failures);
    if options.uses_default_credentials() && fleet.listed.is_empty() {
        suggest_sso_session(&mut fleet.failures, environment)?;
    }
    Ok(fleet)
}

/// After `login --start-url`, a user has a login but no default credentials.
fn suggest_sso_session(failures: &mut [Error], environment: &Environment) -> Result<()> {
    let sessions = Settings::for_sso_session(environment)?.sso_sessions;
    let failure = failures.iter_mut().find(|it| it.code == Code::Credentials);
    if let Some(failure) = failure.filter(|_| !sessions.is_empty()) {
        *failure = failure.clone().hint(format!(
            "to use the accounts of an SSO login, add --sso-session; available sessions: {}",
            name_list(sessions.keys())
        ));
    }
    Ok(())
}

fn require_a_region(environment: &Environment) -> Result<()> {
    match Settings::for_sso_session(environment)?.region() {
        Some(_) => Ok(()),
        None => Err(Code::Usage
            .error("no AWS region is set")
            .hint("pass --all-regions, or name the regions with --region")),
    }
}

/// Returns the accounts with their chosen roles, and the errors of the accounts that are left out.
fn choose_roles(
    portal: &AccessPortal,
    request: &mut SyncRequest,
    is_repeat: bool,
) -> Result<(Vec<Assignment>, Vec<Error>)> {
    let offered = Assignments::list(portal, &request.options)?;
    let mut failures = offered.failures.clone();
    let patterns = &request.options.sso_roles;
    let undecided = match patterns.is_empty() {
        true => offered.settle(&mut request.roles),
        false => Vec::new(),
    };
    if undecided.is_empty() || picker::has_terminal() {
        ask_for_roles(&undecided, &mut request.roles)?;
    } else if is_repeat {
        // A new account must not stop a scheduled job from refreshing the others.
        let hint = "run `kubemoor config sync --again` in a terminal, where it asks";
        failures.push(no_role_chosen(&undecided).hint(hint));
    } else {
        let hint = "name the roles with --sso-role, which may repeat, or run this in a terminal, where it asks";
        return Err(no_role_chosen(&undecided).hint(hint));
    }
    let chosen = offered.chosen(patterns, &request.roles);
    let unmatched = chosen.iter().filter(|it| it.roles.is_empty());
    let unmatched: Vec<_> = unmatched.map(|it| &it.account.name).collect();
    if !patterns.is_empty() && !unmatched.is_empty() {
        report::note(format!(
            "skipped {} in which no role matches --sso-role: {}",
            count(unmatched.len(), "account"),
            name_list(unmatched)
        ));
    }
    Ok((chosen, failures))
}

/// The first answer on offer is to skip the account, so that a hasty Enter grants nothing.
fn ask_for_roles(undecided: &[&Assignment], choices: &mut RoleChoices) -> Result<()> {
    let mut waiting = undecided.to_vec();
    while let Some(&Assignment { account, roles }) = waiting.first().as_ref() {
        // Each answer's label, its role, and whether it also holds for the accounts still to come.
        let mut answers = vec![("Skip this account".to_owned(), None, false)];
        answers.extend(roles.iter().map(|role| (role.clone(), Some(role), false)));
        for role in roles {
            let offering = waiting.iter().filter(|it| it.roles.contains(role)).count();
            if offering > 1 {
                let label = format!("{role}, in all {offering} remaining accounts that offer it");
                answers.push((label, Some(role), true));
            }
        }
        report::end_progress();
        let labels: Vec<_> = answers.iter().map(|(label, ..)| label.as_str()).collect();
        let (_, role, is_for_all) =
            answers[picker::pick_label(&format!("role in {account}"), &labels)?];
        waiting.retain(|other| {
            let is_answered = other.account.id == account.id
                || is_for_all && role.is_some_and(|role| other.roles.contains(role));
            if is_answered {
                choices.insert(other.account.id.clone(), role.cloned());
            }
            !is_answered
        });
    }
    Ok(())
}

/// Keys in the environment are not recorded, so a repeat checks that they are still for the same account.
fn pin_account(request: &mut SyncRequest, survey: &Survey) -> Result<()> {
    let mut listings = survey.places.iter().flat_map(|place| &place.listing);
    let Some(found) = listings.next().map(|listing| &listing.account) else {
        return Ok(());
    };
    let expected = request.account.get_or_insert_with(|| found.clone());
    if expected == found {
        return Ok(());
    }
    Err(Code::Credentials
        .error(format!(
            "this sync was made in account {expected}, but the credentials are now for account {found}"
        ))
        .hint("set the credentials that it was made with"))
}

fn note_closed_regions(survey: &Survey) {
    let mut parts = Vec::new();
    for (closure, words) in [
        (Closure::NotEnabled, "not enabled"),
        (Closure::Denied, "denied by a policy"),
    ] {
        let mut regions = BTreeSet::new();
        for closed in survey.closed.iter().filter(|it| it.closure == closure) {
            report::trace(format!("{} in {}: {words}", closed.identity, closed.region));
            regions.insert(&closed.region);
        }
        if !regions.is_empty() {
            parts.push(format!("{} {words}", count(regions.len(), "region")));
        }
    }
    if !parts.is_empty() {
        report::note(format!(
            "skipped in one or more accounts: {}; -v lists them",
            parts.join(", ")
        ));
    }
}
