//! `config-path`: a provider names a kubeconfig that is missing, that the same run writes, or that it
//! is told not to load.

use super::{cures, wording};
use crate::{
    report::diagnostic::{Diagnostic, Kind},
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, providers::Provider},
        catalog::writes_a_file,
        hcl::Expression,
        plan::PlanFormat,
    },
};

pub fn diagnostic(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let settings = &provider.settings;
    let mut names = provider.id.kind.kubeconfigs.iter();
    let (name, path) = names.find_map(|name| Some((*name, settings.body.get(name)?)))?;
    let has_failed = provider.objects.has_failed() && !settings.has_host;
    let begin = |trouble: &str| {
        let trouble = format!("sets {name} to a file that {trouble}");
        wording::about(provider, Kind::ConfigPath, has_failed, &trouble).at(path.at.clone())
    };
    if provider.id.kind.reads_default_kubeconfig && !settings.reads_default_kubeconfig {
        let found = begin("it ignores, because load_config_file is false")
            .detail("without that file the provider has no host")
            .at(settings.body.place_of("load_config_file"))
            .advise("remove `load_config_file = false`");
        return (!settings.has_host).then(|| wording::with_symptom(found, analysis, &[provider]));
    }
    let mut found = if let Some(writer) = writer(analysis, provider, name, path) {
        begin(&format!("`{writer}` writes in the same run"))
            .detail("in a fresh checkout the file does not exist while planning, so the provider connects to localhost")
            .resource(&writer)
            .advise("set host, cluster_ca_certificate and the credentials from the cluster's resource instead")
    } else if settings.lacks_kubeconfig {
        let consequence = match analysis.plan.form {
            PlanFormat::NoPlan => "until the file exists, the provider connects to localhost",
            _ => {
                "if the file is still missing during the apply, the provider connects to localhost"
            }
        };
        begin("does not exist here")
            .detail(consequence)
            .advise("create the file before Terraform starts")
    } else if has_failed {
        begin("was probably missing, empty or half-written")
            .inferred(true)
            .cure(cures::own_error(analysis))
    } else {
        return None;
    };
    if has_failed {
        found = wording::with_symptom(found, analysis, &[provider]);
    }
    let preamble = "or remove that argument, which overrides kubemoor's KUBE_CONFIG_PATH, and ";
    let reads_kube_config_path = provider.id.kind.reads_kube_config_path;
    Some(found.cure(reads_kube_config_path.then(|| cures::run_with_kubeconfig(analysis, preamble))))
}

/// The resource that the path comes from, or whose `filename` is the same.
fn writer(
    analysis: &PlanAnalysis,
    provider: &Provider,
    setting: &str,
    path: &Expression,
) -> Option<Address> {
    let (configuration, own_module) = (&analysis.configuration, &provider.id.module);
    let mut sources = provider.settings.sources_of(setting);
    if let Some(address) = sources.find(|address| writes_a_file(address.resource_type())) {
        return Some(address.clone());
    }
    let path = path.items().first().unwrap_or(path);
    // A path that cannot be evaluated equals only the same expression in the same module.
    let spelling = |module: &Address, path| match configuration.fixed_path(module, path) {
        Some(fixed) => Some((Address::default(), fixed)),
        None => Some((
            module.clone(),
            configuration.behind_locals(module, path).source()?,
        )),
    };
    let wanted = spelling(own_module, path)?;
    configuration.resources().find_map(|(address, resource)| {
        let file = resource.block.body.get("filename")?;
        let is_it =
            writes_a_file(address.resource_type()) && spelling(&address.module(), file)? == wanted;
        is_it.then_some(address)
    })
}
