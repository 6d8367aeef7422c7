//! The contexts of another kubeconfig as an edit, and the differences that need the user's consent.

use crate::{
    kubeconfig::{
        edit::{Candidate, EntryRequest, NameClaim, Scope, Upsert, Wanted},
        files::{Files, Located},
        model::{
            Cluster, Context, Resolved, Section, User,
            fields::{fields_mut, is_set},
        },
    },
    report::{Code, Result},
};
use serde_json::Value;

/// One context to import, with the names that it asks for.
#[derive(Clone)]
pub struct Incoming {
    pub name: String,
    pub cluster_name: String,
    pub user_name: Option<String>,
    pub bodies: Resolved,
}

pub fn request(scope: &Scope, contexts: &[Incoming], overwrite: bool) -> Result<Upsert> {
    let mut request = Upsert::default();
    for incoming in contexts {
        let wanted = incoming.wanted(&scope.seen)?;
        if !overwrite && let Some(conflict) = incoming.conflict(&wanted, &scope.seen)? {
            let error = Code::Usage
                .error(conflict)
                .hint("keep both with --alias NAME, or replace it with --overwrite");
            return Err(scope.mention_later_members(error));
        }
        request.contexts.push(wanted);
    }
    Ok(request)
}

/// Tries the name that the context's entry has already, if one is given, before the wanted name.
fn entry_request(
    body: Value,
    own: Option<&str>,
    wanted: Candidate,
    qualifier: &str,
) -> EntryRequest {
    let mut request = EntryRequest::qualified(body, wanted, qualifier, NameClaim::Share);
    let own = own.map(|name| Candidate::new(name, NameClaim::Replace));
    request.candidates.splice(..0, own);
    request
}

impl Incoming {
    /// A field of the context that has the incoming one's name now.
    fn present_field<'a>(&self, files: &'a Files, key: &str) -> Option<&'a str> {
        files.find(Section::Context, &self.name)?.entry.text(key)
    }

    /// The cluster or user of that context.
    fn present_entry<'a>(&self, files: &'a Files, section: Section) -> Option<Located<'a>> {
        files.find(section, self.present_field(files, section.singular())?)
    }

    fn is_on_our_server(&self, cluster: &Located) -> bool {
        Cluster(cluster.entry.body()).address() == self.bodies.cluster().address()
    }

    /// The cluster entry that the import would refresh: the context's own if that is on the same server,
    /// else the one with the import's name for it.
    fn counterpart<'a>(&'a self, files: &'a Files) -> Option<Located<'a>> {
        self.present_entry(files, Section::Cluster)
            .filter(|own| self.is_on_our_server(own))
            .or_else(|| files.find(Section::Cluster, &self.cluster_name))
    }

    fn wanted(&self, files: &Files) -> Result<Wanted> {
        let mut settings = self.bodies.context.clone();
        // minikube, for one, spells out the namespace that means "none chosen".
        let has_namespace = self.present_field(files, "namespace").is_some();
        if has_namespace && Context(&settings).namespace() == Some("default") {
            settings = Context(&settings).in_namespace(None);
        }

        let mut cluster = self.bodies.cluster.clone();
        let counterpart = self.counterpart(files);
        let counterpart = counterpart.filter(|found| self.is_on_our_server(found));
        if let Some(found) = counterpart {
            keep_form_of_authority(&mut cluster, &found.anchored()?);
        }
        let own_cluster = counterpart.map(|found| found.name);
        let wanted_cluster = Candidate::new(&self.cluster_name, NameClaim::Replace);
        let user_name = self.user_name.as_ref();
        Ok(Wanted {
            name: self.name.clone(),
            settings,
            cluster: entry_request(cluster, own_cluster, wanted_cluster, &self.name),
            user: user_name.map(|name| self.user_request(name, files)),
            described_arn: None,
        })
    }

    fn user_request(&self, name: &str, files: &Files) -> EntryRequest {
        let cluster = &self.cluster_name;
        // `oc` names a user `LOGIN/CLUSTER` after the server's own answer, so there the same name means
        // the same person. Elsewhere other credentials are a refresh only for a context that had the user.
        let is_login = name.ends_with(&format!("/{cluster}"))
            && !name.starts_with("arn:")
            && self.bodies.user().token().is_some();
        let wanted = match is_login {
            true => Candidate::new(name, NameClaim::Replace),
            false => Candidate::new(name, NameClaim::Share),
        };
        let own = self.present_field(files, "user");
        let given_earlier = own.filter(|own| own.starts_with(&format!("{name}@{cluster}")));
        entry_request(self.bodies.user.clone(), given_earlier, wanted, cluster)
    }

    fn conflict(&self, wanted: &Wanted, files: &Files) -> Result<Option<String>> {
        let has_server = |cluster: &Located| cluster.entry.text("server").is_some();
        let of_context =
            |difference| format!("context `{}` already exists, with {difference}", self.name);
        let own_cluster = self.present_entry(files, Section::Cluster);
        if own_cluster.is_some_and(|own| has_server(&own) && !self.is_on_our_server(&own)) {
            return Ok(Some(of_context("another server")));
        }
        if let Some(found) = self.counterpart(files).filter(has_server)
            && let Some(difference) =
                cluster_difference(Cluster(&found.anchored()?), Cluster(&wanted.cluster.body))
        {
            let name = found.name;
            return Ok(Some(format!(
                "cluster `{name}` already exists, with {difference}"
            )));
        }
        let Some(old) = self.present_entry(files, Section::User) else {
            return Ok(None);
        };
        Ok(user_difference(User(&old.anchored()?), self.bodies.user()).map(of_context))
    }
}

/// The same certificate as a file and as data is no change, so the form that is there stays.
fn keep_form_of_authority(new: &mut Value, old: &Value) {
    let content = |body| Cluster(body).read_authority().ok().flatten();
    let both = content(&*new).zip(content(old));
    if both.is_some_and(|(new, old)| new.trim_ascii() == old.trim_ascii()) {
        let fields = fields_mut(new);
        fields.retain(|key, _| !Cluster::AUTHORITY_KEYS.contains(&key.as_str()));
        fields.extend(Cluster(old).authority());
    }
}

fn cluster_difference(old: Cluster, new: Cluster) -> Option<&'static str> {
    let is_changed = |old: Option<&str>, new: Option<&str>| new.is_some() && new != old;
    if old.address() != new.address() {
        Some("another server")
    } else if old.authority() != new.authority() {
        Some("another certificate authority")
    } else if is_changed(old.proxy_url(), new.proxy_url()) {
        Some("another proxy")
    } else if old.skips_verification() != new.skips_verification()
        || is_changed(old.tls_server_name(), new.tls_server_name())
    {
        Some("other TLS checks")
    } else {
        None
    }
}

fn user_difference(old: User, new: User) -> Option<&'static str> {
    let acts_as_another = |key: &&str| is_set(new.0, key) && new.0[key] != old.0[key];
    if old.program() != new.program() {
        Some("another exec command")
    } else if User::IMPERSONATION_KEYS.iter().any(acts_as_another) {
        Some("another `as`, the user to act as")
    } else if old.has_credentials() && !new.has_credentials() {
        Some("credentials, which the import lacks")
    } else {
        None
    }
}
