//! `exec-without-role`: the AWS provider assumes a role, and the exec block does not.

use super::{cures, exec_block, wording};
use crate::{
    error::Code,
    terraform::{
        address::kind_of,
        catalog::is_eks_cluster,
        finding::{Cure, Finding},
        module::Term,
        plan::{Form, Symptom},
        providers::{Provider, Survey},
    },
};

const ROLE_FLAGS: [&str; 4] = ["--role-arn", "--role", "-r", "--profile"];

pub fn finding(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let plan = survey.plan;
    let was_refused = plan.failures_with(Symptom::Unauthorized).next().is_some();
    // A refresh that worked shows that the plugin's own identity is let in.
    let has_worked = !provider.resources.is_empty() && !provider.has_failed() && !was_refused;
    if has_worked || plan.form != Form::Sources && !provider.is_used() && !was_refused {
        return None;
    }
    let exec = provider.argument("exec")?;
    let command = exec.field("command")?;
    let arguments = plan
        .outline
        .behind_locals(&provider.id.module, exec.field("args")?);
    let role_flag = role_flag(command)?;
    // Arguments that are computed, or an environment, may choose the identity unseen.
    if arguments.items.is_empty()
        || arguments.items.iter().any(chooses_identity)
        || exec.field("env").is_some()
    {
        return None;
    }
    let mut hosts = provider
        .settings
        .host_origins
        .iter()
        .filter_map(|origin| origin.address());
    let cluster = hosts
        .find(|address| is_eks_cluster(kind_of(address)))
        .unwrap_or_default();
    let (_, role) = cures::aws_flags(survey, cluster)
        .into_iter()
        .find(|(flag, _)| *flag == "--role-arn")?;

    let headline = format!(
        "the exec block of provider `{}` does not assume the AWS provider's role",
        provider.name()
    );
    let consequence = if was_refused {
        "this is why you see Unauthorized: the plugin signs as whoever runs Terraform"
    } else {
        "the plugin signs as whoever runs Terraform, whom the cluster may refuse with Unauthorized"
    };
    let cure = match exec_block::spelled(role, "", provider) {
        Some(role) => Cure::hcl(
            "add to the end of `args`",
            format!("\"{role_flag}\", {role}"),
        ),
        None => Cure::advice(format!(
            "add {role_flag} and the role of the AWS provider's assume_role to `args`"
        )),
    };
    let finding = wording::about(
        provider,
        "exec-without-role",
        was_refused.then_some(Code::Problem),
        headline,
    )
    .detail(consequence)
    .at(arguments.place.clone())
    .inferred(was_refused);
    Some(finding.cure(cure))
}

/// The flag with which a plugin for EKS takes a role. `None` for any other program.
fn role_flag(command: &Term) -> Option<&'static str> {
    let written = command.text().or(command.source.as_deref())?;
    let program = written.trim_end_matches('"').rsplit(['/', '\\']).next()?;
    match program.trim_end_matches(".exe") {
        "aws" | "kubemoor" => Some("--role-arn"),
        "aws-iam-authenticator" => Some("--role"),
        _ => None,
    }
}

fn chooses_identity(argument: &Term) -> bool {
    let written = argument
        .text()
        .or(argument.source.as_deref())
        .unwrap_or_default();
    let flag = written
        .trim_start_matches('"')
        .split('=')
        .next()
        .unwrap_or_default();
    ROLE_FLAGS.contains(&flag) || flag == "--context"
}
