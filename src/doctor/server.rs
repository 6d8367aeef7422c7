//! Step 5: DNS, TCP and TLS to the API server, and who it takes us for.

use super::{
    CALL_DEADLINE, Subject,
    aws::{Facts, Identity},
    step::Step,
    user::Plan,
};
use crate::{
    aws::arn::Arn,
    entries::{client, lookup},
    environment::Environment,
    error::{Code, Error, Result},
    kubeconfig::model::{Cluster, Exec, User},
    kubernetes::{
        exec::{self, Credential},
        probe::Verdict,
    },
    net::{Failure, Stage},
    process,
    text::{safe_url, shell_word, to_base64},
};
use http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

pub fn check(
    subject: Option<&Subject>,
    plan: &Plan,
    identity: Option<&Identity>,
    facts: &Facts,
    environment: &Environment,
) -> Step {
    let described = facts.cluster.as_ref().map(lookup::cluster_entry);
    let Some(cluster) = subject
        .map(|subject| &subject.bodies.cluster)
        .or(described.as_ref())
    else {
        return Step::not_reached("no server is known");
    };
    let mut step = Step::default();
    let user = subject.map_or(&Value::Null, |subject| &subject.bodies.user);
    let outcome = Probe {
        cluster: Cluster(cluster),
        user: User(user),
        plan,
        identity,
        facts,
        environment,
    }
    .run(&mut step);
    step.attempt(outcome);
    step
}

struct Probe<'a> {
    cluster: Cluster<'a>,
    user: User<'a>,
    plan: &'a Plan,
    identity: Option<&'a Identity>,
    facts: &'a Facts,
    environment: &'a Environment,
}

