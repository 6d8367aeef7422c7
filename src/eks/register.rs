//! Turns an EKS cluster into kubeconfig entries, and finds the conflicts that need `--overwrite`.

use super::{
    client,
    plugin::Plugin,
    recognise::{self, ArgumentParser, recognise},
};
use crate::{
    aws::eks::EksCluster,
    kubeconfig::{
        edit::{Candidate, EditPlan, EntryRequest, NameClaim, Scope, Wanted},
        files::References,
        model::{Cluster, Context, Entry, Exec, Section, User},
    },
    report::{
        Code, Result,
        text::{name_list, server_identity},
    },
    sys::{environment::Environment, net::proxy::Proxies},
};
use serde_json::Value;

/// What to do when a name is taken by another cluster or identity.
#[derive(Clone, Copy, PartialEq)]
pub enum Conflicts {
    Refuse,
    Warn,
}

/// The command-line options for an entry, other than its cluster and identity.
#[derive(Clone, Default)]
pub struct EntryOptions {
    pub alias: Option<String>,
    pub user_alias: Option<String>,
    pub proxy_url: Option<String>,
    pub namespace: Option<String>,
    pub protects: bool,
}

impl EntryOptions {
    pub fn check(&self) -> Result<()> {
        if self
            .proxy_url
            .as_deref()
            .is_some_and(|url| Proxies::always(url).is_none())
        {
            return Err(Code::Usage
                .error("--proxy-url is not an http, https or socks5 URL")
                .hint("for example: --proxy-url http://proxy.example:3128"));
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Registration {
    pub cluster: EksCluster,
    pub plugin: Plugin,
    pub options: EntryOptions,
}

impl Registration {
    pub fn context_name(&self) -> &str {
        self.options.alias.as_deref().unwrap_or(&self.cluster.arn)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum EntryState {
    Added,
    Updated,
    Unchanged,
}

pub struct Registered {
    pub context: String,
    pub cluster: String,
    pub user: String,
    pub state: EntryState,
    pub cluster_existed: bool,
    pub warnings: Vec<String>,
}

/// Compares any number of registrations with the existing files.
pub struct Registrar<'a> {
    pub scope: &'a Scope,
    references: References<'a>,
    pub environment: &'a Environment,
    pub parse: ArgumentParser,
}

impl<'a> Registrar<'a> {
    pub fn new(scope: &'a Scope, environment: &'a Environment, parse: ArgumentParser) -> Self {
        Self {
            scope,
            references: References::of(&scope.files),
            environment,
            parse,
        }
    }

    fn entry(&self, section: Section, name: &str) -> Option<&'a Entry> {
        self.scope.seen.find(section, name).map(|found| found.entry)
    }

    fn exec_of(&self, user: &str) -> Option<Exec<'a>> {
        User(self.entry(Section::User, user)?.body()).exec()
    }

    /// The context that has the registration's name, unless it is for another cluster.
    fn own_context(&self, new: &Registration) -> Option<&'a Entry> {
        let context = self.entry(Section::Context, new.context_name());
        context.filter(|context| self.is_for(&new.cluster, context))
    }

    /// Whether a context is for this cluster, under whatever name, or for none at all.
    fn is_for(&self, cluster: &EksCluster, context: &Entry) -> bool {
        let server = self.scope.files.server_of(context);
        context.reference(Section::Cluster).map(arn_of) == Some(&cluster.arn)
            || server
                .is_none_or(|server| server_identity(server) == server_identity(&cluster.endpoint))
    }

    /// Like [`Self::wanted`], for a context that already exists under another name.
    pub fn wanted_as(&self, new: &Registration, name: &str) -> Wanted {
        let mut renamed = new.clone();
        renamed.options.alias = Some(name.to_owned());
        self.wanted(&renamed)
    }

    pub fn wanted(&self, new: &Registration) -> Wanted {
        Wanted {
            name: new.context_name().to_owned(),
            settings: Context(&Value::Null).in_namespace(new.options.namespace.as_deref()),
            cluster: self.cluster_request(new),
            user: Some(self.user_request(new)),
            described_arn: Some(new.cluster.arn.clone()),
        }
    }

    /// A context that is on this server already keeps its cluster entry, with what was set there by hand.
    /// So does one that was given an entry of its own for this ARN.
    fn cluster_request(&self, new: &Registration) -> EntryRequest {
        let (cluster, context) = (&new.cluster, new.context_name());
        let own = self
            .entry(Section::Context, context)
            .and_then(|own| own.reference(Section::Cluster));
        let stays = |name: &&str| {
            let server = self
                .entry(Section::Cluster, name)
                .and_then(|entry| entry.text("server"));
            server.map(server_identity) == Some(server_identity(&cluster.endpoint))
                || arn_of(name) == cluster.arn
        };
        // A tunnel that was set up by hand for another context is not ours to replace.
        let is_no_tunnel = |name: &&str| {
            let entry = self.entry(Section::Cluster, name);
            let is_tunnel =
                |entry: &Entry| client::is_tunnelled(Cluster(entry.body()), &cluster.endpoint);
            !entry.is_some_and(is_tunnel) || self.references.to(Section::Cluster, name).is_empty()
        };
        let mut candidates: Vec<_> = own
            .filter(stays)
            .into_iter()
            .chain(Some(cluster.arn.as_str()).filter(is_no_tunnel))
            .map(|name| Candidate::new(name, NameClaim::Replace))
            .collect();
        if context != cluster.arn {
            candidates.push(Candidate::new(
                &format!("{}@{context}", cluster.arn),
                NameClaim::Share,
            ));
        }
        EntryRequest {
            body: Cluster::body(
                &cluster.endpoint,
                &cluster.authority_pem,
                new.options.proxy_url.as_deref(),
            ),
            candidates,
            numbered: format!("{}@", cluster.arn),
        }
    }

    /// The user is named after the ARN, as by the AWS CLI, unless that would change another context.
    fn user_request(&self, new: &Registration) -> EntryRequest {
        let (arn, context) = (new.cluster.arn.as_str(), new.context_name());
        // The user that the context has now, and whether a user signs as the registration would.
        let own = self
            .own_context(new)
            .and_then(|own| own.reference(Section::User));
        let is_ours =
            |user: &&str| self.exec_of(user).is_some() && self.other_identity(new, user).is_none();
        let claim = |user: &str| {
            let is_compatible = self.other_identity(new, user).is_none();
            let may_replace = is_compatible && (user == arn || self.exec_of(user).is_some());
            Candidate::new(
                user,
                if may_replace {
                    NameClaim::Replace
                } else {
                    NameClaim::Share
                },
            )
        };
        let candidates = match &new.options.user_alias {
            Some(alias) => vec![Candidate::new(alias, NameClaim::Demand)],
            None => own
                .filter(is_ours)
                .into_iter()
                .chain([arn, context])
                .map(claim)
                .collect(),
        };

        // Settings that were added by hand to the entry being replaced, such as a proxy variable, are kept.
        let runs_an_eks_plugin =
            |user: &&str| self.exec_of(user).and_then(recognise::program).is_some();
        let alias = new
            .options
            .user_alias
            .as_deref()
            .filter(|alias| self.exec_of(alias).is_some());
        let model = alias
            .or(own.filter(runs_an_eks_plugin))
            .or(Some(arn).filter(is_ours));
        let model = model.and_then(|user| self.exec_of(user));
        let mut body = User::with_exec(model.map_or(Value::Null, |exec| exec.0.clone()));
        let mut exec = User::exec_mut(&mut body);
        exec.remove_variables(&recognise::foreign_credentials(
            exec.view(),
            self.environment,
        ));
        new.plugin.write(&mut exec);
        EntryRequest {
            body,
            candidates,
            numbered: format!("{context}@"),
        }
    }

    /// Describes the identity of an existing user entry, if it differs from the registration's.
    fn other_identity(&self, new: &Registration, user: &str) -> Option<String> {
        let Some(exec) = User(self.entry(Section::User, user)?.body()).exec() else {
            let mut contexts = self.references.to(Section::User, user).iter();
            let other = contexts.find(|context| context.name != new.context_name())?;
            return Some(format!("the credentials of context `{}`", other.name));
        };
        let foreign = recognise::foreign_credentials(exec, self.environment);
        if !foreign.is_empty() {
            return Some(format!(
                "the credentials that come from its {}",
                name_list(foreign)
            ));
        }
        let ours = recognise(Exec(&new.plugin.to_value()), self.parse).entry();
        match (recognise(exec, self.parse).entry(), ours) {
            (Some(theirs), Some(ours)) if theirs.has_identity_of(&ours) => {
                let mut overriding =
                    recognise::overriding_files(exec, &theirs.target, self.environment);
                let recorded = &new.plugin.file_variables;
                overriding.retain(|name| recorded.iter().any(|(known, _)| known == name));
                (!overriding.is_empty()).then(|| {
                    format!(
                        "the credentials that it has without {}",
                        name_list(overriding)
                    )
                })
            }
            (Some(theirs), _) => Some(theirs.describe()),
            (None, _) => Some(format!(
                "the exec command `{}`",
                exec.program_name().unwrap_or_default()
            )),
        }
    }

    /// Says what the plan does for a registration, and fails if that takes consent which was not given.
    pub fn review(
        &self,
        new: &Registration,
        plan: &EditPlan,
        conflicts: Conflicts,
    ) -> Result<Registered> {
        let name = new.context_name();
        let after = plan.after.starting_at(self.scope.named.unwrap_or(0));
        let now = after.resolve(name)?;
        let cluster = now.context().cluster().unwrap_or_default().to_owned();
        let user = now.context().user().unwrap_or_default().to_owned();
        let mut warnings = Vec::new();
        match (self.conflict(new, &user), conflicts) {
            (None, _) => {}
            (Some(conflict), Conflicts::Warn) => warnings.push(format!("{conflict}; replacing it")),
            (Some(conflict), Conflicts::Refuse) => {
                let hint = "to keep both, add this cluster on its own with --alias NAME; to replace the existing entry, pass --overwrite";
                return Err(self
                    .scope
                    .mention_later_members(Code::Usage.error(conflict).hint(hint)));
            }
        }
        if self
            .entry(Section::User, &user)
            .is_some_and(|old| User(old.body()).has_static_credentials())
        {
            warnings.push(format!(
                "removing the static credentials of user `{user}`, because kubectl would use them instead of the plugin"
            ));
        }
        let is_same = |section, name: &str| {
            let body = after.body(section, name);
            self.entry(section, name).map(Entry::body) == body
        };
        let is_unchanged = is_same(Section::Context, name)
            && is_same(Section::Cluster, &cluster)
            && is_same(Section::User, &user);
        Ok(Registered {
            state: match self.entry(Section::Context, name) {
                None => EntryState::Added,
                Some(_) if is_unchanged => EntryState::Unchanged,
                Some(_) => EntryState::Updated,
            },
            cluster_existed: self.entry(Section::Cluster, &cluster).is_some(),
            context: name.to_owned(),
            cluster,
            user,
            warnings,
        })
    }

    /// `user` is the name that the planner has given the context's user.
    fn conflict(&self, new: &Registration, user: &str) -> Option<String> {
        let name = new.context_name();
        let context = self.entry(Section::Context, name);
        if context.is_some() && self.own_context(new).is_none() {
            return Some(format!(
                "context `{name}` already exists, for another cluster"
            ));
        }
        let users_contexts = self.references.to(Section::User, user);
        if self.entry(Section::User, user).is_none() {
            // Such a context lacks its user, and would send our tokens to its own server.
            let mut contexts = users_contexts.iter().filter(|other| other.name != name);
            if let Some(other) = contexts.find(|other| !self.is_for(&new.cluster, other.entry)) {
                return Some(format!(
                    "user `{user}` is named by context `{}`, which is for another cluster",
                    other.name
                ));
            }
        }
        let old_user = context.and_then(|context| context.reference(Section::User));
        if let Some(old) =
            old_user.filter(|old| *old != user && self.entry(Section::User, old).is_some())
        {
            let identity = match self.exec_of(old) {
                Some(_) => self.other_identity(new, old),
                None => Some(format!("the credentials of user `{old}`")),
            };
            if let Some(identity) = identity {
                return Some(format!(
                    "context `{name}` already exists, with another identity: {identity}"
                ));
            }
        }
        let identity = self.other_identity(new, user)?;
        Some(format!(
            "user `{user}` already exists, with another identity: {identity}; contexts that use it: {}",
            name_list(users_contexts.iter().map(|context| context.name))
        ))
    }
}

/// The ARN in the name of a cluster entry, which is `ARN` or, for an entry of one context's own, `ARN@...`.
pub fn arn_of(cluster_name: &str) -> &str {
    cluster_name.split('@').next().unwrap_or_default()
}
