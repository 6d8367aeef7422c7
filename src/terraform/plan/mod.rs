//! Reads a plan from its JSON, from the stream of `plan -json`, or from a text log. A plan can be very
//! large, so only what the analysis needs is kept.

mod change;
mod event;
mod failure;
mod json;
mod log;
mod outline;
mod read;
mod state;
mod state_file;
mod values;

pub use change::{Action, Change, Reason, top_level};
pub use failure::{ErrorKind, Failure, PluginFault};
pub use read::{SIZE_LIMIT, too_large};
pub use state::StateResource;
pub use state_file::instances_in_state_file;
pub use values::Values;

use crate::{
    report::diagnostic::Place,
    terraform::{
        address::Address,
        config::{Configuration, OUR_VARIABLE},
    },
};
use indexmap::IndexSet;
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc};

/// What a plan was read from, which decides how much it can show.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PlanFormat {
    /// `show -json`: the state and the configuration, but not the errors. An outline counts as this too.
    Json,
    /// `plan -json`: the errors, but no configuration.
    Stream,
    /// What Terraform prints for people. It shows about as much as a stream.
    Log,
    /// Nothing has been planned.
    #[default]
    NoPlan,
}

/// Does not implement `Debug`, because variables may be secrets.
#[derive(Default)]
pub struct Plan {
    pub form: PlanFormat,
    /// In a Terragrunt log, the unit whose plan it is.
    pub unit: String,
    pub errored: bool,
    /// A log says that the error came while planning, and so not while applying.
    pub(super) says_planning_failed: bool,
    /// Terraform 1.5's JSON does not say whether the plan failed.
    pub hides_outcome: bool,
    /// The plan says that it leaves out a part of the configuration. Older versions never say so.
    pub is_targeted: bool,
    pub changes: Vec<Rc<Change>>,
    /// What the refresh found to be gone.
    pub deleted_outside: IndexSet<Address>,
    pub state: Vec<Rc<StateResource>>,
    pub failures: Vec<Failure>,
    /// The `-target` flags that an error asks for, because they name pending moves.
    pub missing_targets: Vec<Address>,
    pub configuration: Configuration,
    pub variables: BTreeMap<String, Value>,
    /// The output in which a rescue's refresh-only plan reports the providers' settings.
    pub rescue_output: Value,
    pub is_opentofus: bool,
    /// The log shows that Terraform was started by `kubemoor run`.
    pub ran_under_kubemoor: bool,
    /// Why a part of the log must have been missed, if any was.
    pub gap: Option<String>,
    /// A stream or a log reached the summary at its end.
    pub(super) is_whole: bool,
    pub(super) version: String,
}

impl Plan {
    /// Compares the version of Terraform, or returns `None` if the plan does not give one.
    pub fn is_at_least(&self, major: u32, minor: u32) -> Option<bool> {
        let parts = self.version.split('.').map_while(|part| part.parse().ok());
        let version: Vec<u32> = parts.collect();
        (!version.is_empty()).then(|| version >= vec![major, minor])
    }

    /// Whether it is certain that the errors came while planning.
    pub fn failed_while_planning(&self) -> bool {
        self.says_planning_failed || self.form == PlanFormat::Json && self.errored
    }

    /// Before Terraform 1.1, a deletion never says why.
    pub fn gives_reasons(&self) -> bool {
        self.is_at_least(1, 1).unwrap_or(true)
    }

    /// Whether `apply` must be given the variables again. Older versions refuse variables beside a saved
    /// plan. Newer ones compare them with the plan's, and need the ephemeral ones, which a plan leaves
    /// out.
    pub fn is_applied_with_variables(&self) -> bool {
        let root = self.configuration.root();
        let mut declared = root.into_iter().flat_map(|root| root.variables.keys());
        let has_ephemeral_variable = declared.any(|name| !self.variables.contains_key(name));
        self.is_at_least(1, 11) == Some(true) || has_ephemeral_variable
    }

    /// Terraform demands that any targets include both ends of every pending move.
    pub fn ends_of_moves(&self) -> impl Iterator<Item = Address> {
        let ends = |change: &Rc<Change>| Some([change.moved_from.clone()?, change.address.clone()]);
        self.changes.iter().filter_map(ends).flatten()
    }

    /// What `run` passed into this plan, or null.
    pub fn our_variable(&self) -> &Value {
        self.variables.get(OUR_VARIABLE).unwrap_or(&Value::Null)
    }

    /// A stream or a log shows the state only by what it refreshes.
    pub(super) fn note_refresh(&mut self, address: Address) {
        self.state.push(Rc::new(StateResource {
            address,
            ..StateResource::default()
        }));
    }

    pub(super) fn note_error(&mut self, text: &str, address: Option<&str>, place: Option<Place>) {
        self.errored = true;
        self.failures.push(Failure::new(text, address, place));
    }
}
