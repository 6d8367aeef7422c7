//! Lists and describes the clusters of many identities and regions at once.
//!
//! A *place* is one identity in one region. Each identity has a thread, because getting credentials
//! may block on a lock, a helper or a prompt. It gets them once, and visits all its regions with them.

mod outages;
mod regions;

pub use regions::{Closure, Regions};

use self::{
    outages::Outages,
    regions::{Itinerary, nowhere_listed},
};
use super::{
    api::Pools,
    arn::Arn,
    credentials::prompt,
    eks::{Description, EksClient},
    options::Options,
    region,
    session::Session,
    settings::{self, Settings, files::SharedFiles},
    source::SsoIdentity,
    target::IdentityFlags,
};
use crate::{
    report::{Code, Error, Result},
    sys::{environment::Environment, locked, map_in_parallel, net},
};
use futures_util::future::join_all;
use std::{
    cell::{Cell, LazyCell},
    fmt,
    sync::{Arc, Mutex},
};

const PARALLEL_IDENTITIES: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum IdentityName {
    /// Also the active profile, if no flag named one.
    Profile(String),
    Sso(SsoIdentity),
}

impl IdentityName {
    /// `profile` is the one that `flags` use, unless they name an SSO role.
    pub fn new(flags: &IdentityFlags, profile: &str) -> Self {
        (flags.sso.clone()).map_or_else(|| Self::Profile(profile.to_owned()), Self::Sso)
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Profile(_) => "profile",
            Self::Sso(_) => "SSO role",
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Profile(name) => name.clone(),
            Self::Sso(sso) => format!("{}/{}", sso.account, sso.role),
        }
    }
}

impl fmt::Display for IdentityName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} `{}`", self.kind(), self.label())
    }
}

#[derive(Default)]
pub struct Survey {
    pub places: Vec<SurveyedPlace>,
    /// The places that are left out of `places`, as they are neither listed nor a failure.
    pub closed: Vec<ClosedPlace>,
}

pub struct SurveyedPlace {
    pub identity: IdentityName,
    /// As they were given, with this place's region. There is none if `listing` is an error that
    /// concerns no particular region.
    pub flags: IdentityFlags,
    pub listing: Result<Listing>,
}

pub struct ClosedPlace {
    pub identity: IdentityName,
    pub region: String,
    pub closure: Closure,
}

pub struct Listing {
    pub account: String,
    /// The name of every cluster of the account in the region.
    pub names: Vec<String>,
    /// Their descriptions, usable or not. One that was deleted after the listing has none.
    pub clusters: Vec<Description>,
}

#[derive(Clone, Copy)]
pub struct SurveyProgress {
    pub places_done: usize,
    pub places: usize,
    pub clusters: usize,
}

/// The profiles of the config and credentials files, sorted.
pub fn profile_names(environment: &Environment) -> Result<Vec<String>> {
    let settings = Settings::new(environment, None, SharedFiles::read(environment)?);
    Ok(settings.profile_names().into_iter().cloned().collect())
}

/// Visits each region as each identity, and gives the places in that order. One place's failure
/// fails no other.
pub fn survey(
    environment: &Environment,
    identities: &[IdentityFlags],
    regions: &Regions,
    pools: Arc<Pools>,
    progress: impl Fn(SurveyProgress) + Sync,
) -> Survey {
    let plan = |flags| (flags, regions.itinerary(flags, environment));
    let plans: Vec<_> = identities.iter().map(plan).collect();
    let surveyor = Surveyor {
        environment,
        regions,
        pools,
        outages: Outages::default(),
        progress: Mutex::new(SurveyProgress {
            places_done: 0,
            places: plans.iter().map(|(_, it)| it.regions.len().max(1)).sum(),
            clusters: 0,
        }),
        show_progress: &progress,
    };
    surveyor.advance(|_| ());
    let parts = map_in_parallel(plans, PARALLEL_IDENTITIES, || {
        |(flags, itinerary)| surveyor.survey(flags, itinerary)
    });
    let mut whole = Survey::default();
    for part in parts {
        whole.places.extend(part.places);
        whole.closed.extend(part.closed);
    }
    whole
}

struct Surveyor<'a> {
    environment: &'a Environment,
    regions: &'a Regions,
    pools: Arc<Pools>,
    outages: Outages,
    progress: Mutex<SurveyProgress>,
    show_progress: &'a (dyn Fn(SurveyProgress) + Sync),
}

/// Why a place was not listed.
struct Unlisted {
    error: Error,
    closure: Option<Closure>,
}

impl From<Error> for Unlisted {
    fn from(error: Error) -> Self {
        let closure = None;
        Self { error, closure }
    }
}

type Listings = Vec<Result<Listing, Unlisted>>;

