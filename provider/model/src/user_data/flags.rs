//! Command-line flags for the kubelet and for bootstrap scripts.

use super::text;
use crate::inputs::Taint;

pub(crate) const TAINTS: &str = "--register-with-taints";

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

/// The values given to `flag`, as `--flag=value` or as `--flag value`.
pub(crate) fn values<'a>(words: &'a [String], flag: &str) -> Vec<&'a str> {
    partition(words, flag).0
}

/// The user's flags with ours added. A second `--register-with-taints` would replace the first,
/// so the two lists become one.
pub(super) fn complete<'a>(
    words: &[String],
    max_pods: Option<i32>,
    taints: impl Iterator<Item = &'a Taint>,
) -> Vec<String> {
    let (given, others) = partition(words, TAINTS);
    let mut flags: Vec<String> = others.into_iter().map(String::from).collect();
    // As a flag it outranks EKS's own value, whichever of the two is merged last.
    flags.extend(max_pods.map(|pods| format!("--max-pods={pods}")));

    let mut all: Vec<String> = taints.map(Taint::in_kubelet_form).collect();
    all.extend(given.last().into_iter().flat_map(|list| list.split(',')).map(String::from));
    // The kubelet exits on a repeated key and effect.
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|taint| {
        seen.insert((
            taint.split(['=', ':']).next().map(String::from),
            taint.rsplit(':').next().map(String::from),
        ))
    });
    flags.extend((!all.is_empty()).then(|| format!("{TAINTS}={}", all.join(","))));
    flags
}

/// The values of `flag`, and all the other words.
fn partition<'a>(words: &'a [String], flag: &str) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut values, mut others) = (Vec::new(), Vec::new());
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, value)) if name == flag => values.push(value),
            None if word == flag => values.push(words.next().unwrap_or_default()),
            _ => others.push(word),
        }
    }
    (values, others)
}
