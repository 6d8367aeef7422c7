//! STS's real address in a region, which a token is signed for.

use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use futures_util::FutureExt;

/// How the regions of the `aws` partition begin.
const AREAS: [&str; 9] = ["af", "ap", "ca", "eu", "il", "me", "mx", "sa", "us"];

/// The usual case does without the SDK, whose table of partitions takes longer to load than a token
/// takes to sign.
pub fn sts(region: &str, fips: bool, dual_stack: bool) -> Option<String> {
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
                        sts(&region, fips, dual_stack),
                        from_sdk(&region, fips, dual_stack),
                        "{region}"
                    );
                }
            }
        }
    }
}
