//! Which credentials each context sends to which server, so that an edit can be held to the pairs that
//! were there or were asked for. Members share names, so an edit to one can change another's contexts.

use super::{
    config::{Config, STATIC_CREDENTIALS, Section, has_credentials, is_set, program, text},
    paths,
    view::directory_of,
};
use crate::{
    error::{Code, Result},
    text::{safe_url, server_identity},
};
use serde_json::{Value, json};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

/// Has no `Debug`: it holds secrets.
pub struct Pair {
    pub context: String,
    credentials: String,
    cluster: String,
    server: Option<String>,
    /// The user and its file, for a message.
    user: String,
}

/// Those of every context that has credentials. The first member to define a name wins.
pub fn pairs<'a>(members: impl IntoIterator<Item = (&'a Path, &'a Config)>) -> Vec<Pair> {
    let (mut entries, mut contexts) = (HashMap::new(), Vec::new());
    for (file, config) in members {
        for section in Section::ALL {
            for (name, body) in config.entries(section) {
                entries.entry((section, name)).or_insert_with(|| {
                    contexts.extend((section == Section::Context).then_some((name, body)));
                    (file, body)
                });
            }
        }
    }
    let pair = |(name, context): (&str, &'a Value)| {
        let (cluster, user) = (text(context, "cluster")?, text(context, "user")?);
        let server = entries
            .get(&(Section::Cluster, cluster))
            .and_then(|(_, body)| text(body, "server"));
        let (file, body) = *entries.get(&(Section::User, user))?;
        Some(Pair {
            context: name.to_owned(),
            credentials: credentials(body, file)?,
            cluster: cluster.to_owned(),
            server: server.map(str::to_owned),
            user: format!("`{user}` in {}", file.display()),
        })
    };
    contexts.into_iter().filter_map(pair).collect()
}

/// The same however the entry is spelled: kubectl sorts its keys and writes out defaults.
fn credentials(user: &Value, file: &Path) -> Option<String> {
    if !has_credentials(user) {
        return None;
    }
    let mut user = user.clone();
    paths::anchor(&mut user, directory_of(file));
    let fields = STATIC_CREDENTIALS.map(|key| is_set(&user, key).then(|| &user[key]));
    let mut credentials = json!([fields, program(&user)]);
    credentials.sort_all_objects();
    Some(credentials.to_string())
}

/// A context that names one of `described`, the ARNs that EKS just gave addresses for, may follow it.
pub fn refuse_new(after: &[Pair], known: &[Pair], described: &[&str]) -> Result<()> {
    let keys = |pair: &Pair| {
        let arn = described
            .contains(&pair.cluster.as_str())
            .then(|| pair.cluster.clone());
        let places = pair
            .server
            .as_deref()
            .map(server_identity)
            .into_iter()
            .chain(arn);
        places
            .map(|place| (pair.credentials.clone(), place))
            .collect::<Vec<_>>()
    };
    let known: HashSet<_> = known.iter().flat_map(keys).collect();
    let mut new = after
        .iter()
        .filter(|pair| !keys(pair).iter().any(|key| known.contains(key)));
    match new.find_map(|pair| Some((pair, pair.server.as_deref()?))) {
        Some((Pair { context, user, .. }, server)) => Err(Code::Usage.error(format!(
            "as members of KUBECONFIG share a name, context `{context}` would send the credentials of user {user} to {}",
            safe_url(server)
        ))),
        None => Ok(()),
    }
}
