//! `no-credentials`: a provider reached its cluster as `system:anonymous`.

use super::{credentials, cures, deferred, eks, errors::Errors, token};
use crate::{
    report::diagnostic::{Cure, Diagnostic, Kind},
    terraform::{
        analysis::{PlanAnalysis, providers::Provider},
        catalog::{EKS_TOKEN, GOOGLE_TOKEN},
        hcl::quoted,
        plan::Failure,
    },
};

const CREDENTIALS: [&str; 3] = ["token", "client_certificate", "password"];

pub fn diagnostics(analysis: &PlanAnalysis, found: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut groups = Errors::by_provider(analysis, Failure::is_anonymous);
    groups.retain(|errors| !errors.are_explained(found, &[Kind::ArgumentUnknown]));
    let diagnostic = |errors: &Errors| {
        let headline = format!(
            "{} had no credentials, so the cluster took it for system:anonymous",
            errors.subject()
        );
        let found = errors.finding(Kind::NoCredentials, headline);
        match errors.readable_provider(analysis) {
            Some(provider) => with_cause(found, analysis, provider),
            None => found
                .detail("its block sets none, or its token was empty or unknown until apply")
                .advise(
                    "give the provider an exec block, which gets a token whenever one is needed",
                ),
        }
    };
    groups.iter().map(diagnostic).collect()
}

fn with_cause(found: Diagnostic, analysis: &PlanAnalysis, provider: &Provider) -> Diagnostic {
    let settings = &provider.settings;
    let Some(name) = CREDENTIALS.into_iter().find(|name| settings.body.has(name)) else {
        return without_setting(found, analysis, provider);
    };
    let found = found.at(settings.body.place_of(name));
    let mut origins = settings.sources_of(name);
    if let Some(source) = origins.find(|address| address.is_ephemeral())
        && !analysis.environment.failed_while_applying
    {
        let found = found.resource(source).inferred(true);
        let with_known_arguments = "give the ephemeral resource only arguments that are known at plan time, such as a variable";
        let program = analysis.environment.command.split(' ').next();
        if !analysis.plan.is_opentofus && !program.is_some_and(|name| name.contains("tofu")) {
            let why = format!(
                "`{name}` comes from `{source}`, which Terraform does not open while planning if one of its arguments is unknown until apply"
            );
            return found.detail(why).advise(with_known_arguments);
        }
        let found = found.detail(format!(
            "`{name}` comes from `{source}`, which OpenTofu does not open while planning if anything that it depends on has a pending change"
        ));
        let found = deferred::drop_dependency(&found, analysis, source)
            .unwrap_or_else(|| found.advise(with_known_arguments));
        let has_a_plugin = [EKS_TOKEN, GOOGLE_TOKEN].contains(&source.resource_type());
        return found.cure(has_a_plugin.then(|| token::exec_cure(analysis, provider, source)));
    }
    match credentials::why_unknown(analysis, provider, name) {
        Some(cause) => found
            .detail(format!(
                "`{name}` comes from `{}`, which is unknown until apply",
                cause.value()
            ))
            .resource(&cause.change.address)
            .cure(cures::run(analysis)),
        None => found
            .detail(format!("`{name}` was empty, or unknown until apply"))
            .inferred(true)
            .advise(format!(
                "give `{name}` a value that is known at plan time, or use an exec block instead"
            )),
    }
}

fn without_setting(found: Diagnostic, analysis: &PlanAnalysis, provider: &Provider) -> Diagnostic {
    if provider.settings.body.has("exec") {
        return found
            .detail("its exec block was switched off, or unknown until apply")
            .inferred(true)
            .advise("make the exec block depend only on values that are known at plan time");
    }
    if !provider.settings.has_host {
        return found
            .detail("the context in its kubeconfig has no user, or one without credentials")
            .inferred(true)
            .advise("check that context with `kubemoor doctor --kubeconfig FILE --context NAME`");
    }
    let found =
        found.detail("its block sets a host, but no token, client certificate or exec block");
    let Some((cluster, name)) = eks::cluster_of(provider).zip(eks::name_as_hcl(analysis, provider))
    else {
        return found.advise("add one of those to the provider's block");
    };
    let mut arguments = vec![quoted("token"), quoted("--cluster-name"), name];
    for (flag, value) in cures::aws_flags(analysis, cluster) {
        let Some(value) = cures::spelled(value, &Default::default(), provider) else {
            return found.advise("add an exec block that runs `kubemoor token` for that cluster, as the AWS provider's identity");
        };
        arguments.extend([quoted(flag), value]);
    }
    found.cure(Cure::hcl(
        "add this beside `host`",
        cures::exec_block(provider, "kubemoor", &arguments),
    ))
}
