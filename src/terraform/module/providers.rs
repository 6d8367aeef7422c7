//! The kubernetes, helm and kubectl provider configurations in a plan, and what each depends on.

use super::{
    references::Origin,
    servers::{Host, identify, with_keys_of_variables},
};
use crate::{
    terraform::{
        address::{covers, is_data, kind_of, segments, without_keys},
        catalog::{cluster_provider, is_cluster},
        plan::{
            Action, Change, Plan,
            configuration::{Connection, Expression},
            lenient::Lenient,
        },
    },
    text::server_identity,
};
use std::collections::HashSet;

#[derive(Default, PartialEq)]
pub enum Context {
    #[default]
    Current,
    Named(String),
    /// The one variable that it uses: perhaps sensitive, and perhaps only part of the name.
    Variable(String),
    /// Computed, or inside helm's one expression, where the plan does not show it.
    Hidden,
}

/// A planned change that leaves a provider's argument unknown.
pub struct Unknown<'a> {
    pub change: &'a Change,
    pub attribute: Option<String>,
    /// Guessed, because the argument goes through a local.
    pub inferred: bool,
}

#[derive(Default)]
pub struct Provider<'a> {
    pub name: String,
    pub has_host: bool,
    /// Equal for providers that are known to have one host.
    pub host: Option<Host>,
    pub host_origins: Vec<Origin>,
    pub unknown_host: Vec<Unknown<'a>>,
    pub unknown_arguments: Vec<Unknown<'a>>,
    pub has_config_path: bool,
    pub ignores_kubeconfig: bool,
    pub context: Context,
    /// Its resources in the state.
    pub resources: Vec<&'a str>,
    /// Those of them that a failed plan did not get past.
    pub stranded: Vec<&'a str>,
    /// Those that the refresh did not find, and so dropped from the state.
    pub lost: Vec<&'a str>,
    /// Of those, the helm releases that the plan creates again.
    pub lost_releases: Vec<&'a str>,
    /// Its data sources and manifests, which need the cluster even for a first plan.
    pub readers: Vec<String>,
}

pub fn find(plan: &Plan) -> Vec<Provider<'_>> {
    let blocks = plan
        .configuration
        .provider_config
        .iter()
        .filter(|(_, block)| {
            cluster_provider(if block.full_name.is_empty() {
                &block.name
            } else {
                &block.full_name
            })
            .is_some()
        });
    let mut providers: Vec<_> = blocks
        .map(|(name, block)| {
            let outer = block.expressions.object();
            let connection = outer.and_then(|outer| outer.kubernetes.object()).or(outer);
            let provider =
                connection.map(|connection| configured(plan, &block.module_address, connection));
            Provider {
                name: name.clone(),
                ..provider.unwrap_or_default()
            }
        })
        .collect();
    let declarations = plan.declarations();
    let planned: HashSet<_> = plan.changes.iter().map(|change| &*change.address).collect();
    let recreated: HashSet<_> = plan.lost_releases().collect();
    // The plan does not say which configuration a resource had that is no longer declared.
    let name_of = |address: &str, kind| {
        declarations
            .get(&without_keys(address))
            .map_or(kind, |declared| declared.provider_config_key.as_str())
    };
    for (address, kind) in plan
        .state
        .iter()
        .filter_map(|resource| Some((&*resource.address, resource.provider?)))
    {
        let provider = find_or_add(&mut providers, name_of(address, kind));
        provider.resources.push(address);
        if plan.errored && !planned.contains(address) {
            provider.stranded.push(address);
        }
    }
    for (address, kind) in plan.lost() {
        let provider = find_or_add(&mut providers, name_of(address, kind));
        provider.lost.push(address);
        if recreated.contains(address) {
            provider.lost_releases.push(address);
        }
    }
    let mut readers: Vec<_> = declarations
        .keys()
        .filter(|address| is_data(address) || kind_of(address) == "kubernetes_manifest")
        .collect();
    readers.sort();
    for address in readers {
        if let Some(kind) = cluster_provider(kind_of(address)) {
            find_or_add(&mut providers, name_of(address, kind))
                .readers
                .push(address.clone());
        }
    }
    providers
}

fn find_or_add<'a, 'b>(providers: &'b mut Vec<Provider<'a>>, name: &str) -> &'b mut Provider<'a> {
    let index = providers
        .iter()
        .position(|provider| provider.name == name)
        .unwrap_or_else(|| {
            providers.push(Provider {
                name: name.to_owned(),
                ..Provider::default()
            });
            providers.len() - 1
        });
    &mut providers[index]
}

