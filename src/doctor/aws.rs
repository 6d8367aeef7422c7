//! Steps 3 and 4: who AWS takes us for, and what EKS says of the cluster.

use super::{CALL_DEADLINE, Subject, step::Step, user::Plan};
use crate::{
    args::doctor::Doctor,
    aws::{
        Options, Session,
        arn::Arn,
        cluster::{Cluster, Description},
        source::Source,
        target::Target,
    },
    entries::{lookup, recognise},
    error::{Code, Error},
    text::{safe_url, server_identity, shell_word, timestamp},
};

/// AWS rejects a signature from further in the future than this; a token then fails everywhere.
const SKEW_LIMIT: i64 = 5 * 60;
const SKEW_WORTH_MENTION: i64 = 60;

pub struct Identity {
    pub session: Session,
    pub target: Target,
    pub arn: Option<String>,
    pub skewed: bool,
    /// STS refused these credentials.
    pub rejected: bool,
}

#[derive(Default)]
pub struct Facts {
    pub cluster: Option<Cluster>,
    /// Set if the token is for another cluster than the context's server.
    pub other_cluster: Option<Error>,
}

pub fn identity(plan: &Plan, args: &Doctor) -> (Step, Option<Identity>) {
    let Plan::Eks {
        target,
        environment,
        ..
    } = plan
    else {
        return (
            Step::not_reached("no EKS entry that kubemoor can read"),
            None,
        );
    };
    let mut step = Step::default();
    let mut flags = target.identity.clone();
    (flags.refresh, flags.no_cache) = (
        args.identity.refresh,
        flags.no_cache || args.identity.no_cache,
    );
    flags.mfa_code.clone_from(&args.identity.mfa_code);
    let opened = flags.options(environment).and_then(|options| {
        let environment = environment.clone().with(
            args.offline
                .then(|| ("AWS_EC2_METADATA_DISABLED".to_owned(), "true".to_owned())),
        );
        Session::open(
            &environment,
            Options {
                unattended: true,
                deadline: Some(CALL_DEADLINE),
                ..options
            },
        )
    });
    let Some(session) = step.attempt(opened) else {
        return (step, None);
    };
    step.fact(format!("source: {}", session.source));
    if !session.shadowed.is_empty() {
        step.fact(format!("it shadows {}", session.shadowed.join(", ")));
    }
    if let Some(profile) = session.settings.profile_beaten_by_keys() {
        step.warn(
            format!(
                "keys in the environment shadow the profile `{profile}` that AWS_PROFILE names"
            ),
            "unset AWS_ACCESS_KEY_ID, or use --profile, which beats the keys",
        );
    }
    if args.offline && !matches!(session.source, Source::Keys { .. }) {
        step.fact("not tried, with --offline");
        return (step, None);
    }
    let Some(credentials) = step.attempt(session.credentials()) else {
        return (step, None);
    };
    step.fact(
        credentials
            .expiry()
            .map_or("no expiry".to_owned(), |expiry| {
                format!("expires {}", timestamp(expiry))
            }),
    );
    let Some(caller) = (!args.offline)
        .then(|| step.attempt(session.caller()))
        .flatten()
    else {
        return (step, None);
    };
    let skew = caller.clock_skew.unwrap_or(0);
    let skewed = skew.abs() > SKEW_LIMIT;
    let message = format!(
        "clock skew: this machine is {} seconds {} AWS",
        skew.abs(),
        if skew > 0 { "ahead of" } else { "behind" }
    );
    match skew.abs() {
        _ if skewed => step.fail(
            Code::Problem
                .error(message)
                .hint("synchronise the clock, for example with NTP"),
        ),
        SKEW_WORTH_MENTION.. => step.warn(
            message,
            "synchronise the clock before it reaches five minutes",
        ),
        _ => {}
    }
    let rejected = !skewed
        && caller
            .arn
            .as_ref()
            .is_err_and(|error| error.code != Code::Unreachable);
    let arn = if skewed {
        caller.arn.ok()
    } else {
        step.attempt(caller.arn)
    };
    step.facts.splice(0..0, arn.clone());
    (
        step,
        Some(Identity {
            session,
            target: (**target).clone(),
            arn,
            skewed,
            rejected,
        }),
    )
}

