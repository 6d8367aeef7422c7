//! Reads and writes times and durations.

use aws_smithy_types::{DateTime, date_time::Format};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs()
}

pub fn from_unix_seconds(seconds: u64) -> SystemTime {
    const END_OF_YEAR_9999: u64 = 253_402_300_799;
    UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_YEAR_9999))
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(from_unix_seconds(unix_seconds(time))).to_string()
}

/// RFC 3339, and the looser forms that AWS tools write: `UTC` for `Z`, `+0000`, no zone, a space.
pub fn parse_timestamp(text: &str) -> Option<SystemTime> {
    let text = text
        .trim()
        .replace("UTC", "Z")
        .replacen(' ', "T", 1)
        .replace(' ', "");
    let parse = |form: &str| DateTime::from_str(form, Format::DateTimeWithOffset).ok();
    let with_colon_in_offset = || {
        let (head, minutes) = text.split_at_checked(text.len().checked_sub(2)?)?;
        parse(&format!("{head}:{minutes}"))
    };
    let time = parse(&text)
        .or_else(|| parse(&format!("{text}Z")))
        .or_else(with_colon_in_offset)?;
    Some(from_unix_seconds(time.secs().try_into().unwrap_or(0)))
}

pub fn duration(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_is_the_same_time() {
        for text in [
            "2030-01-02T03:04:05Z",
            "2030-01-02T03:04:05UTC",
            "2030-01-02 03:04:05",
            "2030-01-02T04:04:05.25+01:00",
            "2030-01-02T01:04:05-0200",
        ] {
            assert_eq!(
                parse_timestamp(text).map(timestamp).as_deref(),
                Some("2030-01-02T03:04:05Z"),
                "{text}"
            );
        }
        assert_eq!(parse_timestamp("soon é"), None);
    }
}
