//! Command-line flags for the kubelet and for bootstrap scripts.

use super::text;
use crate::eks::Minor;

pub(crate) const TAINTS: &str = "register-with-taints";
/// Every flag of the kubelet of [`LISTED_VERSION`], one a line. A test holds it against the real one.
const KUBELET_FLAGS: &str = include_str!("kubelet_flags.txt");
pub(crate) const LISTED_VERSION: Minor = Minor(34);

/// One flag of a command line, or a word that is none.
pub(crate) struct Flag<'a> {
    /// Without its hyphens in front. `None` for a stray word.
    pub name: Option<String>,
    pub value: Option<&'a str>,
    /// Of its first word, counting from 1.
    pub position: usize,
    words: &'a [String],
}

/// The kubelet's flags, each with whether it takes no value.
pub(crate) fn known() -> impl Iterator<Item = (&'static str, bool)> {
    KUBELET_FLAGS.lines().map(|line| line.split_once(' ').map_or((line, false), |(name, _)| (name, true)))
}

/// Reads `words` as the kubelet does: `--a=b`, `--a b`, `--a_b` for `--a-b`, and `-v2`.
pub(crate) fn parse(words: &[String]) -> Vec<Flag<'_>> {
    let (mut flags, mut start) = (Vec::new(), 0);
    while let Some(word) = words.get(start) {
        let (name, attached) = match (word.strip_prefix("--"), word.strip_prefix("-v")) {
            (Some(long), _) => {
                long.split_once('=').map_or((Some(long), None), |(name, value)| (Some(name), Some(value)))
            }
            (_, Some(level)) => {
                (Some("v"), Some(level.trim_start_matches('=')).filter(|level| !level.is_empty()))
            }
            _ => (None, None),
        };
        let name = name.map(|name| name.replace('_', "-"));
        let is_its_value = |next: &&String| match known().find(|(known, _)| Some(*known) == name.as_deref()) {
            Some((_, is_switch)) => !is_switch,
            None => name.is_some() && !next.starts_with('-'),
        };
        let detached = words.get(start + 1).filter(|_| attached.is_none()).filter(is_its_value);
        let end = start + 1 + usize::from(detached.is_some());
        let value = attached.or(detached.map(String::as_str));
        flags.push(Flag { name, value, position: start + 1, words: &words[start..end] });
        start = end;
    }
    flags
}

/// Splits `line` as a shell would, or gives `None` if a quote is left open.
pub(crate) fn split(line: &str, backslash_escapes: bool) -> Option<Vec<String>> {
    // No argument can hold this, and Check refuses it.
    const STAND_IN: &str = "\0";
    let line = text::tidy(line);
    if backslash_escapes || line.contains(STAND_IN) {
        return shlex::split(&without_continuations(&line));
    }
    let words = shlex::split(&line.replace('\\', STAND_IN))?;
    Some(words.iter().map(|word| word.replace(STAND_IN, "\\")).collect())
}

/// shlex would make an empty word of a backslash that ends a line between two words.
fn without_continuations(line: &str) -> String {
    let (mut joined, mut open_quote, mut characters) = (String::new(), None, line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' if open_quote != Some('\'') => {
                joined.extend(
                    characters.next().filter(|next| *next != '\n').into_iter().flat_map(|next| ['\\', next]),
                );
                continue;
            }
            '\'' | '"' if open_quote.is_none() => open_quote = Some(character),
            _ if open_quote == Some(character) => open_quote = None,
            _ => {}
        }
        joined.push(character);
    }
    joined
}

/// The values given to the flag of this `name`.
pub(crate) fn values<'a>(words: &'a [String], name: &str) -> Vec<&'a str> {
    let named = parse(words).into_iter().filter(|flag| flag.name.as_deref() == Some(name));
    named.map(|flag| flag.value.unwrap_or_default()).collect()
}

/// The entries of a value such as `a=b,c=d`. The kubelet skips empty ones.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// A number as Go reads it.
pub(crate) fn number(text: &str) -> Option<i64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16)).ok()
}

/// The flags in `words` but for the taints, in words that survive being joined with spaces.
pub(super) fn without_taints(words: &[String]) -> Vec<String> {
    let others = parse(words).into_iter().filter(|flag| flag.name.as_deref() != Some(TAINTS));
    let spelt = |flag: Flag| match flag.words {
        [name, value] if value.is_empty() => vec![format!("{name}=")],
        whole => whole.to_vec(),
    };
    others.flat_map(spelt).collect()
}

/// One flag for the taints of all the `lists`, since the kubelet keeps only the last that it is given.
pub(super) fn united_taints<'a>(lists: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // It exits on a repeated key and effect.
    let mut seen = std::collections::BTreeSet::new();
    let is_new = |taint: &&'a str| seen.insert((taint.split(['=', ':']).next(), taint.rsplit(':').next()));
    let all: Vec<&str> = lists.into_iter().flat_map(entries).filter(is_new).collect();
    (!all.is_empty()).then(|| format!("--{TAINTS}={}", all.join(",")))
}