pub fn cluster(
    identity: Option<&Identity>,
    subject: Option<&Subject>,
    offline: bool,
) -> (Step, Facts) {
    let mut facts = Facts::default();
    let Some(Identity {
        session, target, ..
    }) = identity.filter(|identity| identity.arn.is_some())
    else {
        return (
            Step::not_reached(if offline {
                "--offline"
            } else {
                "no EKS entry with a working AWS identity"
            }),
            facts,
        );
    };
    let mut step = Step::default();
    let description = match lookup::describe(session, target) {
        // A role that is only for Kubernetes often may not describe the cluster, and need not.
        Err(error)
            if subject.is_some() && [Code::Denied, Code::Credentials].contains(&error.code) =>
        {
            step.warn(
                format!("not checked: {}", error.message),
                "the plugin works without; to check, allow eks:DescribeCluster and set a region",
            );
            None
        }
        Ok(None) => step.attempt(Err(session.not_found(&target.name))),
        described => step.attempt(described).flatten(),
    };
    if let Some(description) = &description {
        step.fact(format!("{} is {}", description.arn, description.status));
        facts.cluster = step.attempt(description.usable());
    }
    let Some(subject) = subject else {
        return (step, facts);
    };
    let is_the_server = |cluster: &Description| {
        cluster.endpoint.as_deref().map(server_identity)
            == Some(server_identity(subject.bodies.server()))
    };
    if !description.as_ref().is_some_and(is_the_server) {
        let by_name = subject
            .bodies
            .context()
            .cluster()
            .and_then(|name| Arn::parse(name)?.cluster_name())
            .filter(|_| !target.is_id)
            .map(str::to_owned);
        let by_endpoint = || {
            session
                .describe_each(&session.cluster_names().ok()?, |_| ())
                .ok()?
                .into_iter()
                .find(is_the_server)
                .map(|cluster| cluster.name)
        };
        let other = by_name
            .or_else(by_endpoint)
            .filter(|name| *name != target.name);
        facts.other_cluster = other.map(|other| {
            let signed = &target.name;
            Code::Problem
                .error(format!("the token is for another cluster: it is signed for `{signed}`, and the server is `{other}`"))
                .hint(rewrite_command(&other, target, subject))
        });
    }
    if let Some(error) = &facts.other_cluster {
        step.fail(error.clone());
    } else if let Some(cluster) = &facts.cluster {
        compare(&mut step, cluster, target, subject);
    }
    (step, facts)
}

/// Writes the context again for this cluster, as the identity that it has now.
fn rewrite_command(cluster: &str, entry: &Target, subject: &Subject) -> String {
    let mut target = Target {
        name: cluster.to_owned(),
        is_id: false,
        ..entry.clone()
    };
    target.identity.external_id = target
        .identity
        .external_id
        .map(|_| "YOUR-EXTERNAL-ID".to_owned());
    let mut words = [
        vec!["kubemoor".to_owned(), "config".to_owned(), "add".to_owned()],
        target.arguments().split_off(1),
    ]
    .concat();
    words.extend([
        format!("--alias={}", subject.name),
        "--overwrite".to_owned(),
        "--keep-context".to_owned(),
    ]);
    words.extend(
        subject
            .named_file
            .as_ref()
            .map(|file| format!("--kubeconfig={}", file.display())),
    );
    let pinned = subject
        .bodies
        .user()
        .exec()
        .and_then(recognise::pinned_profile);
    let pinned = pinned.map(|profile| format!("AWS_PROFILE={} ", shell_word(&profile)));
    pinned.unwrap_or_default()
        + &words
            .iter()
            .map(|word| shell_word(word))
            .collect::<Vec<_>>()
            .join(" ")
}

fn compare(step: &mut Step, cluster: &Cluster, target: &Target, subject: &Subject) {
    let entry = subject.bodies.cluster();
    let authority = entry.read_authority().ok().flatten();
    let compact = |pem: &[u8]| {
        String::from_utf8_lossy(pem)
            .split_whitespace()
            .collect::<String>()
    };
    // The file may hold a bundle.
    let same_authority =
        authority.is_none_or(|pem| compact(&pem).contains(&compact(&cluster.authority_pem)));
    // With `tls-server-name`, the server is a tunnel's address on purpose.
    let reached = entry.tls_server_name().filter(|name| {
        cluster
            .endpoint
            .to_lowercase()
            .contains(&name.to_lowercase())
    });
    let same_server = reached.is_some()
        || server_identity(subject.bodies.server()) == server_identity(&cluster.endpoint);
    let stale = match (same_server, same_authority) {
        (true, true) => return,
        (true, false) => "CA is".to_owned(),
        (false, _) => format!(
            "endpoint {}{}",
            safe_url(subject.bodies.server()),
            if same_authority { " is" } else { " and CA are" }
        ),
    };
    step.fail(
        Code::Problem
            .error(format!(
                "the file's {stale} stale, as when a cluster is recreated: EKS now gives {}",
                cluster.endpoint
            ))
            .hint(rewrite_command(&cluster.name, target, subject)),
    );
}
