//! Holds raw properties against their types. The engine enforces nothing of the schema.
//!
//! What comes out has one spelling per word and no empty inputs. A value that does not fit is
//! reported and then treated as unknown, so that later rules pass over it and still find the rest.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::value::types::{ForeignName, Record, Type, Vocabulary};
use crate::value::words::{fold, listed, nearest};
use crate::value::{Object, Path, Problems, json};

/// Limits far above real use, past which input is refused without a closer look.
const MAX_INPUT_BYTES: usize = 1 << 20;
const MAX_INPUT_VALUES: usize = 10_000;
const MAX_INPUT_DEPTH: usize = 16;

pub(crate) fn parse(properties: &Object, record: &Record, problems: &mut Problems) -> Object {
    let mut parser = Parser { problems };
    let mut bounded = Cow::Borrowed(properties);
    for (key, value) in properties {
        if let Some(excess) = Extent::of(value).excess() {
            bounded.to_mut()[key] = parser.refuse(&Path::default().key(key), excess, "Make it smaller");
        }
    }
    parser.record(&bounded, record, &Path::default())
}

struct Parser<'a> {
    problems: &'a mut Problems,
}

impl Parser<'_> {
    fn record(&mut self, entries: &Object, record: &Record, path: &Path) -> Object {
        let mut parsed = Object::new();
        for (key, value) in entries {
            match record.field(key) {
                // YAML programs and stack configuration write "" for an unset value of any type.
                Some(_) if value == "" => {}
                Some(field) if field.word_for_unset.as_deref().is_some_and(|word| value == word) => {}
                Some(field) => {
                    let value = self.value(value, &field.kind, &path.key(key));
                    parsed.extend((!json::is_empty(&value)).then(|| (key.clone(), value)));
                }
                None if key.starts_with("__") && *path == Path::default() => {
                    parsed.insert(key.clone(), value.clone());
                }
                None => self.stray_key(key, record, path),
            }
        }
        for field in record.fields.iter().filter(|field| field.required) {
            if !parsed.contains_key(&field.name) {
                let missing = self.refuse(&path.key(&field.name), "is required", "Set it");
                parsed.insert(field.name.clone(), missing);
            }
        }
        parsed
    }

    fn value(&mut self, value: &Json, kind: &Type, path: &Path) -> Json {
        match (kind, value) {
            (_, Json::Null)
            | (Type::Any, _)
            | (Type::Boolean, Json::Bool(_))
            | (Type::String, Json::String(_)) => value.clone(),
            (&Type::Integer { min, max }, Json::Number(number)) => match number.as_i64() {
                Some(whole) if (min..=max).contains(&whole) => value.clone(),
                _ if max == i64::from(i32::MAX) && number.as_f64().is_some_and(|n| n < max as f64) => {
                    self.refuse(path, format!("is {number}"), format!("Use a whole number of at least {min}"))
                }
                _ => self.refuse(
                    path,
                    format!("is {number}"),
                    format!("Use a whole number from {min} to {max}"),
                ),
            },
            (Type::Word(vocabulary), Json::String(word)) => self.word(word, vocabulary, path),
            (&Type::List { max: Some(max), .. }, Json::Array(items)) if items.len() as u64 > max => {
                self.refuse(path, format!("has {} entries", items.len()), format!("Keep at most {max}"))
            }
            (Type::List { item, .. }, Json::Array(items)) => items
                .iter()
                .enumerate()
                .map(|(index, value)| self.value(value, item, &path.index(index)))
                .collect(),
            (Type::Map(item), Json::Object(entries)) => entries
                .iter()
                .map(|(key, value)| (key.clone(), self.value(value, item, &path.key(key))))
                .collect(),
            (Type::Record(record), Json::Object(entries)) => self.record(entries, record, path).into(),
            (Type::String, Json::Number(_)) if *path == "version".into() => self.refuse(
                path,
                "is a number, and as a number 1.30 is the same as 1.3",
                "Put the version in quotes, as in \"1.30\"",
            ),
            (Type::String, Json::Number(_))
                if path.steps().last().is_some_and(|key| key == "mode")
                    && path.property() == "fileAssets" =>
            {
                self.refuse(
                    path,
                    "is a number, and as a number 0644 may have become 420",
                    "Put it in quotes, as in \"0644\"",
                )
            }
            _ => match retyped(value, kind) {
                Some(meant) => self.value(&meant, kind, path),
                None => self.refuse(path, format!("is {}", found(value)), format!("Pass {}", expected(kind))),
            },
        }
    }

    fn word(&mut self, given: &str, vocabulary: &Vocabulary, path: &Path) -> Json {
        let words = || vocabulary.words.iter().map(|word| word.value.as_str());
        let folded = fold(given);
        if let Some(word) = words().find(|word| fold(word) == folded) {
            return word.into();
        }
        let fix = match nearest(given, words()) {
            Some(word) => format!("Did you mean {word}?"),
            None => format!("Use {}", listed(words(), "or")),
        };
        self.refuse(path, format!("\"{given}\" is not a known value"), fix)
    }

    fn stray_key(&mut self, key: &str, record: &Record, path: &Path) {
        let translated = record.fields.iter().find_map(|field| {
            let ForeignName { value, .. } = field.foreign_name.as_ref().filter(|other| other.name == key)?;
            Some((&field.name, value))
        });
        let fix = match (translated, nearest(key, record.fields.iter().map(|field| field.name.as_str()))) {
            (Some((ours, value)), _) => format!("In its place, set {ours} to {value}"),
            (_, Some(name)) => format!("Did you mean {name}?"),
            _ => "Remove it".into(),
        };
        self.problems.fail(path.key(key), "is not a known input", fix);
    }

    fn refuse(&mut self, path: &Path, what: impl Into<String>, fix: impl Into<String>) -> Json {
        self.problems.fail(path, what, fix);
        Json::Null
    }
}

