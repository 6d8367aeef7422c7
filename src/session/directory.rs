//! The directory that holds the kubeconfigs of one `shell` or `exec`, from its start to its removal.
//!
//! kubectl takes a missing file to mean localhost:8080. So when a session ends, each kubeconfig stays
//! for 30 days with nothing in it but a current context that does not exist, and any process that
//! outlives the session fails.
//!
//! The directory is `KIND-files/DAY/NAME/`, and the locked marker `KINDs/DAY.NAME` exists until the
//! session has been ended. So killed and expired sessions are found without visiting every session.

use super::{copies::save_local_entries, hooks::tmux, state};
use crate::{
    eks::protection::{Protection, permit},
    kubeconfig::{
        document::Document,
        files::{ENDED_EXEC, ENDED_SHELL},
        store::transaction::{Members, Transaction, WriteMode},
    },
    report::{IoContext, Result},
    sys::{
        environment::Environment,
        fs::{
            claim::{Claim, Occupant},
            private,
        },
        time::unix_seconds,
    },
};
use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

pub const SHELL_FILE: &str = "shell.yaml";
const SECONDS_A_DAY: u64 = 24 * 60 * 60;
const KEPT_FOR: Duration = Duration::from_secs(30 * SECONDS_A_DAY);
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
pub struct Kind {
    command: &'static str,
    /// How a marker of the current format starts.
    marker_header: &'static str,
    ended_context: &'static str,
}

/// A shell's marker is its `ShellFile` as JSON, so that an edit can refresh the shell.
pub const SHELL: Kind = Kind {
    command: "shell",
    marker_header: r#"{"version":3,"#,
    ended_context: ENDED_SHELL,
};
pub const EXEC: Kind = Kind {
    command: "exec",
    marker_header: "kubemoor exec (format 1)\n",
    ended_context: ENDED_EXEC,
};

impl Kind {
    pub fn ended_kubeconfig(&self) -> String {
        format!(
            "# A `kubemoor {}` that has ended (format 2). This stops whatever has outlived it.\n\
             apiVersion: v1\nkind: Config\ncurrent-context: {}\n",
            self.command, self.ended_context
        )
    }

    /// Ends the sessions that were killed, and returns the markers of the others.
    pub fn open_sessions(&'static self, environment: &Environment) -> Vec<PathBuf> {
        let sweep = |place: PathBuf| {
            let [markers, days] = self
                .directory_names()
                .map(|name| private::own_directory(&place, &name));
            self.end_killed(&markers, &days, environment)
        };
        state::all(environment).flat_map(sweep).collect()
    }

    fn directory_names(&self) -> [String; 2] {
        ["s", "-files"].map(|suffix| format!("{}{suffix}", self.command))
    }

    fn end_killed(
        &'static self,
        markers: &Path,
        days: &Path,
        environment: &Environment,
    ) -> Vec<PathBuf> {
        let mut open = private::list(markers);
        open.retain(|marker| {
            let Some((day, name)) = day_and_name(marker) else {
                return false;
            };
            let Occupant::Leftover(claim) = Claim::inspect(marker, self.marker_header) else {
                return true;
            };
            drop(SessionDirectory {
                kind: self,
                path: days.join(day).join(name),
                marker: marker.clone(),
                claim: Some(claim),
                written: HashMap::new(),
                environment,
            });
            false
        });
        open
    }
}

/// Dropping this ends the session.
pub struct SessionDirectory<'a> {
    kind: &'static Kind,
    pub path: PathBuf,
    marker: PathBuf,
    claim: Option<Claim>,
    /// What each file was written with, so that only a changed one is parsed again.
    written: HashMap<PathBuf, String>,
    environment: &'a Environment,
}

impl<'a> SessionDirectory<'a> {
    pub fn for_exec(environment: &'a Environment) -> Result<Self> {
        Self::create(&EXEC, |_| Ok(EXEC.marker_header.into()), environment)
    }

    /// `marker_content` is given the path of the new directory.
    pub fn create(
        kind: &'static Kind,
        marker_content: impl Fn(&Path) -> io::Result<Vec<u8>>,
        environment: &'a Environment,
    ) -> Result<Self> {
        state::in_first_usable(environment, |place| {
            let [markers, days] = kind
                .directory_names()
                .map(|name| state::directory(place, &name));
            let (markers, days, today) = (markers?, days?, today());
            kind.end_killed(&markers, &days, environment);
            let day = days.join(&today);
            if !day.exists() {
                remove_expired(&days, &markers);
                private::create_directories(&day)?;
            }
            let path = private::scratch_directory_in(&day)?;
            let name = path.file_name().unwrap_or_default().display();
            let marker = markers.join(format!("{today}.{name}"));
            Ok(Self {
                kind,
                claim: Some(Claim::create(&marker, &marker_content(&path)?)?),
                path,
                marker,
                written: HashMap::new(),
                environment,
            })
        })
    }

