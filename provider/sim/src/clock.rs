//! Timestamps, in the two forms that AWS sends.

use std::time::{SystemTime, UNIX_EPOCH};

/// Seconds since the Unix epoch, which is what the JSON protocols use.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}

/// The form that the XML protocols use.
pub(crate) fn iso8601(timestamp: u64) -> String {
    let is_leap =
        |year: u64| year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    let days_in = |year, month| match month {
        2 => 28 + u64::from(is_leap(year)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    let (mut year, mut month, mut days) = (1970, 1, timestamp / 86_400);
    while days >= days_in(year, month) {
        days -= days_in(year, month);
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
    let (hour, minute, second) = (timestamp / 3600 % 24, timestamp / 60 % 60, timestamp % 60);
    format!("{year}-{month:02}-{:02}T{hour:02}:{minute:02}:{second:02}.000Z", days + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_leap_day_is_counted() {
        assert_eq!(super::iso8601(1_709_251_199), "2024-02-29T23:59:59.000Z");
    }
}
