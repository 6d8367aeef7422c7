//! Adds a section at the end of the AWS config, and changes no other byte.

use super::files;
use crate::{
    aws::cache::{Cache, PATIENCE},
    report::{Code, Error, IoContext, Result},
    sys::{
        digest::digest,
        encoding,
        environment::Environment,
        fs::{self, links, owner, private},
    },
};
use std::{
    fmt,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// The caller has checked that no part holds a line break or a bracket.
pub struct NewSection<'a> {
    pub header: String,
    pub settings: &'a [(&'a str, &'a str)],
}

impl NewSection<'_> {
    fn lines(&self) -> Vec<String> {
        let settings = self.settings.iter();
        let settings = settings.map(|(key, value)| format!("{key} = {value}"));
        let header = format!("[{}]", self.header);
        [header].into_iter().chain(settings).collect()
    }

    /// What follows `old` in the new file, in the encoding and with the line endings of `old`.
    fn bytes_after(&self, old: &[u8]) -> Option<Vec<u8>> {
        let (mut text, encoding) = encoding::decode(old).ok()?;
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        if !text.is_empty() {
            let missing = if text.ends_with('\n') { 1 } else { 2 };
            text += &newline.repeat(missing);
        }
        text += &(self.lines().join(newline) + newline);
        Some(encoding::encode(text, encoding).strip_prefix(old)?.to_vec())
    }
}

/// The file that the AWS config's path leads to, after any symlinks.
pub struct ConfigFile(PathBuf);

impl fmt::Display for ConfigFile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.display().fmt(formatter)
    }
}

impl ConfigFile {
    /// Fails if `section` could not be added, so that this is known before the login.
    pub fn writable(environment: &Environment, section: &NewSection) -> Result<Self> {
        let named = files::locate(environment, "AWS_CONFIG_FILE", "config");
        let named = named.filter(|path| !path.as_os_str().is_empty());
        let named = named.ok_or_else(|| {
            Code::Write
                .error("there is no place for the AWS config")
                .hint("set HOME, and unset AWS_CONFIG_FILE if it is empty")
        })?;
        let path = links::resolve(&named).writing(&named)?;
        let problem = match path.ancestors().find(|nearest| nearest.exists()) {
            Some(nearest) if nearest == path && !path.is_file() => "it is not a regular file",
            Some(nearest) if is_read_only(nearest) => "it is read-only",
            _ => return Ok(Self(path)),
        };
        Err(cannot_add(&path, problem, section))
    }

    /// Returns whether it added the section. `is_there` is asked while other kubemoors are kept out.
    pub fn append_unless(
        &self,
        is_there: impl Fn() -> Result<bool>,
        section: &NewSection,
        cache: &Cache,
    ) -> Result<bool> {
        const ATTEMPTS: usize = 5;
        let path = &self.0;
        let _lock = cache.lock(&digest([path.as_os_str().as_encoded_bytes()]), PATIENCE);
        for _ in 0..ATTEMPTS {
            let old = read(path).reading(path, Code::Credentials)?;
            if is_there()? {
                return Ok(false);
            }
            let addition = section.bytes_after(old.as_deref().unwrap_or_default());
            let addition = addition.ok_or_else(|| cannot_add(path, "it is not text", section))?;
            let added = append(path, old.as_deref(), &addition);
            if added.map_err(|cause| cannot_add(path, cause, section))? {
                return Ok(true);
            }
        }
        let problem = "another program keeps changing it";
        Err(cannot_add(path, problem, section))
    }
}

fn is_read_only(path: &Path) -> bool {
    let is_marked =
        |metadata: std::fs::Metadata| metadata.is_file() && metadata.permissions().readonly();
    !owner::may_write(path) || path.metadata().is_ok_and(is_marked)
}

fn cannot_add(path: &Path, problem: impl fmt::Display, section: &NewSection) -> Error {
    Code::Write
        .error(format!("cannot write {}: {problem}", path.display()))
        .hint(format!(
            "add these lines to your AWS config without their indentation, and run the command again:\n{}",
            section.lines().join("\n")
        ))
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    fs::optional(fs::read_small(path))
}

/// Writes nothing, and returns false, if the file no longer holds `old`.
fn append(path: &Path, old: Option<&[u8]>, addition: &[u8]) -> io::Result<bool> {
    let directory = path.parent().unwrap_or(path);
    private::create_directories(directory)?;
    let has_hard_links = owner::shared_file_number(path).is_some();
    if old.is_some() && (has_hard_links || !owner::may_write(directory)) {
        return append_in_place(path, addition);
    }
    let content = [old.unwrap_or_default(), addition].concat();
    let staged = tempfile::Builder::new()
        .prefix(".kubemoor-")
        .make_in(directory, |staged| private::create(staged, &content))?;
    if old.is_some() && owner::copy_access(staged.as_file(), path).is_err() {
        return append_in_place(path, addition);
    }
    staged.as_file().sync_all()?;
    let staged = staged.into_temp_path();
    if read(path)?.as_deref() != old {
        return Ok(false);
    }
    match fs::rename(&staged, path) {
        // The file is a mount point, as in many containers.
        Err(cause) if cause.kind() == io::ErrorKind::ResourceBusy => {
            append_in_place(path, addition)
        }
        renamed => {
            fs::sync_directory_of(path);
            renamed.map(|()| true)
        }
    }
}

/// For a file that a rename cannot replace. One short write at its end leaves the old bytes alone.
fn append_in_place(path: &Path, addition: &[u8]) -> io::Result<bool> {
    let mut file = File::options().append(true).open(path)?;
    let length = file.metadata()?.len();
    if let Err(cause) = file.write_all(addition) {
        let _ = file.set_len(length);
        return Err(cause);
    }
    file.sync_all().map(|()| true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_section_follows_the_files_encoding_and_line_endings() {
        let section = NewSection {
            header: "s".to_owned(),
            settings: &[("k", "v")],
        };
        let cases: [(&[u8], &[u8]); 6] = [
            (b"", b"[s]\nk = v\n"),
            (b"[a]\n", b"\n[s]\nk = v\n"),
            (b"[a]\n# no end", b"\n\n[s]\nk = v\n"),
            (b"[a]\r\nb = c", b"\r\n\r\n[s]\r\nk = v\r\n"),
            (b"\xEF\xBB\xBF", b"[s]\nk = v\n"),
            (b"\xFF\xFE", b"[\0s\0]\0\n\0k\0 \0=\0 \0v\0\n\0"),
        ];
        for (old, addition) in cases {
            assert_eq!(section.bytes_after(old).unwrap(), addition);
        }
    }
}
