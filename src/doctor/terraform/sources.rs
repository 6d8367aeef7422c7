//! Runs the rules of `explain` over the HCL. That needs neither `init` nor the network.

use crate::{
    diagnostic::{Cure, Diagnostic},
    doctor::step::StepReport,
    environment::Environment,
    fs::private,
    terraform::{
        self, Consent,
        finding::{self, Finding},
        hcl::{Configuration, Dialect},
        plan::Plan,
    },
    text::count,
};
use std::path::Path;

const TERRAFORM_FILES: [&str; 2] = [".tf", ".tf.json"];
const OPENTOFU_FILES: [&str; 2] = [".tofu", ".tofu.json"];

/// Whether the current directory holds a module.
pub fn is_terraform_directory() -> bool {
    has_file(&TERRAFORM_FILES) || has_file(&OPENTOFU_FILES)
}

fn has_file(endings: &[&str]) -> bool {
    let files = private::list(Path::new("."));
    files.iter().any(|file| {
        endings
            .iter()
            .any(|ending| file.to_string_lossy().ends_with(ending))
    })
}

pub fn check(step: &mut StepReport, environment: &Environment) {
    let here = Path::new(".");
    let has_only_tofu = environment.find_program("terraform").is_none()
        && environment.find_program("tofu").is_some();
    let is_tofu = has_only_tofu || has_file(&OPENTOFU_FILES);
    let configuration = Configuration::read(
        here,
        if is_tofu {
            Dialect::OpenTofu
        } else {
            Dialect::Terraform
        },
    );
    for unread in &configuration.unread {
        let file = unread.file.strip_prefix(here).unwrap_or(&unread.file);
        step.warn(
            format!("{} was not checked: {}", file.display(), unread.reason),
            "see whether Terraform reads it: terraform validate",
        );
    }

    let mut plan = Plan::from_sources(&configuration);
    if is_tofu {
        plan.learn_command("tofu");
    }
    // Terragrunt may generate the provider blocks.
    plan.outline.is_partial |= here.join("terragrunt.hcl").exists();
    plan.learn_environment(environment);
    plan.learn_files(here, environment);
    step.fact(format!(
        "Terraform files: read {}",
        count(configuration.modules.len(), "module")
    ));
    let findings = terraform::explain(&plan, &Consent::default());
    step.note_all(findings.iter().map(diagnostic));
}

fn diagnostic(finding: &Finding) -> Diagnostic {
    let place = finding.place.as_ref().map(|place| format!("{place}: "));
    Diagnostic {
        code: finding.code,
        headline: place.unwrap_or_default() + &finding.headline + finding.inference_mark(),
        details: finding.details.clone(),
        cures: finding.cures.iter().map(cure).collect(),
        ..Diagnostic::default()
    }
}

fn cure(cure: &finding::Cure) -> Cure {
    match &cure.paste {
        Some(paste) => Cure::guided(&cure.advice, paste.text()),
        None => Cure::Advice(cure.advice.clone()),
    }
}
