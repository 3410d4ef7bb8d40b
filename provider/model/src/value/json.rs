//! JSON in which `null` means "not known yet".

use serde::Serialize;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

/// A set of properties.
pub type Object = serde_json::Map<String, Json>;

pub(crate) fn has_unknown(json: &Json) -> bool {
    match json {
        Json::Null => true,
        Json::Array(items) => items.iter().any(has_unknown),
        Json::Object(entries) => entries.values().any(has_unknown),
        _ => false,
    }
}

pub(crate) fn text_bytes(json: &Json) -> usize {
    match json {
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(text_bytes).sum(),
        Json::Object(entries) => entries.iter().map(|(key, value)| key.len() + text_bytes(value)).sum(),
        _ => 0,
    }
}

/// `json` with every `null` left out.
pub(crate) fn known_part(json: Json) -> Json {
    match json {
        Json::Array(items) => items.into_iter().filter(|item| !item.is_null()).map(known_part).collect(),
        Json::Object(entries) => entries
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(k, v)| (k, known_part(v)))
            .collect(),
        scalar => scalar,
    }
}

/// Serialises `value`, leaving out the fields that are `None`.
pub(crate) fn to_json(value: &impl Serialize) -> Json {
    known_part(serde_json::to_value(value).unwrap_or_default())
}

/// [`to_json`] for a struct.
pub(crate) fn to_object(value: &impl Serialize) -> Object {
    match to_json(value) {
        Json::Object(object) => object,
        _ => Object::new(),
    }
}

/// `""`, `[]` and `{}`, which say no more than leaving an input out.
pub(crate) fn is_empty(json: &Json) -> bool {
    match json {
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

/// The first 128 bits of the SHA-256 of `bytes`, in hexadecimal.
pub(crate) fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}
