//! Reads a provider's block against a plan: where its host comes from, and what is unknown.

use super::{
    index::Index,
    provider::{ConfigContext, ConnectionFacts, Unknown, UnknownArgument},
};
use crate::{
    terraform::{
        address::{is_data, segments},
        module::{Origin, ProviderOutline, Term, is_named_like_host},
        plan::{Action, Change, Form, Plan, Reason},
    },
    text::server_identity,
};
use serde_json::Value;
use std::collections::HashSet;

pub struct BlockReader<'a, 'b> {
    pub plan: &'a Plan,
    pub index: &'b Index<'a>,
    pub block: &'a ProviderOutline,
}

impl<'a> BlockReader<'a, '_> {
    pub fn read(&self) -> ConnectionFacts<'a> {
        let Some(connection) = self.block.connection() else {
            return ConnectionFacts::default();
        };
        let connection = self
            .plan
            .outline
            .behind_locals(&self.block.id.module, connection);
        // Of helm 3's object, a plan shows only what the whole refers to.
        let is_opaque = connection.fields.is_empty() && !connection.references.is_empty();
        let host = self.argument(connection, "host");
        let host_origins = match host {
            Some(host) => self.origins(host, is_named_like_host),
            None if is_opaque => self.likely_hosts(connection),
            None => Vec::new(),
        };
        let host_origins: Vec<_> = self.with_keys_of_variables(host_origins);
        let unknown_host = self.unknowns(host.unwrap_or(connection), &host_origins, Purpose::Host);

        let mut unknown_arguments = Vec::new();
        let mut add = |name, causes: Vec<Unknown<'a>>| {
            if !causes.is_empty() {
                unknown_arguments.push(UnknownArgument { name, causes });
            }
        };
        let other = |term| self.unknowns(term, &self.origins(term, |_| false), Purpose::Other);
        if is_opaque {
            add(
                "kubernetes",
                [unknown_host.clone(), other(connection)].concat(),
            );
        } else {
            add("host", unknown_host.clone());
            for (name, term) in connection.fields.iter().filter(|(name, _)| *name != "host") {
                add(name, other(term));
            }
        }

        let loads_file = connection
            .field("load_config_file")
            .and_then(|load| load.constant.as_ref());
        ConnectionFacts {
            connection: Some(connection),
            is_rescued: self.block.is_rescued,
            has_host: host.is_some() || is_opaque,
            server: self.server(host, &host_origins),
            has_config_path: ["config_path", "config_paths"]
                .into_iter()
                .any(|name| self.argument(connection, name).is_some()),
            ignores_kubeconfig: loads_file == Some(&Value::Bool(false)),
            context: if is_opaque {
                ConfigContext::Hidden
            } else {
                self.context(connection)
            },
            host_origins,
            unknown_host,
            unknown_arguments,
        }
    }

    fn origins(&self, term: &Term, likely: fn(&str) -> bool) -> Vec<Origin> {
        self.plan
            .outline
            .origins(&self.block.id.module, term, likely)
    }

    /// An argument counts as unset if it is a variable whose value is null.
    fn argument(&self, connection: &'a Term, name: &str) -> Option<&'a Term> {
        let is_null_variable = |term: &Term| {
            // Without the HCL, a lone reference is taken for the whole expression.
            let is_plain = term.source.is_none() || term.plain_reference().is_some();
            match &self.origins(term, |_| false)[..] {
                [Origin::Variable(variable)] => is_plain && self.plan.is_variable_null(variable),
                _ => false,
            }
        };
        connection
            .field(name)
            .filter(|term| !is_null_variable(term))
    }

    fn context(&self, connection: &'a Term) -> ConfigContext {
        let Some(term) = self.argument(connection, "config_context") else {
            return ConfigContext::Current;
        };
        match (term.text(), &self.origins(term, |_| false)[..]) {
            (Some(""), _) => ConfigContext::Current,
            (Some(name), _) => ConfigContext::Named(name.to_owned()),
            (None, [Origin::Variable(name)]) => match self.plan.variable(name) {
                Some("") => ConfigContext::Current,
                Some(value) => ConfigContext::Variable(value.to_owned()),
                None => ConfigContext::Hidden,
            },
            _ => ConfigContext::Hidden,
        }
    }

    /// helm's one expression also refers to the CA, the token and the exec arguments.
    fn likely_hosts(&self, connection: &Term) -> Vec<Origin> {
        let names_a_host = |reference: &&String| {
            segments(reference)
                .into_iter()
                .skip(1)
                .any(is_named_like_host)
        };
        let references: Vec<_> = connection
            .references
            .iter()
            .filter(names_a_host)
            .cloned()
            .collect();
        if !references.is_empty() {
            return self.origins(
                &Term {
                    references,
                    ..Term::default()
                },
                is_named_like_host,
            );
        }
        let mut origins = self.origins(connection, is_named_like_host);
        origins.retain(|origin| origin.is_cluster() || *origin == Origin::Hidden);
        origins
    }

    /// `module.eks[var.env]` is listed as all of `module.eks`, and as `var.env`. Puts the two together.
    fn with_keys_of_variables(&self, mut origins: Vec<Origin>) -> Vec<Origin> {
        let key = |origin: &Origin| match origin {
            Origin::Variable(name) => self.plan.variable(name).map(|value| format!("[{value:?}]")),
            _ => None,
        };
        let keys: Vec<_> = origins.iter().filter_map(key).collect();
        for origin in origins.iter_mut().filter(|_| !keys.is_empty()) {
            if let Origin::Resource { address, .. } = origin {
                let mut instances = self.index.clusters.named(address);
                instances.retain(|existing| keys.iter().any(|key| existing.address.contains(key)));
                if let [only] = instances[..] {
                    *address = only.address.to_string();
                }
            }
        }
        origins
    }

    /// `terraform console` has the last word. Without it, the state may hold the cluster's address.
    fn server(&self, host: Option<&Term>, origins: &[Origin]) -> Option<String> {
        if let Some(server) = self.plan.servers.get(&self.block.id.name) {
            return Some(server.clone());
        }
        if let Some(fixed) = host.and_then(Term::text) {
            return Some(server_identity(fixed));
        }
        let (address, attribute) = origins.iter().find_map(|origin| match origin {
            Origin::Resource { address, attribute } => {
                Some((address, attribute.as_deref().unwrap_or_default()))
            }
            _ => None,
        })?;
        // Only a cluster's main address is read from the state.
        if attribute.starts_with("private_") || attribute.starts_with("control_plane_") {
            return None;
        }
        self.index
            .clusters
            .only(address)?
            .server
            .as_deref()
            .map(str::to_owned)
    }

    fn unknowns(&self, term: &Term, origins: &[Origin], purpose: Purpose) -> Vec<Unknown<'a>> {
        if self.block.is_rescued {
            return Vec::new();
        }
        // In `terraform.applying ? the resource : a data source`, a plan uses only the data source.
        let has_switch = term.refers_to("terraform.applying") || term.refers_to("tofu.applying");
        let reads_while_planning =
            has_switch && origins.iter().filter_map(Origin::address).any(is_data);
        let mut found = Vec::new();
        for origin in origins {
            match origin {
                Origin::Resource { address, .. } if reads_while_planning && !is_data(address) => {}
                Origin::Resource { address, attribute } => {
                    let changes = self.index.changes.named(address).into_iter();
                    found.extend(changes.map(|change| Unknown {
                        change,
                        attribute: attribute.clone(),
                        inferred: false,
                    }));
                }
                Origin::Hidden if purpose == Purpose::Host => {
                    let changes = self
                        .index
                        .cluster_changes
                        .iter()
                        .filter(|change| change.action != Action::Update);
                    found.extend(changes.map(|change| Unknown {
                        change,
                        attribute: None,
                        inferred: true,
                    }));
                }
                Origin::Hidden | Origin::Variable(_) => {}
            }
        }
        let mut seen = HashSet::new();
        found.retain(|unknown| {
            self.leaves_unknown(unknown.change, unknown.attribute.as_deref(), purpose)
                && seen.insert(&unknown.change.address)
        });
        found
    }

    fn leaves_unknown(&self, change: &Change, attribute: Option<&str>, purpose: Purpose) -> bool {
        match change.action {
            // In a destroy that was asked for, which gives no reason, values stay known.
            Action::Delete => {
                !change.deposed && (change.reason != Reason::NotGiven || !self.plan.gives_reasons())
            }
            // A stream does not list unknown attributes, and a log hides the sensitive ones.
            Action::Create | Action::Read | Action::Replace
                if purpose == Purpose::Host && self.plan.form != Form::Document =>
            {
                true
            }
            _ => change.is_unknown(attribute),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Host,
    Other,
}
