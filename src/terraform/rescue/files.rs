//! Writes the HCL for the refresh-only plan, which reports the providers' current settings, and for the
//! rescued plan, which uses them.

use super::{
    Files, ProviderToRescue, PulledState, Rescued,
    builder::{FilesBuilder, module_key},
    instances::Restored,
    rewriter::Rewriter,
    settings::{self, ProviderOverride, Setting},
};
use crate::terraform::{
    address::Address,
    config::{Configuration, Declared, OUR_VARIABLE},
    hcl::quoted,
};
use serde_json::Value;
use std::path::Path;

/// The name of the output that reports the settings, and of the local value behind it, in every module.
const OUTPUT: &str = "kubemoor_probe";

/// How the HCL tells planning from applying.
pub enum PhaseTest<'a> {
    /// By `terraform.applying`.
    Builtin,
    /// By a file that exists only during the plan, for versions that lack `terraform.applying`.
    Marker(&'a Path),
}

/// Returns an object with `value` for each instance of a provider. Without OpenTofu's `for_each` there
/// is one instance, whose key is empty. `restored` is that `for_each`, if it has got keys back.
fn by_instance(declared: &Declared, restored: Option<String>, value: &str) -> String {
    match restored.or_else(|| declared.body().get("for_each")?.source()) {
        Some(collection) => format!(
            "{{ for key, value in {collection} : key => [for each in [{{ key = key, value = value }}] : {value}][0] }}"
        ),
        None => format!("{{ \"\" = {value} }}"),
    }
}

/// Returns the files for the refresh-only plan. If `count`, `for_each` or `enabled` now leaves out a data
/// source or a module that a provider needs, the files bring it back so that Terraform reads it.
pub fn for_refresh_only_plan(
    configuration: &Configuration,
    candidates: &[ProviderToRescue],
    state: &PulledState,
) -> Files {
    let mut builder = FilesBuilder::new(configuration);
    let mut restored = Vec::new();
    for candidate in candidates {
        for (address, block) in candidate.repeated_blocks(configuration) {
            restored.extend(Restored::new(address, block, candidate, state));
        }
    }
    let redirects = restored.iter().filter_map(Restored::redirect);
    let copied = candidates.iter().flat_map(|candidate| &candidate.for_each);
    let rewriter = Rewriter::new(configuration, redirects.collect(), copied.collect());
    rewriter.add_overrides(&mut builder);
    for candidate in candidates {
        report_settings(&mut builder, candidate, &rewriter, state);
    }
    for block in &restored {
        block.declare(&mut builder, &rewriter);
    }
    with_output(builder)
}

/// Finishes the files of a refresh-only plan, by declaring the output in each of their modules.
pub(super) fn with_output(builder: FilesBuilder) -> Files {
    builder.into_files(false, |additions| {
        let mut fields = String::new();
        for (name, value) in &additions.output_fields {
            fields += &format!("{} = {value}\n", quoted(name));
        }
        // Only the root's output is sensitive. A child's would be an error wherever the configuration
        // outputs that whole module.
        format!(
            "locals {{\n{OUTPUT} = length(var.{OUR_VARIABLE}) == 0 ? null : {{\n{fields}}}\n}}\noutput \"{OUTPUT}\" {{\nvalue = local.{OUTPUT}\nsensitive = {}\n}}\n",
            additions.is_root()
        )
    })
}

fn report_settings(
    builder: &mut FilesBuilder,
    candidate: &ProviderToRescue,
    rewriter: &Rewriter,
    state: &PulledState,
) -> Option<()> {
    let declared = &candidate.declared;
    let mut fields = String::new();
    for (number, setting) in candidate.settings.iter().enumerate() {
        let value = rewriter.to_hcl(&declared.id.module, setting.value);
        let json = format!("jsonencode({value})");
        // A version of Terraform that lacks `ephemeralasnull` has no ephemeral values either.
        fields += &format!(
            "s{number} = try(nonsensitive(sensitive(ephemeralasnull({json}))), nonsensitive(sensitive({json})), null)\n"
        );
    }
    let restored = (candidate.for_each.as_ref())
        .and_then(|for_each| builder.restore_keys(for_each, &state.keys_of_provider(declared)));
    let value = by_instance(declared, restored, &format!("{{\n{fields}}}"));
    add_output_field(builder, &declared.id.module, candidate.key(), value)
}

/// Adds a field to a module's output, and has each of the module's callers pass that output up.
pub(super) fn add_output_field(
    builder: &mut FilesBuilder,
    module: &Address,
    key: String,
    value: String,
) -> Option<()> {
    builder.module(module)?.output_fields.insert(key, value);
    let Some((caller, name)) = module.caller() else {
        return Some(());
    };
    let passed_up = format!("module.{name}.{OUTPUT}");
    add_output_field(builder, &caller, module_key(name), passed_up)
}