    /// Writes one more kubeconfig for `exec`, and returns its path.
    pub fn add_kubeconfig(&mut self, text: String) -> Result<PathBuf> {
        let path = self
            .path
            .join(format!("config-{}.yaml", self.written.len()));
        let created = private::create(&path, text.as_bytes());
        self.note_copies_only(&path, text);
        created.writing(&path).map(|_| path)
    }

    /// As long as the file has this text, it has no local entries to save.
    pub fn note_copies_only(&mut self, path: &Path, text: String) {
        self.written.insert(path.to_owned(), text);
    }

    /// Lets `command` use the context with this protection until the session ends, and no other protected one.
    pub fn permit(&self, command: &mut Command, protection: Option<Protection>) {
        for (name, value) in permit::variables(protection, &self.marker) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// Saves the local entries of a kubeconfig and empties it. Returns `false`, and leaves the file as
    /// it is, if they cannot be saved.
    fn end_kubeconfig(&self, path: &Path) -> bool {
        tmux::clean_up(path, self.environment);
        let save = |bytes: &[u8]| {
            self.written
                .get(path)
                .is_some_and(|text| text.as_bytes() == bytes)
                || Document::parse(bytes.to_vec()).ok().is_none_or(|last| {
                    save_local_entries(&last.config(), path, || self.real_paths(), self.environment)
                })
        };
        let seen = fs::read(path).unwrap_or_default();
        if !save(&seen) {
            return false;
        }
        let ended = self.kind.ended_kubeconfig().into_bytes();
        // Other terminals refresh a shell's file, so it is replaced under its locks. That can fail,
        // for example on the lock of a kubectl that was killed with the shell.
        if *self.kind == SHELL
            && let Ok(outcome) = Transaction::new(
                self.environment,
                Members::only(path),
                WriteMode::Write,
                Some(LOCK_TIMEOUT),
            )
            .replace(|last| Ok(((last != seen).then(|| last.to_vec()), ended.clone())))
        {
            // A process that outlives the shell may have written in between.
            if let Some(last) = outcome.result {
                save(&last);
            }
        } else if overwrite(path, &ended).is_err() {
            let _ = fs::remove_file(path);
        }
        true
    }

    /// The user's own files, which only a shell's marker lists.
    fn real_paths(&self) -> Vec<PathBuf> {
        let marker = fs::read(&self.marker).unwrap_or_default();
        let marker: serde_json::Value = serde_json::from_slice(&marker).unwrap_or_default();
        serde_json::from_value(marker["real_paths"].clone()).unwrap_or_default()
    }
}

impl Drop for SessionDirectory<'_> {
    fn drop(&mut self) {
        let mut is_saved = *self.kind != SHELL || self.end_kubeconfig(&self.path.join(SHELL_FILE));
        for path in private::list(&self.path) {
            if *self.kind == EXEC && path.extension() == Some("yaml".as_ref()) {
                is_saved &= self.end_kubeconfig(&path);
            } else if is_saved && !path.ends_with(SHELL_FILE) {
                let _ = fs::remove_file(path);
            }
        }
        // A day expires by its modification time, which a session that ends later must renew.
        if let Some(day) = self.path.parent().filter(|day| !day.ends_with(today())) {
            let _ = tempfile::NamedTempFile::new_in(day);
        }
        if !is_saved {
            // The marker stays, so that a later command tries again.
            std::mem::forget(self.claim.take());
        }
    }
}

/// Writing in place needs no free space. A rename over the file would also make ext4 flush it.
fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)
}

fn today() -> String {
    (unix_seconds(SystemTime::now()) / SECONDS_A_DAY).to_string()
}

fn day_and_name(marker: &Path) -> Option<(&str, &str)> {
    let (day, name) = marker.file_name()?.to_str()?.split_once('.')?;
    (!day.is_empty()).then_some((day, name))
}

fn remove_expired(days: &Path, markers: &Path) {
    let markers = private::list(markers);
    for directory in private::list(days) {
        let mut open = markers.iter().filter_map(|marker| day_and_name(marker));
        let is_old = private::is_older_than(&directory, KEPT_FOR);
        if is_old && !open.any(|(day, _)| directory.ends_with(day)) {
            let _ = fs::remove_dir_all(&directory);
        }
    }
}
