//! The EKS token: a presigned `GetCallerIdentity` URL that is bound to one cluster's name.

use super::{
    Session, credentials::role::GLOBAL_REGION, region as endpoint, session::EXPIRY_MARGIN,
};
use crate::{
    error::{Code, Result},
    report,
    text::timestamp,
};
use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign},
    sign::v4::SigningParams,
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use std::time::{Duration, SystemTime};

/// A cluster accepts a token for 15 minutes, whatever `X-Amz-Expires` says.
const LIFE: Duration = Duration::from_secs(14 * 60);
const VERIFIER_LIMIT: usize = 4096;

/// Has no `Debug`.
pub struct Token {
    pub secret: String,
    pub expiry: SystemTime,
}

impl Session {
    /// Endpoint overrides do not replace STS's address here: a real cluster would answer 401.
    pub fn token(&self, cluster: &str) -> Result<Token> {
        let credentials = self.credentials()?;
        let (region, fips) = self
            .settings
            .real_region(self.region.as_deref().unwrap_or(GLOBAL_REGION));
        let endpoint = self.options.emulator.as_deref().map_or_else(
            || self.sts_endpoint(region, fips),
            |url| Ok(url.trim_end_matches('/').to_owned()),
        )?;
        let token = presign(
            credentials,
            &endpoint,
            if region == GLOBAL_REGION {
                "us-east-1"
            } else {
                region
            },
            cluster,
            SystemTime::now(),
        )
        .ok_or_else(|| {
            Code::Usage
                .error("cannot sign for this cluster name and endpoint")
                .hint("check both for stray characters")
        })?;
        if token.secret.len() > VERIFIER_LIMIT {
            report::warn(format!(
                "the token is longer than the {VERIFIER_LIMIT} bytes that a cluster may accept; use fewer session tags"
            ));
        }
        report::trace(format!(
            "signed for `{cluster}` at {}, until {}",
            crate::text::safe_url(&endpoint),
            timestamp(token.expiry)
        ));
        Ok(token)
    }

    fn sts_endpoint(&self, region: &str, fips: bool) -> Result<String> {
        endpoint::sts(
            region,
            fips,
            self.settings.is_true("use_dualstack_endpoint"),
        )
        .ok_or_else(|| {
            Code::Credentials
                .error(format!("STS has no such endpoint in {region}"))
                .hint("check use_fips_endpoint and use_dualstack_endpoint")
        })
    }
}

fn presign(
    credentials: Credentials,
    endpoint: &str,
    region: &str,
    cluster: &str,
    now: SystemTime,
) -> Option<Token> {
    let expiry = credentials
        .expiry()
        .map_or(now + LIFE, |end| (now + LIFE).min(end - EXPIRY_MARGIN));
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(60));
    let identity = credentials.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("sts")
        .time(now)
        .settings(settings)
        .build()
        .ok()?;
    let url = format!("{endpoint}/?Action=GetCallerIdentity&Version=2011-06-15");
    let signable = SignableRequest::new(
        "GET",
        &url,
        [("x-k8s-aws-id", cluster)].into_iter(),
        SignableBody::Bytes(&[]),
    )
    .ok()?;
    let mut request = http::Request::get(&url).body(()).ok()?;
    sign(signable, &parameters.into())
        .ok()?
        .into_parts()
        .0
        .apply_to_request_http1x(&mut request);
    Some(Token {
        secret: format!(
            "k8s-aws-v1.{}",
            BASE64_URL_SAFE_NO_PAD.encode(request.uri().to_string())
        ),
        expiry,
    })
}
