//! `config sync`: the clusters of many profiles or SSO roles, in one write.

mod again;
mod discovery;

use super::{
    editor::{Editor, Writing},
    protect::protect_synced,
};
use crate::{
    cli::flags::{PluginArgs, TokenTarget},
    eks::{
        plugin::PluginCommand,
        register::Registrar,
        sync::{Choices, Summary, SyncOptions, SyncRecords, SyncRequest, fingerprints, reconcile},
    },
    kubeconfig::edit::{Edit, Scope},
    report::{
        self, Code, Error, Result,
        text::{count, name_list},
    },
    sys::{
        environment::Environment,
        process::paste::{flag, shell_word},
    },
};
use clap::Args;
use indexmap::IndexSet;
use std::path::Path;

/// The flags that `--again` takes from its records.
const RECORDED: [&str; 10] = [
    "profile",
    "sso_session",
    "account",
    "sso_role",
    "region",
    "all_regions",
    "exclude",
    "alias",
    "protect",
    "command",
];

#[derive(Args)]
pub struct SyncArgs {
    /// An AWS profile, or a pattern such as 'team-*'; may repeat [default: the active one]
    #[arg(long, value_name = "GLOB", conflicts_with_all = ["sso_session", "account", "sso_role"])]
    profile: Vec<String>,
    /// Use the accounts and roles of this sso-session's login, and write entries that need no profile
    #[arg(long, value_name = "NAME")]
    sso_session: Option<String>,
    /// Only the accounts whose name or id matches; may repeat [default: all of the login]
    #[arg(long, value_name = "GLOB", requires = "sso_session")]
    account: Vec<String>,
    /// Use every role that matches; may repeat [default: an account's only role, else ask]
    #[arg(long, value_name = "GLOB", requires = "sso_session")]
    sso_role: Vec<String>,
    /// An AWS region; may repeat, or have commas [default: each profile's own]
    #[arg(long, value_name = "NAME")]
    region: Vec<String>,
    /// Every region, except those that are not enabled or that a policy denies
    #[arg(long)]
    all_regions: bool,
    /// Repeat the syncs that made this kubeconfig's contexts, each with its own flags
    #[arg(long, conflicts_with_all = RECORDED)]
    again: bool,
    /// Leave out the clusters of this name or pattern, and never prune their contexts; may repeat
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Each context's name, from {profile}, {account}, {account_name}, {role}, {region} and {name} [default: the ARN]
    #[arg(long, value_name = "TEMPLATE")]
    alias: Option<String>,
    /// Remove kubemoor's contexts for these profiles or roles whose clusters are gone
    #[arg(long)]
    prune: bool,
    /// Protect the synced contexts whose name or cluster name matches; may repeat
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    #[command(flatten)]
    plugin: PluginArgs,
    #[command(flatten)]
    writing: Writing,
}

impl SyncArgs {
    fn options(&self, environment: &Environment) -> Result<SyncOptions> {
        // A relative path must mean the same when the sync is repeated in another directory.
        let command = match self.plugin.command.as_deref() {
            Some(path) if path != "absolute" => {
                Some(PluginCommand::new(Some(path), environment)?.text)
            }
            other => other.map(str::to_owned),
        };
        Ok(SyncOptions {
            profiles: self.profile.clone(),
            sso_session: self.sso_session.clone(),
            accounts: self.account.clone(),
            sso_roles: self.sso_role.clone(),
            regions: regions(&self.region)?,
            all_regions: self.all_regions,
            alias: self.alias.clone(),
            exclude: self.exclude.clone(),
            protect: self.protect.clone(),
            prune: self.prune,
            command,
        })
    }
}

pub fn run(args: &SyncArgs, environment: &Environment, token_target: TokenTarget) -> Result<u8> {
    if args.again {
        return again::run(args, environment, token_target);
    }
    let request = SyncRequest::new(args.options(environment)?, environment);
    let failures = sync(request, None, &args.writing, environment, token_target)?;
    failures.iter().for_each(report::print_error);
    Ok(failures.first().map_or(0, |first| first.code as u8))
}

/// What `--again` knows of a sync, besides its request.
#[derive(Clone, Copy)]
struct Repeat<'a> {
    /// The kubeconfig that it is recorded for, and whether `--kubeconfig` had named that.
    file: &'a Path,
    is_named: bool,
    /// `--prune` beside `--again` holds for this time only.
    also_prunes: bool,
}

