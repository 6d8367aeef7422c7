//! What a plan does to one resource.

use super::values::{Unparsed, Values, marked};
use crate::terraform::{
    address::Address,
    catalog::{self, AZAPI_RESOURCE},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    #[default]
    Nothing,
    Create,
    Read,
    Update,
    Replace,
    Delete,
}

/// Why Terraform chose an action.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reason {
    #[default]
    NotGiven,
    Tainted,
    Requested,
    Triggered,
    OutOfCount,
    OutOfForEach,
    SwitchedOff,
    /// A data source has an argument that is unknown until apply.
    ArgumentUnknown,
    Other,
}

#[derive(Default)]
pub struct Change {
    pub address: Address,
    /// The resource's address in the state, if a `moved` block is pending.
    pub moved_from: Option<Address>,
    pub action: Action,
    pub reason: Reason,
    /// The change is to an old object that an unfinished replacement left behind.
    pub deposed: bool,
    /// A replacement that drops the old object from the state instead of deleting it.
    pub forgets: bool,
    /// A replacement that makes the new object while the old one still exists.
    pub creates_first: bool,
    /// The attributes that force a replacement, as `ignore_changes` spells them.
    pub forced_by: Vec<String>,
    /// The resource is a cluster, or a cluster's data source.
    pub is_cluster: bool,
    /// A planned value holds the name of a file that a rescue adds, as a listing of the directory would.
    pub names_a_rescue_file: bool,
    /// The names of the top-level attributes that are unknown until apply, separated by spaces.
    pub(super) unknown: String,
    /// All attributes are kept for a cluster and for an access entry. For anything else that is
    /// destroyed, only its names, its ids and the attributes that force the replacement are kept.
    pub(super) before: Option<Box<Values>>,
    /// Kept only for a cluster, an access entry, and a data source that is not read until apply.
    pub(super) after: Option<Box<Values>>,
}

impl Action {
    /// Reads the list of actions in a plan's JSON, or the one word in a stream.
    pub(super) fn from_words(words: &str) -> Self {
        let has = |word| words.contains(word);
        let ends_old_object = has("delete") || has("forget");
        match words {
            _ if has("replace") || has("create") && ends_old_object => Self::Replace,
            _ if has("delete") => Self::Delete,
            _ if has("create") => Self::Create,
            _ if has("read") => Self::Read,
            _ if has("update") => Self::Update,
            _ => Self::Nothing,
        }
    }
}

impl Reason {
    /// A plan's JSON, a stream and a log word these reasons differently, but around the same word.
    pub(super) fn of_replacement(words: &str) -> Option<Self> {
        match words {
            _ if words.contains("tainted") => Some(Self::Tainted),
            _ if words.contains("request") => Some(Self::Requested),
            _ if words.contains("trigger") => Some(Self::Triggered),
            _ => None,
        }
    }

    /// Reads the `action_reason` of a plan's JSON, or the `reason` in a stream.
    pub(super) fn from_code(code: &str) -> Self {
        match code {
            "" => Self::NotGiven,
            _ if code.ends_with("count_index") => Self::OutOfCount,
            _ if code.ends_with("each_key") => Self::OutOfForEach,
            _ if code.ends_with("no_module") || code.ends_with("enabled_false") => {
                Self::SwitchedOff
            }
            _ if code.ends_with("config_unknown") => Self::ArgumentUnknown,
            _ => Self::of_replacement(code).unwrap_or(Self::Other),
        }
    }
}

impl Change {
    pub(super) fn new(address: Address, action: Action, reason: Reason) -> Self {
        Self {
            is_cluster: catalog::is_cluster(address.resource_type()),
            address,
            action,
            reason,
            ..Self::default()
        }
    }

    pub fn before(&self) -> Option<&Values> {
        self.before.as_deref()
    }

    pub fn after(&self) -> Option<&Values> {
        self.after.as_deref()
    }

    /// Whether this attribute is unknown until apply. With `None`, whether any attribute is.
    pub fn is_unknown(&self, attribute: Option<&str>) -> bool {
        let mut unknown = self.unknown.split_whitespace();
        unknown.any(|name| attribute.is_none_or(|wanted| name == wanted))
    }

    /// The deletion of a data source destroys nothing.
    pub fn is_destructive(&self) -> bool {
        matches!(self.action, Action::Replace | Action::Delete) && !self.address.is_data()
    }