impl Surveyor<'_> {
    fn survey(&self, flags: &IdentityFlags, itinerary: Itinerary) -> Survey {
        let session = self.open(flags, &itinerary);
        let mut regions: Vec<_> = itinerary.regions.into_iter().map(Some).collect();
        if regions.is_empty() {
            let own = session.iter().find_map(|session| session.region().ok());
            regions.push(own.map(str::to_owned).or(flags.region.clone()));
        }
        let listings = session.and_then(|session| self.list(&session, &regions));
        if listings.is_err() {
            self.advance(|progress| progress.places_done += regions.len());
        }
        let listings = listings.and_then(|listings| self.require_one_listed(listings));
        let listings = listings.unwrap_or_else(|error| {
            if self.regions.all {
                regions = vec![None];
            }
            regions.iter().map(|_| Err(error.clone().into())).collect()
        });

        let profile = settings::active_profile(self.environment, flags.profile.as_deref());
        let mut survey = Survey::default();
        for (region, listing) in regions.into_iter().zip(listings) {
            let identity = IdentityName::new(flags, &profile);
            match listing.as_ref().err().and_then(|unlisted| unlisted.closure) {
                Some(closure) => survey.closed.push(ClosedPlace {
                    identity,
                    region: region.unwrap_or_default(),
                    closure,
                }),
                None => survey.places.push(SurveyedPlace {
                    identity,
                    flags: IdentityFlags {
                        region,
                        ..flags.clone()
                    },
                    listing: listing.map_err(|unlisted| unlisted.error),
                }),
            }
        }
        survey
    }

    fn require_one_listed(&self, listings: Listings) -> Result<Listings> {
        if !self.regions.all || listings.iter().any(Result::is_ok) {
            return Ok(listings);
        }
        let failures = listings.iter().filter_map(|listing| listing.as_ref().err());
        match nowhere_listed(failures.map(|it| (it.closure, &it.error))) {
            Some(error) => Err(error),
            None => Ok(listings),
        }
    }

    fn open(&self, flags: &IdentityFlags, itinerary: &Itinerary) -> Result<Session> {
        let mut candidates = itinerary.sts_regions.iter().cloned();
        let options = Options {
            region: candidates.next().or(flags.region.clone()),
            spare_region: candidates.next().filter(|name| region::is_name(name)),
            ..flags.options(self.environment)?
        };
        Session::open_sharing(self.environment, options, self.pools.clone())
    }

    /// One listing for each region. The outer error concerns them all.
    fn list(&self, session: &Session, regions: &[Option<String>]) -> Result<Listings> {
        session.credentials()?;
        let clients: Vec<Result<(&str, EksClient)>> = regions
            .iter()
            .map(|name| {
                let name = name.as_deref().ok_or_else(region::missing)?;
                region::check(name, Code::Usage)?;
                Ok((name, session.eks_in(name)?))
            })
            .collect();
        let visits = clients.into_iter().map(async |client| {
            let clusters = match client {
                Ok((region, eks)) => self.clusters(session, &eks, region).await,
                Err(error) => Err(error.into()),
            };
            self.advance(|progress| progress.places_done += 1);
            clusters
        });
        let found = net::block_on(join_all(visits))?;
        let first_cluster = found
            .iter()
            .flatten()
            .find_map(|(_, clusters)| clusters.first().cloned());
        let account = LazyCell::new(|| account(session, first_cluster.as_ref()));
        let listing = |found: Result<_, Unlisted>| {
            let (names, clusters) = found?;
            Ok(Listing {
                names,
                clusters,
                account: (*account).clone()?,
            })
        };
        Ok(found.into_iter().map(listing).collect())
    }

    async fn clusters(
        &self,
        session: &Session,
        eks: &EksClient,
        region: &str,
    ) -> Result<(Vec<String>, Vec<Description>), Unlisted> {
        let names = self
            .outages
            .unless_down(&session.settings, region, eks.names());
        let names = names.await.map_err(|failed| Unlisted {
            closure: self.regions.closure(region, &failed),
            error: failed.error,
        })?;
        let counted = Cell::new(0);
        let count = |done: usize| {
            self.advance(|progress| progress.clusters += done - counted.replace(done));
        };
        let descriptions = eks.describe_each(&names, count).await?;
        Ok((names, descriptions))
    }

    fn advance(&self, change: impl FnOnce(&mut SurveyProgress)) {
        let mut progress = locked(&self.progress);
        change(&mut progress);
        prompt::unless_asking(|| (self.show_progress)(*progress));
    }
}

/// STS is asked only if neither a cluster's ARN nor the configuration tells.
fn account(session: &Session, any_cluster: Option<&Description>) -> Result<String> {
    let account_in =
        |arn: &str| Some(Arn::parse(arn)?.account.to_owned()).filter(|id| !id.is_empty());
    let known = any_cluster
        .and_then(|cluster| account_in(&cluster.arn))
        .or_else(|| session.source.account().map(str::to_owned));
    if let Some(account) = known {
        return Ok(account);
    }
    account_in(&session.caller()?.arn?)
        .ok_or_else(|| Code::Unreachable.error("sts:GetCallerIdentity did not name an account"))
}
