//! One identity in one region. Resolving it touches the network only if its source needs to.

use super::{
    api::{Api, Pools},
    credentials,
    eks::{Description, EksClient},
    options::Options,
    region,
    settings::Settings,
    source::{self, Choice, CredentialSource},
    sso::{automatic, login},
    sts::{self, CallerIdentity},
    token::{self, SignedToken},
};
use crate::{
    report::{self, Code, Error, Result, text::name_list},
    sys::{environment::Environment, net, time::timestamp},
};
use aws_credential_types::Credentials;
use std::{cell::RefCell, sync::Arc, time::Duration};

/// How long an error may be held up to list the clusters for its hint.
const HINT_PATIENCE: Duration = Duration::from_secs(3);

pub struct Session {
    pub settings: Arc<Settings>,
    pub source: CredentialSource,
    /// The other sources that are configured, but come later in the order.
    pub shadowed: Vec<String>,
    api: Api,
    resolved: RefCell<Option<Credentials>>,
}

impl Session {
    pub fn open(environment: &Environment, options: Options) -> Result<Self> {
        Self::open_sharing(environment, options, Arc::default())
    }

    /// Sessions that are given the same `pools` use each other's connections.
    pub(super) fn open_sharing(
        environment: &Environment,
        options: Options,
        pools: Arc<Pools>,
    ) -> Result<Self> {
        let (settings, choice) = choose_source(environment, &options)?;
        let (settings, source) = (Arc::new(settings), choice.source);
        report::trace(format!("identity source: {source}"));
        let region = choose_region(&settings, &options, &source)?;
        let shown = region
            .as_deref()
            .unwrap_or("none, so STS's global endpoint");
        report::trace(format!("region: {shown}"));
        Ok(Self {
            api: Api::new(settings.clone(), options, region, pools),
            settings,
            source,
            shadowed: choice.shadowed,
            resolved: RefCell::default(),
        })
    }

    pub fn region(&self) -> Result<&str> {
        self.api.region.as_deref().ok_or_else(region::missing)
    }

    /// Fetched once, and again only when they are about to expire.
    pub fn credentials(&self) -> Result<Credentials> {
        if let Some(held) = self.resolved.borrow().clone().filter(token::can_sign) {
            return Ok(held);
        }
        let fetched = credentials::fetch(&self.api, &self.source)?;
        if let Some(expiry) = fetched.expiry().filter(|_| !token::can_sign(&fetched)) {
            return Err(Code::Login
                .error(format!(
                    "the credentials ({}) have expired or are about to: they end at {}",
                    self.source,
                    timestamp(expiry)
                ))
                .hint("renew them, and check this machine's clock"));
        }
        self.resolved.replace(Some(fetched.clone()));
        Ok(fetched)
    }

    /// The error that this session gives if its SSO login has ended. `None` if it uses no such login.
    pub fn ended_login_error(&self) -> Option<Error> {
        Some(login::expired(&self.api, self.source.sso_portal()?))
    }

    /// Refreshes the session's SSO login, or makes it anew where a plugin would. It fetches no credentials.
    pub fn require_sso_login(&self) -> Result<()> {
        match self.source.sso_portal() {
            Some(portal) => automatic::with_access_token(&self.api, portal, |_| Ok(())),
            None => Ok(()),
        }
    }

    pub fn token(&self, cluster: &str) -> Result<SignedToken> {
        token::sign_for(&self.api, self.credentials()?, cluster)
    }

    pub fn caller(&self) -> Result<CallerIdentity> {
        Ok(sts::caller(&self.api, &self.credentials()?, &self.source))
    }

    pub(super) fn eks_in(&self, region: &str) -> Result<EksClient> {
        EksClient::new(&self.api, region, self.credentials()?, &self.source)
    }

    fn eks(&self) -> Result<EksClient> {
        // Having no credentials is the more basic problem, so it is told before a missing region.
        self.credentials()?;
        self.eks_in(self.region()?)
    }

    /// `None` only when EKS itself says that there is no such cluster.
    pub fn describe(&self, name: &str) -> Result<Option<Description>> {
        net::block_on(self.eks()?.describe(name))?
    }

    /// Skips the clusters that do not exist. `progress` receives the number described so far.
    pub fn describe_each(
        &self,
        names: &[String],
        progress: impl Fn(usize),
    ) -> Result<Vec<Description>> {
        net::block_on(self.eks()?.describe_each(names, progress))?
    }

    pub fn cluster_names(&self) -> Result<Vec<String>> {
        Ok(net::block_on(self.eks()?.names())??)
    }

    /// The error for a cluster that [`Self::describe`] did not find.
    pub fn not_found(&self, name: &str) -> Error {
        let error = Code::NotFound.error(format!(
            "cluster `{name}` was not found in {}; the credentials came from {}",
            self.region().unwrap_or_default(),
            self.source
        ));
        let listed = self
            .eks()
            .and_then(|eks| Ok(net::block_on(eks.names_within(HINT_PATIENCE))??));
        match listed {
            Ok(names) => error.hint(format!("clusters in that region: {}", name_list(names))),
            Err(_) => error,
        }
    }
}

/// Reads only the configuration.
pub(super) fn choose_source(
    environment: &Environment,
    options: &Options,
) -> Result<(Settings, Choice)> {
    let settings = match options.sso {
        Some(_) => Settings::for_sso_session(environment)?,
        None => Settings::load(environment, options.profile.as_deref())?,
    };
    let mut choice = match &options.sso {
        Some(identity) => Choice::of_sso_identity(&settings, identity)?,
        None => source::choose(&settings)?,
    };
    if let Some(role) = options.role.clone() {
        choice.source = choice.source.assuming(role);
    }
    Ok((settings, choice))
}

fn choose_region(
    settings: &Settings,
    options: &Options,
    source: &CredentialSource,
) -> Result<Option<String>> {
    if let Some(asked) = &options.region {
        region::check(asked, Code::Usage)?;
        return Ok(Some(asked.clone()));
    }
    let stays_offline =
        options.signs_for.is_some() && matches!(source, CredentialSource::Keys { .. });
    let configured = match settings.region() {
        None if !stays_offline => credentials::instance::region(settings),
        configured => configured,
    };
    if let Some(configured) = &configured {
        region::check(configured, Code::Credentials)?;
    }
    Ok(configured)
}
