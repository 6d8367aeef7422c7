//! The context that `config use -` goes back to.
//!
//! Format 1: `previous/DIGEST-OF-PATH.json` has the last switch that `config use` made in a file.

use super::history::History;
use crate::{
    environment::Environment,
    error::{Code, Result},
    fs::{
        links,
        private::{self, Durability},
    },
    text::digest,
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Switch {
    version: u32,
    from: String,
    to: String,
}

pub struct PreviousContext {
    record: Option<PathBuf>,
    history: History,
}

impl PreviousContext {
    /// `file` is the one that `config use` writes.
    pub fn of(file: &Path, environment: &Environment) -> Self {
        let record = if private::is_in_scratch_directory(file) {
            Some(links::sibling(file, "", ".previous.json"))
        } else {
            let target = links::resolve(file).unwrap_or_else(|_| file.to_owned());
            let name = format!("{}.json", digest([target.as_os_str().as_encoded_bytes()]));
            let state = environment.state_directory();
            state.map(|state| private::own_directory(&state, "previous").join(name))
        };
        let history = History::of(file, environment);
        Self { record, history }
    }

    /// Best effort: the switch has been made.
    pub fn remember(&self, from: &str, to: &str) {
        let Some(record) = &self.record else { return };
        let switch = Switch {
            version: FORMAT,
            from: from.to_owned(),
            to: to.to_owned(),
        };
        let _ = private::trusted_directory(record.parent().unwrap_or(record)).and_then(|()| {
            private::replace(record, &serde_json::to_vec(&switch)?, Durability::Unsynced)
        });
    }

    /// If something other than `config use` chose the current context, the history knows the one before.
    pub fn recall(&self, current: Option<&str>) -> Result<String> {
        let switch = self
            .record
            .as_ref()
            .and_then(|record| private::read_trusted(record).ok());
        let switch = switch.and_then(|bytes| serde_json::from_slice::<Switch>(&bytes).ok());
        let in_history = || {
            let versions = self.history.versions();
            let currents = versions
                .iter()
                .filter_map(|version| Some(version.document()?.config().current()?.to_owned()));
            currents
                .into_iter()
                .find(|name| Some(name.as_str()) != current)
        };
        let previous = match switch.filter(|switch| switch.version == FORMAT) {
            Some(switch) if Some(switch.to.as_str()) == current => Some(switch.from),
            switch => in_history().or(switch.map(|switch| switch.to)),
        };
        previous.ok_or_else(|| {
            Code::Usage
                .error("no previous context is known")
                .hint("name one; `kubemoor config list` shows them")
        })
    }
}
