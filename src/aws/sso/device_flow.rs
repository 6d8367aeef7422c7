//! OAuth's device flow (RFC 8628): the person approves the login in any browser, on any machine,
//! while we ask AWS every few seconds whether they have.

use super::{login::SsoLogin, oidc::Oidc, registration::Registration};
use crate::{
    report::{self, Result},
    sys::browser::Browser,
};
use std::time::{Duration, Instant};

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The RFC's interval when the server names none, and its step when the server asks for a longer one.
const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

struct DeviceAuthorization {
    /// The page that asks for the user code.
    link: String,
    link_with_code: Option<String>,
    /// The page shows this too, so that the person can tell their own request from a stranger's.
    user_code: String,
    device_code: String,
    interval: Duration,
    deadline: Instant,
}

pub async fn log_in(
    oidc: &Oidc<'_>,
    registration: &Registration,
    browser: Option<&Browser>,
) -> Result<SsoLogin> {
    let authorization = authorize(oidc, registration).await?;
    invite(&authorization, browser);
    await_approval(oidc, registration, &authorization).await
}

/// Other users of the machine can read a browser's arguments, so its link never has the user code.
fn invite(authorization: &DeviceAuthorization, browser: Option<&Browser>) {
    let (link, code) = (&authorization.link, &authorization.user_code);
    if browser.is_some_and(|browser| browser.open(link)) {
        report::note(format!(
            "opening your browser; if it does not open, visit {link}"
        ));
        report::note(format!("enter the code {code}"));
    } else {
        let link = authorization.link_with_code.as_ref().unwrap_or(link);
        report::note(format!("open this link in a browser: {link}"));
        report::note(format!(
            "approve the request only if it shows the code {code}"
        ));
    }
    report::progress("waiting for your approval");
}

async fn authorize(oidc: &Oidc<'_>, registration: &Registration) -> Result<DeviceAuthorization> {
    let operation = oidc.operation("StartDeviceAuthorization");
    let request = oidc
        .client
        .start_device_authorization()
        .client_id(&registration.client_id)
        .client_secret(&registration.client_secret)
        .start_url(&oidc.issuer_url);
    let reply = oidc.service.call(&operation, || request.clone().send());
    let reply = reply.await.map_err(|failed| oidc.explain_start(failed))?;
    let positive = |seconds: i32| {
        Some(Duration::from_secs(seconds.try_into().ok()?)).filter(|time| !time.is_zero())
    };
    let authorization = reply.require(&operation, |output| {
        Some(DeviceAuthorization {
            link: output.verification_uri?,
            link_with_code: output.verification_uri_complete,
            user_code: output.user_code?,
            device_code: output.device_code?,
            interval: positive(output.interval).unwrap_or(USUAL_INTERVAL),
            deadline: Instant::now() + positive(output.expires_in)?.min(LONGEST_WAIT),
        })
    })?;
    oidc.api.secrets.add(&authorization.device_code);
    oidc.api.secrets.add(&authorization.user_code);
    Ok(authorization)
}

async fn await_approval(
    oidc: &Oidc<'_>,
    registration: &Registration,
    authorization: &DeviceAuthorization,
) -> Result<SsoLogin> {
    let operation = oidc.operation("CreateToken");
    let request = oidc
        .token_request(registration)
        .grant_type(GRANT_TYPE)
        .device_code(&authorization.device_code);
    let mut interval = authorization.interval;
    loop {
        let reply = oidc.service.call(&operation, || request.clone().send());
        let failed = match reply.await {
            Ok(reply) => return oidc.login_from(reply, registration),
            Err(failed) => failed,
        };
        match &*failed.aws_code {
            "AuthorizationPending" => {}
            "SlowDown" => interval += USUAL_INTERVAL,
            _ => return Err(oidc.explain(failed)),
        }
        if Instant::now() + interval > authorization.deadline {
            return Err(oidc.timed_out());
        }
        tokio::time::sleep(interval).await;
    }
}