/// Returns the failures that did not keep the rest from being written.
fn sync(
    mut request: SyncRequest,
    repeat: Option<Repeat>,
    writing: &Writing,
    environment: &Environment,
    token_target: TokenTarget,
) -> Result<Vec<Error>> {
    let editor = Editor::new(writing, environment)?;
    let members = &editor.transaction.members;
    let (file, is_named) = match repeat {
        Some(repeat) => (repeat.file, repeat.is_named),
        None => (
            &*members.paths[members.named.unwrap_or(members.default())],
            members.named.is_some(),
        ),
    };
    let environment = &match repeat {
        Some(_) => request.environment(environment),
        None => environment.clone(),
    };
    let choices = Choices::new(&request.options)?;
    let prunes = request.options.prune || repeat.is_some_and(|repeat| repeat.also_prunes);
    // If a file cannot be read now, all its entries later count as written during the listing.
    let before = editor.read_leniently();
    let fleet = discovery::discover(&mut request, &choices, repeat.is_some(), environment)?;

    let mut wanted = Default::default();
    let (mut name_taken, mut overtaken, mut foreign_and_gone) =
        <(Vec<_>, Vec<_>, Vec<_>)>::default();
    let mut unused_patterns = Vec::new();
    let edit = |scope: &Scope| {
        let registrar = Registrar::new(scope, environment, token_target);
        let mut reconciliation = reconcile(&registrar, &fleet, &choices, &before, prunes)?;
        let contexts = &mut reconciliation.request.contexts;
        unused_patterns = protect_synced(scope, contexts, &request.options.protect, token_target)?;
        name_taken = reconciliation.name_taken;
        overtaken = reconciliation.overtaken;
        foreign_and_gone = reconciliation.foreign_and_gone;
        wanted = reconciliation.fingerprints;
        Ok(Edit::Upsert(reconciliation.request))
    };
    let outcome = editor.apply(edit, |scope, plan| Ok(Summary::of(scope, plan)))?;
    editor.warn_if_kuberc_blocks(&outcome.result.plan);
    for pattern in unused_patterns {
        report::warn(format!(
            "--protect `{pattern}` matches no synced context, so it protects nothing"
        ));
    }

    if !writing.dry_run && !fleet.listed.is_empty() {
        let present = fingerprints(&outcome.result.plan.after, token_target);
        let saved = SyncRecords::of(file, environment).save(&request, is_named, &wanted, &present);
        report_record(saved, &request.options);
    }

    let Summary {
        added,
        updated,
        pruned,
        unchanged,
    } = &outcome.result.review;
    for (done, names) in [("added", added), ("updated", updated), ("pruned", pruned)] {
        if !names.is_empty() {
            report::note(format!("{done} {}", name_list(names)));
        }
    }
    for reason in fleet.unusable.iter().chain(&name_taken) {
        report::warn(format!("skipped: {reason}"));
    }
    if !overtaken.is_empty() {
        report::warn(format!(
            "these contexts were skipped, because they were changed while AWS was being listed: {}",
            name_list(&overtaken)
        ));
    }
    if !foreign_and_gone.is_empty() {
        report::warn(format!(
            "these contexts' clusters are gone, but they do not run kubemoor and so are not pruned; to remove them: {}",
            remove_command(&foreign_and_gone, writing)
        ));
    }
    let skipped = fleet.unusable.len() + name_taken.len() + overtaken.len();
    let counts = format!(
        "{} added, {} updated, {} pruned, {skipped} skipped, {unchanged} up to date",
        added.len(),
        updated.len(),
        pruned.len()
    );
    editor.announce(&outcome, &counts);

    let mut failures = fleet.failures;
    if !name_taken.is_empty() {
        failures.push(
            Code::Usage
                .error(format!("{} could not be added, because other contexts have their names", count(name_taken.len(), "cluster")))
                .hint(format!("choose other names with --alias '{}', or `kubemoor config rename` the contexts in the way", choices.distinct_alias)),
        );
    }
    Ok(failures)
}

/// `saved` has the request that this sync has replaced in the records.
fn report_record(saved: Result<Option<SyncRequest>>, options: &SyncOptions) {
    match saved {
        Ok(replaced) => {
            let patterns = replaced.into_iter().flat_map(|it| it.options.protect);
            for pattern in patterns.filter(|it| !options.protect.contains(it)) {
                report::warn(format!(
                    "the last run of this sync had {}; without it, --again will not protect new contexts",
                    flag("--protect", &pattern)
                ));
            }
        }
        Err(error) => report::warn(format!(
            "--again will not know of this sync: {}",
            error.message
        )),
    }
}

fn regions(values: &[String]) -> Result<Vec<String>> {
    let names = values.iter().flat_map(|value| value.split(','));
    let names: IndexSet<_> = names.map(|name| name.trim().to_owned()).collect();
    if names.contains("") {
        return Err(Code::Usage
            .error("a name in the value of --region is empty")
            .hint("if the value comes from a variable, check that the variable is set"));
    }
    Ok(names.into_iter().collect())
}

fn remove_command(contexts: &[String], writing: &Writing) -> String {
    let mut words = vec!["kubemoor config remove".to_owned()];
    let file = writing.kubeconfig.as_ref();
    words.extend(file.map(|file| flag("--kubeconfig", &file.to_string_lossy())));
    if contexts.iter().any(|name| name.starts_with('-')) {
        words.push("--".to_owned());
    }
    words.extend(contexts.iter().map(|name| shell_word(name).into_owned()));
    words.join(" ")
}
