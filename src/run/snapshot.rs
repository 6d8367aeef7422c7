//! Another cloud's context, cut loose from its file. Its static credential is served through an
//! exec entry, and only to the server that it belongs to.

use crate::{
    entries::plugin::{Plugin, own_command},
    environment::Environment,
    error::{Code, IoContext, Result},
    failures,
    fs::{
        self,
        private::{self, Durability},
    },
    kubeconfig::{
        config::{STATIC_CREDENTIALS, fields_mut, is_set, text},
        paths,
        view::Resolved,
    },
    kubernetes::{
        exec::{Credential, INTERACTIVE_MODES, Request, V1, V1_BETA},
        probe::Server,
    },
    net::tls::{Tls, Trust},
    report,
    text::{safe_url, server_identity},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// Embeds certificates and keys, and refuses what would leave a provider with an empty configuration.
pub fn make_self_contained(bodies: &mut Resolved, environment: &Environment) -> Result<()> {
    let invalid = |problem: &str, hint: &str| Err(Code::Kubeconfig.error(problem).hint(hint));
    if is_set(&bodies.user, "auth-provider") || is_set(&bodies.user, "password") {
        return invalid(
            "its user has a password or an auth-provider, which an exec entry cannot serve",
            "switch the user to an exec plugin, a token or a client certificate",
        );
    }
    bodies.check_consistent()?;
    paths::embed(&mut bodies.cluster, |_| true)?;
    // A token file is read on each use, as it may rotate.
    let token_file = text(&bodies.user, "tokenFile").map(PathBuf::from);
    paths::embed(&mut bodies.user, |path| Some(path) != token_file.as_deref())?;
    static_credential(&bodies.user)?;
    server(&bodies.cluster, None, environment)?;
    if let Some(exec) = bodies.user.get_mut("exec").filter(|exec| !exec.is_null()) {
        if text(exec, "command").is_none()
            || exec["apiVersion"] != V1 && exec["apiVersion"] != V1_BETA
        {
            return invalid(
                "its user's exec section has no command, or an API version that clients have dropped",
                "see `kubemoor doctor --context NAME`",
            );
        }
        match text(exec, "interactiveMode") {
            None => exec["interactiveMode"] = "IfAvailable".into(),
            Some(mode) if INTERACTIVE_MODES.contains(&mode) => {}
            Some(_) => {
                return invalid(
                    "its user's interactiveMode is not one that clients know",
                    "set it to IfAvailable",
                );
            }
        }
    }
    Ok(())
}

fn trust(cluster: &Value) -> Result<Trust> {
    match paths::pem(cluster, "certificate-authority")? {
        Some(pem) => Trust::from_pem(&pem).ok_or_else(|| {
            Code::Kubeconfig
                .error("the cluster's certificate authority is not a certificate")
                .hint("fetch the cluster's entry again")
        }),
        None if is_set(cluster, "insecure-skip-tls-verify") => Ok(Trust::Anyone),
        None => Ok(Trust::System),
    }
}

/// The API server of a cluster entry, reached as kubectl would reach it.
pub fn server(
    cluster: &Value,
    credential: Option<&Credential>,
    environment: &Environment,
) -> Result<Server> {
    let pair = credential.and_then(|credential| {
        credential
            .client_certificate_data
            .clone()
            .zip(credential.client_key_data.clone())
    });
    let tls = Tls {
        server_name: text(cluster, "tls-server-name").map(str::to_owned),
        identity: pair.map(|(certificate, key)| (certificate.into(), key.into())),
        ..Tls::trusting(trust(cluster)?)
    };
    Server::new(
        text(cluster, "server").unwrap_or_default(),
        text(cluster, "proxy-url"),
        tls,
        environment,
    )
}

fn read_token(path: &Path) -> Result<String> {
    Ok(
        String::from_utf8_lossy(&fs::read_small(path).reading(path, Code::Kubeconfig)?)
            .trim()
            .to_owned(),
    )
}

/// A user's token and client certificate, if it has either.
pub fn static_credential(user: &Value) -> Result<Option<Credential>> {
    let pem =
        |field| Ok(paths::pem(user, field)?.map(|pem| String::from_utf8_lossy(&pem).into_owned()));
    let from_file = text(user, "tokenFile")
        .map(|path| read_token(Path::new(path)))
        .transpose()?;
    let credential = Credential {
        token: from_file.or_else(|| text(user, "token").map(str::to_owned)),
        client_certificate_data: pem("client-certificate")?,
        client_key_data: pem("client-key")?,
        expiration_timestamp: None,
    };
    if credential.client_certificate_data.is_some() != credential.client_key_data.is_some() {
        return Err(Code::Kubeconfig
            .error("the user has only one of a client certificate and its key")
            .hint("fetch the user's entry again"));
    }
    Ok((credential.token.is_some() || credential.client_key_data.is_some()).then_some(credential))
}

#[derive(Serialize, Deserialize)]
pub struct Secret {
    version: u32,
    server: String,
    credential: Credential,
    token_file: Option<PathBuf>,
}

impl Secret {
    /// Takes the static credential out of a self-contained user.
    pub fn take_from(user: &mut Value, server: &str) -> Result<Option<Self>> {
        let (credential, token_file) = (
            static_credential(user)?,
            text(user, "tokenFile").map(PathBuf::from),
        );
        fields_mut(user).retain(|key, _| !STATIC_CREDENTIALS.contains(&key.as_str()));
        Ok(credential.map(|mut credential| {
            // A token file is read on each use, so its content need not be stored.
            credential.token.take_if(|_| token_file.is_some());
            Self {
                version: FORMAT,
                server: server_identity(server),
                credential,
                token_file,
            }
        }))
    }

    /// The exec section that serves it.
    pub fn store(
        &self,
        file: &Path,
        durability: Durability,
        environment: &Environment,
    ) -> Result<Value> {
        serde_json::to_vec(self)
            .map_err(Into::into)
            .and_then(|json| private::replace(file, &json, durability))
            .writing(file)?;
        let arguments = vec![
            "snapshot-credential".to_owned(),
            file.to_string_lossy().into_owned(),
        ];
        let mut exec = Plugin {
            command: own_command(environment)?,
            arguments,
            profile: None,
            api_version: V1,
        }
        .to_value();
        exec["provideClusterInfo"] = true.into();
        Ok(exec)
    }
}

pub fn serve(file: &Path, environment: &Environment) -> Result<()> {
    let answer = || {
        let request = Request::read(environment)?;
        let stored = serde_json::from_slice::<Secret>(
            &private::read_trusted(file).reading(file, Code::Kubeconfig)?,
        )
        .ok();
        let mut secret = stored
            .filter(|secret| secret.version == FORMAT)
            .ok_or_else(|| {
                Code::Kubeconfig
                    .error(format!(
                        "{} is not a credential that this kubemoor wrote",
                        file.display()
                    ))
                    .hint("run `kubemoor path` again")
            })?;
        if request.server.as_deref().map(server_identity).as_ref() != Some(&secret.server) {
            let asker = request
                .server
                .as_deref()
                .map_or("a client that names no server".to_owned(), safe_url);
            return Err(Code::Denied
                .error(format!("the credential for {} was asked for by {asker}, and withheld", secret.server))
                .hint("a provider with a host of its own needs credentials of its own, or the config_context of that host"));
        }
        if let Some(path) = &secret.token_file {
            secret.credential.token = Some(read_token(path)?);
        }
        Ok(request.answer(&secret.credential))
    };
    report::output(format!(
        "{}\n",
        answer().inspect_err(|error| failures::record(
            environment,
            None,
            Some("a --context snapshot"),
            error
        ))?
    ))
}
