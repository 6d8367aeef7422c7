//! Puts an EKS cluster, its user and its context into a kubeconfig, changing only our own fields.

use crate::{
    args::config::Naming,
    aws::cluster::Cluster,
    entries::{
        lookup,
        plugin::{self, Plugin},
    },
    environment::Environment,
    error::{Code, Result},
    kubeconfig::config::{Config, STATIC_CREDENTIALS, Section, has_static_credentials, text},
    net::proxy::Proxies,
    text::{name_list, server_identity},
};
use serde_json::{Value, json};

/// What to do when a name is taken by another cluster or identity.
#[derive(Clone, Copy, PartialEq)]
pub enum Conflicts {
    Refuse,
    Warn,
}

pub struct Registration<'a> {
    pub cluster: &'a Cluster,
    pub plugin: Plugin,
    pub naming: &'a Naming,
    pub namespace: Option<&'a str>,
    pub conflicts: Conflicts,
    pub environment: &'a Environment,
}

pub struct Registered {
    pub context: String,
    pub cluster: String,
    pub user: String,
    pub cluster_existed: bool,
    pub warnings: Vec<String>,
}

impl Naming {
    pub fn check(&self) -> Result<()> {
        if self
            .proxy_url
            .as_deref()
            .is_some_and(|url| Proxies::always(url).is_none())
        {
            return Err(Code::Usage
                .error("--proxy-url is not an http, https or socks5 URL")
                .hint("one looks like http://proxy.example:3128"));
        }
        Ok(())
    }
}

