//! Findings about a provider's credentials that are unknown until apply (`argument-unknown`,
//! `exec-argument-unknown`), or that are for the wrong identity (`exec-without-role`).

use super::{cures, deferred, eks, exec_plugin::exec_setting, identity, wording};
use crate::{
    report::diagnostic::{Cure, Diagnostic, Kind},
    terraform::{
        address::Address,
        analysis::{
            PlanAnalysis,
            providers::{Cause, Provider},
        },
        hcl::quoted,
        plan::{Action, ErrorKind, PlanFormat},
    },
};

/// Why a setting was unknown when Terraform failed. During an apply, every setting is known.
pub fn why_unknown<'a>(
    analysis: &PlanAnalysis,
    provider: &'a Provider,
    setting: &str,
) -> Option<&'a Cause> {
    let (_, cause) = (provider.unknown_settings.iter()).find(|(name, _)| name == setting)?;
    (!analysis.environment.failed_while_applying).then_some(cause)
}

pub fn unknown(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let (objects, unknown) = (&provider.objects, &provider.unknown_settings);
    // With nothing on the cluster yet, the provider is not used until its settings are known.
    if !objects.has_state() && !objects.has_failed() {
        return None;
    }
    let exec = unknown.iter().find(|(name, _)| name == "exec");
    // A certificate or a token that goes with an unknown host is not worth a diagnostic of its own.
    let is_covered = provider.cluster_change().is_some() || provider.settings.names_kubeconfig;
    let (name, cause) = exec.or(unknown.first().filter(|_| !is_covered))?;
    let (kind, subject) = match exec {
        Some(_) => (Kind::ExecArgumentUnknown, "the exec arguments".to_owned()),
        None => (Kind::ArgumentUnknown, format!("the settings in `{name}`")),
    };
    let headline = format!(
        "{subject} of provider `{}` use `{}`, which is unknown until apply",
        provider.name(),
        cause.value()
    );
    let mut found = wording::about_all(&[provider], kind, objects.has_failed(), headline)
        .detail("while planning, the provider gets an empty value instead, even if it also has a kubeconfig")
        .at(provider.settings.body.place_of(name))
        .resource(&cause.change.address)
        .affecting(&objects.failed);
    let anonymous = analysis.failures().filter(|failure| failure.is_anonymous());
    let mut refused = anonymous.filter_map(|failure| analysis.provider_of(failure));
    if refused.any(|own| own.name() == provider.name()) {
        found = found
            .detail("so the provider had no credentials, which is why you see system:anonymous");
    }
    if exec.is_some() {
        let name = cause.change.cluster_name();
        let name = name.map_or(String::new(), |name| quoted(name) + " or ");
        found = found.advise(format!("in `args`, name the cluster with a value that is known at plan time, such as {name}a variable"));
    } else if cause.change.action == Action::Read {
        found = deferred::with_cause(found, analysis, &cause.change);
    }
    Some(found.cure(cures::run(analysis).filter(|_| cause.change.action != Action::Create)))
}

pub fn exec_without_role(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let (objects, root) = (&provider.objects, Address::default());
    let was_refused = analysis.shows(ErrorKind::Unauthorized);
    // A refresh that worked shows that the plugin's own identity is let in.
    let has_worked = !objects.in_state.is_empty() && !objects.has_failed() && !was_refused;
    let is_idle = analysis.plan.form != PlanFormat::NoPlan && !objects.are_used() && !was_refused;
    if has_worked || is_idle || !identity::chooses_no_identity(analysis, provider) {
        return None;
    }
    let role_flag = identity::role_flag(provider)?;
    let role = cures::aws_role(analysis, eks::cluster_of(provider).unwrap_or(&root))?;

    let headline = format!(
        "the exec block of provider `{}` does not assume the AWS provider's role",
        provider.name()
    );
    let consequence = if was_refused {
        "this is why you see Unauthorized: the plugin uses the identity of whoever runs Terraform"
    } else {
        "the plugin uses the identity of whoever runs Terraform, which the cluster may refuse with Unauthorized"
    };
    let cure = match cures::spelled(role, &root, provider) {
        Some(role) => Cure::hcl(
            "add this to the end of `args`",
            format!("\"{role_flag}\", {role}"),
        ),
        None => Cure::Advice(format!(
            "add {role_flag} and the role of the AWS provider's assume_role to `args`"
        )),
    };
    let found = wording::about_all(&[provider], Kind::ExecWithoutRole, was_refused, headline)
        .detail(consequence)
        .at(exec_setting(analysis, provider, "args")?.at.clone())
        .inferred(was_refused);
    Some(found.cure(cure))
}
