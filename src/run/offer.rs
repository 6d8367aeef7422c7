//! When Terraform gets the SOURCE's kubeconfig.
//!
//! `KUBE_CONFIG_PATH` is one file for all providers, and they merge it into settings of their own.
//! So a configuration that can do without the file is planned without it first, and then works
//! exactly as it does without kubemoor.

use crate::{
    error::{Code, Result},
    terraform::hcl::{self, Body, Configuration, Expression, Module, ProviderBlock},
    text::name_list,
};
use std::{collections::HashMap, path::Path};

const KINDS: [&str; 3] = ["kubernetes", "helm", "kubectl"];
const KUBECONFIGS: [&str; 2] = ["config_path", "config_paths"];
const CONTEXTS: [&str; 3] = [
    "config_context",
    "config_context_cluster",
    "config_context_auth_info",
];
const CREDENTIALS: [&str; 4] = ["exec", "token", "client_certificate", "password"];

#[derive(Clone, Copy, PartialEq)]
pub enum Offer {
    /// A provider may have nothing else to go on.
    AtOnce,
    /// Only if a provider has no host, and the state cannot give it one.
    InReserve,
    /// There is no SOURCE, or its file would beat a kubeconfig that a provider names.
    Never,
}

/// Whether an expression that depends only on variables is neither null nor empty, by its source.
pub type Answers = HashMap<String, bool>;

struct Declared<'a> {
    kind: &'a str,
    module: &'a Module,
    block: &'a ProviderBlock,
}

fn declared(configuration: &Configuration) -> impl Iterator<Item = Declared<'_>> {
    let all = configuration.modules.iter().flat_map(|module| {
        module.providers.iter().map(move |block| Declared {
            kind: module.provider_type(&block.name),
            module,
            block,
        })
    });
    all.filter(|provider| KINDS.contains(&provider.kind))
}

/// Whether a provider's settings are computed, and so could be unknown in a plan.
pub fn has_computed_settings(configuration: &Configuration) -> bool {
    declared(configuration).any(|provider| {
        let expressions = provider.block.body.expressions();
        expressions.iter().any(|value| !value.references.is_empty())
    })
}

/// That provider, unlike the others, reads `KUBECONFIG`.
pub fn uses_kubectl_provider(directory: &Path) -> bool {
    let configuration = Configuration::read(directory, hcl::Dialect::OpenTofu);
    let mut resources = configuration
        .modules
        .iter()
        .flat_map(|module| &module.resources);
    resources.any(|resource| resource.kind.starts_with("kubectl_"))
}

pub fn uses_a_cluster(configuration: &Configuration) -> bool {
    !dependents(configuration, &Answers::new()).is_empty()
        || declared(configuration).next().is_some()
}

/// The root module's settings that may be null, as `config_path = var.kubeconfig` often is.
pub fn questions(configuration: &Configuration) -> Vec<&str> {
    let root = configuration.root();
    let in_root = declared(configuration).filter(|provider| provider.module.path.is_empty());
    let connections = in_root.filter_map(|provider| provider.block.connection());
    let settings = connections.flat_map(|connection| {
        let names = ["host"]
            .iter()
            .chain(&KUBECONFIGS)
            .chain(&CONTEXTS)
            .chain(&CREDENTIALS);
        names.filter_map(|name| connection.get(name))
    });
    let depends_only_on_variables = |value: &&Expression| {
        let trace = configuration.trace(root, value);
        value.fields().is_none() && trace.resources.is_empty() && !trace.variables.is_empty()
    };
    let open = settings.filter(depends_only_on_variables);
    open.map(|value| value.source.as_str()).collect()
}

impl Declared<'_> {
    fn sets(&self, connection: &Body, name: &str, answers: &Answers) -> bool {
        let Some(value) = connection.get(name) else {
            return connection.has(name);
        };
        let answer = answers.get(&value.source);
        match answer.filter(|_| self.module.path.is_empty()) {
            Some(is_set) => *is_set,
            None => !value.is_null() && value.text() != Some("") && value.source != "[]",
        }
    }

    fn sets_any(&self, names: &[&str], answers: &Answers) -> bool {
        let connection = self.block.connection();
        connection.is_some_and(|body| names.iter().any(|name| self.sets(body, name, answers)))
    }

    fn stands_alone(&self, answers: &Answers) -> bool {
        let is_computed_whole = self.block.connection().is_none();
        let has_host_and_credentials =
            self.sets_any(&["host"], answers) && self.sets_any(&CREDENTIALS, answers);
        // A context is looked for even beside a host, and one that is missing is an error.
        let is_complete = has_host_and_credentials && !self.sets_any(&CONTEXTS, answers);
        is_computed_whole || is_complete || self.sets_any(&KUBECONFIGS, answers)
    }

    /// The variable goes before any `config_paths`, or conflicts with it. In version 2 of the
    /// kubernetes provider it also beats `config_path` for a manifest.
    fn is_overruled(&self, configuration: &Configuration, answers: &Answers) -> bool {
        let has_manifest = || {
            let mut resources = configuration
                .modules
                .iter()
                .flat_map(|module| &module.resources);
            resources.any(|resource| {
                resource.kind == "kubernetes_manifest"
                    || ["kubernetes_resource", "kubernetes_resources"].contains(&&*resource.kind)
            })
        };
        let is_mended = || {
            let locked = hcl::locked_providers(&configuration.root().directory);
            locked.iter().any(|provider| {
                provider.address.ends_with("/kubernetes") && provider.major_version >= 3
            })
        };
        let loses_its_path = self.kind == "kubernetes"
            && self.sets_any(&["config_path"], answers)
            && has_manifest()
            && !is_mended();
        loses_its_path || self.sets_any(&["config_paths"], answers)
    }

    fn name(&self) -> String {
        self.module.prefix() + &self.block.address()
    }
}

