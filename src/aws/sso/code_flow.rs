//! OAuth's authorization code flow with PKCE (RFC 7636): the person approves the login in a browser
//! on this machine, and AWS sends that browser to our listener with a code.

use super::{
    callback::{Answer, Listener},
    login::SsoLogin,
    oidc::Oidc,
    registration::Registration,
};
use crate::{
    report::{self, Code, Error, Result},
    sys::browser::Browser,
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use std::{io, time::Duration};

/// The AWS CLI waits as long.
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

pub async fn log_in(
    oidc: &Oidc<'_>,
    registration: &Registration,
    browser: Option<&Browser>,
) -> Result<SsoLogin> {
    let cannot_listen = |cause| cannot_listen(&cause, &oidc.retry_command);
    let listener = Listener::bind().await.map_err(cannot_listen)?;
    let redirect_uri = listener.redirect_uri().map_err(cannot_listen)?;
    let (state, verifier) = (random_text()?, random_text()?);
    oidc.api.secrets.add(&verifier);

    // The link holds only a digest of the verifier. Without the verifier, a code is useless.
    let scopes = registration.scopes.as_deref().unwrap_or_default();
    let query = form_urlencoded::Serializer::new(String::new())
        .append_pair("response_type", "code")
        .append_pair("client_id", &registration.client_id)
        .append_pair("redirect_uri", &redirect_uri)
        .append_pair("state", &state)
        .append_pair("code_challenge_method", "S256")
        .append_pair("scopes", &scopes.join(" "))
        .append_pair("code_challenge", &challenge(&verifier))
        .finish()
        .replace('+', "%20");
    invite(&format!("{}?{query}", oidc.authorize_url().await?), browser);

    let answer = listener.receive(&state, LONGEST_WAIT).await;
    let code = code_in(answer.map_err(cannot_listen)?, oidc)?;
    oidc.api.secrets.add(&code);
    let request = oidc
        .token_request(registration)
        .grant_type("authorization_code")
        .redirect_uri(redirect_uri)
        .code_verifier(verifier)
        .code(code);
    let operation = oidc.operation("CreateToken");
    let reply = oidc.service.call(&operation, || request.clone().send());
    let reply = reply.await.map_err(|failed| oidc.explain(failed))?;
    oidc.login_from(reply, registration)
}

fn invite(link: &str, browser: Option<&Browser>) {
    report::note(if browser.is_some_and(|browser| browser.open(link)) {
        format!("opening your browser; if it does not open, visit {link}")
    } else {
        format!("open this link in a browser on this machine: {link}")
    });
    report::progress("waiting for your approval");
}

fn code_in(answer: Option<Answer>, oidc: &Oidc) -> Result<String> {
    match answer {
        Some(Answer::Code(code)) => Ok(code),
        Some(Answer::Denied) => Err(oidc.denied()),
        Some(Answer::Failed(name)) => Err(oidc.failed(format!(
            "the portal ended the login with the error `{name}`"
        ))),
        Some(Answer::WrongState) => Err(oidc.failed(
            "the browser answered another login than this one: its `state` does not match",
        )),
        None => Err(oidc
            .timed_out()
            .hint("if your browser is on another machine, add --use-device-code")),
    }
}

fn cannot_listen(cause: &io::Error, retry_command: &str) -> Error {
    Code::Login
        .error(format!(
            "cannot listen on 127.0.0.1 for the browser's answer: {cause}"
        ))
        .hint(format!(
            "to log in without a port, run: {retry_command} --use-device-code"
        ))
}

/// 64 characters that need no escaping in a URL.
fn random_text() -> Result<String> {
    let mut bytes = [0; 48];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Code::Bug.error(format!("the system gives no random bytes: {cause}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

fn challenge(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}
