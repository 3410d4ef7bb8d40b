//! Kubernetes quantities, such as `500m` and `80Gi`.

const LONGEST: usize = 64;
const BILLION: u128 = 1_000_000_000;

/// The amount that `text` stands for, if it is a quantity and not negative.
pub(crate) fn parse(text: &str) -> Option<f64> {
    Some(billionths(text)? as f64 / BILLION as f64)
}

/// The same in whole `parts` of a unit. A float would make 101 thousandths of `100m`.
pub(crate) fn rounded_up(text: &str, parts: u128) -> Option<i64> {
    Some(billionths(text)?.div_ceil(BILLION / parts).try_into().unwrap_or(i64::MAX))
}

/// Kubernetes keeps nine decimals, and rounds the rest up.
fn billionths(text: &str) -> Option<u128> {
    let unsigned = Some(text.strip_prefix('+').unwrap_or(text)).filter(|_| text.len() <= LONGEST)?;
    let (_, suffix) = split_number(unsigned)?;
    let number = unsigned.strip_suffix(suffix)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits = format!("0{whole}{fraction}").parse::<u128>().ok()?;

    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    let units =
        decimal.map(|(name, power)| (name, 3 * power, 0)).chain(binary.map(|(name, power)| (name, 0, power)));
    let named = units.into_iter().find_map(|(name, tens, kibis)| (name == suffix).then_some((tens, kibis)));
    let exponent = || Some((i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?), 0));
    let (tens, kibis) = named.or_else(exponent)?;

    let (amount, tens) =
        (digits.saturating_mul(1024u128.pow(kibis)), tens + 9 - i32::try_from(fraction.len()).ok()?);
    let scale = 10u128.saturating_pow(tens.unsigned_abs());
    Some(if tens < 0 { amount.div_ceil(scale) } else { amount.saturating_mul(scale) })
}

/// The amount of a threshold, which may also be a percentage of `whole`.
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

    #[test]
    fn whole_parts_are_exact_and_rounded_up() {
        let thousandths = ["100m", "0.1", "1.1", ".5", "2.", "1u", "0", "1e-2", "9E", "1e99"]
            .map(|it| rounded_up(it, 1000));
        assert_eq!(thousandths, [100, 100, 1100, 500, 2000, 1, 0, 10, i64::MAX, i64::MAX].map(Some));
        let units = ["129e6", "128974848000m", "123Mi", "0.1Gi", "1500m", "1n"].map(|it| rounded_up(it, 1));
        assert_eq!(units, [129_000_000, 128_974_848, 128_974_848, 107_374_183, 2, 1].map(Some));
    }
}