/// Whether `address`, such as `helm.eu`, has a block in this module or is handed one by a caller.
fn has_block(configuration: &Configuration, module: &Module, address: &str) -> bool {
    let is_it = |block: &ProviderBlock| {
        block.address() == address
            || block.alias.is_none() && module.provider_type(&block.name) == address
    };
    if module.providers.iter().any(is_it) {
        return true;
    }
    let from_caller = || {
        let (name, outer) = module.path.split_last()?;
        let caller = configuration.module(outer)?;
        let call = caller.calls.iter().find(|call| call.name == *name)?;
        let passed = call.providers().unwrap_or_default();
        let outer_address = passed.get(address).copied().unwrap_or(address);
        let without_key = outer_address.split('[').next()?;
        Some(has_block(configuration, caller, without_key))
    };
    from_caller().unwrap_or(false)
}

/// The providers that have nothing but the file to go on.
fn dependents(configuration: &Configuration, answers: &Answers) -> Vec<String> {
    let incomplete = declared(configuration).filter(|provider| !provider.stands_alone(answers));
    let mut names: Vec<_> = incomplete.map(|provider| provider.name()).collect();
    for module in &configuration.modules {
        for address in module.resources.iter().map(|resource| resource.provider()) {
            let is_implicit = KINDS.contains(&module.provider_type(address))
                && !has_block(configuration, module, address);
            if is_implicit && !names.iter().any(|name| name == address) {
                names.push(address.to_owned());
            }
        }
    }
    names
}

pub fn decide(configuration: &Configuration, answers: &Answers) -> Result<Offer> {
    let dependents = dependents(configuration, answers);
    let overruled =
        declared(configuration).find(|provider| provider.is_overruled(configuration, answers));
    match overruled {
        Some(provider) if !dependents.is_empty() => Err(Code::Problem
            .error(format!(
                "provider {} needs the SOURCE's kubeconfig, which would also replace the one that provider `{}` names at {}",
                name_list(&dependents),
                provider.name(),
                provider.block.at
            ))
            .hint("give every provider a config_path of its own, and leave the SOURCE out; `kubemoor path SOURCE` prints a path for that")),
        Some(_) => Ok(Offer::Never),
        None => {
            let is_understood =
                configuration.is_complete() && declared(configuration).next().is_some();
            if is_understood && dependents.is_empty() {
                Ok(Offer::InReserve)
            } else {
                Ok(Offer::AtOnce)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN_HOST: &str = "provider \"kubernetes\" {\n host = a.b.c\n exec {}\n}\n";
    const OWN_PATH: &str = "provider \"kubernetes\" { config_path = var.path }\n";
    const OWN_PATHS: &str = "provider \"helm\" { kubernetes = { config_paths = [\"a\"] } }\n";
    const MANIFEST: &str = "resource \"kubernetes_manifest\" \"a\" {}\n";
    const RELEASE: &str = "resource \"helm_release\" \"a\" {}\n";

    fn offer(parts: &[&str], path_is_set: bool) -> Option<Offer> {
        let configuration = Configuration::of_text("main.tf", &parts.concat());
        let questions = questions(&configuration).into_iter();
        let answers = questions.map(|source| (source.to_owned(), path_is_set));
        decide(&configuration, &answers.collect()).ok()
    }

    #[test]
    fn the_file_is_given_at_once_only_where_a_provider_may_need_it() {
        assert!(offer(&[OWN_HOST, MANIFEST], true) == Some(Offer::InReserve));
        assert!(offer(&[OWN_HOST, RELEASE], true) == Some(Offer::AtOnce));
        assert!(offer(&[OWN_PATH, MANIFEST], false) == Some(Offer::AtOnce));
        let with_context = OWN_HOST.replace("exec {}", "exec {}\n config_context = \"a\"");
        assert!(offer(&[&with_context], true) == Some(Offer::AtOnce));
        assert!(offer(&["not HCL {"], true) == Some(Offer::AtOnce));
    }

    #[test]
    fn the_file_is_never_given_where_it_would_beat_a_providers_own() {
        assert!(offer(&[OWN_PATH, MANIFEST], true) == Some(Offer::Never));
        assert!(offer(&[OWN_PATHS, OWN_HOST], true) == Some(Offer::Never));
        assert!(offer(&[OWN_PATHS, MANIFEST], true).is_none());
    }
}