/// `value` as the `kind` that is wanted, where it can mean only one thing. Other SDKs give a template's
/// version as a number and `encrypted` as text.
fn retyped(value: &Json, kind: &Type) -> Option<Json> {
    /// Beyond this, a number has lost digits on its way through the engine.
    const EXACT: u64 = 1 << 53;
    match (kind, value) {
        (Type::String, Json::Bool(_)) => Some(value.to_string().into()),
        (Type::String, Json::Number(number)) => {
            number.as_i64().filter(|whole| whole.unsigned_abs() < EXACT).map(|whole| whole.to_string().into())
        }
        (Type::Boolean, Json::String(text)) => text.parse::<bool>().ok().map(Json::from),
        (Type::Integer { .. }, Json::String(text)) => text.parse::<i64>().ok().map(Json::from),
        _ => None,
    }
}

fn expected(kind: &Type) -> &'static str {
    match kind {
        Type::Boolean => "true or false",
        Type::Integer { .. } => "a whole number",
        Type::String | Type::Word(_) => "a string",
        Type::List { .. } => "a list",
        Type::Map(_) | Type::Record(_) | Type::Any => "an object",
    }
}

fn found(value: &Json) -> &'static str {
    match value {
        Json::Null => "unknown",
        Json::Bool(_) => "a boolean",
        Json::Number(_) => "a number",
        Json::String(_) => "a string",
        Json::Array(_) => "a list",
        Json::Object(_) => "an object",
    }
}

#[derive(Default)]
struct Extent {
    bytes: usize,
    values: usize,
    depth: usize,
}

impl Extent {
    fn of(value: &Json) -> Self {
        let mut extent = Self::default();
        extent.add(value, 1);
        extent
    }

    fn add(&mut self, value: &Json, depth: usize) {
        self.values += 1;
        self.depth = self.depth.max(depth);
        match value {
            Json::String(text) => self.bytes += text.len(),
            Json::Array(items) => items.iter().for_each(|item| self.add(item, depth + 1)),
            Json::Object(entries) => {
                self.bytes += entries.keys().map(String::len).sum::<usize>();
                entries.values().for_each(|entry| self.add(entry, depth + 1));
            }
            _ => {}
        }
    }

    fn excess(&self) -> Option<String> {
        if self.bytes > MAX_INPUT_BYTES {
            Some(format!("holds {} bytes of text, and the limit for one input is 1 MiB", self.bytes))
        } else if self.values > MAX_INPUT_VALUES {
            Some(format!("holds {} values, and the limit for one input is {MAX_INPUT_VALUES}", self.values))
        } else if self.depth > MAX_INPUT_DEPTH {
            Some(format!("is nested {} levels deep, and the limit is {MAX_INPUT_DEPTH}", self.depth))
        } else {
            None
        }
    }
}
