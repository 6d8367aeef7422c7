//! Reaches the API server of a kubeconfig's entries as kubectl would.

use crate::{
    environment::Environment,
    error::{Code, Result},
    kubeconfig::model::{Cluster, User},
    kubernetes::{exec::Credential, probe::Server},
    net::tls::{Tls, Trust},
};

fn trust(cluster: Cluster) -> Result<Trust> {
    match cluster.read_authority()? {
        Some(pem) => Trust::from_pem(&pem).ok_or_else(|| {
            Code::Kubeconfig
                .error("the cluster's certificate authority is not a certificate")
                .hint("fetch the cluster's entry again")
        }),
        None if cluster.skips_verification() => Ok(Trust::Anyone),
        None => Ok(Trust::System),
    }
}

pub fn server(
    cluster: Cluster,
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
        server_name: cluster.tls_server_name().map(str::to_owned),
        identity: pair.map(|(certificate, key)| (certificate.into(), key.into())),
        ..Tls::trusting(trust(cluster)?)
    };
    Server::new(
        cluster.server().unwrap_or_default(),
        cluster.proxy_url(),
        tls,
        environment,
    )
}

/// A user's token and client certificate, if it has either.
pub fn static_credential(user: User) -> Result<Option<Credential>> {
    let as_text = |pem: Vec<u8>| String::from_utf8_lossy(&pem).into_owned();
    let credential = Credential {
        token: user.read_token()?,
        client_certificate_data: user.read_certificate()?.map(as_text),
        client_key_data: user.read_key()?.map(as_text),
        expiration_timestamp: None,
    };
    if credential.client_certificate_data.is_some() != credential.client_key_data.is_some() {
        return Err(Code::Kubeconfig
            .error("the user has only one of a client certificate and its key")
            .hint("fetch the user's entry again"));
    }
    Ok((credential.token.is_some() || credential.client_key_data.is_some()).then_some(credential))
}
