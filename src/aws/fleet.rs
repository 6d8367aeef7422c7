//! Lists and describes the clusters of many profiles and regions at once.
//!
//! A *place* is one profile in one region. Each profile has a thread, because getting credentials
//! may block on a lock, a helper or a prompt. It gets them once, and visits all its regions with them.

use super::{
    api::Pools,
    arn::Arn,
    credentials::prompt,
    eks::{Description, EksClient},
    options::Options,
    region,
    session::Session,
    settings::{self, Settings, files::SharedFiles},
    target::IdentityFlags,
};
use crate::{
    report::{Code, Result},
    sys::{environment::Environment, map_in_parallel, net},
};
use futures_util::future::join_all;
use std::{
    cell::{Cell, LazyCell},
    sync::{Arc, Mutex, PoisonError},
};

const PARALLEL_PROFILES: usize = 16;

pub struct SurveyedPlace {
    /// The profile's name, also if it was the active one.
    pub profile: String,
    /// `None` if the profile's own region was wanted and is not known. `listing` then says why.
    pub region: Option<String>,
    /// As it was given, with this place's region.
    pub identity: IdentityFlags,
    pub listing: Result<Listing>,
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

/// Visits each region as each identity, and gives the places in that order. With no `regions`, an
/// identity is taken to its own. One place's failure fails no other.
pub fn survey(
    environment: &Environment,
    identities: &[IdentityFlags],
    regions: &[String],
    progress: impl Fn(SurveyProgress) + Sync,
) -> Vec<SurveyedPlace> {
    let survey = FleetSurvey {
        environment,
        regions,
        pools: Arc::default(),
        progress: Mutex::new(SurveyProgress {
            places_done: 0,
            places: identities.len() * regions.len().max(1),
            clusters: 0,
        }),
        show_progress: &progress,
    };
    survey.advance(|_| ());
    let places = map_in_parallel(identities.iter().collect(), PARALLEL_PROFILES, || {
        |identity| survey.places_of(identity)
    });
    places.into_iter().flatten().collect()
}

struct FleetSurvey<'a> {
    environment: &'a Environment,
    regions: &'a [String],
    pools: Arc<Pools>,
    progress: Mutex<SurveyProgress>,
    show_progress: &'a (dyn Fn(SurveyProgress) + Sync),
}

impl FleetSurvey<'_> {
    fn places_of(&self, identity: &IdentityFlags) -> Vec<SurveyedPlace> {
        let session = self.open(identity);
        let regions: Vec<Option<String>> = if self.regions.is_empty() {
            let own = session
                .as_ref()
                .ok()
                .and_then(|session| session.region().ok());
            vec![own.map(str::to_owned).or(identity.region.clone())]
        } else {
            self.regions.iter().cloned().map(Some).collect()
        };
        let listings = session.and_then(|session| self.list(&session, &regions));
        let listings = listings.unwrap_or_else(|error| {
            self.advance(|progress| progress.places_done += regions.len());
            regions.iter().map(|_| Err(error.clone())).collect()
        });
        let profile = settings::active_profile(self.environment, identity.profile.as_deref());
        let place = |(region, listing): (Option<String>, _)| SurveyedPlace {
            profile: profile.clone(),
            identity: IdentityFlags {
                region: region.clone(),
                ..identity.clone()
            },
            region,
            listing,
        };
        regions.into_iter().zip(listings).map(place).collect()
    }

    /// The one exchange with STS must not depend on one region's health, nor on a region that the
    /// account may not have enabled.
    fn open(&self, identity: &IdentityFlags) -> Result<Session> {
        let mut candidates: Vec<&String> = self.regions.iter().collect();
        candidates.sort_by_key(|name| (!region::is_name(name), !region::is_always_enabled(name)));
        let mut candidates = candidates.into_iter().cloned();
        let options = Options {
            region: candidates.next().or(identity.region.clone()),
            spare_region: candidates.next().filter(|name| region::is_name(name)),
            ..identity.options(self.environment)?
        };
        Session::open_sharing(self.environment, options, self.pools.clone())
    }

    /// One listing for each region. The outer error concerns them all.
    fn list(&self, session: &Session, regions: &[Option<String>]) -> Result<Listings> {
        session.credentials()?;
        let clients: Vec<Result<EksClient>> = regions
            .iter()
            .map(|name| {
                let name = name.as_deref().ok_or_else(region::missing)?;
                region::check(name, Code::Usage)?;
                session.eks_in(name)
            })
            .collect();
        let visits = clients.into_iter().map(async |eks| {
            let clusters = async { self.clusters(&eks?).await }.await;
            self.advance(|progress| progress.places_done += 1);
            clusters
        });
        let found = net::block_on(join_all(visits))?;
        let first_cluster = found
            .iter()
            .flatten()
            .find_map(|(_, clusters)| clusters.first().cloned());
        let account = LazyCell::new(|| account(session, first_cluster.as_ref()));
        let listing = |found: Result<_>| {
            let (names, clusters) = found?;
            Ok(Listing {
                names,
                clusters,
                account: (*account).clone()?,
            })
        };
        Ok(found.into_iter().map(listing).collect())
    }

    async fn clusters(&self, eks: &EksClient) -> Result<(Vec<String>, Vec<Description>)> {
        let names = eks.names().await?;
        let counted = Cell::new(0);
        let count = |done: usize| {
            self.advance(|progress| progress.clusters += done - counted.replace(done));
        };
        let descriptions = eks.describe_each(&names, count).await?;
        Ok((names, descriptions))
    }

    fn advance(&self, change: impl FnOnce(&mut SurveyProgress)) {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut progress);
        prompt::unless_asking(|| (self.show_progress)(*progress));
    }
}

type Listings = Vec<Result<Listing>>;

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
