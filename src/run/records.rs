//! What the starts of Terraform inside one `run` tell each other, and that run. Each record is a small
//! file in its scratch directory, and goes with it.

use super::settings::RunSettings;
use crate::{
    fs::{self, private},
    terraform::{consent::Allowance, plan::SIZE_LIMIT},
    text::digest,
};
use std::path::{Path, PathBuf};

/// There are none under a `run` of an earlier release.
pub struct Records(Option<PathBuf>);

impl Records {
    pub fn of(settings: &RunSettings) -> Self {
        Self(settings.records.clone())
    }

    /// The first to write a record decides its content.
    fn write(&self, name: &str, content: &str) {
        if let Some(directory) = &self.0 {
            let _ = private::create(&directory.join(name), content.as_bytes());
        }
    }

    fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.0.as_ref()?.join(name)).ok()
    }

    pub fn note_start(&self) {
        self.write("started", "");
    }

    pub fn has_start(&self) -> bool {
        self.read("started").is_some()
    }

    pub fn note_exit_code(&self, code: u8) {
        self.write("exit-code", &code.to_string());
    }

    pub fn exit_code(&self) -> Option<u8> {
        self.read("exit-code")?.parse().ok()
    }

    /// By its content, as a script may copy or move it.
    fn name_of_plan(file: &Path) -> Option<String> {
        let content = file
            .is_file()
            .then(|| fs::read(file, SIZE_LIMIT as usize))?;
        Some(format!("plan-{}", digest([content.ok()?])))
    }

    pub fn note_plan(&self, file: &Path) {
        Self::name_of_plan(file).inspect(|name| self.write(name, ""));
    }

    pub fn has_plan(&self, file: &Path) -> bool {
        Self::name_of_plan(file).is_some_and(|name| self.read(&name).is_some())
    }

    /// Gives whether an allowance without a mark has served something else than `object` before.
    pub fn note_use(&self, given: &Allowance, object: &str) -> bool {
        let name = format!("allowed-{}", digest([given.to_string()]));
        self.write(&name, object);
        self.read(&name).is_some_and(|first| first != object)
    }
}
