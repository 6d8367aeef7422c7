//! Ends logins: at AWS, in the AWS CLI's files, and in our cache.

use super::{
    login::{self, SsoLogin},
    portal::Portal,
};
use crate::{
    aws::{
        api::{Api, Operation},
        login_file::LoginFile,
        region,
        settings::{Settings, files},
        source::SsoPortal,
    },
    report::{self, Code, Error, IoContext, Result},
    sys::{
        environment::Environment,
        fs::{self, private},
        net,
    },
};
use serde_json::Value;
use std::path::Path;

pub fn log_out(Portal { settings, portal }: Portal) -> Result<()> {
    let api = Api::without_identity(settings);
    let name = login::name(&portal);
    end_each(&api, std::slice::from_ref(&name), |login| *login == name)
}

/// Ends every login in the AWS CLI's directory, whichever config file it was made for.
pub fn log_out_of_all(environment: &Environment) -> Result<()> {
    let api = Api::without_identity(Settings::for_sso_session(environment)?);
    let paths = private::list(&login::directory(environment)?);
    // Other programs keep files of their own in the directory.
    let is_digest = |name: &&str| name.len() == 40 && hex::decode(name).is_ok();
    let names = paths.iter().filter_map(|path| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json");
        name.filter(is_digest).map(str::to_owned)
    });
    // The AWS CLI may have removed a login whose role sessions we still have.
    end_each(&api, &Vec::from_iter(names), |_| true)
}

/// One login's failure does not keep the others from ending. The last failure is the result.
fn end_each(api: &Api, names: &[String], has_ended: impl Fn(&String) -> bool) -> Result<()> {
    let directory = login::directory(&api.settings.environment)?;
    let mut outcomes: Vec<_> = names
        .iter()
        .map(|name| end(api, &directory, name))
        .collect();
    let forgotten = [
        api.cache.forget_sessions_of(has_ended),
        forget_sessions_of_aws_cli(&api.settings.environment),
    ];
    if outcomes.iter().all(|outcome| matches!(outcome, Ok(false))) {
        report::note("there is no login to end");
    }
    outcomes.extend(forgotten.map(|outcome| outcome.map(|()| false)));
    let mut errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    let last = errors.pop();
    errors.iter().for_each(report::print_error);
    last.map_or(Ok(()), Err)
}

/// Returns whether there was such a login. Its file is removed even if AWS cannot be reached, so
/// that a logout always ends the access of this machine.
fn end(api: &Api, directory: &Path, name: &str) -> Result<bool> {
    let file = LoginFile::new(directory, name, name.to_owned());
    // A refresh that is under way would write the file again.
    let _lock = file.lock(&api.cache);
    let Some(mut login) = file.read::<SsoLogin>() else {
        return Ok(false);
    };
    file.remove()?;
    let portal = portal_of(&login, name, &api.settings);
    let start_url = &portal.start_url;
    revoke(api, &portal, &mut login).map_err(|error| not_revoked(error, start_url))?;
    report::note(format!("logged out of {start_url}"));
    Ok(true)
}

/// A login's file says where it was made.
fn portal_of(login: &SsoLogin, name: &str, settings: &Settings) -> SsoPortal {
    let mut sessions = settings.sso_sessions.iter();
    let session = sessions.find(|(session, _)| login::file_name(session) == name);
    let setting = |field: &str, key: &str| {
        let stored = login.other.get(field).and_then(Value::as_str);
        let configured = session.and_then(|(_, section)| section.get(key));
        let value = stored.or(configured.map(String::as_str));
        value.unwrap_or("an unknown portal").to_owned()
    };
    SsoPortal {
        profile: None,
        session: Some(session.map_or(name, |(session, _)| session).to_owned()),
        start_url: setting("startUrl", "sso_start_url"),
        region: setting("region", "sso_region"),
    }
}

fn revoke(api: &Api, portal: &SsoPortal, login: &mut SsoLogin) -> Result<()> {
    region::check(&portal.region, Code::Credentials)?;
    // AWS takes only a valid access token, and the session behind an expired one may still be alive.
    if !login.is_valid() && login.can_refresh(portal) {
        match login::refresh(api, portal, login) {
            Err(error) if error.code != Code::Login => return Err(error),
            _ => {}
        }
    }
    if !login.is_valid() {
        return Ok(());
    }
    api.secrets.add(&login.access_token);
    let service = api.service("sso", &portal.region, None)?;
    let request = aws_sdk_sso::Client::new(&service.config)
        .logout()
        .access_token(&login.access_token);
    let operation = Operation::new("sso:Logout", format!("the login to {}", portal.start_url));
    match net::block_on(service.call(&operation, || request.clone().send()))? {
        // With 401, AWS says that the session has ended already.
        Err(failed) if failed.status != Some(401) => Err(failed.error),
        _ => Ok(()),
    }
}

fn not_revoked(cause: Error, start_url: &str) -> Error {
    let message = format!(
        "the login to {start_url} is gone from this machine, but was not revoked: {}",
        cause.message
    );
    (cause.code.error(message))
        .hint("to end its session at AWS, sign out of the portal in your browser")
        .quoting(cause.quote)
}

/// The AWS CLI would go on with the role sessions that it has cached. They do not say which login
/// they came from, so all go; it fetches those of other logins again without a prompt.
fn forget_sessions_of_aws_cli(environment: &Environment) -> Result<()> {
    let directory = files::in_aws_directory(environment, "cli/cache");
    for path in directory.as_deref().map(private::list).unwrap_or_default() {
        let content = fs::read_small(&path).unwrap_or_default();
        let session: Value = serde_json::from_slice(&content).unwrap_or_default();
        if session["ProviderType"] == "sso" {
            fs::optional(std::fs::remove_file(&path)).writing(&path)?;
        }
    }
    Ok(())
}
