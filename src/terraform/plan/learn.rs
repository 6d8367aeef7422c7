//! What a caller can tell a plan that the plan itself does not say.

use super::model::{Ambient, Form, Plan};
use crate::{
    environment::Environment,
    terraform::{
        address::{is_data, segments, without_key, without_keys},
        hcl::Configuration,
        module::{Outline, ProviderOutline, Term},
    },
    text::server_identity,
};
use std::{collections::HashSet, path::Path};

impl Plan {
    /// A configuration that has not been planned.
    pub fn from_sources(configuration: &Configuration) -> Self {
        Self {
            form: Form::Sources,
            outline: configuration.into(),
            ..Self::default()
        }
    }

    /// For the caller who ran the plan, and saw its exit code.
    pub fn learn_outcome(&mut self, failed: bool) {
        self.errored |= failed;
        self.hides_outcome = false;
    }

    pub fn learn_environment(&mut self, environment: &Environment) {
        let variables = ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "KUBE_HOST"];
        self.ambient = if environment.first_of(&variables).is_some() {
            Ambient::Variables
        } else if environment.raw("KUBERNETES_SERVICE_HOST").is_some() {
            Ambient::Pod
        } else {
            Ambient::Nothing
        };
    }

    /// The value that a provider's `host` has in the current state.
    pub fn learn_host(&mut self, provider: &str, host: &str) {
        self.servers
            .insert(provider.to_owned(), server_identity(host));
    }

    /// Adds what only the HCL has: locals, lines, and the inside of helm 3's settings. Gives `false`,
    /// and adds nothing, if the HCL is that of some other configuration.
    pub fn learn_sources(&mut self, configuration: &Configuration) -> bool {
        let written = Outline::from(configuration);
        let is_empty = written.declarations.is_empty() && written.modules.len() <= 1;
        let is_own = match self.form {
            _ if is_empty => false,
            Form::Document => is_same_configuration(&self.outline, &written),
            _ => self.mentions_what_is_declared_in(&written),
        };
        if is_own && self.form == Form::Document {
            complete(&mut self.outline, &written);
        } else if is_own {
            self.outline = written;
        }
        is_own
    }

    /// Looks for the kubeconfigs that the providers name. `directory` is the root module's.
    pub fn learn_files(&mut self, directory: &Path, environment: &Environment) {
        let is_missing = |block: &ProviderOutline, term: &Term| {
            let term = self.outline.behind_locals(&block.id.module, term);
            let variable = term
                .plain_reference()
                .and_then(|name| name.strip_prefix("var."))
                .filter(|_| block.id.module.is_empty());
            let path = term
                .text()
                .or_else(|| self.variable(variable?))
                .filter(|path| !path.is_empty());
            path.is_some_and(|path| {
                !directory
                    .join(environment.expand_home(Path::new(path)))
                    .exists()
            })
        };
        let has_no_file = |block: &&ProviderOutline| {
            let Some(connection) = block.connection() else {
                return false;
            };
            match (
                connection.field("config_path"),
                connection.field("config_paths"),
            ) {
                (Some(path), _) => is_missing(block, path),
                (None, Some(paths)) => {
                    !paths.items.is_empty()
                        && paths.items.iter().all(|path| is_missing(block, path))
                }
                (None, None) => false,
            }
        };
        let without_file = self.outline.providers.values().filter(has_no_file);
        self.missing_kubeconfigs = without_file.map(|block| block.id.name.clone()).collect();
    }

    fn mentions_what_is_declared_in(&self, written: &Outline) -> bool {
        let changed = self.changes.iter().map(|change| &*change.address);
        let refreshed = self.state.iter().map(|existing| &*existing.address);
        let failed = self
            .failures
            .iter()
            .filter_map(|failure| failure.address.as_deref());
        let mut mentioned = changed.chain(refreshed).chain(failed).peekable();
        let is_declared = |address: &str| {
            let outermost: Vec<_> = segments(address).into_iter().take(2).collect();
            let call = without_keys(&outermost.join("."));
            written.declaration(address).is_some() || written.modules.contains_key(&call)
        };
        mentioned.peek().is_none() || mentioned.any(is_declared)
    }
}

/// Data sources do not count, as `run` may have added one for the length of the plan.
fn is_same_configuration(planned: &Outline, written: &Outline) -> bool {
    let is_own_resource = |address: &&String| !address.starts_with("module.") && !is_data(address);
    let is_own_call = |address: &&String| segments(address).len() == 2;
    let mut resources = planned.declarations.keys().filter(is_own_resource);
    let mut calls = planned.modules.keys().filter(is_own_call);
    resources.all(|address| written.declarations.contains_key(address))
        && calls.all(|address| written.modules.contains_key(address))
}

fn complete(planned: &mut Outline, written: &Outline) {
    for (address, scope) in &mut planned.modules {
        if let Some(source) = written.modules.get(address) {
            scope.locals = source.locals.clone();
            scope.depends_on.place = source.depends_on.place.clone();
        }
    }
    for (address, declaration) in &mut planned.declarations {
        if let Some(source) = written.declarations.get(address) {
            declaration.place = source.place.clone();
            declaration.depends_on.place = source.depends_on.place.clone();
            take_if_unchanged(&mut declaration.body, &source.body);
        }
    }
    for (name, block) in &mut planned.providers {
        if let Some(source) = written.providers.get(name) {
            take_if_unchanged(&mut block.body, &source.body);
        }
    }
    for (name, body) in &mut planned.aws_providers {
        if let Some(source) = written.aws_providers.get(name) {
            take_if_unchanged(body, source);
        }
    }
}

/// The file may have been edited since the plan was made, and then the plan's own word counts.
fn take_if_unchanged(planned: &mut Term, written: &Term) {
    let subject = |reference: &String| {
        let names = segments(reference).into_iter().take(2).map(without_key);
        names.collect::<Vec<_>>().join(".")
    };
    let subjects: HashSet<_> = written.references.iter().map(subject).collect();
    let has_every_reference = planned
        .references
        .iter()
        .all(|reference| subjects.contains(&subject(reference)));
    let has_every_argument = planned
        .fields
        .keys()
        .all(|name| written.fields.contains_key(name));
    if has_every_reference && has_every_argument {
        *planned = written.clone();
    } else {
        planned.place = written.place.clone();
    }
}
