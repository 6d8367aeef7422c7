//! `exec-plugin-failed` and `exec-api-version`: a provider got no credentials from its exec plugin.

use super::{cures::EXEC_API_VERSION, errors::Errors, wording};
use crate::{
    report::diagnostic::{Cure, Diagnostic, Kind},
    terraform::{
        analysis::{PlanAnalysis, providers::Provider},
        hcl::{Expression, quoted},
        plan::{ErrorKind, PluginFault},
    },
};
use indexmap::IndexSet;

/// One finding for each provider and each way in which its plugin failed.
pub fn failures(analysis: &PlanAnalysis) -> Vec<Diagnostic> {
    let failures = analysis.failures_with(ErrorKind::PluginFailed);
    let faults: IndexSet<_> = failures.map(|failure| failure.plugin_fault).collect();
    let mut found = Vec::new();
    for fault in faults {
        let groups = Errors::by_provider(analysis, |failure| {
            failure.symptom == ErrorKind::PluginFailed && failure.plugin_fault == fault
        });
        found.extend(groups.iter().map(|errors| failure(analysis, errors, fault)));
    }
    found
}

fn failure(analysis: &PlanAnalysis, errors: &Errors, fault: PluginFault) -> Diagnostic {
    let command =
        (errors.provider).and_then(|provider| exec_setting(analysis, provider, "command"));
    let printed = (errors.failures.iter()).find_map(|failure| failure.plugin.as_deref());
    let name = printed.or(command
        .and_then(Expression::text)
        .filter(|text| !text.contains(' ')));
    let begin = |trouble: &str| {
        let name = name.map_or(String::new(), |name| format!(" `{name}`"));
        let headline = format!("the exec plugin{name} of {} {trouble}", errors.subject());
        errors.finding(Kind::ExecPluginFailed, headline)
    };
    let by_hand = "run the exec block's command yourself, with its args and env";
    let may_be_ours = name.is_none_or(|name| name.trim_end_matches(".exe").ends_with("kubemoor"));
    match fault {
        PluginFault::NotInstalled => begin("is not installed")
            .advise("install it on the PATH of the machine that runs Terraform, or correct `command`, which takes one program and no arguments"),
        PluginFault::PrintedNothing => begin("printed no credentials")
            .detail("it exited with 0, but the provider needs an ExecCredential with a token or a certificate on its stdout")
            .advise(format!("{by_hand}, and make it print one")),
        PluginFault::Unreadable => begin("printed something that is not an ExecCredential")
            .advise(format!("{by_hand}, and make it print only that JSON; the AWS CLI needs `--output json`")),
        PluginFault::Outdated => begin("answered in v1alpha1, which Kubernetes removed in 1.24")
            .advise("upgrade the plugin"),
        PluginFault::Exited(code) => {
            let found = begin(&format!("failed with exit code {code}"));
            // kubemoor can also stand in for another program under that program's name.
            let may_have_record = may_be_ours || analysis.environment.is_under_run;
            match with_record(&found, analysis, code).filter(|_| may_have_record) {
                Some(found) => found,
                None if may_be_ours => found.detail(HIDDEN).cure(ask_doctor()),
                None => found.detail(HIDDEN).advise(format!("{by_hand}, to see that message")),
            }
        }
        PluginFault::Unknown => begin("failed").advise(format!("read Terraform's error, and {by_hand}")),
    }
}

const HIDDEN: &str = "Terraform hides the plugin's message";

fn ask_doctor() -> Cure {
    Cure::guided(
        "run this on the machine that ran Terraform to see that message",
        "kubemoor doctor",
    )
}

/// Adds what kubemoor said when it exited with this code, if it has a record of that.
fn with_record(found: &Diagnostic, analysis: &PlanAnalysis, code: u8) -> Option<Diagnostic> {
    let mut records = analysis.environment.plugin_records.as_ref()?();
    records.retain(|record| record.exit_code == code);
    // A log may be of another day or another machine.
    let is_guess = !analysis.environment.is_under_run;
    if is_guess {
        records.truncate(1);
    }
    let mut found = found.clone().inferred(is_guess);
    let mut hints = IndexSet::new();
    for record in &records {
        let (time, message) = (&record.time, &record.message);
        found = found.detail(match is_guess {
            true => {
                format!("when it last failed so on this machine, at {time}, it said: {message}")
            }
            false => format!("it said: {message}"),
        });
        hints.extend(&record.hints);
    }
    found
        .cures
        .extend(hints.into_iter().cloned().map(Cure::Hint));
    (!records.is_empty()).then_some(found)
}

pub fn exec_setting<'a>(
    analysis: &'a PlanAnalysis,
    provider: &'a Provider,
    name: &str,
) -> Option<&'a Expression> {
    let value = provider.settings.body.nested("exec")?.get(name)?;
    Some(
        analysis
            .configuration
            .behind_locals(&provider.id.module, value),
    )
}

/// An exec block that asks for `v1alpha1`. Providers from before 2022 still accept that.
pub fn removed_version(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let version = exec_setting(analysis, provider, "api_version")?;
    // A saved plan does not hold Terraform's errors.
    let is_guess = analysis.has_failed() && analysis.failures().next().is_none();
    let has_failed = is_guess || analysis.shows(ErrorKind::ExecVersion);
    let trouble = "asks its exec plugin for v1alpha1, which Kubernetes removed in 1.24";
    let found = wording::about(provider, Kind::ExecApiVersion, has_failed, trouble)
        .at(version.at.clone())
        .inferred(is_guess)
        .cure(write_version());
    version.text()?.ends_with("/v1alpha1").then_some(found)
}

/// The same from Terraform's error, where the files do not show the version.
pub fn refused_version(analysis: &PlanAnalysis, found: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut groups = Errors::by_provider(analysis, |failure| {
        failure.symptom == ErrorKind::ExecVersion
    });
    groups.retain(|errors| !errors.are_explained(found, &[Kind::ExecApiVersion]));
    let diagnostic = |errors: &Errors| {
        let headline = format!(
            "{} cannot use the API version of its exec plugin",
            errors.subject()
        );
        (errors.finding(Kind::ExecApiVersion, headline))
            .detail("the usual cause is v1alpha1, which Kubernetes removed in 1.24")
            .cure(write_version())
            .advise("if the provider reads a kubeconfig, set that version as the `apiVersion` of the user's `exec` there")
    };
    groups.iter().map(diagnostic).collect()
}

fn write_version() -> Cure {
    Cure::hcl(
        "write this in the exec block",
        format!("api_version = {}", quoted(EXEC_API_VERSION)),
    )
}
