//! Which credentials each context sends to which server, so that an edit can be held to the pairs that
//! were there or were asked for. Members share names, so an edit to one can change another's contexts.

use super::{
    config::{Config, Section, is_credential, is_set, text},
    paths,
    view::directory_of,
};
use crate::{
    error::{Code, Result},
    text::{safe_url, server_identity},
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

/// Has no `Debug`: it holds secrets.
pub struct Pair {
    pub context: String,
    credentials: String,
    /// The server, and the cluster's name if that is an ARN: it means one cluster, whatever its address.
    destinations: Vec<String>,
    /// `None` without a server, as nothing is then sent.
    description: Option<String>,
}

impl Pair {
    fn keys(&self) -> impl Iterator<Item = (&String, &String)> {
        self.destinations.iter().map(|destination| (&self.credentials, destination))
    }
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
        let server = entries.get(&(Section::Cluster, cluster)).and_then(|(_, body)| text(body, "server"));
        let (file, body) = *entries.get(&(Section::User, user))?;
        let arn = cluster.starts_with("arn:").then(|| cluster.to_owned());
        Some(Pair {
            context: name.to_owned(),
            credentials: credentials(body, file)?,
            destinations: server.map(server_identity).into_iter().chain(arn).collect(),
            description: server
                .map(|server| format!("user `{user}` in {} to {}", file.display(), safe_url(server))),
        })
    };
    contexts.into_iter().filter_map(pair).collect()
}

fn credentials(user: &Value, file: &Path) -> Option<String> {
    let mut user = user.clone();
    paths::anchor(&mut user, directory_of(file));
    let fields = user.as_object()?.iter().filter(|(key, _)| is_credential(key) && is_set(&user, key));
    serde_json::to_string(&Some(fields.collect::<BTreeMap<_, _>>()).filter(|fields| !fields.is_empty())?).ok()
}

pub fn refuse_new(after: &[Pair], known: &[Pair]) -> Result<()> {
    let known: HashSet<_> = known.iter().flat_map(Pair::keys).collect();
    let mut new = after.iter().filter(|pair| !pair.keys().any(|key| known.contains(&key)));
    match new.find_map(|pair| Some((&pair.context, pair.description.as_ref()?))) {
        Some((context, description)) => Err(Code::Usage.error(format!(
            "as members of KUBECONFIG share a name, context `{context}` would send the credentials of {description}"
        ))),
        None => Ok(()),
    }
}
