//! What both ways to log in share: the client of AWS's OIDC service, and the errors of a login.

use super::{
    login::{self, SsoLogin},
    registration::Registration,
};
use crate::{
    aws::{
        api::{Api, CallError, Operation, Reply, Service},
        login_file,
        source::SsoPortal,
    },
    report::{Code, Error, Result},
};
use aws_sdk_ssooidc::{
    Client,
    config::endpoint::{DefaultResolver, Params, ResolveEndpoint},
    operation::create_token::{CreateTokenOutput, builders::CreateTokenFluentBuilder},
};

/// One attempt to log in to a portal.
pub struct Oidc<'a> {
    pub api: &'a Api,
    pub portal: &'a SsoPortal,
    /// The start URL at AWS. It differs from the portal's if that is a vanity URL.
    pub issuer_url: String,
    /// The command that starts this login again.
    pub retry_command: String,
    pub service: Service,
    pub client: Client,
}

impl<'a> Oidc<'a> {
    pub fn new(
        api: &'a Api,
        portal: &'a SsoPortal,
        issuer_url: String,
        retry_command: String,
    ) -> Result<Self> {
        let service = api.service("sso_oidc", &portal.region, None)?;
        Ok(Self {
            client: Client::new(&service.config),
            api,
            portal,
            issuer_url,
            retry_command,
            service,
        })
    }

    pub fn operation(&self, name: &str) -> Operation {
        Operation::new(
            format!("sso-oidc:{name}"),
            format!("SSO of {}", self.portal.owner()),
        )
    }

    /// The page on which a person approves the login. It is on the service's host, but not in its API model.
    pub async fn authorize_url(&self) -> Result<String> {
        let config = &self.service.config;
        let origin = async {
            let parameters = Params::builder()
                .set_region(config.region().map(ToString::to_string))
                .set_use_fips(config.use_fips())
                .set_use_dual_stack(config.use_dual_stack())
                .set_endpoint(config.endpoint_url().map(str::to_owned))
                .build()
                .ok()?;
            let resolver = DefaultResolver::new();
            let endpoint = resolver.resolve_endpoint(&parameters).await.ok()?;
            let uri: http::Uri = endpoint.url().parse().ok()?;
            Some(format!("{}://{}", uri.scheme()?, uri.authority()?))
        };
        let origin = origin.await.ok_or_else(|| {
            Code::Credentials
                .error(format!(
                    "cannot find the address of IAM Identity Center in {}",
                    self.portal.region
                ))
                .hint("check that an endpoint override is not combined with FIPS or dual-stack")
        })?;
        Ok(format!("{origin}/authorize"))
    }

    pub fn token_request(&self, registration: &Registration) -> CreateTokenFluentBuilder {
        self.client
            .create_token()
            .client_id(&registration.client_id)
            .client_secret(&registration.client_secret)
    }

    /// The registration is stored with the login, because a refresh needs it.
    pub fn login_from(
        &self,
        reply: Reply<CreateTokenOutput>,
        registration: &Registration,
    ) -> Result<SsoLogin> {
        let origin = [
            ("startUrl", &self.portal.start_url),
            ("region", &self.portal.region),
        ];
        reply.require(&self.operation("CreateToken"), |output| {
            Some(SsoLogin {
                access_token: output.access_token?,
                expires_at: login_file::time_after(output.expires_in),
                refresh_token: output.refresh_token,
                client_id: Some(registration.client_id.clone()),
                client_secret: Some(registration.client_secret.clone()),
                registration_expires_at: Some(registration.expires_at.clone()),
                other: origin
                    .into_iter()
                    .map(|(key, value)| (key.to_owned(), value.as_str().into()))
                    .collect(),
            })
        })
    }

    /// For the failure of the call that sends the start URL.
    pub fn explain_start(&self, failed: CallError) -> Error {
        if !["InvalidRequest", "InvalidClientMetadata"].contains(&&*failed.aws_code) {
            return self.explain(failed);
        }
        Code::Credentials
            .error(format!(
                "IAM Identity Center in {} refuses the start URL of {}",
                self.portal.region,
                self.portal.owner()
            ))
            .hint("check the start URL, and that the SSO region is the region of that portal")
            .quoting(failed.error.quote)
    }

    pub fn explain(&self, failed: CallError) -> Error {
        match &*failed.aws_code {
            "ExpiredToken" => self.timed_out(),
            "AccessDenied" => self.denied(),
            "InvalidGrant" => self
                .failed("AWS did not accept the approval of the login")
                .quoting(failed.error.quote),
            "InvalidClient" | "UnauthorizedClient" => self
                .failed("AWS no longer accepts the client registration that was stored")
                .quoting(failed.error.quote),
            _ => failed.error,
        }
    }

    pub fn timed_out(&self) -> Error {
        self.failed("the login was not approved in time")
    }

    pub fn denied(&self) -> Error {
        let mut error = self.failed("the login was denied");
        error.code = Code::Denied;
        error
    }

    pub fn failed(&self, message: impl Into<String>) -> Error {
        Code::Login
            .error(message)
            .hint(format!("to try again, run: {}", self.retry_command))
            .sharing_cause(login::name(self.portal))
    }
}
