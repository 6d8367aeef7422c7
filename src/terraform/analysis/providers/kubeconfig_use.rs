//! Decides when Terraform gets the kubeconfig that `run` has generated for the clusters that the user named.
//!
//! `KUBE_CONFIG_PATH` is one file for all providers, and they merge it into settings of their own.
//! So a configuration that can do without the file is planned without it first, and then works
//! exactly as it does without kubemoor.

pub use super::settings::Known;
use crate::{
    report::{Code, Result, text::name_list},
    terraform::{
        catalog::provider_of,
        config::{Configuration, Declared, Origin},
        hcl::{Body, Expression},
    },
};
use indexmap::IndexSet;
use std::collections::BTreeMap;

const KUBECONFIGS: [&str; 2] = ["config_path", "config_paths"];
const CONTEXTS: [&str; 3] = [
    "config_context",
    "config_context_cluster",
    "config_context_auth_info",
];
const CREDENTIALS: [&str; 4] = ["exec", "token", "client_certificate", "password"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KubeconfigUse {
    /// A provider may have nothing else to go on.
    Always,
    /// Only if a provider has no host, and the state cannot give it one.
    AsFallback,
    /// No cluster was named, or the file would override a kubeconfig that a provider names.
    Never,
}

impl<'a> Known<'a> {
    /// Only what the files spell out.
    pub fn written(configuration: &'a Configuration) -> Self {
        const NONE: &BTreeMap<String, serde_json::Value> = &BTreeMap::new();
        Self {
            configuration,
            variables: NONE,
            values: NONE,
        }
    }

    fn readers(&self) -> impl Iterator<Item = Declared<'a>> {
        let declared = self.configuration.providers();
        declared.filter(|declared| declared.id.kind.reads_kube_config_path)
    }

    /// The root module's settings that may be null, as `config_path = var.kubeconfig` often is.
    pub fn open_settings(&self) -> Vec<String> {
        let mut sources = Vec::new();
        for declared in self.readers().filter(|reader| reader.id.module.is_root()) {
            let body = self.settings_of(&declared).unwrap_or_default();
            let depends_only_on_variables = |value: &&Expression| {
                let origins = declared.scope.origins([*value]);
                let is_variable = |origin: &Origin| matches!(origin, Origin::Variable(_));
                value.fields().is_none() && !origins.is_empty() && origins.iter().all(is_variable)
            };
            let names = [&["host"][..], &KUBECONFIGS, &CONTEXTS, &CREDENTIALS].concat();
            let values = names.into_iter().filter_map(|name| body.get(name));
            let open = values.filter(depends_only_on_variables);
            sources.extend(open.filter_map(Expression::source));
        }
        sources
    }

    pub fn uses_a_cluster(&self) -> bool {
        !self.dependents().is_empty() || self.readers().next().is_some()
    }

    /// The providers that have nothing but the file to go on.
    fn dependents(&self) -> IndexSet<String> {
        let stands_alone = |body: Body| {
            // A context is looked for even beside a host, and one that is missing is an error.
            let is_complete =
                body.has("host") && sets_any(&body, &CREDENTIALS) && !sets_any(&body, &CONTEXTS);
            is_complete || sets_any(&body, &KUBECONFIGS)
        };
        let incomplete = (self.readers())
            .filter(|declared| !self.settings_of(declared).is_none_or(stands_alone));
        let declared: IndexSet<_> = self.readers().map(|declared| declared.id.name).collect();
        let implicit = self.configuration.resources().filter_map(|(address, _)| {
            provider_of(address.resource_type()).filter(|kind| kind.reads_kube_config_path)?;
            (self.configuration.provider_of(&address)).filter(|name| !declared.contains(name))
        });
        let names = incomplete.map(|declared| declared.id.name);
        names.chain(implicit).collect()
    }

    /// `KUBE_CONFIG_PATH` takes precedence over `config_paths`, or conflicts with it. In version 2 of the
    /// kubernetes provider it also beats `config_path` for a manifest.
    fn is_overruled(&self, declared: &Declared) -> bool {
        let body = self.settings_of(declared).unwrap_or_default();
        let manifests = [
            "kubernetes_manifest",
            "kubernetes_resource",
            "kubernetes_resources",
        ];
        let loses_its_path = declared.id.kind.name == "kubernetes"
            && body.has("config_path")
            && self.configuration.major_version("kubernetes") < Some(3)
            && (self.configuration.resources())
                .any(|(address, _)| manifests.contains(&address.resource_type()));
        loses_its_path || body.has("config_paths")
    }

    pub fn kubeconfig_use(&self) -> Result<KubeconfigUse> {
        let dependents = self.dependents();
        let is_understood = !self.configuration.is_partial && self.readers().next().is_some();
        match self.readers().find(|declared| self.is_overruled(declared)) {
            Some(overruled) if !dependents.is_empty() => Err(Code::Problem
                .error(format!(
                    "provider {} needs the kubeconfig that kubemoor generates, but that file would also replace the one that provider `{}` names{}",
                    name_list(&dependents),
                    overruled.id.name,
                    (overruled.provider.block.at.as_ref())
                        .map_or(String::new(), |place| format!(" at {place}"))
                ))
                .hint("give every provider a config_path of its own, and name no cluster to `kubemoor run`; `kubemoor path --cluster-name NAME` prints a path to use")),
            Some(_) => Ok(KubeconfigUse::Never),
            None if is_understood && dependents.is_empty() => Ok(KubeconfigUse::AsFallback),
            None => Ok(KubeconfigUse::Always),
        }
    }
}

