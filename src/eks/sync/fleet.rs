//! The clusters that were found in AWS, and the errors of the identities and regions that failed.

use super::{options::SyncOptions, roles::Assignment};
use crate::{
    aws::{
        fleet::{self, IdentityName, SurveyedPlace},
        target::IdentityFlags,
    },
    eks::{
        plugin::{Plugin, PluginCommand},
        register::{EntryOptions, Registration},
        template::Template,
    },
    report::{Code, Error, Result, text::name_list},
    sys::environment::Environment,
};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use wildmatch::WildMatch;

/// One identity for each profile that the patterns match, or for the active profile if there are none.
pub fn choose_profiles(
    patterns: &[String],
    environment: &Environment,
) -> Result<Vec<IdentityFlags>> {
    if patterns.is_empty() {
        return Ok(vec![IdentityFlags::default()]);
    }
    let known = fleet::profile_names(environment)?;
    let matches = |pattern: &String, name: &String| WildMatch::new(pattern).matches(name);
    if let Some(idle) = patterns
        .iter()
        .find(|pattern| !known.iter().any(|name| matches(pattern, name)))
    {
        return Err(Code::Credentials
            .error(format!("no AWS profile matches `{idle}`"))
            .hint(format!("available profiles: {}", name_list(&known))));
    }
    let chosen = known
        .iter()
        .filter(|name| patterns.iter().any(|pattern| matches(pattern, name)));
    let identity = |name: &String| IdentityFlags {
        profile: Some(name.clone()),
        ..IdentityFlags::default()
    };
    Ok(chosen.map(identity).collect())
}

/// The identity, account and region of one call that lists clusters.
#[derive(PartialEq, Eq, Hash)]
pub struct ListingKey {
    pub identity: IdentityName,
    pub account: String,
    pub region: String,
}

pub struct FleetCluster {
    pub identity: IdentityName,
    /// Whether several SSO roles of its account are synced.
    pub has_other_roles: bool,
    /// Under the name that the template gives it, or else its ARN.
    pub registration: Registration,
}

impl FleetCluster {
    /// The name for a new context. By default that is the ARN, followed by the SSO role if the ARN
    /// alone would not tell the context from another.
    pub fn new_name(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let name = self.registration.context_name();
        let is_default = self.registration.options.alias.is_none();
        match &self.identity {
            IdentityName::Sso(sso) if is_default && (self.has_other_roles || is_taken(name)) => {
                format!("{name}@{}", sso.role)
            }
            _ => name.to_owned(),
        }
    }
}

impl std::fmt::Display for FleetCluster {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "{} ({})",
            self.registration.cluster.arn, self.identity
        )
    }
}

const FIELDS: [&str; 6] = [
    "profile",
    "account",
    "account_name",
    "role",
    "region",
    "name",
];

/// The `--alias` and `--exclude` options.
pub struct Choices {
    alias: Option<Template<6>>,
    excluded: Vec<WildMatch>,
    /// A template that gives every cluster of this sync a name of its own.
    pub distinct_alias: &'static str,
}

impl Choices {
    pub fn new(options: &SyncOptions) -> Result<Self> {
        let (unknown, flag, distinct_alias): (&[&str], _, _) = match options.sso_session {
            Some(_) => (&["{profile}"], "with", "{account}-{role}-{region}-{name}"),
            None => (
                &["{account_name}", "{role}"],
                "without",
                "{profile}-{region}-{name}",
            ),
        };
        let alias = options.alias.as_deref();
        if let Some(field) = unknown
            .iter()
            .find(|field| alias.is_some_and(|it| it.contains(**field)))
        {
            return Err(Code::Usage
                .error(format!(
                    "--alias has no value for {field} {flag} --sso-session"
                ))
                .hint(format!("for example: --alias '{distinct_alias}'")));
        }
        Ok(Self {
            alias: alias
                .map(|alias| Template::parse("--alias", alias, FIELDS))
                .transpose()?,
            excluded: options
                .exclude
                .iter()
                .map(|glob| WildMatch::new(glob))
                .collect(),
            distinct_alias,
        })
    }

    pub fn excludes(&self, cluster: &str) -> bool {
        self.excluded.iter().any(|glob| glob.matches(cluster))
    }
}

