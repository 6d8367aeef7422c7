//! What a provider's block says, with the values of variables where those are known.

use crate::terraform::{
    address::Address,
    analysis::PlanAnalysis,
    catalog::ProviderKind,
    config::{Configuration, Declared, Origin, Scope, is_named_like_host},
    hcl::{Body, Expression, Shape, quoted},
    plan::Plan,
};
use indexmap::IndexSet;
use serde_json::Value;
use std::collections::BTreeMap;

/// The kubeconfig context that a provider would use.
#[derive(Default, PartialEq)]
pub enum ContextSetting {
    /// It names none, or one that is computed, or inside an object that the plan does not split.
    #[default]
    NotShown,
    Named(String),
    /// The value of the one variable that it uses: perhaps sensitive, and perhaps only part of the name.
    Variable(String),
}

#[derive(Default)]
pub struct Settings {
    /// The settings that reach the cluster. Those that are known to be empty are left out.
    pub body: Body,
    /// The settings are one computed value, or only a plan shows them, which does not split an object.
    pub is_opaque: bool,
    /// They are written `kubernetes = { ... }`, and so would a nested `exec` be.
    pub is_object: bool,
    pub is_rescued: bool,
    pub has_host: bool,
    /// The text of the host's expression, if the block is in the root module.
    pub host_source: Option<String>,
    /// Where the host comes from while planning.
    pub host_origins: Vec<Origin>,
    /// Where the host comes from while planning or applying. `terraform.applying` can make the two differ.
    pub all_host_origins: Vec<Origin>,
    /// By the name of each other setting. Opaque settings have the one name `kubernetes`.
    pub origins: Vec<(String, Vec<Origin>)>,
    pub names_kubeconfig: bool,
    /// None of the files that it names exists.
    pub lacks_kubeconfig: bool,
    pub reads_kube_config_path: bool,
    /// Without a host it reads `KUBECONFIG` or `~/.kube/config`.
    pub reads_default_kubeconfig: bool,
    pub context: ContextSetting,
}

/// The values that are known without a plan's help.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub configuration: &'a Configuration,
    pub variables: &'a BTreeMap<String, Value>,
    /// What `console` gave for expressions of the root module, by their text.
    pub values: &'a BTreeMap<String, Value>,
}

impl<'a> Known<'a> {
    fn of(analysis: &'a PlanAnalysis) -> Self {
        Self {
            configuration: &analysis.configuration,
            variables: &analysis.plan.variables,
            values: &analysis.environment.values,
        }
    }

    /// The value of an expression that is, perhaps through locals and modules, only a root variable.
    fn variable(&self, module: &Address, expression: &Expression) -> Option<&Value> {
        let expression = self.configuration.behind_locals(module, expression);
        let name = expression.plain_name("var")?;
        match module.caller() {
            Some((caller, _)) => {
                self.variable(&caller, self.configuration.call(module)?.body.get(name)?)
            }
            None => self.variables.get(name),
        }
    }

    fn is_empty(&self, module: &Address, expression: &Expression) -> bool {
        let asked = || {
            self.values
                .get(&expression.source().filter(|_| module.is_root())?)
        };
        match self.variable(module, expression).or_else(asked) {
            Some(value) => Expression::constant(value.clone()).is_empty(),
            None => (self.configuration.behind_locals(module, expression)).is_empty(),
        }
    }

    /// A block's settings for the cluster, without the empty ones. `None` if they are opaque.
    pub fn settings_of(&self, declared: &Declared) -> Option<Body> {
        let (module, outer) = (&declared.id.module, &declared.provider.block.body);
        let mut body = match declared.id.kind.settings_in {
            None => outer.clone(),
            Some(name) if !outer.has(name) => Body::default(),
            Some(name) => match outer.get(name) {
                Some(whole) => self.configuration.behind_locals(module, whole).fields()?,
                None => outer.nested(name)?,
            }
            .clone(),
        };
        (body.arguments).retain(|argument| !self.is_empty(module, &argument.value));
        Some(body)
    }

