//! What a command asks for. No type here has `Debug`, as they hold secrets.

use crate::kubeconfig::{model::Section, yaml::Tree};
use serde_json::Value;
use std::sync::Arc;

pub enum Edit {
    /// `add`, `import`, `sync` and `restore --missing`.
    Upsert(Upsert),
    /// Removes these contexts, and the clusters and users that only they used.
    Remove(Vec<String>),
    Rename {
        old: String,
        new: String,
    },
    /// Makes this context the current one, and sets its namespace if one is given.
    Use {
        context: String,
        namespace: Option<String>,
    },
    /// Leaves no context current in the files that may be edited.
    UnsetCurrent,
    SetNamespace {
        context: String,
        namespace: String,
    },
    /// `migrate`. Every context that has one of these users is meant.
    ReplaceUsers(Vec<NewUser>),
}

#[derive(Default)]
pub struct Upsert {
    pub contexts: Vec<Wanted>,
    /// The context to make current.
    pub current: Option<String>,
    /// Contexts to remove in the same write.
    pub remove: Vec<String>,
    /// The member that gets all new entries, in place of the usual ones.
    pub destination: Option<usize>,
    /// Entries to add as they are, if nothing has their name or refers to it.
    pub unreferenced: Vec<(Section, String, Value)>,
    /// The version of `destination` that the entries come from.
    pub earlier: Option<Arc<Tree>>,
}

/// A context as a command wants it. Fields that it leaves out, such as a proxy or a user to act as,
/// stay as the context had them.
pub struct Wanted {
    pub name: String,
    /// The context's own fields, such as its namespace.
    pub settings: Value,
    pub cluster: EntryRequest,
    pub user: Option<EntryRequest>,
    /// The cluster's ARN, if EKS has just given this server for it.
    pub described_arn: Option<String>,
}

/// A cluster or user, and the names that it may get. It gets the first that harms no other context.
pub struct EntryRequest {
    /// With absolute paths.
    pub body: Value,
    pub candidates: Vec<Candidate>,
    /// After the candidates, this with the numbers 2, 3 and on.
    pub numbered: String,
}

impl EntryRequest {
    /// Tries the `wanted` name, then `wanted@qualifier` with this `claim`, and then that with numbers.
    pub fn qualified(body: Value, wanted: Candidate, qualifier: &str, claim: NameClaim) -> Self {
        let qualified = format!("{}@{qualifier}", wanted.name);
        Self {
            body,
            candidates: vec![wanted, Candidate::new(&qualified, claim)],
            numbered: format!("{qualified}-"),
        }
    }
}

#[derive(Clone)]
pub struct Candidate {
    pub name: String,
    pub claim: NameClaim,
}

/// What may happen to an entry that has a candidate's name.
#[derive(Clone, Copy, PartialEq)]
pub enum NameClaim {
    /// It may be shared, with contexts on any server, and is never replaced.
    Keep,
    /// It may be shared with contexts on the same server. A context may also replace its own.
    Share,
    /// It may be replaced, if other contexts get no more from that than a renewal.
    Replace,
    /// The command names it, and so also means every context that uses it.
    Demand,
}

impl Candidate {
    pub fn new(name: &str, claim: NameClaim) -> Self {
        Self {
            name: name.to_owned(),
            claim,
        }
    }
}

pub struct NewUser {
    /// The position of the member that holds it.
    pub member: usize,
    pub name: String,
    /// As it is to be written there.
    pub body: Value,
}
