//! Regions, and the real address of STS in each, which a token is signed for.

use crate::report::{Code, Error, Result};
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use futures_util::FutureExt;

/// Stands for STS's global endpoint, which serves when no region is set.
pub const GLOBAL: &str = "aws-global";

/// The regions that every account has. AWS adds none: a newer one has to be enabled.
const ALWAYS_ENABLED: [&str; 17] = [
    "ap-northeast-1",
    "ap-northeast-2",
    "ap-northeast-3",
    "ap-south-1",
    "ap-southeast-1",
    "ap-southeast-2",
    "ca-central-1",
    "eu-central-1",
    "eu-north-1",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "sa-east-1",
    "us-east-1",
    "us-east-2",
    "us-west-1",
    "us-west-2",
];

/// The other regions of the `aws` partition that have EKS. This list grows as AWS opens regions.
const OPT_IN: [&str; 17] = [
    "af-south-1",
    "ap-east-1",
    "ap-east-2",
    "ap-south-2",
    "ap-southeast-3",
    "ap-southeast-4",
    "ap-southeast-5",
    "ap-southeast-6",
    "ap-southeast-7",
    "ca-west-1",
    "eu-central-2",
    "eu-south-1",
    "eu-south-2",
    "il-central-1",
    "me-central-1",
    "me-south-1",
    "mx-central-1",
];

/// The regions of the `aws` partition in which EKS has a FIPS endpoint.
const WITH_FIPS: [&str; 4] = ["us-east-1", "us-east-2", "us-west-1", "us-west-2"];

/// Each other partition, how its regions begin, and those of them that have EKS.
const OTHER_PARTITIONS: [(&str, &str, &[&str]); 7] = [
    ("aws-cn", "cn-", &["cn-north-1", "cn-northwest-1"]),
    ("aws-us-gov", "us-gov-", &["us-gov-east-1", "us-gov-west-1"]),
    ("aws-eusc", "eusc-", &["eusc-de-east-1"]),
    ("aws-iso", "us-iso-", &["us-iso-east-1", "us-iso-west-1"]),
    (
        "aws-iso-b",
        "us-isob-",
        &["us-isob-east-1", "us-isob-west-1"],
    ),
    ("aws-iso-e", "eu-isoe-", &["eu-isoe-west-1"]),
    (
        "aws-iso-f",
        "us-isof-",
        &["us-isof-east-1", "us-isof-south-1"],
    ),
];

/// How the regions of the `aws` partition begin.
const AREAS: [&str; 9] = ["af", "ap", "ca", "eu", "il", "me", "mx", "sa", "us"];

/// A region becomes part of a host name, so it must not be able to change the host.
pub fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..64).contains(&text.len()) && !text.starts_with('-') && text.bytes().all(is_allowed)
}

/// `code` is the exit code for a wrong name, which depends on whether a flag or a setting gave it.
pub fn check(text: &str, code: Code) -> Result<()> {
    if is_name(text) {
        return Ok(());
    }
    Err(code
        .error("the name of the region is not valid")
        .hint("a region's name looks like us-east-1, with no quotes, spaces or comment after it"))
}

pub fn missing() -> Error {
    Code::Credentials
        .error("no AWS region is set")
        .hint("pass --region or the cluster's ARN, or set AWS_REGION or the profile's region")
}

pub fn is_always_enabled(region: &str) -> bool {
    ALWAYS_ENABLED.contains(&region)
}

pub fn is_opt_in(region: &str) -> bool {
    OPT_IN.contains(&region)
}

pub fn partition_of(region: &str) -> &'static str {
    let region = region.trim_start_matches("fips-");
    let mut others = OTHER_PARTITIONS.iter();
    let other = others.find(|(_, prefix, _)| region.starts_with(prefix));
    other.map_or("aws", |(partition, ..)| partition)
}

/// The regions of a partition that have EKS, sorted. With `fips`, those that have no such endpoint are left out.
pub fn all_of(partition: &str, fips: bool) -> Vec<&'static str> {
    let other = OTHER_PARTITIONS
        .iter()
        .find(|(name, ..)| *name == partition);
    let mut regions = match other {
        Some((.., regions)) => regions.to_vec(),
        None if fips => WITH_FIPS.to_vec(),
        None => [ALWAYS_ENABLED, OPT_IN].concat(),
    };
    regions.sort_unstable();
    regions
}

/// The usual case does without the SDK, whose table of partitions takes longer to load than a token
/// takes to sign.
pub fn sts_endpoint(region: &str, fips: bool, dual_stack: bool) -> Option<String> {
    if !fips && !dual_stack && is_commercial(region) {
        return Some(format!("https://sts.{region}.amazonaws.com"));
    }
    from_sdk(region, fips, dual_stack)
}

/// As `eu-west-1`. Every other partition has another area, or a fourth part.
fn is_commercial(region: &str) -> bool {
    matches!(
        region.split('-').collect::<Vec<_>>()[..],
        [area, _, number] if AREAS.contains(&area) && number.parse::<u8>().is_ok()
    )
}

fn from_sdk(region: &str, fips: bool, dual_stack: bool) -> Option<String> {
    let parameters = Params::builder()
        .region(region)
        .use_fips(fips)
        .use_dual_stack(dual_stack)
        .build()
        .ok()?;
    let endpoint = DefaultResolver::new()
        .resolve_endpoint(&parameters)
        .now_or_never()?
        .ok()?;
    Some(endpoint.url().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_agrees_with_the_sdk() {
        let others = [
            "cn", "us-gov", "us-iso", "us-isob", "us-isof", "eu-isoe", "eusc-de", "aws", "zz",
        ];
        let places = [
            "north",
            "northeast",
            "east",
            "southeast",
            "south",
            "southwest",
            "west",
            "northwest",
            "central",
        ];
        for area in AREAS.iter().chain(&others) {
            let numbered = places
                .iter()
                .flat_map(|place| (1..10).map(move |n| format!("{area}-{place}-{n}")));
            for region in numbered.chain([format!("{area}-global")]) {
                for (fips, dual_stack) in
                    [(false, false), (true, false), (false, true), (true, true)]
                {
                    assert_eq!(
                        sts_endpoint(&region, fips, dual_stack),
                        from_sdk(&region, fips, dual_stack),
                        "{region}"
                    );
                }
            }
        }
    }
}
