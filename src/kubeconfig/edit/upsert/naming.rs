//! Chooses the name of a context's cluster or user.

use super::bodies;
use crate::{
    kubeconfig::{
        edit::{
            request::{Candidate, EntryRequest, NameClaim, Wanted},
            scope::{Draft, Scope},
        },
        files::{Files, Located, References},
        model::{Cluster, Section, User},
    },
    report::{Result, text::server_identity},
};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

pub struct Chosen {
    pub section: Section,
    pub name: String,
    /// With absolute paths.
    pub body: Value,
}

pub struct Namer<'a> {
    scope: &'a Scope,
    /// The contexts that the edit does not name, and so must leave as they are.
    bystanders: References<'a>,
    /// The entries that earlier contexts of this edit were given, each with that context's server.
    settled: HashMap<(Section, String), Option<String>>,
}

/// One candidate name, tried for one context.
struct Trial<'a> {
    wanted: &'a Wanted,
    section: Section,
    name: &'a str,
    claim: NameClaim,
    /// The entry that has the name now.
    existing: Option<Value>,
    /// The entry that had the name before the edit. What was set by hand is taken from here.
    original: Option<Value>,
    /// The name that the context's cluster has been given, once that is known.
    cluster_name: Option<&'a str>,
}

fn anchored(found: Option<Located>) -> Result<Option<Value>> {
    found.map(|found| found.anchored()).transpose()
}

impl<'a> Namer<'a> {
    pub fn new(scope: &'a Scope, contexts: &[Wanted]) -> Self {
        let named: HashSet<_> = contexts.iter().map(|wanted| wanted.name.as_str()).collect();
        let is_bystander =
            |context: &Located| !named.contains(context.name) || scope.is_earlier(context.index);
        Self {
            scope,
            bystanders: References::of_chosen(&scope.files, is_bystander),
            settled: HashMap::new(),
        }
    }

    pub fn choose(
        &mut self,
        wanted: &Wanted,
        section: Section,
        request: &EntryRequest,
        cluster_name: Option<&str>,
        draft: &Draft,
    ) -> Result<Chosen> {
        let context = self.scope.seen.find(Section::Context, &wanted.name);
        let own_name = context.and_then(|found| found.entry.reference(section));
        let previous = anchored(own_name.and_then(|name| self.scope.seen.find(section, name)))?;
        let mut candidates = request.candidates.iter().cloned();
        let mut number = 1;
        // This ends, as a name that nothing has or refers to always fits.
        loop {
            let Candidate { name, claim } = candidates.next().unwrap_or_else(|| {
                number += 1;
                Candidate::new(&format!("{}{number}", request.numbered), NameClaim::Share)
            });
            let is_own = own_name == Some(&name);
            let trial = Trial {
                wanted,
                section,
                name: &name,
                claim: if is_own && claim == NameClaim::Share {
                    NameClaim::Replace
                } else {
                    claim
                },
                original: anchored(self.scope.seen.find(section, &name))?,
                existing: anchored(draft.seen.find(section, &name))?,
                cluster_name,
            };
            let body = match section {
                Section::User => trial.user_body(previous.as_ref(), &request.body),
                _ => Some(trial.cluster_body(previous.as_ref(), is_own, &request.body)),
            };
            let Some(body) = body else { continue };
            if self.fits(&trial, &body, draft)? {
                let address = Cluster(&wanted.cluster.body).address();
                let key = (section, name.clone());
                let was_settled = self.settled.insert(key, address).is_some();
                let is_only_shared = !trial.may_replace() || was_settled;
                let body = trial.existing.filter(|_| is_only_shared).unwrap_or(body);
                return Ok(Chosen {
                    section,
                    name,
                    body,
                });
            }
        }
    }

