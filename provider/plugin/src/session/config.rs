//! The provider's configuration as the engine sends it.

use std::collections::BTreeSet;

use eksnodes_model::config::Config;
use eksnodes_model::value::Problems;
use eksnodes_model::value::types::Type;
use eksnodes_rpc::{ChangeKind, Diff, Properties, PropertyChange, Value, wire};

pub fn parse(properties: &Properties) -> (Config, Problems) {
    Config::parse(&Value::reveal_all(&typed(properties)))
}

/// With their secret marks, which the groups' inputs inherit.
pub fn default_tags(properties: &Properties) -> Option<Value> {
    typed(properties)
        .remove("defaultTags")
        .filter(|tags| tags.reveal().as_object().is_some_and(|map| !map.is_empty()))
}

/// Every change is reported: after "no change", the engine would configure us with the old credentials.
///
/// A move from one known region to another replaces the provider if `may_replace`, so that the old groups are
/// deleted with the old credentials.
pub fn diff(olds: &Properties, news: &Properties, may_replace: bool) -> Diff {
    let has_a_region = |side: &Properties| {
        side.get("region").is_some_and(|it| it.reveal().as_str().is_some_and(|name| !name.is_empty()))
    };
    let replaces = may_replace && has_a_region(olds) && has_a_region(news);
    let (olds, news) = (typed(olds), typed(news));
    let change = |key: &String| {
        let [old, new] = [&olds, &news].map(|side| side.get(key).map(Value::reveal));
        let is_unknown = news.get(key).is_some_and(Value::has_unknown);
        (old != new || is_unknown).then(|| PropertyChange {
            property: key.clone(),
            path: key.clone(),
            kind: ChangeKind::between(old.is_some(), new.is_some()),
            replaces: key == "region" && replaces,
        })
    };
    let keys: BTreeSet<&String> =
        olds.keys().chain(news.keys()).filter(|key| !key.starts_with("__")).collect();
    Diff { changes: keys.into_iter().filter_map(change).collect(), delete_first: false }
}

/// Stack configuration and the SDKs send every value as a string. Only where the schema wants
/// something else is it read as JSON, so that an all-digit name stays text.
fn typed(properties: &Properties) -> Properties {
    let typed = |(key, value): (&String, &Value)| match Config::record().field(key).map(|field| &field.kind) {
        None | Some(Type::String | Type::Word(_)) => (key.clone(), value.clone()),
        Some(kind) => (key.clone(), decoded(value, kind)),
    };
    properties.iter().map(typed).collect()
}

fn decoded(value: &Value, kind: &Type) -> Value {
    match value {
        Value::Secret(inner) => decoded(inner, kind).concealed(),
        Value::String(text) => {
            wire::decode_json(text).map_or_else(|| value.clone(), |json| with_typed_leaves(json, kind))
        }
        native => native.clone(),
    }
}

/// `pulumi config set --path defaultTags.costCenter 42` stores a number, and a YAML program can quote one.
fn with_typed_leaves(value: Value, kind: &Type) -> Value {
    let Value::Map(entries) = value else { return value };
    let typed = |(key, leaf): (String, Value)| {
        let field = if let Type::Record(record) = kind { record.field(&key) } else { None };
        let leaf = match (field.map(|field| &field.kind), leaf) {
            (Some(number @ Type::Integer { .. }), leaf) => decoded(&leaf, number),
            (_, leaf @ (Value::Bool(_) | Value::Number(_))) => Value::String(leaf.reveal().to_string()),
            (_, other) => other,
        };
        (key, leaf)
    };
    Value::Map(entries.into_iter().map(typed).collect())
}