fn sets_any(body: &Body, names: &[&str]) -> bool {
    names.iter().any(|name| body.has(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN_HOST: &str = "provider \"kubernetes\" {\n host = a.b.c\n exec {}\n}\n";
    const OWN_PATH: &str = "provider \"kubernetes\" { config_path = var.path }\n";
    const OWN_PATHS: &str = "provider \"helm\" { kubernetes = { config_paths = [\"a\"] } }\n";
    const MANIFEST: &str = "resource \"kubernetes_manifest\" \"a\" {}\n";
    const RELEASE: &str = "resource \"helm_release\" \"a\" {}\n";

    fn kubeconfig_use(parts: &[&str], path: &str) -> Option<KubeconfigUse> {
        let configuration = Configuration::of_texts(&[("", "main.tf", &parts.concat())]);
        let written = Known::written(&configuration);
        let open = written.open_settings().into_iter();
        let values = &open.map(|source| (source, path.into())).collect();
        Known { values, ..written }.kubeconfig_use().ok()
    }

    #[test]
    fn the_file_is_given_at_once_only_where_a_provider_may_need_it() {
        assert_eq!(
            kubeconfig_use(&[OWN_HOST, MANIFEST], "a"),
            Some(KubeconfigUse::AsFallback)
        );
        assert_eq!(
            kubeconfig_use(&[OWN_HOST, RELEASE], "a"),
            Some(KubeconfigUse::Always)
        );
        assert_eq!(
            kubeconfig_use(&[OWN_PATH, MANIFEST], ""),
            Some(KubeconfigUse::Always)
        );
        let with_context = OWN_HOST.replace("exec {}", "exec {}\n config_context = \"a\"");
        assert_eq!(
            kubeconfig_use(&[&with_context], "a"),
            Some(KubeconfigUse::Always)
        );
        assert_eq!(
            kubeconfig_use(&["not HCL {"], "a"),
            Some(KubeconfigUse::Always)
        );
    }

    #[test]
    fn the_file_is_never_given_where_it_would_beat_a_providers_own() {
        assert_eq!(
            kubeconfig_use(&[OWN_PATH, MANIFEST], "a"),
            Some(KubeconfigUse::Never)
        );
        assert_eq!(
            kubeconfig_use(&[OWN_PATHS, OWN_HOST], "a"),
            Some(KubeconfigUse::Never)
        );
        assert_eq!(kubeconfig_use(&[OWN_PATHS, MANIFEST], "a"), None);
    }
}