    /// Whether some provider has a kubeconfig to fall back on when its host is unknown.
    pub fn has_fallback_kubeconfig(&self) -> bool {
        self.configuration.providers().any(|declared| {
            let kind = declared.id.kind;
            self.settings_of(&declared).is_none_or(|body| {
                let names_one = kind.kubeconfigs.iter().any(|name| body.has(name));
                (names_one || kind.reads_default_kubeconfig) && !loads_no_file(&body)
            })
        })
    }
}

fn loads_no_file(settings: &Body) -> bool {
    let loads = settings.get("load_config_file");
    loads.is_some_and(|loads| matches!(loads.shape, Shape::Bool(false)))
}

impl Settings {
    pub(super) fn read(declared: &Declared, analysis: &PlanAnalysis) -> Self {
        let (kind, scope) = (declared.id.kind, &declared.scope);

        let whole = kind.settings_in.and_then(|name| declared.body().get(name));
        let rescued = analysis.plan.our_variable()["rescued"].as_array();
        let common = Self {
            is_object: whole.is_some(),
            is_rescued: rescued
                .is_some_and(|names| names.iter().any(|name| *name == declared.id.name)),
            reads_kube_config_path: kind.reads_kube_config_path,
            ..Self::default()
        };
        let Some(body) = Known::of(analysis).settings_of(declared) else {
            let others = scope.origins(whole);
            let host_origins = with_keys_of_variables(likely_hosts(declared, whole), analysis);
            return Self {
                is_opaque: true,
                has_host: true,
                all_host_origins: host_origins.clone(),
                host_origins,
                origins: vec![("kubernetes".to_owned(), others)],
                ..common
            };
        };
        let host = body.get(kind.host);
        let host_origins = origins_while_planning(scope, Vec::from_iter(host), is_named_like_host);
        let all_host_origins = scope.origins_of_part(host, None, is_named_like_host);
        let others: IndexSet<_> = body.names().filter(|name| *name != kind.host).collect();
        let origins_of = |name: &str| {
            let likely = |output: &str| output.contains("token");
            let origins = origins_while_planning(scope, body.values_of(name), likely);
            (name.to_owned(), origins)
        };
        let kubeconfig = kind.kubeconfigs.iter().find_map(|name| body.get(name));
        let loads_no_file = loads_no_file(&body);
        Self {
            has_host: host.is_some(),
            host_source: (host.and_then(Expression::source))
                .filter(|_| declared.id.module.is_root()),
            host_origins: with_keys_of_variables(host_origins, analysis),
            all_host_origins: with_keys_of_variables(all_host_origins, analysis),
            origins: others.into_iter().map(origins_of).collect(),
            names_kubeconfig: kubeconfig.is_some(),
            lacks_kubeconfig: kubeconfig
                .is_some_and(|paths| are_missing(paths, &declared.id.module, analysis)),
            reads_kube_config_path: common.reads_kube_config_path
                && kubeconfig.is_none()
                && !loads_no_file,
            reads_default_kubeconfig: kind.reads_default_kubeconfig && !loads_no_file,
            context: context(&body, declared, &analysis.plan).unwrap_or_default(),
            body,
            ..common
        }
    }

    pub(super) fn of_no_block(kind: &ProviderKind, analysis: &PlanAnalysis) -> Self {
        if !analysis.lacks_configuration() {
            return Self {
                reads_kube_config_path: kind.reads_kube_config_path,
                ..Self::default()
            };
        }
        // With no configuration to read, the provider may take its host from anywhere.
        Self {
            has_host: true,
            host_origins: vec![Origin::Untraced],
            origins: vec![("token".to_owned(), vec![Origin::Untraced])],
            ..Self::default()
        }
    }

    pub fn origins_of(&self, setting: &str) -> &[Origin] {
        let mut all = self.origins.iter();
        let found = all.find(|(name, _)| name == setting || self.is_opaque);
        found.map_or(&[], |(_, origins)| origins)
    }

    /// The resources and data sources that the host comes from while planning.
    pub fn sources_of_host(&self) -> impl Iterator<Item = &Address> {
        self.host_origins.iter().filter_map(Origin::address)
    }

    pub fn sources_of(&self, setting: &str) -> impl Iterator<Item = &Address> {
        self.origins_of(setting).iter().filter_map(Origin::address)
    }

