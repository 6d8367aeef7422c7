//! The value of a flag that gives a length of time.

use std::time::Duration;

/// A number of seconds, or a duration such as `90s` or `20m`.
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| humantime::parse_duration(text).ok());
    parsed
        .filter(|duration| duration.as_secs() <= 7 * 24 * 60 * 60)
        .ok_or("expected seconds, or a duration such as 20m, of up to a week")
}
