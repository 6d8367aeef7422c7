//! `config sync`: the clusters of many profiles and regions, in one write.

use super::{
    editor::{Editor, Writing},
    protect::protect_synced,
};
use crate::{
    aws::{fleet, settings::Settings},
    cli::flags::{PluginArgs, TokenTarget},
    eks::{
        plugin::{PluginCommand, warn_if_keys_beat_the_profile},
        register::Registrar,
        sync::{Choices, Fleet, Summary, choose_profiles, reconcile},
    },
    kubeconfig::edit::{Edit, Scope},
    report::{
        self, Code, Result,
        text::{count, name_list},
    },
    sys::{
        environment::Environment,
        process::paste::{flag, shell_word},
    },
};
use clap::Args;
use indexmap::IndexSet;

#[derive(Args)]
pub struct SyncArgs {
    /// An AWS profile, or a pattern such as 'team-*'; may repeat [default: the active one]
    #[arg(long, value_name = "GLOB")]
    profile: Vec<String>,
    /// An AWS region; may repeat, or have commas [default: each profile's own]
    #[arg(long, value_name = "NAME")]
    region: Vec<String>,
    /// Leave out the clusters of this name or pattern, and never prune their contexts; may repeat
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Each context's name, from {profile}, {account}, {region} and {name} [default: the ARN]
    #[arg(long, value_name = "TEMPLATE")]
    alias: Option<String>,
    /// Remove kubemoor's contexts for these profiles whose clusters are gone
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

pub fn run(args: &SyncArgs, environment: &Environment, token_target: TokenTarget) -> Result<u8> {
    let editor = Editor::new(&args.writing, environment)?;
    let choices = Choices::new(args.alias.as_deref(), &args.exclude)?;
    let command = PluginCommand::new(args.plugin.command.as_deref(), environment)?;
    let identities = choose_profiles(&args.profile, environment)?;
    if args.profile.is_empty() {
        warn_if_keys_beat_the_profile(&Settings::load(environment, None)?);
    }
    let regions = regions(&args.region)?;
    // If a file cannot be read now, all its entries later count as written during the listing.
    let before = editor.read_leniently();
    let places = fleet::survey(environment, &identities, &regions, |progress| {
        let (done, total) = (progress.places_done, progress.places);
        let clusters = count(progress.clusters, "cluster");
        let text =
            format!("listed {done} of {total} profile and region pairs; {clusters} described");
        report::progress_of(done, total, text);
    });
    let fleet = Fleet::of(places, &choices, &command, environment)?;

    let (mut name_taken, mut overtaken, mut foreign_and_gone) =
        <(Vec<_>, Vec<_>, Vec<_>)>::default();
    let mut unused_patterns = Vec::new();
    let request = |scope: &Scope| {
        let registrar = Registrar::new(scope, environment, token_target);
        let mut reconciliation = reconcile(&registrar, &fleet, &choices, &before, args.prune)?;
        let contexts = &mut reconciliation.request.contexts;
        unused_patterns = protect_synced(scope, contexts, &args.protect, token_target)?;
        name_taken = reconciliation.name_taken;
        overtaken = reconciliation.overtaken;
        foreign_and_gone = reconciliation.foreign_and_gone;
        Ok(Edit::Upsert(reconciliation.request))
    };
    let outcome = editor.apply(request, |scope, plan| Ok(Summary::of(scope, plan)))?;
    editor.warn_if_kuberc_blocks(&outcome.result.plan);
    for pattern in unused_patterns {
        report::warn(format!(
            "--protect `{pattern}` matches no synced context, so it protects nothing"
        ));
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
            remove_command(&foreign_and_gone, args)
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
                .hint("choose other names with --alias '{profile}-{region}-{name}', or `kubemoor config rename` the contexts in the way"),
        );
    }
    failures.iter().for_each(report::print_error);
    Ok(failures.first().map_or(0, |first| first.code as u8))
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

fn remove_command(contexts: &[String], args: &SyncArgs) -> String {
    let mut words = vec!["kubemoor config remove".to_owned()];
    let file = args.writing.kubeconfig.as_ref();
    words.extend(file.map(|file| flag("--kubeconfig", &file.to_string_lossy())));
    if contexts.iter().any(|name| name.starts_with('-')) {
        words.push("--".to_owned());
    }
    words.extend(contexts.iter().map(|name| shell_word(name).into_owned()));
    words.join(" ")
}