    /// The resources and data sources that any setting comes from.
    pub fn sources(&self) -> IndexSet<&Address> {
        let others = self.origins.iter().flat_map(|(_, origins)| origins);
        let all = self.host_origins.iter().chain(others);
        all.filter_map(Origin::address).collect()
    }
}

/// In `terraform.applying ? the resource : a data source`, a plan uses only the data source.
fn origins_while_planning(
    scope: &Scope,
    values: Vec<&Expression>,
    likely: fn(&str) -> bool,
) -> Vec<Origin> {
    let mut references = values.iter().flat_map(|value| value.references());
    let has_switch = references
        .any(|reference| ["terraform.applying", "tofu.applying"].contains(&reference.as_ref()));
    let mut origins = scope.origins_of_part(values, None, likely);
    let is_read = |origin: &Origin| origin.address().is_some_and(Address::is_data);
    if has_switch && origins.iter().any(is_read) {
        origins.retain(is_read);
    }
    origins
}

/// The one expression also refers to the CA, the token and the exec arguments.
fn likely_hosts(declared: &Declared, whole: Option<&Expression>) -> Vec<Origin> {
    let field = Some(declared.id.kind.host);
    let mut origins = (declared.scope).origins_of_part(whole, field, is_named_like_host);
    let references = whole.map(Expression::references).unwrap_or_default();
    let names_a_host = |reference: &&Address| {
        let mut names = reference.steps().skip(1);
        names.any(|step| is_named_like_host(step.name))
    };
    let hosts = Vec::from_iter(references.into_iter().filter(names_a_host).cloned());
    if !hosts.is_empty() {
        let only_those = Expression::referring_to(hosts);
        return (declared.scope).origins_of_part([&only_those], None, is_named_like_host);
    }
    if origins.iter().any(Origin::is_cluster) {
        origins.retain(|origin| origin.is_cluster() || *origin == Origin::Untraced);
    }
    origins
}

/// `module.eks[var.env]` is listed as all of `module.eks`, and as `var.env`. Puts the two together.
fn with_keys_of_variables(mut origins: Vec<Origin>, analysis: &PlanAnalysis) -> Vec<Origin> {
    let key = |origin: &Origin| match origin {
        Origin::Variable(name) => analysis.plan.variables.get(name)?.as_str().map(quoted),
        _ => None,
    };
    let keys: Vec<_> = origins.iter().filter_map(key).collect();
    let has_key = |address: &Address| {
        let mut own = address.steps().filter_map(|step| step.key);
        own.any(|own| keys.iter().any(|key| key == own))
    };
    for origin in origins.iter_mut().filter(|_| !keys.is_empty()) {
        if let Origin::Resource { address, .. } = origin {
            let mut instances = analysis.state.named(address);
            instances.retain(|existing| has_key(&existing.address));
            if let [only] = instances[..] {
                *address = only.address.clone();
            }
        }
    }
    origins
}

fn context(body: &Body, declared: &Declared, plan: &Plan) -> Option<ContextSetting> {
    let setting = body.get("config_context")?;
    let variable = |name| Some(plan.variables.get(name)?.as_str()?.to_owned());
    match (setting.text(), &declared.scope.origins([setting])[..]) {
        (Some(name), _) => Some(ContextSetting::Named(name.to_owned())),
        (None, [Origin::Variable(name)]) => variable(name).map(ContextSetting::Variable),
        _ => None,
    }
}

fn are_missing(paths: &Expression, module: &Address, analysis: &PlanAnalysis) -> bool {
    let (known, environment) = (Known::of(analysis), &analysis.environment);
    let is_missing = |path: &Expression| {
        let variable = known.variable(module, path).and_then(Value::as_str);
        let path = (known.configuration.fixed_path(module, path)).or(variable.map(str::to_owned));
        path.is_some_and(|path| match path.strip_prefix("~/") {
            Some(rest) => !environment.home.join(rest).exists(),
            None => !environment.directory.join(path).exists(),
        })
    };
    match paths.items() {
        [] => is_missing(paths),
        items => items.iter().all(is_missing),
    }
}