    /// What the plan does to a resource that it destroys.
    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Replace => "replaces",
            _ => "deletes",
        }
    }

    /// The ids and ARNs of the object that the plan destroys.
    pub fn destroyed_identifiers(&self) -> impl Iterator<Item = &str> {
        self.before().into_iter().flat_map(Values::identifiers)
    }

    pub fn destroys_aws_auth(&self) -> bool {
        self.is_destructive()
            && catalog::may_be_aws_auth(self.address.resource_type())
            && self.destroyed_identifiers().any(catalog::is_id_of_aws_auth)
    }

    /// Whether the plan makes a new object at this address, be it the first or a replacement.
    pub fn creates_an_object(&self) -> bool {
        matches!(self.action, Action::Create | Action::Replace)
    }

    pub fn changes_an_object(&self) -> bool {
        !matches!(self.action, Action::Nothing | Action::Read)
    }

    /// A cluster's name in its cloud, unless that is sensitive. For a replacement, this is the old name.
    pub fn cluster_name(&self) -> Option<&str> {
        let names = [self.before(), self.after()].into_iter().flatten();
        let name = names.filter_map(Values::name).next();
        name.filter(|_| self.is_cluster)
    }

    /// The name of the cluster that replaces this one, if the name changes.
    pub fn new_name(&self) -> Option<&str> {
        let name = self.after()?.name();
        name.filter(|_| self.action == Action::Replace && name != self.cluster_name())
    }
}

/// `vpc_config` for `vpc_config[0].subnet_ids`.
pub fn top_level(attribute: &str) -> &str {
    attribute.split(['.', '[']).next().unwrap_or(attribute)
}

/// A change is converted as soon as it is read, so that the values of all are never in memory at once.
#[derive(Deserialize)]
#[serde(from = "WireChange")]
pub(super) struct PlannedChange(pub Rc<Change>);

#[derive(Deserialize)]
struct WireChange {
    address: Address,
    previous_address: Option<Address>,
    deposed: Option<IgnoredAny>,
    action_reason: Option<String>,
    change: ChangeBody,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChangeBody {
    actions: Vec<String>,
    replace_paths: Option<Vec<Vec<Value>>>,
    before: Unparsed,
    before_sensitive: Unparsed,
    after: Unparsed,
    after_sensitive: Unparsed,
    after_unknown: Unparsed,
}

impl From<WireChange> for PlannedChange {
    fn from(wire: WireChange) -> Self {
        let body = wire.change;
        let actions = body.actions.join(" ");
        let paths = body.replace_paths.iter().flatten();
        let paths = paths.map(|path| attribute_path(path));
        let reason = Reason::from_code(&wire.action_reason.unwrap_or_default());
        let mut change = Change {
            moved_from: wire.previous_address,
            names_a_rescue_file: (body.after.as_ref())
                .is_some_and(|after| after.get().contains("kubemoor_override.tf")),
            deposed: wire.deposed.is_some(),
            forgets: actions.contains("forget"),
            creates_first: actions.starts_with("create "),
            forced_by: paths.filter(|path| !path.is_empty()).collect(),
            unknown: marked(&body.after_unknown).join(" "),
            ..Change::new(wire.address, Action::from_words(&actions), reason)
        };
        let kind = change.address.resource_type();
        let before = || Values::parse(&body.before, &body.before_sensitive);
        let after = || Values::parse(&body.after, &body.after_sensitive);
        change.is_cluster |=
            kind == AZAPI_RESOURCE && (before().is_azure_cluster() || after().is_azure_cluster());
        let is_kept_whole = change.is_cluster || catalog::grants_access(kind);
        if is_kept_whole {
            change.before = Some(Box::new(before()));
        } else if change.is_destructive() {
            let before = before();
            let has_own_id = !before.borrows_its_id(kind);
            let is_kept = |name: &str| {
                let mut forced = change.forced_by.iter();
                ["arn", "name", "cluster_name"].contains(&name)
                    || name == "id" && has_own_id
                    || forced.any(|attribute| top_level(attribute) == name)
            };
            change.before = Some(Box::new(before.keeping(is_kept)));
        }
        if is_kept_whole || change.action == Action::Read {
            change.after = Some(Box::new(after()));
        }
        Self(change.into())
    }
}

/// Spells a path from `replace_paths`, up to the first step that is neither a name nor an index. In a
/// set, that step is the element's value, which may be secret.
fn attribute_path(steps: &[Value]) -> String {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let spelled = steps.iter().map_while(|step| match step {
        Value::String(name) if is_name(name) => Some(format!(".{name}")),
        Value::Number(index) => Some(format!("[{index}]")),
        _ => None,
    });
    let path: String = spelled.collect();
    path.trim_start_matches('.').to_owned()
}
