//! Which regions a survey visits, and which refusals it expects when it visits them all.

use crate::{
    aws::{api::CallError, region, session::choose_source, target::IdentityFlags},
    report::{Code, Error},
    sys::environment::Environment,
};

/// With neither field set, each identity is taken to its own region.
pub struct Regions {
    pub named: Vec<String>,
    /// Every region of each identity's partition, besides the named ones.
    pub all: bool,
}

/// The regions of one identity.
pub(super) struct Itinerary {
    /// Empty if the identity's own region is wanted.
    pub regions: Vec<String>,
    /// Where to ask STS, the best first. The one exchange must not depend on one region's health,
    /// nor on a region that the account may not have enabled or that a policy may deny.
    pub sts_regions: Vec<String>,
}

impl Regions {
    pub(super) fn itinerary(
        &self,
        identity: &IdentityFlags,
        environment: &Environment,
    ) -> Itinerary {
        let mut regions = self.named.clone();
        let mut sts_regions = Vec::new();
        if self.all {
            // If the identity is broken, opening its session will say so.
            let options = identity.options(environment);
            let chosen = options.and_then(|options| choose_source(environment, &options));
            let fips =
                (chosen.as_ref()).is_ok_and(|(settings, _)| settings.is_true("use_fips_endpoint"));
            let (own, partition) = chosen.map_or((None, None), |(settings, choice)| {
                (
                    settings.region(),
                    choice.source.partition().map(str::to_owned),
                )
            });
            let partition = partition
                .as_deref()
                .or(own.as_deref().map(region::partition_of));
            let known = region::all_of(partition.unwrap_or("aws"), fips);
            let likely = [own.as_deref().unwrap_or_default(), "us-east-1"];
            sts_regions.extend(
                likely
                    .into_iter()
                    .filter(|name| known.contains(name))
                    .map(str::to_owned),
            );
            let further = known.into_iter().filter(|name| !self.is_named(name));
            regions.extend(further.map(str::to_owned));
        }
        sts_regions.extend(regions.iter().cloned());
        sts_regions.sort_by_key(|name| (!region::is_name(name), !region::is_always_enabled(name)));
        sts_regions.dedup();
        Itinerary {
            regions,
            sts_regions,
        }
    }

    fn is_named(&self, region: &str) -> bool {
        self.named.iter().any(|name| name == region)
    }

    /// Whether this answer to `ListClusters` only means that the region is closed to the account. For
    /// a region that the user has named, every refusal is a failure.
    pub(super) fn closure(&self, region: &str, failed: &CallError) -> Option<Closure> {
        if !self.all || self.is_named(region) {
            return None;
        }
        match &*failed.aws_code {
            // A region that is not enabled does not know the account's credentials.
            "UnrecognizedClient" | "InvalidClientTokenId" if region::is_opt_in(region) => {
                Some(Closure::NotEnabled)
            }
            // EKS does not always say which kind of policy it was, so the message is not consulted.
            "AccessDenied" => Some(Closure::Denied),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Closure {
    NotEnabled,
    Denied,
}

/// If no region at all could be listed, the regions are not to blame. One error then stands for all.
pub(super) fn nowhere_listed<'a>(
    failures: impl Iterator<Item = (Option<Closure>, &'a Error)>,
) -> Option<Error> {
    let (closure, error) = failures.min_by_key(|(closure, _)| match closure {
        Some(Closure::Denied) => 0,
        None => 1,
        Some(Closure::NotEnabled) => 2,
    })?;
    let error = error.clone().about("no region could be listed");
    Some(match closure {
        Some(Closure::Denied) if error.code == Code::Denied => error
            .hint(
                "if it is not meant for EKS, leave it out with --account, --sso-role or --profile",
            )
            .sharing_cause("denied in every region"),
        _ => error,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_fips_only_the_regions_that_have_such_an_endpoint_are_searched() {
        let regions = Regions {
            named: vec!["ca-central-1".to_owned()],
            all: true,
        };
        let searched_from = |region| {
            let variables = [
                ("AWS_ACCESS_KEY_ID", "AKIA"),
                ("AWS_SECRET_ACCESS_KEY", "x"),
                ("AWS_USE_FIPS_ENDPOINT", "true"),
                ("AWS_REGION", region),
            ];
            let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
            let environment = Environment::empty().with(variables);
            let itinerary = regions.itinerary(&IdentityFlags::default(), &environment);
            itinerary.regions.join(" ")
        };
        assert_eq!(
            searched_from("us-west-2"),
            "ca-central-1 us-east-1 us-east-2 us-west-1 us-west-2"
        );
        assert_eq!(
            searched_from("us-gov-west-1"),
            "ca-central-1 us-gov-east-1 us-gov-west-1"
        );
    }
}
