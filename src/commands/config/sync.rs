//! `config sync`: the clusters of many profiles and regions, in one write.

use super::editor::Editor;
use crate::{
    args::{self, config::SyncArgs},
    aws::{fleet, settings::Settings},
    entries::{
        plugin::{PluginCommand, warn_if_keys_beat_the_profile},
        register::Registrar,
        sync::{Fleet, Summary, Template, choose_profiles, reconcile},
    },
    environment::Environment,
    error::{Code, Result},
    kubeconfig::edit::{Edit, Scope},
    report,
    text::{count, name_list},
};
use indexmap::IndexSet;

pub fn run(args: &SyncArgs, environment: &Environment) -> Result<u8> {
    let editor = Editor::new(&args.writing, environment)?;
    let template = args.alias.as_deref().map(Template::parse).transpose()?;
    let command = PluginCommand::new(args.plugin.command.as_deref(), environment)?;
    let identities = choose_profiles(&args.profile, environment)?;
    if args.profile.is_empty() {
        warn_if_keys_beat_the_profile(&Settings::load(environment, None)?);
    }
    let regions: Vec<_> = args
        .region
        .iter()
        .cloned()
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect();
    let places = fleet::survey(environment, &identities, &regions, |progress| {
        report::progress(format!(
            "listed {} of {} places; {} described",
            progress.places_done,
            progress.places,
            count(progress.clusters, "cluster")
        ));
    });
    let fleet = Fleet::of(places, template.as_ref(), &command, environment);

    let mut name_taken = Vec::new();
    let request = |scope: &Scope| {
        let registrar = Registrar::new(scope, environment, args::token_target);
        let reconciliation = reconcile(&registrar, &fleet, args.prune)?;
        name_taken = reconciliation.name_taken;
        Ok(Edit::Upsert(reconciliation.request))
    };
    let outcome = editor.apply(request, |scope, plan| Ok(Summary::of(scope, plan)))?;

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
    let skipped = fleet.unusable.len() + name_taken.len();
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
                .error(format!("{} had no free name", count(name_taken.len(), "cluster")))
                .hint("choose other names with --alias '{profile}-{region}-{name}', or `kubemoor config rename` the contexts in the way"),
        );
    }
    failures.iter().for_each(report::error);
    Ok(failures.first().map_or(0, |first| first.code as u8))
}
