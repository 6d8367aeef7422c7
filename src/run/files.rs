//! Puts a rescue's files into each module's directory, for the length of one call of Terraform.
//!
//! A run holds a lock on its files. Other runs wait while it does, and remove them if it was killed.

use crate::{
    report::{self, Code, Result},
    sys::{
        fs::{
            claim::{Claim, Occupant},
            private,
        },
        process::supervisor::Supervisor,
    },
    terraform::{
        config::{Configuration, OUR_HEADER},
        rescue::{Files, ModuleFiles},
    },
};
use indexmap::IndexSet;
use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

const PATIENCE: Duration = Duration::from_secs(30 * 60);
const POLLING: Duration = Duration::from_millis(100);

/// Dropping this removes the files, each before those that it refers to.
pub struct Placed(Vec<Claim>);

impl Drop for Placed {
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

/// What killed runs have left among a configuration's files.
pub fn leftovers(written: &Configuration) -> impl Iterator<Item = &Path> {
    let files = written.our_files.iter().map(AsRef::as_ref);
    files.filter(|file| Claim::is_abandoned(file))
}

/// Removes what a killed run left. Gives whether a run that is still alive has files here.
fn sweep(directory: &Path) -> bool {
    let mut candidates = private::list(directory);
    candidates.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let may_be_a_copy = name.ends_with(".tofu") && path.with_extension("tf").exists();
        name.contains("kubemoor") && name.ends_with(".tf") || may_be_a_copy
    });
    candidates.sort_by_key(|path| !path.to_string_lossy().ends_with("_override.tf"));
    let mut is_in_use = false;
    for path in candidates {
        match Claim::inspect(&path, OUR_HEADER) {
            Occupant::InUse => is_in_use = true,
            Occupant::Leftover(_removed_on_drop) => {
                report::trace(format!("removing the leftover {}", path.display()));
            }
            Occupant::Nothing | Occupant::Foreign => {}
        }
    }
    is_in_use
}

/// Waits until no other run has files in any of the configuration's directories, and then puts ours
/// there, if there are any. Holds nothing while it waits, and returns early if a signal arrives.
pub fn place(
    files: Option<&Files>,
    written: &Configuration,
    supervisor: &mut Supervisor,
) -> Result<io::Result<Placed>> {
    let all = written.modules.values();
    let directories: IndexSet<_> = all.map(|module| &module.directory).collect();
    let modules = files.map_or(&[][..], |files| &files.modules);
    let (started, mut has_told) = (Instant::now(), false);
    while supervisor.interrupted().is_none() {
        // Every directory is swept, even after one turns out to be in use.
        if directories.iter().filter(|one| sweep(one)).count() == 0 {
            let mut placed = Placed(Vec::new());
            match modules.iter().try_for_each(|module| placed.add(module)) {
                // Another run was quicker.
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                result => return Ok(result.map(|()| placed)),
            }
        }
        if started.elapsed() > PATIENCE {
            let patience = crate::sys::time::duration(PATIENCE);
            return Err(Code::Locked
                .error(format!(
                    "another `kubemoor run` has been planning with these modules for {patience}"
                ))
                .hint("let it finish or end it, and try again"));
        }
        if !std::mem::replace(&mut has_told, true) {
            report::note("kubemoor: waiting for another run's plan with these modules");
        }
        std::thread::sleep(POLLING);
    }
    Ok(Ok(Placed(Vec::new())))
}

impl Placed {
    fn add(&mut self, module: &ModuleFiles) -> io::Result<()> {
        let directory = &module.directory;
        let mut create = |name: String, content: &str| {
            let content = [OUR_HEADER, content].concat();
            Claim::create(&directory.join(name), content.as_bytes()).map(|claim| self.0.push(claim))
        };
        create(declarations_name(directory), &module.declarations)?;
        create(overrides_name(directory), &module.overrides)?;
        (module.copies.iter()).try_for_each(|(name, text)| create(name.clone(), text))
    }
}

/// The first name that none of the user's files has. Every run chooses the same one.
fn declarations_name(directory: &Path) -> String {
    let is_users = |stem: &str| {
        let occupant = Claim::inspect(&directory.join(format!("{stem}.tf")), OUR_HEADER);
        // OpenTofu would read this one in place of ours.
        matches!(occupant, Occupant::Foreign) || directory.join(format!("{stem}.tofu")).exists()
    };
    let mut stem = "kubemoor".to_owned();
    while is_users(&stem) {
        stem += "_";
    }
    stem + ".tf"
}

/// Override files count in the order of their names, and ours must be the last.
fn overrides_name(directory: &Path) -> String {
    const USUAL: &str = "kubemoor_override.tf";
    let listed = private::list(directory);
    let names = listed.iter().filter_map(|path| path.file_name()?.to_str());
    match names.filter(|name| name.contains("override.t")).max() {
        Some(last) if last >= USUAL => format!("{last}.{USUAL}"),
        _ => USUAL.to_owned(),
    }
}