impl Registration<'_> {
    pub fn context_name(&self) -> &str {
        self.naming.alias.as_deref().unwrap_or(&self.cluster.arn)
    }

    pub fn apply(&self, config: &mut Config) -> Result<Registered> {
        let (cluster, context) = (self.cluster_name(config), self.context_name());
        let user = self.user_name(config);
        let mut warnings = Vec::new();
        if let Some(conflict) = self.conflict(config, &user) {
            if self.conflicts == Conflicts::Refuse {
                let hint =
                    "to keep both, add this cluster alone with an --alias; else pass --overwrite";
                return Err(Code::Usage.error(conflict).hint(hint));
            }
            warnings.push(format!("{conflict}; replacing it"));
        }
        if config
            .get(Section::User, &user)
            .is_some_and(has_static_credentials)
        {
            warnings.push(format!(
                "removing the static credentials of user `{user}`, with which kubectl would skip the plugin"
            ));
        }
        let cluster_existed = config.get(Section::Cluster, &cluster).is_some();

        config.set(
            Section::Cluster,
            &cluster,
            &lookup::cluster_entry(self.cluster),
        );
        // Clients reject an entry that has either of these beside the CA's data.
        config.unset(
            Section::Cluster,
            &cluster,
            &["certificate-authority", "insecure-skip-tls-verify"],
        );
        config.entry(Section::Cluster, &cluster).extend(
            self.naming
                .proxy_url
                .as_deref()
                .map(|url| ("proxy-url".to_owned(), url.into())),
        );
        config.set(
            Section::Context,
            context,
            &json!({"cluster": cluster, "user": user}),
        );
        config.entry(Section::Context, context).extend(
            self.namespace
                .map(|namespace| ("namespace".to_owned(), namespace.into())),
        );
        config.unset(Section::User, &user, &STATIC_CREDENTIALS);
        let exec = config
            .entry(Section::User, &user)
            .entry("exec")
            .or_insert(Value::Null);
        let foreign = plugin::foreign_credentials(exec, self.environment);
        plugin::remove_variables(exec, &foreign);
        self.plugin.write(exec);
        Ok(Registered {
            context: context.to_owned(),
            cluster,
            user,
            cluster_existed,
            warnings,
        })
    }

    /// The ARN, as with the AWS CLI, unless that would change who another context is.
    fn user_name(&self, config: &Config) -> String {
        let context = self.context_name();
        let is_compatible = |name: &str| {
            self.other_identity(config, name).is_none() && !self.would_change_others(config, name)
        };
        let is_same = |name: &str| {
            config
                .get(Section::User, name)
                .is_some_and(|body| body["exec"].is_object())
                && is_compatible(name)
        };
        let is_free = |name: &String| {
            let users: Vec<_> = config
                .contexts_using(Section::User, name)
                .map(|(user, _)| user)
                .collect();
            let is_unclaimed = match config.get(Section::User, name) {
                Some(_) => *name == self.cluster.arn && is_compatible(name),
                None => self.awaited_by(config, name).is_none(),
            };
            is_unclaimed || is_same(name) || users == [context]
        };
        let present = config
            .get(Section::Context, context)
            .filter(|present| self.is_ours(config, present));
        let in_use = present
            .and_then(|present| text(present, "user"))
            .filter(|name| is_same(name));
        let numbered = (2..).map(|number| format!("{context}@{number}"));
        let mut fresh = [self.cluster.arn.clone(), context.to_owned()]
            .into_iter()
            .chain(numbered);
        self.naming
            .user_alias
            .as_deref()
            .or(in_use)
            .map(str::to_owned)
            .or_else(|| fresh.find(is_free))
            .unwrap_or_default()
    }

    /// Whether other contexts rely on what a refresh of this user would take away: a static credential,
    /// or its way of naming the profile. `--profile` beats keys in the environment; `AWS_PROFILE` does not.
    fn would_change_others(&self, config: &Config, name: &str) -> bool {
        let has_flag = |exec: &Value| {
            Some(
                plugin::recognize(exec)?
                    .ok()?
                    .target
                    .identity
                    .profile
                    .is_some(),
            )
        };
        config
            .contexts_using(Section::User, name)
            .any(|(other, _)| other != self.context_name())
            && config.get(Section::User, name).is_some_and(|body| {
                has_static_credentials(body)
                    || has_flag(&body["exec"]) != has_flag(&self.plugin.to_value())
            })
    }

    /// A context that is on this server already keeps its cluster entry, with what was set there by hand.
    fn cluster_name(&self, config: &Config) -> String {
        let own = config
            .get(Section::Context, self.context_name())
            .and_then(|context| text(context, "cluster"));
        let is_here = |name: &&str| {
            config.server(name).map(server_identity)
                == Some(server_identity(&self.cluster.endpoint))
        };
        own.filter(is_here).unwrap_or(&self.cluster.arn).to_owned()
    }

    /// Who a user entry is, if that is not who ours would be.
    fn other_identity(&self, config: &Config, name: &str) -> Option<String> {
        let exec = &config.get(Section::User, name)?["exec"];
        if exec.is_null() {
            let (other, _) = config
                .contexts_using(Section::User, name)
                .find(|(other, _)| *other != self.context_name())?;
            return Some(format!("the credentials of context `{other}`"));
        }
        let foreign = plugin::foreign_credentials(exec, self.environment);
        if !foreign.is_empty() {
            return Some(format!(
                "the credentials that its {} choose",
                name_list(foreign)
            ));
        }
        match (
            plugin::recognize(exec),
            plugin::recognize(&self.plugin.to_value()),
        ) {
            (Some(Ok(theirs)), Some(Ok(ours))) => {
                (!theirs.has_identity_of(&ours)).then(|| theirs.describe())
            }
            _ => Some(format!(
                "the exec command `{}`",
                text(exec, "command").unwrap_or_default()
            )),
        }
    }

    /// Whether a context is for this cluster, under whatever name, or for none at all.
    fn is_ours(&self, config: &Config, context: &Value) -> bool {
        let server = text(context, "cluster")
            .filter(|name| *name != self.cluster.arn)
            .and_then(|name| config.server(name));
        server
            .is_none_or(|server| server_identity(server) == server_identity(&self.cluster.endpoint))
    }

    /// Another cluster's context that lacks this user, and so would send our tokens to its own server.
    fn awaited_by<'a>(&self, config: &'a Config, user: &'a str) -> Option<&'a str> {
        if config.get(Section::User, user).is_some() {
            return None;
        }
        let mut contexts = config.contexts_using(Section::User, user);
        contexts
            .find(|(_, context)| !self.is_ours(config, context))
            .map(|(name, _)| name)
    }

    fn conflict(&self, config: &Config, user: &str) -> Option<String> {
        let name = self.context_name();
        let context = config.get(Section::Context, name);
        if context.is_some_and(|context| !self.is_ours(config, context)) {
            return Some(format!(
                "context `{name}` already exists, for another cluster"
            ));
        }
        if let Some(other) = self.awaited_by(config, user) {
            return Some(format!(
                "user `{user}` is named by context `{other}`, which is for another cluster"
            ));
        }
        let displaced = context
            .and_then(|context| text(context, "user"))
            .filter(|old| *old != user && config.get(Section::User, old).is_some());
        let of_context = displaced.and_then(|old| {
            let is_static = config
                .get(Section::User, old)
                .is_some_and(|body| body["exec"].is_null());
            let identity = self
                .other_identity(config, old)
                .or(is_static.then(|| format!("the credentials of user `{old}`")))?;
            Some(format!(
                "context `{name}` already exists, with another identity: {identity}"
            ))
        });
        of_context.or_else(|| {
            let identity = self.other_identity(config, user)?;
            let contexts = name_list(config.contexts_using(Section::User, user).map(|(name, _)| name));
            Some(format!("user `{user}` already exists, with another identity: {identity}; contexts that use it: {contexts}"))
        })
    }
}
