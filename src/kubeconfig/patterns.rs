//! Chooses contexts by patterns such as `team-*`.

use super::files::{cluster_in_arn, unknown_context};
use crate::{report::Result, sys::process::paste::shell_word};
use std::collections::HashSet;
use wildmatch::WildMatch;

/// The names that any pattern matches, in their own order. A pattern that is a context's name means
/// only that context. One that matches nothing is a mistake, even if another matches.
pub fn matching<'a>(patterns: &[String], mut names: Vec<&'a str>) -> Result<Vec<&'a str>> {
    let mut chosen = HashSet::new();
    for pattern in patterns {
        let (glob, is_a_name) = (WildMatch::new(pattern), names.contains(&pattern.as_str()));
        let mut found = names.clone();
        found.retain(|name| name == pattern || !is_a_name && glob.matches(name));
        if found.is_empty() {
            let mut clusters = names.iter().filter_map(|name| cluster_in_arn(name));
            let means_a_cluster =
                pattern.contains(['*', '?']) && clusters.any(|cluster| glob.matches(cluster));
            let mut error = unknown_context(pattern, names);
            if means_a_cluster {
                error = error.hint(format!(
                    "a pattern must match the whole name, so for contexts that are named by ARNs, write {}",
                    shell_word(&format!("*/{pattern}"))
                ));
            }
            error.message = format!("no context matches `{pattern}`");
            return Err(error);
        }
        chosen.extend(found);
    }
    names.retain(|name| chosen.contains(name));
    Ok(names)
}