#[derive(Default)]
pub struct Fleet {
    pub usable: Vec<FleetCluster>,
    /// Why each of the other clusters cannot be used now.
    pub unusable: Vec<String>,
    /// The names of all clusters, usable or not, of each place that was listed in full.
    pub listed: HashMap<ListingKey, HashSet<String>>,
    /// One for each cause that kept places from being listed.
    pub failures: Vec<Error>,
}

impl Fleet {
    /// `assignments` has the SSO accounts of the places, each with the roles that are synced.
    pub fn of(
        places: Vec<SurveyedPlace>,
        assignments: &[Assignment],
        choices: &Choices,
        command: &PluginCommand,
        environment: &Environment,
    ) -> Result<Self> {
        let mut fleet = Self::default();
        let mut failures = Vec::new();
        for SurveyedPlace {
            identity,
            flags,
            listing,
        } in places
        {
            let region = flags.region.clone().unwrap_or_default();
            let listing = match listing {
                Ok(listing) => listing,
                Err(error) => {
                    failures.push(Failure {
                        identity,
                        region,
                        error,
                    });
                    continue;
                }
            };
            let (profile, role, assignment) = match &identity {
                IdentityName::Profile(name) => (name.as_str(), "", None),
                IdentityName::Sso(sso) => {
                    let assignment = assignments.iter().find(|it| it.account.id == sso.account);
                    ("", sso.role.as_str(), assignment)
                }
            };
            let account_name = assignment.map_or("", |it| &it.account.name);
            let clusters = listing.clusters.iter();
            for description in clusters.filter(|cluster| !choices.excludes(&cluster.name)) {
                let cluster = match description.usable() {
                    Ok(cluster) => cluster,
                    Err(error) => {
                        fleet
                            .unusable
                            .push(format!("{} ({identity}, {region})", error.message));
                        continue;
                    }
                };
                let values = [
                    profile,
                    &listing.account,
                    account_name,
                    role,
                    &region,
                    &cluster.name,
                ];
                let registration = Registration {
                    plugin: Plugin::for_cluster(&cluster, &flags, command.clone(), environment)?,
                    options: EntryOptions {
                        alias: choices.alias.as_ref().map(|alias| alias.fill(values)),
                        ..EntryOptions::default()
                    },
                    cluster,
                };
                fleet.usable.push(FleetCluster {
                    identity: identity.clone(),
                    has_other_roles: assignment.is_some_and(|it| it.roles.len() > 1),
                    registration,
                });
            }
            let account = listing.account;
            let key = ListingKey {
                identity,
                account,
                region,
            };
            fleet
                .listed
                .insert(key, listing.names.into_iter().collect());
        }
        fleet.failures = by_cause(failures);
        Ok(fleet)
    }
}

struct Failure {
    identity: IdentityName,
    /// Empty if the error concerns no particular region.
    region: String,
    error: Error,
}

/// One error for each cause, however many identities and regions it affected, in order of appearance.
fn by_cause(failures: Vec<Failure>) -> Vec<Error> {
    let mut causes: IndexMap<_, Vec<&Failure>> = IndexMap::new();
    for failure in &failures {
        let error = &failure.error;
        let cause = match &error.shared_cause {
            Some(cause) => (&**cause, None),
            None => (&error.message, error.quote.as_ref()),
        };
        causes.entry(cause).or_default().push(failure);
    }
    let report = |alike: &Vec<&Failure>| Some(alike.first()?.error.clone().about(places(alike)));
    causes.values().filter_map(report).collect()
}

/// Identities that failed in the same regions are named together.
fn places(failures: &[&Failure]) -> String {
    let mut regions: IndexMap<&IdentityName, Vec<&str>> = IndexMap::new();
    for failure in failures {
        regions
            .entry(&failure.identity)
            .or_default()
            .push(&failure.region);
    }
    let mut labels: IndexMap<_, Vec<String>> = IndexMap::new();
    for (identity, regions) in regions {
        let group = (identity.kind(), regions.join(", "));
        labels.entry(group).or_default().push(identity.label());
    }
    let describe = |((kind, regions), labels): ((&str, String), Vec<String>)| {
        let plural = if labels.len() == 1 { "" } else { "s" };
        let place = format!("{kind}{plural} {} in {regions}", name_list(labels));
        place.trim_end_matches(" in ").to_owned()
    };
    Vec::from_iter(labels.into_iter().map(describe)).join("; ")
}
