//! The AWS identity as which a provider signs its EKS tokens.

use super::{cures, eks, exec_plugin::exec_setting};
use crate::terraform::{
    address::Address,
    analysis::{PlanAnalysis, providers::Provider},
    catalog::{AWS_CALLER, EKS_TOKEN},
    hcl::Expression,
};

const ROLE_FLAGS: [&str; 3] = ["--role-arn", "--role", "-r"];
const OTHER_IDENTITY_FLAGS: [&str; 3] = ["--profile", "--sso-session", "--context"];

pub enum Identity {
    Arn(String),
    /// A role's ARN as an expression of the provider's module, whose value we do not know.
    Expression(String),
    Unknown,
}

impl Identity {
    /// `None` if the provider's block shows no EKS token.
    pub fn of(analysis: &PlanAnalysis, provider: &Provider) -> Option<Self> {
        let body = &provider.settings.body;
        if body.has("token") {
            let mut sources = provider.settings.sources_of("token");
            let token = sources.find(|address| address.resource_type() == EKS_TOKEN)?;
            return Some(Self::of_aws_provider(analysis, provider, token));
        }
        role_flag(provider)?;
        if let Some(role) = exec_argument(analysis, provider, &ROLE_FLAGS) {
            return Some(Self::of_role(analysis, role, &provider.id.module, provider));
        }
        let root = Address::default();
        let cluster = eks::cluster_of(provider).unwrap_or(&root);
        let aws_flags = cures::aws_flags(analysis, cluster);

        let both_use_the_environment = aws_flags.iter().all(|(flag, _)| *flag == "--region")
            && chooses_no_identity(analysis, provider);
        Some(match both_use_the_environment {
            true => Self::of_aws_provider(analysis, provider, cluster),
            false => Self::Unknown,
        })
    }

    /// The identity of the AWS provider that manages or reads `resource`.
    fn of_aws_provider(analysis: &PlanAnalysis, provider: &Provider, resource: &Address) -> Self {
        if let Some(role) = cures::aws_role(analysis, resource) {
            return Self::of_role(analysis, role, &Address::default(), provider);
        }
        let configuration = &analysis.configuration;
        let aws_provider_of = |address| configuration.provider_of(address).unwrap_or("aws".into());
        let mut callers = analysis.plan.state.iter().filter(|existing| {
            existing.address.resource_type() == AWS_CALLER
                && aws_provider_of(&existing.address) == aws_provider_of(resource)
        });
        let arn = callers.find_map(|caller| caller.values.as_ref()?.printable("arn")?.as_str());
        arn.map_or(Self::Unknown, |arn| Self::Arn(arn.to_owned()))
    }

    fn of_role(
        analysis: &PlanAnalysis,
        role: &Expression,
        module: &Address,
        provider: &Provider,
    ) -> Self {
        match analysis.configuration.behind_locals(module, role).text() {
            Some(arn) => Self::Arn(arn.to_owned()),
            None => cures::spelled(role, module, provider).map_or(Self::Unknown, Self::Expression),
        }
    }

    pub fn arn(&self) -> Option<&str> {
        match self {
            Self::Arn(arn) => Some(arn),
            Self::Expression(_) | Self::Unknown => None,
        }
    }
}

/// What follows one of these flags in the provider's exec block.
pub fn exec_argument<'a>(
    analysis: &'a PlanAnalysis,
    provider: &'a Provider,
    flags: &[&str],
) -> Option<&'a Expression> {
    let mut arguments = exec_setting(analysis, provider, "args")?.items().iter();
    arguments.find(|argument| argument.text().is_some_and(|text| flags.contains(&text)))?;
    arguments.next()
}

/// The flag with which the provider's exec plugin takes a role. `None` unless that is a plugin for EKS.
pub fn role_flag(provider: &Provider) -> Option<&'static str> {
    let exec = provider.settings.body.nested("exec")?;
    let written = exec.get("command")?.as_name();
    let program = written.trim_end_matches('"').rsplit(['/', '\\']).next()?;
    match program.trim_end_matches(".exe") {
        "aws" | "kubemoor" => Some("--role-arn"),
        "aws-iam-authenticator" => Some("--role"),
        _ => None,
    }
}

/// Whether the exec plugin is known to use the identity of whoever runs Terraform. Arguments that are
/// computed, or an environment, may choose another unseen.
pub fn chooses_no_identity(analysis: &PlanAnalysis, provider: &Provider) -> bool {
    let chooses_identity = |argument: &Expression| {
        let written = argument.as_name();
        let flag = written.trim_start_matches('"').split('=').next();
        flag.is_some_and(|flag| ROLE_FLAGS.contains(&flag) || OTHER_IDENTITY_FLAGS.contains(&flag))
    };
    let arguments = exec_setting(analysis, provider, "args").map_or(&[][..], Expression::items);
    let exec = provider.settings.body.nested("exec");
    let has_environment = exec.is_some_and(|exec| exec.has("env"));
    !arguments.is_empty() && !arguments.iter().any(chooses_identity) && !has_environment
}
