//! The body of a context, alone and together with its cluster and user.

use super::{
    cluster::Cluster,
    config::Section,
    fields::{fields_mut, text},
    paths,
    user::User,
};
use crate::report::{Code, Result};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Context<'a>(pub &'a Value);

impl<'a> Context<'a> {
    pub fn cluster(self) -> Option<&'a str> {
        self.reference(Section::Cluster)
    }

    pub fn user(self) -> Option<&'a str> {
        self.reference(Section::User)
    }

    pub fn reference(self, section: Section) -> Option<&'a str> {
        text(self.0, section.singular())
    }

    pub fn namespace(self) -> Option<&'a str> {
        text(self.0, "namespace")
    }

    /// The same body, with these entries.
    pub fn referring_to(self, cluster: &str, user: Option<&str>) -> Value {
        Context(&self.with("cluster", Some(cluster))).with("user", user)
    }

    /// The same body, with this namespace or none.
    pub fn in_namespace(self, namespace: Option<&str>) -> Value {
        self.with("namespace", namespace)
    }

    fn with(self, key: &str, value: Option<&str>) -> Value {
        let mut body = self.0.clone();
        match value {
            Some(value) => fields_mut(&mut body).insert(key.to_owned(), value.into()),
            None => fields_mut(&mut body).shift_remove(key),
        };
        body
    }
}

/// A context with its cluster and user, all with absolute paths. It has no `Debug`, as it holds secrets.
#[derive(Clone, PartialEq)]
pub struct Resolved {
    pub context: Value,
    pub cluster: Value,
    pub user: Value,
}

impl Resolved {
    pub fn context(&self) -> Context<'_> {
        Context(&self.context)
    }

    pub fn cluster(&self) -> Cluster<'_> {
        Cluster(&self.cluster)
    }

    pub fn user(&self) -> User<'_> {
        User(&self.user)
    }

    pub fn server(&self) -> &str {
        self.cluster().server().unwrap_or_default()
    }

    /// Fails on fields that are each valid, but that client-go rejects in combination.
    pub fn check_consistent(&self) -> Result<()> {
        let invalid = |problem: &str, hint: &str| Err(Code::Kubeconfig.error(problem).hint(hint));
        if let Some((file, data)) = paths::set_twice(&self.cluster).or(paths::set_twice(&self.user))
        {
            return invalid(
                &format!("both `{file}` and `{data}` are set, which clients reject"),
                "remove one of them",
            );
        }
        let cluster = self.cluster();
        let uses_tls = !self.server().starts_with("http://");
        if cluster.has_authority() && uses_tls && cluster.skips_verification() {
            return invalid(
                "the cluster has both a CA and insecure-skip-tls-verify, which clients reject",
                "remove one of them",
            );
        }
        if cluster.has_authority() && !self.server().contains("://") {
            return invalid(
                "the cluster's `server` has no scheme, so clients speak plain HTTP to it",
                "put https:// before it",
            );
        }
        Ok(())
    }
}
