//! Reads the copy of the configuration inside a saved plan. Terraform applies that copy, even if the
//! files have been changed or deleted since.

use super::{
    Configuration, Dialect,
    files::{FILE_LIMIT, ModuleRecord, OUR_HEADER, Reader, is_override},
};
use crate::{
    sys::fs,
    terraform::address::{Address, Step},
};
use std::{fs::File, io, path::Path, rc::Rc};
use zip::ZipArchive;

impl Configuration {
    /// Returns `None` if the plan is not a zip archive, as when OpenTofu has encrypted it. `root` is
    /// used only to name files in messages.
    pub fn in_saved_plan(plan: &Path, root: &Path, dialect: Dialect) -> Option<Self> {
        let mut archive = ZipArchive::new(fs::open(plan).ok()?).ok()?;
        let manifest = read(&mut archive, "tfconfig/modules.json").ok()?;
        let records: Vec<ModuleRecord> = serde_json::from_slice(&manifest).ok()?;
        let entries = archive.file_names().flatten();
        let mut entries: Vec<_> = entries.map(|name| name.to_string()).collect();
        entries.sort();

        let mut reader = Reader::new(root, dialect);
        for record in records {
            let mut module = reader.empty_module(&record.dir);
            let prefix = format!("tfconfig/m-{}/", record.key);
            let entries = entries.iter();
            let mut names = Vec::from_iter(entries.filter_map(|entry| entry.strip_prefix(&prefix)));
            names.sort_by_key(|name| is_override(name));
            for name in names {
                let entry = format!("{prefix}{name}");
                reader.add_file(&mut module, name.as_ref(), read(&mut archive, &entry));
            }
            let calls = record.key.split('.').filter(|name| !name.is_empty());
            let address = calls.fold(Address::default(), |caller, name| {
                caller.call(Step::named(name))
            });
            let modules = &mut reader.configuration.modules;
            modules.insert(address, Rc::new(module));
        }
        Some(reader.finish())
    }
}

fn read(archive: &mut ZipArchive<File>, name: &str) -> io::Result<Vec<u8>> {
    let mut bytes = fs::read_limited(archive.by_name(name)?, FILE_LIMIT, 0)?;
    // A plan that was made with the rescue's copy of a file does not hold the original.
    if name.ends_with(".tofu") && bytes.starts_with(OUR_HEADER.as_bytes()) {
        bytes.drain(..OUR_HEADER.len());
    }
    Ok(bytes)
}
