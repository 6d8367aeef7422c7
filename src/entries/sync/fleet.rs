//! What a survey of AWS has shown, in the form that `sync` works with.

use super::template::{NameParts, Template};
use crate::{
    aws::{
        fleet::{self, SurveyedPlace},
        target::IdentityFlags,
    },
    entries::{
        plugin::{Plugin, PluginCommand},
        register::{EntryOptions, Registration},
    },
    environment::Environment,
    error::{Code, Error, Result},
    text::name_list,
};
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
            .hint(format!("profiles there: {}", name_list(&known))));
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

/// One profile's view of one account and region.
#[derive(PartialEq, Eq, Hash)]
pub struct Viewpoint {
    pub profile: String,
    pub account: String,
    pub region: String,
}

pub struct FleetCluster {
    pub profile: String,
    /// Under the name that it gets if it is new.
    pub registration: Registration,
}

#[derive(Default)]
pub struct Fleet {
    pub usable: Vec<FleetCluster>,
    /// Why each of the other clusters cannot be used now.
    pub unusable: Vec<String>,
    /// The names of all clusters, usable or not, of each place that was listed in full.
    pub listed: HashMap<Viewpoint, HashSet<String>>,
    /// One for each place that could not be listed.
    pub failures: Vec<Error>,
}

impl Fleet {
    pub fn of(
        places: Vec<SurveyedPlace>,
        template: Option<&Template>,
        command: &PluginCommand,
        environment: &Environment,
    ) -> Self {
        let mut fleet = Self::default();
        for SurveyedPlace {
            profile,
            region,
            identity,
            listing,
        } in places
        {
            let region = region.unwrap_or_default();
            let listing = match listing {
                Ok(listing) => listing,
                Err(error) => {
                    let place = format!("profile `{profile}` in {region}");
                    fleet
                        .failures
                        .push(error.about(place.trim_end_matches(" in ")));
                    continue;
                }
            };
            for description in &listing.clusters {
                let cluster = match description.usable() {
                    Ok(cluster) => cluster,
                    Err(error) => {
                        fleet
                            .unusable
                            .push(format!("{} (profile `{profile}`, {region})", error.message));
                        continue;
                    }
                };
                let parts = NameParts {
                    profile: &profile,
                    account: &listing.account,
                    region: &region,
                    name: &cluster.name,
                };
                let registration = Registration {
                    plugin: Plugin::for_cluster(&cluster, &identity, command.clone(), environment),
                    options: EntryOptions {
                        alias: template.map(|template| template.fill(&parts)),
                        ..EntryOptions::default()
                    },
                    cluster,
                };
                let profile = profile.clone();
                fleet.usable.push(FleetCluster {
                    profile,
                    registration,
                });
            }
            let names = listing.names.into_iter().collect();
            let account = listing.account;
            fleet.listed.insert(
                Viewpoint {
                    profile,
                    account,
                    region,
                },
                names,
            );
        }
        fleet
    }
}
