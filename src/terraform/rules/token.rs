//! `expiring-token` and `token-beside-exec`: a static token where an exec block belongs.

use super::{cures, exec_block, wording};
use crate::{
    error::Code,
    terraform::{
        address::{kind_of, module_of},
        catalog::EKS_TOKEN,
        finding::{Cure, Finding},
        module::Origin,
        plan::{Action, Form, Symptom},
        providers::{Provider, Survey},
    },
};

pub fn expiring(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let plan = survey.plan;
    if provider.argument("exec").is_some()
        || plan.form != Form::Sources && !provider.is_used() && !was_refused(survey, provider)
    {
        return None;
    }
    let TokenSource { address, inferred } = token_source(survey, provider)?;
    // A data source that is read while applying puts no token in the plan.
    if survey
        .index
        .changes
        .named(&address)
        .iter()
        .any(|change| change.action == Action::Read)
    {
        return None;
    }
    let was_refused = was_refused(survey, provider);
    let headline = format!(
        "provider `{}` takes its token from `{address}`, which expires after 15 minutes",
        provider.name()
    );
    let consequence = if was_refused {
        "this is why you see Unauthorized: the token is read while planning, and never renewed"
    } else {
        "a saved plan holds that token, so an apply that ends later fails with Unauthorized"
    };
    let finding = wording::about(
        provider,
        "expiring-token",
        was_refused.then_some(Code::Problem),
        headline,
    )
    .detail(consequence)
    .at(provider
        .argument("token")
        .and_then(|token| token.place.clone()))
    .resource(&address)
    .affecting(&provider.pending)
    .inferred(inferred || was_refused);
    Some(finding.cure(exec_cure(survey, provider, &address)))
}

pub fn beside_exec(_: &Survey, provider: &Provider) -> Option<Finding> {
    provider.argument("exec")?;
    let token = provider
        .argument("token")
        .filter(|token| token.text() != Some(""))?;
    let headline = format!(
        "provider `{}` sets both `token` and `exec`",
        provider.name()
    );
    let finding = wording::about(provider, "token-beside-exec", None, headline)
        .detail("the token wins, so the exec plugin never runs and the token is never renewed")
        .at(token.place.clone());
    Some(finding.advise("remove `token`"))
}

fn was_refused(survey: &Survey, provider: &Provider) -> bool {
    let mut refused = survey
        .plan
        .failures_with(Symptom::Unauthorized)
        .filter_map(|failure| failure.address.as_deref());
    refused.any(|address| match survey.plan.outline.declaration(address) {
        Some(declaration) => declaration.provider == provider.name(),
        None => kind_of(address).starts_with(provider.id.kind),
    })
}

struct TokenSource {
    address: String,
    inferred: bool,
}

fn token_source(survey: &Survey, provider: &Provider) -> Option<TokenSource> {
    let is_token = |address: &&str| kind_of(address) == EKS_TOKEN;
    // Where the plan does not split helm's settings, the whole may hold the token.
    let unsplit = provider
        .settings
        .connection
        .filter(|connection| connection.fields.is_empty());
    let origins = match provider.argument("token").or(unsplit) {
        Some(term) => survey
            .plan
            .outline
            .origins(&provider.id.module, term, |name| name.contains("token")),
        None if survey.lacks_configuration() => vec![Origin::Hidden],
        None => return None,
    };
    if let Some(address) = origins.iter().filter_map(Origin::address).find(is_token) {
        return Some(TokenSource {
            address: address.to_owned(),
            inferred: false,
        });
    }
    if !origins.contains(&Origin::Hidden) {
        return None;
    }
    let address = survey
        .index
        .clusters
        .all()
        .map(|existing| &*existing.address)
        .find(is_token)?;
    Some(TokenSource {
        address: address.to_owned(),
        inferred: true,
    })
}

/// The block signs as the identity that the data source had, and for the same cluster.
fn exec_cure(survey: &Survey, provider: &Provider, data_source: &str) -> Cure {
    let outline = &survey.plan.outline;
    let declaration = outline.declaration(data_source);
    let written_name = declaration.and_then(|declaration| {
        exec_block::spelled(
            declaration.body.field("name")?,
            &module_of(data_source),
            provider,
        )
    });
    let read_name = survey
        .index
        .clusters
        .only(data_source)
        .and_then(|token| token.cluster_name.as_deref());
    let mut values = vec![(
        "--cluster-name",
        written_name.or(read_name.map(wording::hcl_string)),
    )];
    for (flag, term) in cures::aws_flags(survey, data_source) {
        values.push((flag, exec_block::spelled(term, "", provider)));
    }
    let pairs = values
        .into_iter()
        .map(|(flag, value)| Some(format!("\"{flag}\", {}", value?)));
    match pairs.collect::<Option<Vec<_>>>() {
        Some(arguments) => Cure::hcl(
            "replace `token` with this, which fetches a fresh one when needed",
            exec_block::calling_kubemoor(provider, &arguments),
        ),
        None => Cure::advice(
            "replace `token` with an exec block that runs `kubemoor token` for that cluster, as the AWS provider's identity",
        ),
    }
}
