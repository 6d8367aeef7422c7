//! Gives each provider that had no host the values that its own block has in the current state.
//!
//! No provider can so get another's cluster or credentials, and no cloud is asked anything.
//! `terraform console` evaluates the block, and an override file brings the values into the plan.

pub mod files;
mod obstacle;
mod overrides;
mod selection;
pub mod shown;
mod state;

use super::{console, driver::Driver};
use crate::{
    error::Result,
    report,
    terraform::{Hostless, hcl, invocation::with_path},
};
use files::GeneratedFiles;
use obstacle::Obstacle;
use overrides::{PhaseTest, Rescue};
use selection::Selection;
use shown::ShownPlan;
use state::PulledState;
use std::{ffi::OsString, io::ErrorKind, path::PathBuf};

const VALUES: &str = "saved.tfvars.json";
const MARKER: &str = "planning";

#[derive(Default)]
pub struct Preparation {
    pub rescued: Vec<Hostless>,
    pub refused: Vec<(Hostless, Obstacle)>,
    /// The rescued providers whose token comes from the state.
    with_stored_token: Vec<String>,
    placed: Option<Placed>,
}

/// All that is on disk for the length of the attempt.
struct Placed {
    _files: GeneratedFiles,
    values: PathBuf,
    marker: PathBuf,
}

pub fn prepare(driver: &mut Driver, hostless: Vec<Hostless>) -> Result<Preparation> {
    let mut preparation = Preparation::default();
    if hostless.is_empty() {
        return Ok(preparation);
    }
    let (shown, root) = (ShownPlan::read(driver.scratch), driver.configuration.root());
    driver.typed_variables = shown.required_variables(root);
    (driver.typed_variables).retain(|(name, _)| driver.environment.even_if_empty(name).is_none());

    let mut selections = Vec::new();
    for provider in hostless {
        match Selection::new(root, &provider) {
            Ok(selection) => selections.push((provider, selection)),
            Err(obstacle) => preparation.refused.push((provider, obstacle)),
        }
    }
    files::await_absence(&driver.invocation.directory(), driver.supervisor)?;
    let sources = selections
        .iter()
        .flat_map(|(_, selection)| selection.sources());
    let mut values = console::evaluate(driver, &sources.collect::<Vec<_>>())?.into_iter();
    let needs_state = (selections.iter()).any(|(provider, _)| !provider.deferred.is_empty());
    let state = needs_state.then(|| PulledState::pull(driver)).transpose()?;
    let (state, is_destroy) = (state.unwrap_or_default(), driver.invocation.is_destroy());

    let mut rescues = Vec::new();
    for (provider, selection) in selections {
        let own_values = values.by_ref().take(selection.sources().count()).collect();
        match selection.fill(own_values, &provider, &state, is_destroy) {
            Ok(rescue) => {
                if selection::has_stored_token(&rescue) {
                    let name = provider.provider.name.clone();
                    preparation.with_stored_token.push(name);
                }
                rescues.push(rescue);
                preparation.rescued.push(provider);
            }
            Err(obstacle) => preparation.refused.push((provider, obstacle)),
        }
    }
    if !rescues.is_empty() {
        preparation.place(driver, &rescues, &shown)?;
    }
    Ok(preparation)
}

impl Preparation {
    fn place(&mut self, driver: &mut Driver, rescues: &[Rescue], shown: &ShownPlan) -> Result<()> {
        let (directory, marker) = (driver.invocation.directory(), driver.scratch.file(MARKER));
        let test = if shown.knows_applying() {
            PhaseTest::Builtin
        } else {
            PhaseTest::Marker(&marker)
        };
        let helm_takes_blocks = hcl::locked_providers(&directory)
            .iter()
            .any(|locked| locked.address.ends_with("/helm") && locked.major_version < 3);
        let generated = overrides::generate(rescues, &test, helm_takes_blocks);
        let mut remaining_tries = 100;
        let created = loop {
            match GeneratedFiles::create(&directory, &generated.declarations, &generated.overrides)
            {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists && remaining_tries > 0 => {
                    files::await_absence(&directory, driver.supervisor)?;
                    remaining_tries -= 1;
                }
                other => break other,
            }
        };
        match created {
            Ok(files) => {
                let values = generated.variables.to_string();
                driver.scratch.write(VALUES, values.as_bytes())?;
                driver.scratch.write(MARKER, b"")?;
                self.placed = Some(Placed {
                    _files: files,
                    values: driver.scratch.file(VALUES),
                    marker,
                });
            }
            Err(cause) => {
                let obstacle = Obstacle::ReadOnlyDirectory(cause.kind().to_string());
                let providers = self.rescued.drain(..);
                (self.refused).extend(providers.map(|provider| (provider, obstacle.clone())));
                self.with_stored_token.clear();
            }
        }
        Ok(())
    }

    /// What the plan needs beside the user's own arguments.
    pub fn arguments(&self) -> Vec<OsString> {
        let placed = self.placed.iter();
        placed
            .map(|placed| with_path("-var-file", &placed.values))
            .collect()
    }

    pub fn remove_files(&mut self) {
        if let Some(placed) = self.placed.take() {
            let _ = std::fs::remove_file(&placed.marker);
            let _ = std::fs::remove_file(&placed.values);
        }
    }

    pub fn uses_a_stored_token(&self) -> bool {
        !self.with_stored_token.is_empty()
    }

    pub fn announce_rescues(&self) {
        for provider in &self.rescued {
            announce(provider, "the values that it has in the state");
        }
    }

    /// The SOURCE's kubeconfig takes over the providers that were refused.
    pub fn announce_fallbacks(&mut self) {
        if self.refused.is_empty() {
            report::note("kubemoor: planning again, this time with the SOURCE's kubeconfig");
        }
        for (provider, _) in self.refused.drain(..) {
            announce(&provider, "the SOURCE's kubeconfig");
        }
    }

    pub fn explain_refusals(&self) {
        for (provider, obstacle) in &self.refused {
            report::warn(obstacle.describe(provider));
        }
    }

    pub fn explain_stored_tokens(&self, terraform: &str) {
        for name in &self.with_stored_token {
            report::warn(format!(
                "provider `{name}` used the token in the state, which may have expired\n\
                 cure: if the cluster refused it, renew it with: {terraform} apply -refresh-only"
            ));
        }
    }
}

fn announce(provider: &Hostless, remedy: &str) {
    report::note(format!(
        "kubemoor: provider `{}` had no host\n{}\nplanning again with {remedy}",
        provider.provider.name,
        provider.why.join("\n")
    ));
}
