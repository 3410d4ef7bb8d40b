//! What is known to be secret.

use std::collections::{BTreeMap, BTreeSet};

use crate::value::{Properties, Value};

/// Each property that holds a secret, with its secret texts. A flag or an unknown has none.
#[derive(Clone, Default)]
pub struct Secrets(pub BTreeMap<String, BTreeSet<String>>);

impl Secrets {
    /// Learns the secrets in `properties`. The keys of a secret map count too, unless they are
    /// `public`: those are the schema's words, not the user's.
    pub(crate) fn learn(&mut self, properties: &Properties, public: &impl Fn(&str) -> bool) {
        for (name, value) in properties.iter().filter(|(_, value)| value.has_secret()) {
            collect(value, false, public, self.0.entry(name.clone()).or_default());
        }
    }

    pub fn add(&mut self, other: Self) {
        for (name, texts) in other.0 {
            self.0.entry(name).or_default().extend(texts);
        }
    }

    pub fn covers(&self, property: &str) -> bool {
        self.0.contains_key(property)
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.0.values().flatten()
    }
}

fn collect(value: &Value, secret: bool, public: &impl Fn(&str) -> bool, texts: &mut BTreeSet<String>) {
    let trimmed = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    match value {
        Value::Secret(inner) => collect(inner, true, public, texts),
        Value::List(items) => items.iter().for_each(|item| collect(item, secret, public, texts)),
        Value::Map(entries) => {
            for (key, entry) in entries {
                if secret && !public(key) {
                    texts.extend(trimmed(key));
                }
                collect(entry, secret, public, texts);
            }
        }
        Value::String(text) if secret => texts.extend(trimmed(text)),
        Value::Number(_) if secret => texts.extend([value.reveal().to_string()]),
        _ => {}
    }
}