impl Probe<'_> {
    fn run(&self, step: &mut Step) -> Result<()> {
        let url = safe_url(self.cluster.server().unwrap_or_default());
        let credential = self.credential();
        let mut server = client::server(
            self.cluster,
            credential.as_ref().ok().and_then(Option::as_ref),
            self.environment,
        )?;
        let version = server
            .reach()?
            .map_err(|failure| self.unreachable(&url, &failure))?;
        let through = self
            .cluster
            .proxy_url()
            .map(|proxy| format!(" through {}", safe_url(proxy)))
            .unwrap_or_default();
        step.fact(format!(
            "{url} answers{through}{}",
            version
                .map(|version| format!(" ({version:.40})"))
                .unwrap_or_default()
        ));
        if self.cluster.skips_verification() || !server.is_secure() {
            step.warn(
                "the server's identity is not verified",
                "use https, and give the cluster entry its certificate authority",
            );
        }
        let Some(credential) = credential? else {
            step.fact("no credential to try");
            return Ok(());
        };
        if let Some(token) = &credential.token {
            let header = HeaderValue::from_str(&format!("Bearer {token}"));
            let header = header.map_err(|_| {
                Code::Kubeconfig
                    .error("the token holds a line break or another control character")
                    .hint("fetch it again")
            })?;
            server.headers.push((AUTHORIZATION, header));
        }
        let groups = self
            .user
            .acts_in_groups()
            .map(|group| ("impersonate-group", Some(group)));
        for (name, value) in [
            ("impersonate-user", self.user.acts_as()),
            ("impersonate-uid", self.user.acts_as_uid()),
        ]
        .into_iter()
        .chain(groups)
        {
            server.headers.extend(
                value
                    .and_then(|value| HeaderValue::from_str(value).ok())
                    .map(|value| (HeaderName::from_static(name), value)),
            );
        }
        match server
            .who_am_i()?
            .map_err(|failure| self.unreachable(&url, &failure))?
        {
            Verdict::User { name, groups } if name != "system:anonymous" => step.fact(format!(
                "it takes us for `{name}`, in groups {}",
                crate::text::name_list(groups)
            )),
            Verdict::Forbidden { .. } if self.user.acts_as().is_some() => {
                return Err(Code::Denied
                    .error("the server does not let this user impersonate the one in `as`")
                    .hint("grant it the `impersonate` verb, or remove `as`"));
            }
            Verdict::Accepted | Verdict::Forbidden { anonymous: false } => {
                step.fact("it accepts the credential, but does not say as whom")
            }
            Verdict::Unexpected(status) => {
                return Err(Code::Unreachable.error(format!(
                    "{url} answered HTTP {status}, and not as an API server does"
                )));
            }
            _ => return Err(self.unauthorized()),
        }
        Ok(())
    }

    fn credential(&self) -> Result<Option<Credential>> {
        match (self.plan, self.identity) {
            (Plan::Nothing, _) | (Plan::Eks { .. }, None) => Ok(None),
            (
                Plan::Eks {
                    in_process: true, ..
                },
                Some(Identity {
                    session, target, ..
                }),
            ) => {
                // Without a kubeconfig, the description says what an Outposts cluster's tokens name.
                let id = self
                    .facts
                    .cluster
                    .as_ref()
                    .filter(|_| self.user.0.is_null())
                    .and_then(|cluster| cluster.token_id.as_ref());
                let token = session.token(id.unwrap_or(&target.name))?;
                Ok(Some(Credential {
                    token: Some(token.secret),
                    ..Credential::default()
                }))
            }
            _ => match client::static_credential(self.user)? {
                None if self.user.exec().is_some() => self.run_plugin().map(Some),
                None => Ok(self
                    .user
                    .auth_provider_setting("id-token")
                    .map(|token| Credential {
                        token: Some(token.to_owned()),
                        ..Credential::default()
                    })),
                found => Ok(found),
            },
        }
    }

    fn run_plugin(&self) -> Result<Credential> {
        let entry = self.user.exec().unwrap_or(Exec(&Value::Null));
        let (program, version) = (
            entry.command().unwrap_or_default(),
            entry.api_version().unwrap_or_default(),
        );
        let authority = self.cluster.read_authority()?.map(|pem| to_base64(&pem));
        let cluster = entry.provides_cluster_info().then(
            || json!({"server": self.cluster.server(), "certificate-authority-data": authority}),
        );
        let mut command = Command::new(program);
        command.args(entry.arguments()).envs(entry.variables()).env(
            exec::INFO_VARIABLE,
            exec::unattended_request(version, cluster),
        );
        let failed = |problem: String| {
            Code::Problem
                .error(format!("the plugin `{program}` {problem}"))
                .hint("see its own message with: kubectl auth whoami")
        };
        let (status, output) = process::capture(command.stdin(Stdio::null()), CALL_DEADLINE * 2)
            .map_err(|cause| failed(format!("could not be run: {cause}")))?;
        if !status.success() {
            return Err(failed(format!(
                "failed with exit code {}",
                process::exit_code(status)
            )));
        }
        exec::parse_answer(&output, version)
            .ok_or_else(|| failed(format!("did not print an ExecCredential of {version}")))
    }

    fn unreachable(&self, url: &str, failure: &Failure) -> Error {
        Code::Unreachable.error(format!("{url}: {failure}")).hint(match failure.stage {
            Stage::Dns if url.ends_with(".kubemoor.invalid") => "this is a placeholder, and its name says why",
            Stage::Dns => "a deleted cluster's name stops resolving, a new one's takes minutes, and a private one needs its VPC's DNS",
            Stage::Tcp => "check the VPN, the security group and the cluster's public access list",
            Stage::Proxy if self.cluster.proxy_url().is_some() => "check the cluster's proxy-url",
            Stage::Proxy => "check HTTPS_PROXY and NO_PROXY",
            Stage::Tls => "check the cluster's certificate authority and tls-server-name, and this machine's clock",
            Stage::Http => "the API server is not healthy; try again in a while",
        })
    }

    fn unauthorized(&self) -> Error {
        let refused = |cause: &str| Code::Denied.error(format!("401 Unauthorized: {cause}"));
        let Some(identity) = self.identity else {
            return refused(
                "the server does not accept this credential; it has expired or been revoked",
            )
            .hint("fetch the context's entry again");
        };
        let target = &identity.target;
        if let Some(error) = &self.facts.other_cluster {
            return error.clone().about("401 Unauthorized");
        }
        if identity.skewed {
            return refused("the token's time is wrong, from clock skew")
                .hint("synchronise the clock");
        }
        if identity.rejected {
            return refused("the credentials are revoked or wrong: STS rejects them too")
                .hint("replace them; drop cached sessions with `kubemoor cache clear`");
        }
        if self.facts.cluster.as_ref().is_some_and(|cluster| {
            cluster.token_id.is_some() && !target.is_id && !self.user.0.is_null()
        }) {
            return refused(
                "the token names the cluster, but an Outposts local cluster wants its id",
            )
            .hint("write the entry again with `kubemoor config add --overwrite`");
        }
        let Some(arn) = &identity.arn else {
            return refused("and STS could not be asked why").hint("mend the identity step first");
        };
        let principal = match Arn::parse(arn).and_then(|arn| Some((arn.assumed_role()?, arn))) {
            // The session's ARN lacks the role's path, which an access entry needs.
            Some((role, _)) => target.identity.role_arn.as_deref().map_or_else(
                || {
                    format!(
                        "\"$(aws iam get-role --role-name {} --query Role.Arn --output text)\"",
                        shell_word(role)
                    )
                },
                |known| shell_word(known).into_owned(),
            ),
            None => shell_word(arn).into_owned(),
        };
        let name = self
            .facts
            .cluster
            .as_ref()
            .map_or(&target.name, |cluster| &cluster.name);
        let region = identity
            .session
            .region()
            .map(|region| format!(" --region {region}"))
            .unwrap_or_default();
        let flags = format!(
            "--cluster-name {}{region} --principal-arn {principal}",
            shell_word(name)
        );
        let partition = Arn::parse(arn).map_or("aws", |arn| arn.partition);
        let policy = shell_word(&format!(
            "arn:{partition}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
        ))
        .into_owned();
        refused(&format!("AWS accepts {arn}, but the cluster has no access entry for it"))
            .hint(format!("as a cluster administrator: aws eks create-access-entry {flags}"))
            .hint(format!("then grant it a policy, such as: aws eks associate-access-policy {flags} --policy-arn {policy} --access-scope type=cluster"))
    }
}
