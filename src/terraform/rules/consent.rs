//! What the person asking has said that they accept.

use crate::terraform::providers::Survey;
use std::collections::HashSet;

#[derive(Default)]
pub struct Consent<'a> {
    /// The addresses of clusters that may be replaced or deleted.
    pub replacements: &'a [String],
    /// Providers that reach their own cluster, whatever the plan suggests.
    pub fallbacks: &'a [String],
    /// A plan that looks like a destroy was meant as one.
    pub requested_destroy: bool,
    /// The command line itself says `-destroy`.
    pub everything: bool,
}

impl Consent<'_> {
    /// An address without instance keys gives consent only if it cannot mean several clusters.
    pub(super) fn allowed_clusters<'a>(&'a self, survey: &Survey<'a>) -> HashSet<&'a str> {
        let mut allowed = HashSet::new();
        for address in self.replacements {
            allowed.insert(address.as_str());
            let mut instances = survey.index.changes.named(address);
            instances.retain(|change| !change.deposed);
            if let [only] = instances[..] {
                allowed.insert(&only.address);
            }
        }
        allowed
    }
}
