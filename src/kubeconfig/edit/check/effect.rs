//! What kubectl does with a context.

use crate::{
    kubeconfig::{
        files::{Files, Located},
        model::{Cluster, Entry, Section, User, fields::Fields},
    },
    report::Result,
};
use serde_json::Value;

/// Has no `Debug`: it holds secrets.
#[derive(Clone, Default, PartialEq)]
pub struct Effect {
    pub namespace: Option<String>,
    pub connection: Connection,
    pub credentials: Fields,
    pub impersonation: Fields,
}

#[derive(Clone, Default, PartialEq)]
pub struct Connection {
    pub address: Option<String>,
    pub authority: Fields,
    pub skips_verification: bool,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
}

impl Connection {
    pub fn of(cluster: Cluster) -> Self {
        Self {
            address: cluster.address(),
            authority: cluster.authority(),
            skips_verification: cluster.skips_verification(),
            tls_server_name: cluster.tls_server_name().map(str::to_owned),
            proxy_url: cluster.proxy_url().map(str::to_owned),
        }
    }
}

/// A context and the entries that it gets.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub context: Located<'a>,
    pub cluster: Option<Located<'a>>,
    pub user: Option<Located<'a>>,
}

impl<'a> Lookup<'a> {
    pub fn of(files: &'a Files, context: Located<'a>) -> Self {
        Self {
            context,
            cluster: files.referenced(context.entry, Section::Cluster),
            user: files.referenced(context.entry, Section::User),
        }
    }

    pub fn by_name(files: &'a Files, name: &str) -> Option<Self> {
        Some(Self::of(files, files.find(Section::Context, name)?))
    }

    /// Whether both have the very same cluster and user, which spares reading those.
    pub fn has_same_entries(&self, other: &Self) -> bool {
        let address = |found: Option<Located>| found.map(|found| found.entry as *const Entry);
        address(self.cluster) == address(other.cluster) && address(self.user) == address(other.user)
    }

    pub fn namespace(&self) -> Option<&'a str> {
        self.context.entry.text("namespace")
    }

    pub fn name_of(&self, section: Section) -> Option<&'a str> {
        self.context.entry.reference(section)
    }

    pub fn effect(&self) -> Result<Effect> {
        let body = |found: Option<Located>| found.map_or(Ok(Value::Null), |found| found.anchored());
        let (cluster, user) = (body(self.cluster)?, body(self.user)?);
        Ok(Effect {
            namespace: self.namespace().map(str::to_owned),
            connection: Connection::of(Cluster(&cluster)),
            credentials: User(&user).credentials(),
            impersonation: User(&user).impersonation(),
        })
    }
}

impl Effect {
    /// The first thing in which two differ, for a message.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let (ours, theirs) = (&self.connection, &other.connection);
        let differences = [
            (ours.address != theirs.address, "server"),
            (ours.proxy_url != theirs.proxy_url, "proxy"),
            (ours != theirs, "TLS settings"),
            (self.credentials != other.credentials, "credentials"),
            (self.impersonation != other.impersonation, "user to act as"),
            (self.namespace != other.namespace, "namespace"),
        ];
        let found = differences.into_iter().find(|(differs, _)| *differs);
        found.map(|(_, what)| what)
    }
}

/// Equal for the same fields in any order.
pub fn fingerprint(fields: &Fields) -> String {
    let mut value = Value::Object(fields.clone());
    value.sort_all_objects();
    value.to_string()
}
