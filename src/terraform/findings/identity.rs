//! The AWS identity as which a provider signs its EKS tokens.

use super::{cures, eks};
use crate::terraform::{
    address::Address,
    analysis::{PlanAnalysis, providers::Provider},
    catalog::{AWS_CALLER, EKS_TOKEN},
    config::Origin,
    hcl::{Body, Expression},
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
            let mut origins = provider
                .settings
                .origins_of("token")
                .iter()
                .filter_map(Origin::address);
            let token = origins.find(|address| address.resource_type() == EKS_TOKEN)?;
            return Some(Self::of_aws_provider(analysis, provider, token));
        }
        let exec = body.nested("exec")?;
        role_flag(exec.get("command")?)?;
        if let Some(role) = exec_argument(analysis, provider, &ROLE_FLAGS) {
            return Some(Self::of_role(analysis, role, &provider.id.module, provider));
        }
        let root = Address::default();
        let cluster = eks::cluster_of(provider).unwrap_or(&root);
        let aws_flags = cures::aws_flags(analysis, cluster);
        let arguments = exec_arguments(analysis, provider, exec);
        let both_use_the_environment = aws_flags.iter().all(|(flag, _)| *flag == "--region")
            && !arguments.is_empty()
            && !arguments.iter().any(chooses_identity)
            && !exec.has("env");
        Some(match both_use_the_environment {
            true => Self::of_aws_provider(analysis, provider, cluster),
            false => Self::Unknown,
        })
    }

    /// The identity of the AWS provider that manages or reads `resource`.
    fn of_aws_provider(analysis: &PlanAnalysis, provider: &Provider, resource: &Address) -> Self {
        let mut flags = cures::aws_flags(analysis, resource).into_iter();
        if let Some((_, role)) = flags.find(|(flag, _)| *flag == "--role-arn") {
            return Self::of_role(analysis, role, &Address::default(), provider);
        }
        let aws_provider_of = |address| {
            analysis
                .configuration
                .provider_of(address)
                .unwrap_or("aws".to_owned())
        };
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

/// Empty if the arguments are computed.
fn exec_arguments<'a>(
    analysis: &'a PlanAnalysis,
    provider: &Provider,
    exec: &'a Body,
) -> &'a [Expression] {
    let behind_locals = |value| {
        analysis
            .configuration
            .behind_locals(&provider.id.module, value)
            .items()
    };
    exec.get("args").map_or(&[], behind_locals)
}

/// What follows one of these flags in the provider's exec block.
pub fn exec_argument<'a>(
    analysis: &'a PlanAnalysis,
    provider: &'a Provider,
    flags: &[&str],
) -> Option<&'a Expression> {
    let mut arguments =
        exec_arguments(analysis, provider, provider.settings.body.nested("exec")?).iter();
    arguments.find(|argument| argument.text().is_some_and(|text| flags.contains(&text)))?;
    arguments.next()
}

/// The flag with which a plugin for EKS takes a role. `None` for any other program.
pub fn role_flag(command: &Expression) -> Option<&'static str> {
    let written = command.as_name();
    let program = written.trim_end_matches('"').rsplit(['/', '\\']).next()?;
    match program.trim_end_matches(".exe") {
        "aws" | "kubemoor" => Some("--role-arn"),
        "aws-iam-authenticator" => Some("--role"),
        _ => None,
    }
}

pub fn chooses_identity(argument: &Expression) -> bool {
    let written = argument.as_name();
    let flag = written
        .trim_start_matches('"')
        .split('=')
        .next()
        .unwrap_or_default();
    ROLE_FLAGS.contains(&flag) || OTHER_IDENTITY_FLAGS.contains(&flag)
}
