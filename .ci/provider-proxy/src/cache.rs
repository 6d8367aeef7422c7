//! What one provider has answered before, cut down to the types that the tests name.

use crate::Result;
use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    process,
};

/// For a method that returns schemas, the fields of its response that map a type's name to one.
pub fn maps_of_types(method: &str) -> Option<&'static [usize]> {
    match method {
        // Resources, data sources, ephemeral resources, list resources and actions.
        "GetSchema" | "GetProviderSchema" => Some(&[2, 3, 8, 9, 11]),
        "GetResourceIdentitySchemas" => Some(&[1]),
        _ => None,
    }
}

pub struct Cache {
    directory: PathBuf,
    provider: String,
}

impl Cache {
    pub fn beside(own_path: &Path, provider: &Path) -> Self {
        Self {
            directory: own_path.with_file_name(""),
            provider: provider
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{}.{name}", self.provider))
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path(name)).ok()
    }

    /// Other tests may read the entry at the same time.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let temporary = self.path(&format!("{name}.{}", process::id()));
        fs::write(&temporary, content)?;
        Ok(fs::rename(temporary, self.path(name))?)
    }

    /// Drops each entry of these maps whose key is not a line of the file `types`.
    pub fn keep_named_types(&self, mut message: &[u8], maps: &[usize]) -> Result<Vec<u8>> {
        let types = fs::read_to_string(self.directory.join("types"))?;
        let types: HashSet<&[u8]> = types.lines().map(str::as_bytes).collect();
        let mut kept = Vec::new();
        while !message.is_empty() {
            let before = message;
            let (number, mut entry) = take_field(&mut message)?;
            if !maps.contains(&number) || types.contains(take_field(&mut entry)?.1) {
                kept.extend_from_slice(&before[..before.len() - message.len()]);
            }
        }
        Ok(kept)
    }
}

/// Takes one field of a Protocol Buffers message. Those of these responses are all length-delimited.
fn take_field<'a>(message: &mut &'a [u8]) -> Result<(usize, &'a [u8])> {
    let (tag, length) = (take_varint(message)?, take_varint(message)?);
    let value = message.split_off(..length).filter(|_| tag & 7 == 2);
    Ok((tag >> 3, value.ok_or("a field is not length-delimited")?))
}

fn take_varint(bytes: &mut &[u8]) -> Result<usize> {
    let last = bytes.iter().position(|byte| *byte < 0x80);
    let digits = last.and_then(|last| bytes.split_off(..=last));
    let digits = digits.ok_or("a number is cut short")?.iter().rev();
    Ok(digits.fold(0, |value, digit| value << 7 | usize::from(digit & 0x7F)))
}