fn configured<'a>(plan: &'a Plan, module: &str, connection: &Connection) -> Provider<'a> {
    let origins = |expression: Option<&Expression>| {
        plan.origins(
            module,
            expression.map_or(&[], |expression| &expression.references),
            |_| false,
        )
    };
    let host = connection.host.as_ref().and_then(Lenient::object);
    let constant = &connection.constant_value;
    let fixed_host = host
        .and_then(|host| host.constant_value.text())
        .or(constant["host"].as_str());
    let is_opaque = !connection.references.is_empty();
    let host_origins = match host {
        Some(host) => plan.origins(module, &host.references, is_named_like_host),
        None => likely_hosts(plan, module, &connection.references),
    };
    let host_origins = with_keys_of_variables(plan, host_origins);
    let context = match connection.config_context.as_ref().map(Lenient::object) {
        None if is_opaque => Context::Hidden,
        None => constant["config_context"]
            .as_str()
            .map_or(Context::Current, |name| Context::Named(name.to_owned())),
        Some(expression) => match (
            expression.and_then(|expression| expression.constant_value.text()),
            &origins(expression)[..],
        ) {
            (Some(""), _) => Context::Current,
            (Some(name), _) => Context::Named(name.to_owned()),
            (_, [Origin::Variable(name)]) => match plan.variable(name) {
                Some("") => Context::Current,
                value => value.map_or(Context::Hidden, |value| Context::Variable(value.to_owned())),
            },
            _ => Context::Hidden,
        },
    };
    Provider {
        has_host: connection.host.is_some() || fixed_host.is_some() || is_opaque,
        host: fixed_host
            .map(|host| Host::Server(server_identity(host)))
            .or_else(|| identify(plan, &host_origins)),
        unknown_host: unknowns(plan, &host_origins),
        unknown_arguments: unknowns(
            plan,
            &origins(connection.exec.object().and_then(|exec| exec.args.object())),
        ),
        has_config_path: connection.config_path.is_some()
            || connection.config_paths.is_some()
            || !constant["config_path"].is_null()
            || !constant["config_paths"].is_null(),
        ignores_kubeconfig: connection
            .load_config_file
            .as_ref()
            .is_some_and(|load| load["constant_value"] == false),
        host_origins,
        context,
        ..Provider::default()
    }
}

fn is_named_like_host(name: &str) -> bool {
    [
        "endpoint",
        "host",
        "fqdn",
        "kube_config",
        "kube_admin_config",
        "kubeconfig",
        "server",
        "url",
    ]
    .iter()
    .any(|word| name.contains(word))
}

/// helm's one expression also refers to the CA, the token and the exec arguments.
fn likely_hosts(plan: &Plan, module: &str, references: &[String]) -> Vec<Origin> {
    let named: Vec<_> = references
        .iter()
        .filter(|reference| {
            segments(reference)
                .iter()
                .skip(1)
                .any(|part| is_named_like_host(part))
        })
        .cloned()
        .collect();
    let mut origins = plan.origins(
        module,
        if named.is_empty() { references } else { &named },
        is_named_like_host,
    );
    if named.is_empty() {
        origins.retain(|origin| origin.is_cluster() || matches!(origin, Origin::Local(_)));
    }
    origins
}

fn unknowns<'a>(plan: &'a Plan, origins: &[Origin]) -> Vec<Unknown<'a>> {
    let mut found: Vec<Unknown> = Vec::new();
    for origin in origins {
        let (changes, attribute, inferred) = match origin {
            Origin::Resource { address, attribute } => {
                (plan.changes_of(address), attribute.clone(), false)
            }
            Origin::Local(_) => (
                plan.changes
                    .iter()
                    .filter(|change| is_cluster(&change.kind) && change.action != Action::Update)
                    .collect(),
                None,
                true,
            ),
            Origin::Variable(_) => continue,
        };
        for change in changes {
            let gone =
                change.action == Action::Delete && !change.deposed && !change.reason.is_empty();
            if (gone || change.is_unknown(attribute.as_deref()))
                && !found
                    .iter()
                    .any(|known| known.change.address == change.address)
            {
                found.push(Unknown {
                    change,
                    attribute: attribute.clone(),
                    inferred,
                });
            }
        }
    }
    found
}

impl Unknown<'_> {
    pub fn value(&self) -> String {
        self.attribute.as_ref().map_or_else(
            || self.change.address.to_string(),
            |attribute| format!("{}.{attribute}", self.change.address),
        )
    }
}

impl Provider<'_> {
    /// The plan creates its cluster, or, behind a data source, creates any.
    pub fn is_on_a_new_cluster(&self, plan: &Plan) -> bool {
        let is_new = |change: &Change| change.action == Action::Create;
        self.unknown_host.iter().any(|unknown| {
            is_new(unknown.change)
                || unknown.change.action == Action::Read
                    && plan
                        .changes
                        .iter()
                        .any(|change| is_new(change) && is_cluster(&change.kind))
        })
    }

    pub fn has_state(&self) -> bool {
        !self.resources.is_empty() || !self.lost.is_empty()
    }

    /// It has no host, or none that this plan knows.
    pub fn is_hostless(&self) -> bool {
        !self.has_host || !self.unknown_host.is_empty()
    }

    pub fn takes_host_from(&self, instance: &str) -> bool {
        self.host_origins
            .iter()
            .any(|origin| matches!(origin, Origin::Resource { address, .. } if covers(address, instance)))
    }
}