    fn fits(&self, trial: &Trial, body: &Value, draft: &Draft) -> Result<bool> {
        let Trial {
            wanted,
            section,
            name,
            claim,
            ..
        } = *trial;
        if claim == NameClaim::Demand {
            return Ok(true);
        }
        let in_earlier_member = |section, name| {
            let found = self.scope.files.find(section, name);
            found.filter(|found| self.scope.is_earlier(found.index))
        };
        // Where an earlier member has the name, kubectl gives the context that member's entry.
        let shadow = anchored(in_earlier_member(section, name))?;
        let context_is_shadowed = in_earlier_member(Section::Context, &wanted.name).is_some();
        let is_alike = |other: &Value| bodies::are_alike(section, other, body);
        if !context_is_shadowed && !shadow.as_ref().is_none_or(is_alike) {
            return Ok(false);
        }

        let is_alike = trial.existing.as_ref().is_some_and(is_alike);
        // Many clusters call their own user `kubernetes-admin`, so a user is shared only on one server.
        let may_serve_any_server = section == Section::Cluster || claim != NameClaim::Share;
        if let Some(address) = self.settled.get(&(section, name.to_owned())) {
            let is_same_server = *address == Cluster(&wanted.cluster.body).address();
            return Ok(is_alike && (may_serve_any_server || is_same_server));
        }
        let is_affected =
            |context: &&Located| shadow.is_none() || !self.scope.is_earlier(context.index);
        let referrers = self.bystanders.to(section, name);
        let mut bystanders = referrers.iter().filter(is_affected).peekable();
        let is_on_our_server = |referrer| trial.is_on_our_server(referrer, draft);
        if is_alike {
            return Ok(may_serve_any_server || bystanders.all(is_on_our_server));
        }
        if trial.existing.is_some() && !trial.may_replace() {
            return Ok(false);
        }
        if bystanders.peek().is_none() {
            return Ok(true);
        }
        let old = trial.existing.as_ref().unwrap_or(&Value::Null);
        Ok(match section {
            Section::User => {
                bodies::is_user_renewal(User(old), User(body)) && bystanders.all(is_on_our_server)
            }
            _ => bodies::is_cluster_renewal(Cluster(old), Cluster(body), trial.is_described_arn()),
        })
    }
}

impl Trial<'_> {
    fn may_replace(&self) -> bool {
        matches!(self.claim, NameClaim::Replace | NameClaim::Demand)
    }

    fn is_described_arn(&self) -> bool {
        self.wanted.described_arn.as_deref() == Some(self.name)
    }

    /// What was set by hand for this server, in the context's entry or the candidate's, goes along.
    fn cluster_body(&self, previous: Option<&Value>, is_own: bool, asked: &Value) -> Value {
        let is_same_server = |body: &&Value| Cluster(body).address() == Cluster(asked).address();
        let previous = previous.filter(|body| is_own || is_same_server(body));
        let own = bodies::cluster(previous.unwrap_or(&json!({})), asked);
        match &self.original {
            Some(original) if self.is_described_arn() || is_same_server(&original) => {
                bodies::cluster(original, &own)
            }
            _ => own,
        }
    }

    /// `None` if the candidate would make the context act as someone whom it did not ask for.
    fn user_body(&self, previous: Option<&Value>, asked: &Value) -> Option<Value> {
        let own = bodies::user(previous.unwrap_or(&json!({})), asked);
        match &self.existing {
            None => Some(own),
            Some(existing) if self.claim == NameClaim::Demand => {
                Some(bodies::user(existing, asked))
            }
            Some(existing) => {
                let body = bodies::user(existing, &own);
                (User(&body).impersonation() == User(&own).impersonation()).then_some(body)
            }
        }
    }

    /// Both as kubectl reads all members, and as it reads those from the named one on.
    fn is_on_our_server(&self, referrer: &Located, draft: &Draft) -> bool {
        let context = referrer.entry;
        let ours = Cluster(&self.wanted.cluster.body).address();
        let address = |files: &Files| files.server_of(context).map(server_identity);
        // Our cluster is about to be written, so the draft may still have its old address.
        let shares_our_cluster = context.reference(Section::Cluster) == self.cluster_name;
        let holder = |files: &Files| Some(files.referenced(context, Section::Cluster)?.index);
        if shares_our_cluster && holder(&draft.files) == holder(&draft.seen) {
            return true;
        }
        address(&draft.files) == ours
            && address(&draft.seen).is_none_or(|address| Some(address) == ours)
    }
}
