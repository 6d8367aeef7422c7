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

/// The context that has the incoming one's name now, if any, and its entries.
struct Present<'a> {
    context: Option<Located<'a>>,
    cluster: Option<Located<'a>>,
    user: Option<Located<'a>>,
}

pub fn request(scope: &Scope, contexts: &[Incoming], overwrite: bool) -> Result<Upsert> {
    let mut request = Upsert::default();
    for incoming in contexts {
        let files = &scope.seen;
        let context = files.find(Section::Context, &incoming.name);
        let referenced = |section| files.referenced(context?.entry, section);
        let present = Present {
            context,
            cluster: referenced(Section::Cluster),
            user: referenced(Section::User),
        };
        let wanted = incoming.wanted(&present, files)?;
        if !overwrite && let Some(conflict) = incoming.conflict(&wanted, &present, files)? {
            let error = Code::Usage
                .error(conflict)
                .hint("keep both with --alias NAME, or replace it with --overwrite");
            return Err(scope.mention_later_members(error));
        }
        request.contexts.push(wanted);
    }
    Ok(request)
}

/// `wanted`, then `wanted@qualifier`, then that with numbers.
fn entry_request(
    body: Value,
    own: Option<&str>,
    wanted: Candidate,
    qualifier: &str,
) -> EntryRequest {
    let qualified = format!("{}@{qualifier}", wanted.name);
    let own = own.map(|name| Candidate::new(name, NameClaim::Replace));
    EntryRequest {
        body,
        candidates: own
            .into_iter()
            .chain([wanted, Candidate::new(&qualified, NameClaim::Share)])
            .collect(),
        numbered: format!("{qualified}-"),
    }
}

impl Incoming {
    fn is_on_our_server(&self, cluster: &Located) -> bool {
        Cluster(cluster.entry.body()).address() == self.bodies.cluster().address()
    }

    /// The cluster entry that the import would refresh: the context's own if that is on the same server,
    /// else the one with the import's name for it.
    fn counterpart<'a>(
        &'a self,
        present: &Present<'a>,
        files: &'a Files,
    ) -> Option<(&'a str, Located<'a>)> {
        let own_name = present
            .context
            .and_then(|context| context.entry.reference(Section::Cluster));
        let own = own_name.zip(
            present
                .cluster
                .filter(|cluster| self.is_on_our_server(cluster)),
        );
        own.or_else(|| {
            Some((
                self.cluster_name.as_str(),
                files.find(Section::Cluster, &self.cluster_name)?,
            ))
        })
    }

    fn wanted(&self, present: &Present, files: &Files) -> Result<Wanted> {
        let mut settings = self.bodies.context.clone();
        // minikube, for one, spells out the namespace that means "none chosen".
        let has_namespace = present
            .context
            .is_some_and(|context| context.entry.text("namespace").is_some());
        if has_namespace && Context(&settings).namespace() == Some("default") {
            settings = Context(&settings).in_namespace(None);
        }

        let mut cluster = self.bodies.cluster.clone();
        let counterpart = self
            .counterpart(present, files)
            .filter(|(_, found)| self.is_on_our_server(found));
        if let Some((_, found)) = counterpart {
            keep_form_of_authority(&mut cluster, &found.anchored()?);
        }
        let wanted_cluster = Candidate::new(&self.cluster_name, NameClaim::Replace);
        Ok(Wanted {
            name: self.name.clone(),
            settings,
            cluster: entry_request(
                cluster,
                counterpart.map(|(name, _)| name),
                wanted_cluster,
                &self.name,
            ),
            user: self
                .user_name
                .as_ref()
                .map(|name| self.user_request(name, present)),
            described_arn: None,
        })
    }

    fn user_request(&self, name: &str, present: &Present) -> EntryRequest {
        // `oc` names a user `LOGIN/CLUSTER` after the server's own answer, so there the same name means
        // the same person. Elsewhere other credentials are a refresh only for a context that had the user.
        let is_login = name.ends_with(&format!("/{}", self.cluster_name))
            && !name.starts_with("arn:")
            && self.bodies.user().token().is_some();
        let wanted = Candidate::new(
            name,
            if is_login {
                NameClaim::Replace
            } else {
                NameClaim::Share
            },
        );
        let own = present
            .context
            .and_then(|context| context.entry.reference(Section::User));
        let given_earlier =
            own.filter(|own| own.starts_with(&format!("{name}@{}", self.cluster_name)));
        entry_request(
            self.bodies.user.clone(),
            given_earlier,
            wanted,
            &self.cluster_name,
        )
    }

    fn conflict(
        &self,
        wanted: &Wanted,
        present: &Present,
        files: &Files,
    ) -> Result<Option<String>> {
        let has_server = |cluster: &Located| cluster.entry.text("server").is_some();
        let of_context =
            |difference| format!("context `{}` already exists, with {difference}", self.name);
        if present
            .cluster
            .is_some_and(|cluster| has_server(&cluster) && !self.is_on_our_server(&cluster))
        {
            return Ok(Some(of_context("another server")));
        }
        if let Some((name, found)) = self
            .counterpart(present, files)
            .filter(|(_, found)| has_server(found))
            && let Some(difference) =
                cluster_difference(Cluster(&found.anchored()?), Cluster(&wanted.cluster.body))
        {
            return Ok(Some(format!(
                "cluster `{name}` already exists, with {difference}"
            )));
        }
        let old_user = present.user.map(|found| found.anchored()).transpose()?;
        let difference = old_user.and_then(|old| user_difference(User(&old), self.bodies.user()));
        Ok(difference.map(of_context))
    }
}

/// The same certificate as a file and as data is no change, so the form that is there stays.
fn keep_form_of_authority(new: &mut Value, old: &Value) {
    let content = |body| Cluster(body).read_authority().ok().flatten();
    let is_same = match (content(&*new), content(old)) {
        (Some(new), Some(old)) => new.trim_ascii() == old.trim_ascii(),
        _ => false,
    };
    if is_same {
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
