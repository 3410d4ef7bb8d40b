//! Kubernetes quantities, such as `500m` and `80Gi`.

const LONGEST: usize = 64;

/// The amount that `text` stands for, if it is a quantity and not negative.
pub(crate) fn parse(text: &str) -> Option<f64> {
    let (number, suffix) =
        split_number(text.strip_prefix('+').unwrap_or(text)).filter(|_| text.len() <= LONGEST)?;
    let power = |suffixes: [&str; 6]| {
        suffixes.into_iter().zip(1..).find_map(|(own, power)| (own == suffix).then_some(power))
    };
    let exponent = || suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok();
    let unit = match suffix {
        "" => 1.0,
        "m" => 1e-3,
        _ => (power(["k", "M", "G", "T", "P", "E"]).map(|power| 1000f64.powi(power)))
            .or(power(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|power| 1024f64.powi(power)))
            .or(exponent().map(|exponent| 10f64.powi(exponent.into())))?,
    };
    Some(number * unit)
}

/// The same for a threshold, which may also be a percentage of `whole`.
pub(crate) fn share(text: &str, whole: f64) -> Option<f64> {
    match split_number(text)? {
        (percent, "%") => (percent <= 100.0).then(|| whole * percent / 100.0),
        _ => parse(text),
    }
}

/// The decimal number that `text` starts with, and the rest.
pub(crate) fn split_number(text: &str) -> Option<(f64, &str)> {
    let (number, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notation_has_its_amount() {
        let amounts = ["2", "500m", "1.5Gi", "1G", "1e3", "1E", "4GB", "-1", ""].map(parse);
        assert_eq!(
            amounts,
            [Some(2.0), Some(0.5), Some(1_610_612_736.0), Some(1e9), Some(1e3), Some(1e18), None, None, None]
        );
        assert_eq!(["10%", "101%", "1k"].map(|text| share(text, 50.0)), [Some(5.0), None, Some(1000.0)]);
    }
}
