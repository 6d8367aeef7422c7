//! The two files that lie beside the configuration for the length of a second attempt.
//!
//! Whoever holds the first of them has the directory's one second attempt, and other runs wait.

use crate::{
    error::{Code, Result},
    fs::{
        claim::{Claim, Occupant},
        private,
    },
    process::supervisor::Supervisor,
    report, text,
};
use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

const HEADER: &str =
    "# Written by `kubemoor run` for one plan (format 1). It holds no value, and may be deleted.\n";
const PATIENCE: Duration = Duration::from_secs(30 * 60);
const POLLING: Duration = Duration::from_millis(100);

pub struct GeneratedFiles {
    // The overrides use the declarations, so they are the first to go.
    _overrides: Claim,
    _declarations: Claim,
}

/// Removes what a killed run left. Gives whether a living one has files here.
fn sweep(directory: &Path) -> bool {
    let mut candidates = private::list(directory);
    candidates.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains("kubemoor") && name.ends_with(".tf")
    });
    candidates.sort_by_key(|path| !path.to_string_lossy().ends_with("_override.tf"));
    let mut is_in_use = false;
    for path in candidates {
        match Claim::inspect(&path, HEADER) {
            Occupant::InUse => is_in_use = true,
            Occupant::Leftover(_removed_on_drop) => {
                report::trace(format!("removing the leftover {}", path.display()));
            }
            Occupant::Nothing | Occupant::Foreign => {}
        }
    }
    is_in_use
}

/// Returns early if a signal arrives.
pub fn await_absence(directory: &Path, supervisor: &mut Supervisor) -> Result<()> {
    let (started, mut has_told) = (Instant::now(), false);
    while sweep(directory) && supervisor.interrupted().is_none() {
        if started.elapsed() > PATIENCE {
            return Err(Code::Locked
                .error(format!(
                    "another `kubemoor run` has been planning in {} for {}",
                    directory.display(),
                    text::duration(PATIENCE)
                ))
                .hint("let it finish or end it, and try again"));
        }
        if !std::mem::replace(&mut has_told, true) {
            report::note("kubemoor: waiting for another run's plan in this directory");
        }
        std::thread::sleep(POLLING);
    }
    Ok(())
}

impl GeneratedFiles {
    /// Fails with `AlreadyExists` if another run was quicker.
    pub fn create(directory: &Path, declarations: &str, overrides: &str) -> io::Result<Self> {
        let create = |name: &str, content: &str| {
            Claim::create(&directory.join(name), [HEADER, content].concat().as_bytes())
        };
        let _declarations = create(&declarations_name(directory), declarations)?;
        Ok(Self {
            _overrides: create(&overrides_name(directory), overrides)?,
            _declarations,
        })
    }
}

/// The first name that no file of the user's has. Every run comes to the same one.
fn declarations_name(directory: &Path) -> String {
    let is_users = |stem: &str| {
        let occupant = Claim::inspect(&directory.join(format!("{stem}.tf")), HEADER);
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
