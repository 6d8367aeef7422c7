//! What each context must be after an edit.

use super::effect::{Connection, Effect, Lookup, fingerprint};
use crate::{
    kubeconfig::{
        edit::{
            request::{Edit, NameClaim, Wanted},
            scope::Scope,
        },
        files::{Files, Located},
        model::{Cluster, Context, Section, User, fields::Fields, paths},
    },
    report::{Code, Error, Result, text::safe_url},
    sys::process::paste::{flag, operand},
};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The only changes that an edit may make to a context which it does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Renewal {
    /// A fresh token or certificate for the same server, under the same user name.
    Credentials,
    /// A fresh certificate authority for the same server, under the same cluster name.
    Authority,
    /// A recreated EKS cluster's address, under the same ARN.
    Address,
}

pub struct Promises<'a> {
    scope: &'a Scope,
    edit: &'a Edit,
    wanted: HashMap<&'a str, &'a Wanted>,
    /// The contexts that go, or lose their name.
    leaving: HashSet<&'a str>,
    /// The users that the command names, by member and name, each with the body asked for.
    named_users: HashMap<(Option<usize>, &'a str), &'a Value>,
    /// Each server of the request, paired with what the request offers for it.
    offered_credentials: HashSet<(Option<String>, String)>,
    offered_authorities: HashSet<(Option<String>, String)>,
    described_arns: HashSet<(Option<String>, &'a str)>,
}

impl<'a> Promises<'a> {
    pub fn of(scope: &'a Scope, edit: &'a Edit) -> Self {
        let mut promises = Self {
            scope,
            edit,
            wanted: HashMap::new(),
            leaving: HashSet::new(),
            named_users: HashMap::new(),
            offered_credentials: HashSet::new(),
            offered_authorities: HashSet::new(),
            described_arns: HashSet::new(),
        };
        match edit {
            Edit::Upsert(request) => {
                for wanted in &request.contexts {
                    promises.add(wanted);
                }
                promises.leaving = request.remove.iter().map(String::as_str).collect();
            }
            Edit::Remove(names) => promises.leaving.extend(names.iter().map(String::as_str)),
            Edit::Rename { old, new } if old != new => promises.leaving.extend([old.as_str()]),
            Edit::ReplaceUsers(users) => {
                let named = users
                    .iter()
                    .map(|user| ((Some(user.member), user.name.as_str()), &user.body));
                promises.named_users.extend(named);
            }
            Edit::Rename { .. }
            | Edit::Use { .. }
            | Edit::UnsetCurrent
            | Edit::SetNamespace { .. } => {}
        }
        promises
    }

    fn add(&mut self, wanted: &'a Wanted) {
        self.wanted.insert(&wanted.name, wanted);
        let cluster = Cluster(&wanted.cluster.body);
        self.offered_authorities
            .insert((cluster.address(), fingerprint(&cluster.authority())));
        if let Some(arn) = &wanted.described_arn {
            self.described_arns.insert((cluster.address(), arn));
        }
        if let Some(user) = &wanted.user {
            let credentials = fingerprint(&User(&user.body).credentials());
            self.offered_credentials
                .insert((cluster.address(), credentials));
            for candidate in user
                .candidates
                .iter()
                .filter(|candidate| candidate.claim == NameClaim::Demand)
            {
                self.named_users.insert((None, &candidate.name), &user.body);
            }
        }
    }

    /// Fails at the first context that breaks its promise. Gives those that are renewed.
    pub fn hold(&self, before: &Files, after: &Files) -> Result<BTreeSet<(Renewal, String)>> {
        let mut expected = before
            .names(Section::Context)
            .chain(self.wanted.keys().copied());
        let is_lost = |name: &&str| {
            !self.leaving.contains(name) && after.find(Section::Context, name).is_none()
        };
        if let Some(name) = expected.find(is_lost) {
            return Err(refusal(format!("context `{name}` would be missing")));
        }
        let mut renewals = BTreeSet::new();
        for (name, context) in after.entries(Section::Context) {
            let now = Lookup::of(after, context);
            let was = Lookup::by_name(before, name);
            // An earlier member's context is not the one that the command names.
            let is_meant = !self.scope.is_earlier(context.index);
            let renamed_from = match self.edit {
                Edit::Rename { old, new } if new == name => Lookup::by_name(&self.scope.seen, old),
                _ => None,
            };
            if let Some(wanted) = self.wanted.get(name).filter(|_| is_meant) {
                self.require_as_asked(wanted, now)?;
            } else if let Some(gone) = was.filter(|_| is_meant && self.leaving.contains(name)) {
                require_unmixed(gone.context, now, before, after)?;
            } else if let Some(was) =
                was.or(renamed_from.map(|old| Lookup::of(before, old.context)))
            {
                for renewal in self.require_as_before(was, now, is_meant)? {
                    renewals.insert((renewal, name.to_owned()));
                }
            } else {
                return Err(refusal(format!("a context `{name}` would appear")));
            }
        }
        Ok(renewals)
    }

    fn require_as_asked(&self, wanted: &Wanted, now: Lookup) -> Result<()> {
        let seen = &self.scope.seen;
        let previous = Lookup::by_name(seen, &wanted.name).map(|was| was.effect());
        let previous = previous.transpose()?.unwrap_or_default();
        let actual = now.effect()?;

        // A proxy or a server name that was not asked for may only come from the user's own files.
        let mut connection = Connection::of(Cluster(&wanted.cluster.body));
        let cluster_name = now.name_of(Section::Cluster);
        let joined = cluster_name.and_then(|name| seen.body(Section::Cluster, name));
        let joined = Connection::of(Cluster(joined.unwrap_or(&Value::Null)));
        for known in [&previous.connection, &joined] {
            if connection.proxy_url.is_none() && actual.connection.proxy_url == known.proxy_url {
                connection.proxy_url = known.proxy_url.clone();
            }
            if connection.tls_server_name.is_none()
                && actual.connection.tls_server_name == known.tls_server_name
            {
                connection.tls_server_name = known.tls_server_name.clone();
            }
        }

        let mut expected = Effect {
            namespace: Context(&wanted.settings)
                .namespace()
                .map(str::to_owned)
                .or(previous.namespace),
            connection,
            ..Effect::default()
        };
        if let Some(user) = &wanted.user {
            let named = now
                .name_of(Section::User)
                .filter(|name| self.named_users.contains_key(&(None, name)));
            expected.impersonation = match named.and_then(|name| seen.find(Section::User, name)) {
                Some(found) => User(found.entry.body()).impersonation(),
                None => previous.impersonation,
            };
            expected
                .impersonation
                .extend(User(&user.body).impersonation());
            expected.credentials = User(&user.body).credentials();
        }
        match expected.difference(&actual) {
            None => Ok(()),
            Some(what) => Err(refusal(format!(
                "context `{}` would not get the {what} that it asks for, as another entry has the same name",
                wanted.name
            ))),
        }
    }

    fn require_as_before(&self, was: Lookup, now: Lookup, is_meant: bool) -> Result<Vec<Renewal>> {
        let name = now.context.name;
        if was.has_same_entries(&now) {
            let namespace = match self.edit {
                Edit::SetNamespace { context, namespace }
                | Edit::Use {
                    context,
                    namespace: Some(namespace),
                } if context == name && is_meant => Some(namespace.as_str()),
                _ => was.namespace(),
            };
            return match namespace == now.namespace() {
                true => Ok(Vec::new()),
                false => Err(refusal(format!(
                    "context `{name}` would get another namespace"
                ))),
            };
        }
        let (mut expected, actual) = (was.effect()?, now.effect()?);
        if let Some(credentials) = self.named_credentials(now)? {
            expected.credentials = credentials;
            if was.user.is_none() {
                expected.impersonation.clone_from(&actual.impersonation);
            }
        }
        let keeps_name = |section| was.name_of(section) == now.name_of(section);
        let mut renewals = Vec::new();
        if keeps_name(Section::Cluster)
            && let Some(renewal) =
                self.cluster_renewal(&expected.connection, &actual.connection, now)
        {
            expected.connection.address = actual.connection.address.clone();
            expected.connection.authority = actual.connection.authority.clone();
            renewals.push(renewal);
        }
        if keeps_name(Section::User) && self.renews_credentials(&expected.credentials, &actual) {
            expected.credentials.clone_from(&actual.credentials);
            renewals.push(Renewal::Credentials);
        }
        match expected.difference(&actual) {
            None => Ok(renewals),
            Some(what) => Err(refusal(format!(
                "the edit would change the {what} of context `{name}`, which it does not name"
            ))),
        }
    }

    /// The credentials asked for, if the command names this context's user.
    fn named_credentials(&self, now: Lookup) -> Result<Option<Fields>> {
        let Some(user) = now.user else {
            return Ok(None);
        };
        let body_for = |member| self.named_users.get(&(member, user.name)).copied();
        let by_name = || body_for(None).filter(|_| !self.scope.is_earlier(user.index));
        let Some(body) = body_for(Some(user.index)).or_else(by_name) else {
            return Ok(None);
        };
        Ok(Some(
            User(&paths::anchored(body, &user.member.directory)?).credentials(),
        ))
    }

    fn cluster_renewal(&self, old: &Connection, new: &Connection, now: Lookup) -> Option<Renewal> {
        let offer = (new.address.clone(), fingerprint(&new.authority));
        let loses_authority = new.authority.is_empty() && !old.authority.is_empty();
        if old == new || loses_authority || !self.offered_authorities.contains(&offer) {
            return None;
        }
        let arn = (new.address.clone(), now.name_of(Section::Cluster)?);
        let is_described = self.described_arns.contains(&arn);
        if old.address != new.address {
            is_described.then_some(Renewal::Address)
        } else {
            (is_described || !old.authority.is_empty()).then_some(Renewal::Authority)
        }
    }

    fn renews_credentials(&self, old: &Fields, now: &Effect) -> bool {
        let (address, new) = (&now.connection.address, &now.credentials);
        // A context with no server sends its credentials nowhere.
        let is_offered = address.is_none()
            || self
                .offered_credentials
                .contains(&(address.clone(), fingerprint(new)));
        let has = |credentials: &Fields, prefix: &str| {
            credentials.keys().any(|key| key.starts_with(prefix))
        };
        let keeps_its_kinds = EXPIRING.iter().all(|kind| has(old, kind) == has(new, kind));
        old != new
            && is_offered
            && lasting(old) == lasting(new)
            && (keeps_its_kinds || old.is_empty())
    }
}

/// How the keys of the credentials that expire begin.
const EXPIRING: [&str; 3] = ["token", "client-certificate", "client-key"];

/// The part of a user's credentials that no renewal changes.
fn lasting(credentials: &Fields) -> Fields {
    let mut lasting = credentials.clone();
    lasting.retain(|key, _| !EXPIRING.iter().any(|kind| key.starts_with(kind)));
    let provider = lasting.get_mut("auth-provider");
    if let Some(Value::Object(settings)) = provider.and_then(|provider| provider.get_mut("config"))
    {
        settings.retain(|key, _| !key.ends_with("-token") && key != "expiry");
    }
    lasting
}

/// A context that was hidden by the one that has gone now counts. It must send its credentials to a
/// server that they went to before, or that its own member means them for.
fn require_unmixed(gone: Located, now: Lookup, before: &Files, after: &Files) -> Result<()> {
    let name = now.context.name;
    let pair = |lookup: Lookup| {
        let effect = lookup.effect();
        effect.map(|effect| (effect.connection.address, effect.credentials))
    };
    let actual = pair(now)?;
    let (Some(address), Some(user)) = (&actual.0, now.user.filter(|_| !actual.1.is_empty())) else {
        return Ok(());
    };
    let mut own_first = after.clone();
    own_first.members.sort_by_key(|member| {
        let is_own = member.path == now.context.member.path;
        (!is_own, member.path == gone.member.path)
    });
    // The member of the context that has gone meant its user for that context, and not for this one.
    let inherits_user = user.index == gone.index
        && now.name_of(Section::User) == gone.entry.reference(Section::User);
    let meant = Lookup::by_name(&own_first, name).filter(|_| !inherits_user);
    let earlier = before
        .entries(Section::Context)
        .map(|(_, context)| Lookup::of(before, context));
    for known in meant.into_iter().chain(earlier) {
        if pair(known)? == actual {
            return Ok(());
        }
    }
    let file = now.context.member.path.to_string_lossy();
    Err(Code::Usage
        .error(format!(
            "because files in KUBECONFIG share a name, context `{name}` would send the credentials of user `{}` in {} to {}",
            user.name,
            user.member.path.display(),
            safe_url(address).trim_end_matches('/')
        ))
        .hint(format!(
            "{file} has a context `{name}` too; rename the shared cluster or user in either file, \
             or remove that context first: kubemoor config remove {} {}",
            flag("--kubeconfig", &file),
            operand(name)
        )))
}

fn refusal(problem: String) -> Error {
    Code::Usage.error(problem).hint(
        "pass an --alias, and a --user-alias if you use one, that no file in KUBECONFIG has yet",
    )
}
