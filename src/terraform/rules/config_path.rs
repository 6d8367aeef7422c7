//! `config-path`: a provider names a kubeconfig that is missing, or that the same run writes.

use super::{cures, wording};
use crate::terraform::{
    address::{kind_of, module_of},
    catalog::writes_a_file,
    finding::Finding,
    module::{Origin, Term},
    plan::Form,
    providers::{Provider, Survey},
};

pub fn finding(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let argument = provider
        .argument("config_path")
        .or(provider.argument("config_paths"));
    let argument = argument.filter(|_| provider.settings.has_config_path)?;
    let has_failed = provider.has_failed() && !provider.settings.has_host;
    let begin = |trouble: &str| {
        let headline = format!(
            "provider `{}` sets config_path to a file that {trouble}",
            provider.name()
        );
        let code = wording::problem_if_failed(provider).filter(|_| has_failed);
        wording::about(provider, "config-path", code, headline).at(argument.place.clone())
    };
    let finding = if let Some(writer) = writer(survey, provider, argument) {
        begin(&format!("`{writer}` writes in the same run"))
            .detail("on a fresh checkout the file is missing while planning, and the provider dials localhost")
            .resource(&writer)
            .advise("set host, cluster_ca_certificate and the credentials from the cluster's resource instead")
    } else if survey.plan.missing_kubeconfigs.contains(provider.name()) {
        let consequence = match survey.plan.form {
            Form::Sources => "until it exists, the provider dials localhost",
            _ => "the apply needs that file, or the provider dials localhost",
        };
        begin("does not exist here")
            .detail(consequence)
            .advise("create the file before Terraform starts")
    } else if has_failed {
        begin("was probably missing, empty or half-written")
            .inferred(true)
            .cure(cures::own_error())
    } else {
        return None;
    };
    let finding = if has_failed {
        wording::with_symptom(finding, survey, provider)
    } else {
        finding
    };
    let mut cure = cures::run_with_source(survey);
    cure.advice = format!(
        "or remove that argument, which overrides kubemoor's KUBE_CONFIG_PATH, and {}",
        cure.advice
    );
    Some(finding.cure(cure))
}

/// The resource that the path comes from, or whose `filename` is the same.
fn writer(survey: &Survey, provider: &Provider, argument: &Term) -> Option<String> {
    let outline = &survey.plan.outline;
    let origins = outline.origins(&provider.id.module, argument, |_| false);
    let mut addresses = origins.iter().filter_map(Origin::address);
    if let Some(address) = addresses.find(|address| writes_a_file(kind_of(address))) {
        return Some(address.to_owned());
    }
    let path = outline.behind_locals(
        &provider.id.module,
        argument.items.first().unwrap_or(argument),
    );
    let writers = outline
        .declarations
        .iter()
        .filter(|(address, _)| writes_a_file(kind_of(address)));
    let mut files = writers
        .filter_map(|(address, declaration)| Some((address, declaration.body.field("filename")?)));
    let (address, _) = files.find(|(address, file)| {
        let module = module_of(address);
        let file = outline.behind_locals(&module, file);
        let is_same_text =
            path.text().is_some() && path.text().map(plain_path) == file.text().map(plain_path);
        let is_same_source =
            path.source.is_some() && path.source == file.source && module == provider.id.module;
        is_same_text || is_same_source
    })?;
    Some(address.clone())
}

fn plain_path(path: &str) -> &str {
    path.trim_start_matches("./")
}
