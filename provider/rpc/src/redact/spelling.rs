//! The ways in which a message may quote a secret, and telling a short one from the words around it.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

/// Shorter secrets are masked only where they stand alone, or `1` would garble every number.
const MASKED_ANYWHERE_FROM: usize = 6;
/// So short that it is bound to be a part of some name, as `2` is of `us-west-2`.
const TINY: usize = 2;
/// With those of one or two letters, the words that sentences are made of. Masking them there would
/// garble the sentence, and so give the secret away.
const COMMON_WORDS: &str = "add and any are but can for has its may new not now old one out own run set the two \
    use was does from have into must name node only roll such than that then this with group nodes rolls there which";

/// Words come back in another case, and `on-demand` as `ON_DEMAND`. No byte moves.
pub(super) fn fold(text: &str) -> String {
    text.to_ascii_lowercase().replace('-', "_")
}

/// Folded, and none shorter than `secret`.
pub(super) fn spellings(secret: &str) -> BTreeSet<String> {
    let json = serde_json::Value::from(secret).to_string();
    let xml = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    let in_a_path = secret.replace('"', "\\\"");
    let mut all = vec![secret.into(), json[1..json.len() - 1].into(), xml, in_a_path];
    all.extend([percent_encoded(secret), in_words(secret)]);
    all.extend((secret.len() >= MASKED_ANYWHERE_FROM).then(|| BASE64_STANDARD_NO_PAD.encode(secret)));
    all.iter().map(|spelling| fold(spelling)).collect()
}

fn percent_encoded(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            true => encoded.push(byte.into()),
            false => encoded.push_str(&format!("%{byte:02x}")),
        }
    }
    encoded
}

/// `NoSchedule` as `No_Schedule`.
fn in_words(text: &str) -> String {
    let mut words = String::new();
    for character in text.chars() {
        if character.is_ascii_uppercase() && words.ends_with(|last: char| last.is_ascii_lowercase()) {
            words.push('_');
        }
        words.push(character);
    }
    words
}

/// Whether the match at `place` in the folded `text` can be the secret, and is no mere likeness.
pub(super) fn is_quoted_at(text: &str, place: Range<usize>) -> bool {
    if place.len() >= MASKED_ANYWHERE_FROM || place.len() == text.len() {
        return true;
    }
    let (before, found, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let is_index = before.ends_with('[') && after.starts_with(']') && found.parse::<u32>().is_ok();
    let is_common = (found.len() <= TINY && found.chars().all(|c| c.is_ascii_alphabetic()))
        || COMMON_WORDS.split(' ').any(|word| word == found);
    !(continues(found, before.chars().rev())
        || continues(found, after.chars())
        || is_index
        || (is_common && is_prose(before, after)))
}

/// Whether `found` is part of a longer word, which goes on with the characters `beside` it.
fn continues(found: &str, mut beside: impl Iterator<Item = char>) -> bool {
    match (beside.next(), beside.next()) {
        (Some(next), _) if next.is_ascii_alphanumeric() => true,
        (Some('_' | '\''), Some(beyond)) => found.len() <= TINY && beyond.is_ascii_alphanumeric(),
        (Some('.'), Some(beyond)) => found.len() <= TINY && beyond.is_ascii_digit(),
        _ => false,
    }
}

/// Whether the word between these is neither set off nor where a sentence gives a value.
fn is_prose(before: &str, after: &str) -> bool {
    let ends_a_clause = after.is_empty() || after.starts_with([',', '.', ';', '\n']);
    let is_a_value = before.ends_with("named ")
        || (before.ends_with("changes from ") && after.starts_with(" to "))
        || (["to ", "is ", ": "].iter().any(|lead| before.ends_with(lead))
            && (ends_a_clause || after.starts_with(" and ")));
    let is_in_a_sentence = (before.is_empty() || before.ends_with([' ', '\n']))
        && (ends_a_clause || after.starts_with([' ', '\'']));
    is_in_a_sentence && !is_a_value
}
