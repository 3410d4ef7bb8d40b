//! Takes secrets out of text. The engine masks only those that came from stack configuration,
//! and errors from AWS quote whatever they were sent.
//!
//! They are found escaped and encoded too. A secret of under six characters is masked where it stands alone, and one that
//! is a common word only where it is given as a value. Each is masked in the messages of all a run's resources.

mod run;
mod secrets;
mod spelling;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

pub(crate) use self::run::RunSecrets;
pub use self::secrets::Secrets;
use self::spelling::{fold, is_quoted_at, spellings};

/// Few messages are this long, so scripts and files are seldom worth preparing a search for.
const LONG: usize = 1024;

/// Finds secrets in a text, in one pass however many there are.
pub struct Redactor {
    short: Search,
    long: Search,
}

struct Search {
    secrets: Vec<String>,
    shortest: usize,
    /// With the secrets that each pattern is a spelling of.
    prepared: OnceLock<Option<(AhoCorasick, Vec<Vec<usize>>)>>,
}

impl Redactor {
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Self {
        let distinct: BTreeSet<&String> = secrets.into_iter().collect();
        let (short, long) = distinct.into_iter().cloned().partition(|secret| secret.len() < LONG);
        Self { short: Search::new(short), long: Search::new(long) }
    }

    /// The secrets that `value` is or holds.
    pub fn found_in(&self, value: &str) -> BTreeSet<&String> {
        let mut found = BTreeSet::new();
        self.visit(value, |_, secret| {
            found.insert(secret);
        });
        found
    }

    pub(crate) fn finds_secret_in(&self, text: &str) -> bool {
        !self.found_in(text).is_empty()
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        // Marking first and replacing afterwards also covers secrets that overlap.
        let mut reach = vec![0; text.len()];
        self.visit(text, |place, _| reach[place.start] = reach[place.start].max(place.end));
        let (mut redacted, mut hidden_until, mut is_hiding) = (String::new(), 0, false);
        for (at, character) in text.char_indices() {
            hidden_until = hidden_until.max(reach[at]);
            if at >= hidden_until {
                redacted.push(character);
            } else if !is_hiding {
                redacted.push_str("[secret]");
            }
            is_hiding = at < hidden_until;
        }
        redacted
    }

    fn visit<'a>(&'a self, text: &str, mut found: impl FnMut(Range<usize>, &'a String)) {
        let folded = fold(text);
        for search in [&self.short, &self.long].into_iter().filter(|search| search.shortest <= text.len()) {
            let Some((automaton, origins)) = search.prepared.get_or_init(|| search.prepare()) else {
                // There are too many to search for, so any of them may be anywhere.
                search.secrets.iter().filter(|_| !text.is_empty()).for_each(|it| found(0..text.len(), it));
                continue;
            };
            for hit in automaton.find_overlapping_iter(&folded) {
                if is_quoted_at(&folded, hit.range()) {
                    origins[hit.pattern()].iter().for_each(|&at| found(hit.range(), &search.secrets[at]));
                }
            }
        }
    }
}

impl Search {
    fn new(secrets: Vec<String>) -> Self {
        let shortest = secrets.iter().map(String::len).min().unwrap_or(usize::MAX);
        Self { secrets, shortest, prepared: OnceLock::new() }
    }

    fn prepare(&self) -> Option<(AhoCorasick, Vec<Vec<usize>>)> {
        let mut patterns: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (position, secret) in self.secrets.iter().enumerate() {
            spellings(secret).into_iter().for_each(|it| patterns.entry(it).or_default().push(position));
        }
        // The kind that is quickest to build, since it serves one request.
        let built =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns.keys());
        Some((built.ok()?, patterns.into_values().collect()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Value;

    fn redactor(secret: serde_json::Value) -> Redactor {
        let mut secrets = Secrets::default();
        let properties = [("a".into(), Value::from(secret).concealed()), ("b".into(), json!("plain").into())];
        secrets.learn(&properties.into(), &|key| key == "minSize");
        Redactor::of(secrets.texts())
    }

    #[test]
    fn long_secrets_are_masked_anywhere_and_in_any_case() {
        assert_eq!(redactor(json!("hunter22")).redact("plain xHUNTER22y é"), "plain x[secret]y é");
        let script = "echo é\n".repeat(400);
        assert_eq!(redactor(json!(script)).redact(&format!("in {script:?}.")), "in \"[secret]\\n\".");
    }

    #[test]
    fn short_secrets_are_masked_where_they_stand_alone() {
        assert_eq!(redactor(json!(50)).redact("from 50 to 500"), "from [secret] to 500");
        assert_eq!(redactor(json!("prod")).redact("no prod in product"), "no [secret] in product");
    }

    #[test]
    fn a_secret_that_is_a_word_of_the_sentence_is_masked_only_as_a_value() {
        let redactor = redactor(json!(["a", "s", "to", "the", "group", 2]));
        for prose in [
            "it needs a launch template, which EKS cannot add to a group",
            "A cluster's subnet-a is in us-west-2, and the group has 1.2 of hooks[2]",
        ] {
            assert_eq!(redactor.redact(prose), prose);
        }
        for (text, masked) in [
            ("labels.a: \"a\" is not a label", "labels.[secret]: \"[secret]\" is not a label"),
            ("groupRole changes from a to group", "groupRole changes from [secret] to [secret]"),
            ("rollTrigger is set to a; k=a", "rollTrigger is set to [secret]; k=[secret]"),
            ("no cluster named a in it", "no cluster named [secret] in it"),
        ] {
            assert_eq!(redactor.redact(text), masked);
        }
    }

    #[test]
    fn overlapping_secrets_leave_nothing_behind() {
        assert_eq!(redactor(json!(["abcdefgh", "efghijkl"])).redact("abcdefghijkl"), "[secret]");
        assert_eq!(redactor(json!("abcabc")).redact("abcabcabc"), "[secret]");
    }

    #[test]
    fn the_keys_of_a_secret_map_are_secret_unless_the_schema_names_them() {
        let redactor = redactor(json!({"project-x": true, "minSize": true}));
        assert_eq!(redactor.redact("project-x minSize"), "[secret] minSize");
    }

    #[test]
    fn escaped_encoded_and_respelt_secrets_are_masked() {
        let redactor = redactor(json!(["a\"b\\c <d>", "on-demand", "NoSchedule"]));
        for spelling in [
            r#"a\"b\c <d>"#,
            r#"a\"b\\c <d>"#,
            r"a&quot;b\c &lt;d&gt;",
            "a%22b%5Cc%20%3Cd%3E",
            "YSJiXGMgPGQ+",
            "ON_DEMAND",
            "NO_SCHEDULE",
        ] {
            assert_eq!(redactor.redact(&format!("({spelling})")), "([secret])");
        }
    }

    #[test]
    fn each_of_very_many_secrets_is_masked_in_one_long_text() {
        let secrets = Vec::from_iter((0..20_000).map(|n| format!("token{n:05}")));
        assert_eq!(redactor(json!(secrets)).redact(&secrets.join(" ")), ["[secret]"; 20_000].join(" "));
    }
}