/// Returns the keys that lead to a module's field in the root module's output.
fn path_to(module: &Address, key: &str) -> Vec<String> {
    let calls = module.calls().into_iter().map(|call| module_key(call.name));
    calls.chain([key.to_owned()]).collect()
}

pub(super) fn output_field<'a>(output: &'a Value, module: &Address, key: &str) -> &'a Value {
    let path = path_to(module, key);
    path.iter().fold(output, |value, key| &value[key])
}

/// Returns the expression with which `terraform console` gives a module's field.
pub(super) fn expression_of_field(module: &Address, key: &str) -> String {
    let path = path_to(module, key);
    let keys = path.iter().map(|key| format!("[{}]", quoted(key)));
    format!("local.{OUTPUT}{}", keys.collect::<String>())
}

impl ProviderToRescue<'_> {
    fn key(&self) -> String {
        format!("p{}", self.declared.number)
    }

    /// Returns this provider's part of the refresh-only plan's output.
    pub fn settings_in<'a>(&self, output: &'a Value) -> &'a Value {
        output_field(output, &self.declared.id.module, &self.key())
    }

    /// Returns the expression with which `terraform console` gives the same value.
    pub fn console_expression(&self) -> String {
        expression_of_field(&self.declared.id.module, &self.key())
    }
}

/// Returns the files for the rescued plan. Each computed setting becomes `try(VALUE IN THIS PHASE, VALUE
/// WHILE THE HOST IS EMPTY, ORIGINAL EXPRESSION)`. The original expression stays, so that Terraform sees
/// the same dependencies as before.
pub fn for_rescued_plan(
    configuration: &Configuration,
    rescued: &[Rescued],
    test: &PhaseTest,
) -> Files {
    let phase = match test {
        PhaseTest::Builtin => r#"terraform.applying ? "applying" : "planning""#.to_owned(),
        PhaseTest::Marker(file) => {
            let file = quoted(&file.to_string_lossy());
            format!(r#"fileexists({file}) ? "planning" : "applying""#)
        }
    };
    let mut builder = FilesBuilder::new(configuration);
    let copied = rescued.iter().flat_map(|provider| &provider.for_each);
    Rewriter::new(configuration, Vec::new(), copied.collect()).add_overrides(&mut builder);
    for provider in rescued {
        override_provider(&mut builder, provider, &phase);
    }
    let mut files = builder.into_files(true, |_| String::new());
    files.variable["rescued"] = rescued.iter().map(|provider| &*provider.name).collect();
    files
}

fn override_provider(builder: &mut FilesBuilder, rescued: &Rescued, phase: &str) -> Option<()> {
    let configuration = builder.configuration;
    let declared = configuration.provider(&rescued.name)?;
    let number = declared.number;
    let saved = format!("var.{OUR_VARIABLE}.p{number}");
    let instance = match declared.has_instances() {
        true => "each.key",
        false => "\"\"",
    };
    let substitute = |index: usize, setting: &Setting| {
        let value_in = |phase: &str| match format!("{saved}[{phase}][{instance}].s{index}") {
            value if setting.name == "for_each" => format!("nonsensitive({value})"),
            value => value,
        };
        format!(
            "try({}, {}, {})",
            value_in("local.kubemoor_phase"),
            value_in(&format!("local.kubemoor_{number}[{instance}]")),
            setting.value.to_hcl()
        )
    };
    // A setting without a saved value is left alone, because an unknown host would make its whole `try`
    // unknown.
    let settings = settings::computed(&declared).into_iter().enumerate();
    let substitutes = settings
        .filter(|(index, _)| rescued.has_value(*index))
        .map(|(index, setting)| (setting.value, substitute(index, &setting)));
    let kind = declared.id.kind.name;
    let block = ProviderOverride {
        substitutes: substitutes.collect(),
        takes_settings_as_block: kind == "argocd"
            || kind == "helm" && configuration.major_version(kind) < Some(3),
    };
    // In older versions, `try` is unknown if an argument mentions anything unknown. So the test for an
    // empty host is a local value of its own.
    let host = settings::host_expression(&declared).unwrap_or_else(|| quoted("unseen"));
    let emptiness =
        format!(r#"can({saved}) ? (try(length({host}) > 0, false) ? "set" : "empty") : "set""#);
    builder.values(&declared.id.module)[format!("p{number}")] = rescued.values.clone();
    // An instance that got no host stays lost, or it might fall back to another cluster.
    let restored = (rescued.for_each.as_ref())
        .and_then(|for_each| builder.restore_keys(for_each, &rescued.keys()));
    let additions = builder.module(&declared.id.module)?;
    additions.locals.extend([
        format!("kubemoor_phase = {phase}\n"),
        format!(
            "kubemoor_{number} = {}\n",
            by_instance(&declared, restored, &emptiness)
        ),
    ]);
    additions.add_override(declared.provider.block.at.as_ref(), block.to_hcl(&declared));
    Some(())
}
