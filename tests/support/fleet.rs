//! The AWS stand-in with many accounts and regions.

use super::{
    Aws, Sandbox,
    aws::{described, keys},
    pki,
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

pub const REGIONS: [&str; 4] = ["us-east-1", "us-west-2", "eu-west-1", "ap-southeast-2"];

/// An account and a region.
type Place = (String, String);

fn place(account: &str, region: &str) -> Place {
    (account.to_owned(), region.to_owned())
}

/// The account of the profile `team-N`.
pub fn account(team: usize) -> String {
    format!("9000000000{team:02}")
}

#[derive(Default)]
pub struct Fleet {
    clusters: BTreeMap<Place, BTreeMap<String, Value>>,
    denied: BTreeSet<Place>,
    unreachable: BTreeSet<String>,
    has_only_default_regions: bool,
}

impl Fleet {
    pub fn clusters_in(&mut self, account: &str, region: &str) -> &mut BTreeMap<String, Value> {
        self.clusters.entry(place(account, region)).or_default()
    }

    pub fn is_denied(&self, account: &str, region: &str) -> bool {
        [region, "*"]
            .iter()
            .any(|region| self.denied.contains(&place(account, region)))
    }

    pub fn is_disabled(&self, region: &str) -> bool {
        let by_default = "ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-southeast-1 ap-southeast-2 \
            ca-central-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2 eu-west-3 sa-east-1 \
            us-east-1 us-east-2 us-west-1 us-west-2";
        self.has_only_default_regions && by_default.split(' ').all(|name| name != region)
    }

    pub fn is_unreachable(&self, region: &str) -> bool {
        self.unreachable.contains(region)
    }
}

/// A token bucket for each account and region, which holds one second's worth.
pub struct RateLimit {
    per_second: f64,
    buckets: BTreeMap<Place, Bucket>,
    pub throttled: usize,
}

struct Bucket {
    tokens: f64,
    filled_at: Instant,
}

impl RateLimit {
    pub fn new(per_second: u32) -> Self {
        Self {
            per_second: per_second.into(),
            buckets: BTreeMap::new(),
            throttled: 0,
        }
    }

    pub fn allows(&mut self, account: &str, region: &str) -> bool {
        let bucket = self
            .buckets
            .entry(place(account, region))
            .or_insert(Bucket {
                tokens: self.per_second,
                filled_at: Instant::now(),
            });
        let earned = bucket.filled_at.elapsed().as_secs_f64() * self.per_second;
        bucket.tokens = (bucket.tokens + earned).min(self.per_second);
        bucket.filled_at = Instant::now();
        if bucket.tokens < 1.0 {
            self.throttled += 1;
            return false;
        }
        bucket.tokens -= 1.0;
        true
    }
}

impl Aws {
    fn with_fleet<T>(&self, change: impl FnOnce(&mut Fleet) -> T) -> T {
        change(self.state().fleet.get_or_insert_default())
    }

    /// Gives the cluster's ARN. From now on, EKS serves only clusters that were added this way.
    pub fn add_in(&self, account: &str, region: &str, name: &str) -> String {
        let arn = format!("arn:aws:eks:{region}:{account}:cluster/{name}");
        let endpoint = format!("https://{name}.{account}.{region}.eks.test");
        let mut description = described(name, &endpoint, &pki::SHARED.pem());
        description["arn"] = arn.as_str().into();
        self.with_fleet(|fleet| {
            fleet
                .clusters_in(account, region)
                .insert(name.to_owned(), description)
        });
        arn
    }

    pub fn set_in(&self, account: &str, region: &str, name: &str, field: &str, value: Value) {
        self.with_fleet(|fleet| {
            fleet.clusters_in(account, region).get_mut(name).unwrap()[field] = value
        });
    }

    pub fn remove_in(&self, account: &str, region: &str, name: &str) {
        self.with_fleet(|fleet| fleet.clusters_in(account, region).remove(name).unwrap());
    }

    /// EKS refuses every call of that account in that region, or in all if it is `*`.
    pub fn deny(&self, account: &str, region: &str) {
        self.with_fleet(|fleet| fleet.denied.insert(place(account, region)));
    }

    /// EKS and STS close the connection on every call that is signed for that region.
    pub fn cut_off(&self, region: &str) {
        self.with_fleet(|fleet| fleet.unreachable.insert(region.to_owned()));
    }

    pub fn limit_rate(&self, per_second: u32) {
        self.state().rate_limit = Some(RateLimit::new(per_second));
    }

    /// EKS knows no credentials in a region that an account would have to enable.
    pub fn disable_opt_in_regions(&self) {
        self.with_fleet(|fleet| fleet.has_only_default_regions = true);
    }

    /// How many calls the rate limit has refused.
    pub fn throttled(&self) -> usize {
        self.state()
            .rate_limit
            .as_ref()
            .map_or(0, |limit| limit.throttled)
    }
}

impl Sandbox {
    /// Has no clusters yet. Each of the profiles `team-0`, `team-1` and so on assumes a role in its
    /// own [`account`], with the keys of the profile `base`. No region is set in the environment.
    pub fn with_teams(teams: usize) -> Self {
        let mut sandbox = Self::without_keys();
        sandbox.variables.remove("AWS_REGION");
        sandbox.aws.with_fleet(|_| ());
        let profile = |team| {
            let role = format!("arn:aws:iam::{}:role/ops", account(team));
            let region = REGIONS[team % REGIONS.len()];
            format!(
                "[profile team-{team}]\nrole_arn = {role}\nsource_profile = base\nregion = {region}\n"
            )
        };
        sandbox.write(".aws/config", (0..teams).map(profile).collect::<String>());
        sandbox.write(".aws/credentials", format!("[base]\n{}", keys("base")));
        sandbox
    }

    /// Sixty clusters in twelve accounts and four regions: `prod` in each place, and `staging` in
    /// each account's first region.
    pub fn with_sixty_clusters() -> Self {
        let sandbox = Self::with_teams(12);
        for account in (0..12).map(account) {
            for region in REGIONS {
                sandbox.aws.add_in(&account, region, "prod");
            }
            sandbox.aws.add_in(&account, REGIONS[0], "staging");
        }
        sandbox
    }
}
