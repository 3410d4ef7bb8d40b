//! Takes secrets out of text. The engine masks only those that came from stack configuration,
//! and errors from AWS quote whatever they were sent.

use std::collections::BTreeSet;

use crate::value::{Properties, Value};

/// Shorter secrets are masked only where they stand alone, or `1` would garble every number.
const MASKED_ANYWHERE_FROM: usize = 6;

/// The secret texts of one request.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Lower-cased, since a word may be quoted in another spelling than it was given.
    secrets: BTreeSet<String>,
}

impl Redactor {
    /// Learns the secrets in `properties`. The keys of a secret map count too, unless they are
    /// `public`: those are the schema's words, not the user's.
    pub(crate) fn learn(&mut self, properties: &Properties, public: &impl Fn(&str) -> bool) {
        for value in properties.values() {
            self.learn_value(value, false, public);
        }
    }

    fn learn_value(&mut self, value: &Value, secret: bool, public: &impl Fn(&str) -> bool) {
        match value {
            Value::Secret(inner) => self.learn_value(inner, true, public),
            Value::List(items) => items.iter().for_each(|item| self.learn_value(item, secret, public)),
            Value::Map(entries) => {
                for (key, entry) in entries {
                    if secret && !public(key) {
                        self.remember(key);
                    }
                    self.learn_value(entry, secret, public);
                }
            }
            Value::String(text) if secret => self.remember(text),
            Value::Number(_) if secret => self.remember(&value.reveal().to_string()),
            _ => {}
        }
    }

    fn remember(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.secrets.insert(text.trim().to_ascii_lowercase());
        }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let hidden = self.hidden_bytes(text);
        let mut redacted = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            if !hidden[at] {
                redacted.push(character);
            } else if at == 0 || !hidden[at - 1] {
                redacted.push_str("[secret]");
            }
        }
        redacted
    }

    pub(crate) fn finds_secret_in(&self, text: &str) -> bool {
        self.hidden_bytes(text).contains(&true)
    }

    /// Marking first and replacing afterwards also covers secrets that overlap.
    fn hidden_bytes(&self, text: &str) -> Vec<bool> {
        let folded = text.to_ascii_lowercase();
        let is_word = |at: Option<usize>| {
            at.and_then(|at| folded.as_bytes().get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let mut hidden = vec![false; text.len()];
        for secret in &self.secrets {
            for (start, _) in folded.match_indices(secret) {
                let end = start + secret.len();
                if secret.len() >= MASKED_ANYWHERE_FROM
                    || !(is_word(start.checked_sub(1)) || is_word(Some(end)))
                {
                    hidden[start..end].fill(true);
                }
            }
        }
        hidden
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redactor(secret: serde_json::Value) -> Redactor {
        let mut redactor = Redactor::default();
        let properties = [("a".into(), Value::from(secret).concealed()), ("b".into(), json!("plain").into())];
        redactor.learn(&properties.into(), &|key| key == "minSize");
        redactor
    }

    #[test]
    fn long_secrets_are_masked_anywhere_and_in_any_case() {
        assert_eq!(redactor(json!("hunter22")).redact("plain xHUNTER22y é"), "plain x[secret]y é");
    }

    #[test]
    fn short_secrets_are_masked_where_they_stand_alone() {
        assert_eq!(redactor(json!(50)).redact("from 50 to 500"), "from [secret] to 500");
    }

    #[test]
    fn overlapping_secrets_leave_nothing_behind() {
        assert_eq!(redactor(json!(["abcdefgh", "efghijkl"])).redact("abcdefghijkl"), "[secret]");
    }

    #[test]
    fn the_keys_of_a_secret_map_are_secret_unless_the_schema_names_them() {
        let redactor = redactor(json!({"project-x": true, "minSize": true}));
        assert_eq!(redactor.redact("project-x minSize"), "[secret] minSize");
    }
}
