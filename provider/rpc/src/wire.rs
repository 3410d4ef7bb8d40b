//! Property values as `google.protobuf.Struct`, where secrets and unknowns travel in disguise.

use prost_types::value::Kind;
use prost_types::{ListValue, Struct};

use crate::traced::Traced;
use crate::value::{Properties, Value};

/// A struct with this key is not a map; the key's value says what it is.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const OUTPUT: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";
const RESOURCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

/// The only unknown that every language SDK understands, and so the only one that we send.
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const TYPED_UNKNOWNS: [&str; 6] = [
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

/// A property holds something that has no [`Value`].
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{property}: {problem}")]
pub struct DecodeError {
    property: String,
    problem: Unsupported,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Unsupported {
    #[error("holds an asset or an archive. Pass its content as a string.")]
    Asset,
    #[error("holds a number that is not finite. Check the arithmetic that produced it.")]
    NotFinite,
}

/// Decodes a request's properties. An absent struct is an empty one.
pub fn decode(wire: Option<Struct>) -> Result<Properties, DecodeError> {
    let mut properties = Properties::new();
    for (property, value) in wire.unwrap_or_default().fields {
        match decode_value(value) {
            Ok(value) => properties.extend(value.map(|value| (property, value))),
            Err(problem) => return Err(DecodeError { property, problem }),
        }
    }
    Ok(properties)
}

/// [`decode`], keeping the dependencies that output values carry, and the places of nulls.
pub(crate) fn decode_traced(wire: Option<Struct>) -> Result<Traced, DecodeError> {
    let mut traced = Traced::default();
    for (property, value) in wire.iter().flat_map(|wire| &wire.fields) {
        trace(value, vec![property.clone()], &mut traced);
    }
    Ok(Traced { properties: decode(wire)?, ..traced })
}

fn trace(value: &prost_types::Value, place: Vec<String>, found: &mut Traced) {
    let below = |step: String| [place.as_slice(), &[step]].concat();
    match &value.kind {
        Some(Kind::StructValue(Struct { fields })) if fields.contains_key(SIGNATURE) => {
            if let Some(Kind::ListValue(urns)) =
                fields.get("dependencies").and_then(|list| list.kind.as_ref())
            {
                let text = |urn: &prost_types::Value| match &urn.kind {
                    Some(Kind::StringValue(urn)) => Some(urn.clone()),
                    _ => None,
                };
                found.dependencies.push((place.clone(), urns.values.iter().filter_map(text).collect()));
            }
            fields.get("value").into_iter().for_each(|inner| trace(inner, place.clone(), found));
        }
        Some(Kind::StructValue(Struct { fields })) => {
            fields.iter().for_each(|(key, entry)| trace(entry, below(key.clone()), found));
        }
        Some(Kind::ListValue(list)) => {
            // Decoding drops nulls, which moves the later items up.
            let items = list.values.iter().filter(|item| decode_value((*item).clone()) != Ok(None));
            items.enumerate().for_each(|(index, item)| trace(item, below(index.to_string()), found));
        }
        Some(Kind::NullValue(_)) => found.nulls.push(place),
        _ => {}
    }
}

pub fn is_unknown(text: &str) -> bool {
    text == UNKNOWN || TYPED_UNKNOWNS.contains(&text)
}

/// A reference to a custom resource, whose `id` is empty while it is unknown.
///
/// It names no package version: Go's SDK registers its types as 1.0.0, and would find none for 0.x.
pub(crate) fn reference(urn: String, id: String) -> prost_types::Value {
    let fields = [(SIGNATURE.into(), RESOURCE.into()), ("urn".into(), urn.into()), ("id".into(), id.into())];
    Kind::StructValue(Struct { fields: fields.into() }).into()
}

/// Decodes JSON text, as which the engine and the SDKs send configuration that is not a string.
/// Secrets and unknowns may sit inside it.
pub fn decode_json(text: &str) -> Option<Value> {
    decode_value(disguise(serde_json::from_str(text).ok()?)).ok().flatten()
}

pub fn encode(properties: &Properties) -> Struct {
    Struct { fields: properties.iter().map(|(key, value)| (key.clone(), encode_value(value))).collect() }
}

fn decode_value(value: prost_types::Value) -> Result<Option<Value>, Unsupported> {
    Ok(Some(match value.kind {
        None | Some(Kind::NullValue(_)) => return Ok(None),
        Some(Kind::StructValue(fields)) => return decode_struct(fields),
        Some(Kind::BoolValue(flag)) => Value::Bool(flag),
        Some(Kind::NumberValue(n)) if n.is_finite() => Value::Number(n),
        Some(Kind::NumberValue(_)) => return Err(Unsupported::NotFinite),
        Some(Kind::StringValue(text)) if is_unknown(&text) => Value::Unknown,
        Some(Kind::StringValue(text)) => Value::String(text),
        Some(Kind::ListValue(list)) => {
            let items = list.values.into_iter().filter_map(|item| decode_value(item).transpose());
            Value::List(items.collect::<Result<_, _>>()?)
        }
    }))
}

fn decode_struct(Struct { mut fields }: Struct) -> Result<Option<Value>, Unsupported> {
    let signature = fields.remove(SIGNATURE).and_then(|value| value.kind);
    match signature {
        Some(Kind::StringValue(kind)) if kind == SECRET => {
            Ok(decode_value(fields.remove("value").unwrap_or_default())?.map(Value::concealed))
        }
        Some(Kind::StringValue(kind)) if kind == OUTPUT => {
            let secret = fields.get("secret").is_some_and(|flag| flag.kind == Some(Kind::BoolValue(true)));
            let value = fields.remove("value").map_or(Ok(Some(Value::Unknown)), decode_value)?;
            Ok(value.map(|value| value.concealed_if(secret)))
        }
        // No input takes a resource. As a map it earns the usual error about the input's type.
        Some(Kind::StringValue(kind)) if kind == RESOURCE => decode_struct(Struct { fields }),
        Some(_) => Err(Unsupported::Asset),
        None => {
            let mut entries = Properties::new();
            for (key, value) in fields {
                entries.extend(decode_value(value)?.map(|value| (key, value)));
            }
            Ok(Some(Value::Map(entries)))
        }
    }
}

pub(crate) fn encode_value(value: &Value) -> prost_types::Value {
    match value {
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::Number(n) => Kind::NumberValue(*n),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::List(items) => Kind::ListValue(ListValue { values: items.iter().map(encode_value).collect() }),
        Value::Map(entries) => Kind::StructValue(encode(entries)),
        Value::Unknown => Kind::StringValue(UNKNOWN.into()),
        Value::Secret(inner) => Kind::StructValue(Struct {
            fields: [(SIGNATURE.into(), SECRET.into()), ("value".into(), encode_value(inner))].into(),
        }),
    }
    .into()
}

/// JSON as a protobuf value, with nothing in it interpreted.
pub fn disguise(json: serde_json::Value) -> prost_types::Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Kind::NullValue(0),
        Json::Array(items) => {
            Kind::ListValue(ListValue { values: items.into_iter().map(disguise).collect() })
        }
        Json::Object(entries) => {
            Kind::StructValue(Struct { fields: entries.into_iter().map(|(k, v)| (k, disguise(v))).collect() })
        }
        scalar => return encode_value(&scalar.into()),
    }
    .into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::value::tests::{any_value, seeded};

    fn decoded(json: serde_json::Value) -> Result<Option<Value>, Unsupported> {
        decode_value(disguise(json))
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_value_survives_the_wire(value in any_value()) {
            prop_assert_eq!(decode_value(encode_value(&value)), Ok(Some(value)));
        }
    }

    /// Spelt out as the engine has them, so that a slip in our constants cannot hide here too.
    #[test]
    fn the_engines_seven_sentinels_are_unknown_and_we_send_that_of_a_string() {
        let string = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
        for (kind, sentinel) in [
            ("bool", "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7"),
            ("number", "3eeb2bf0-c639-47a8-9e75-3b44932eb421"),
            ("string", string),
            ("array", "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2"),
            ("asset", "030794c1-ac77-496b-92df-f27374a8bd58"),
            ("archive", "e48ece36-62e2-4504-bad9-02848725956a"),
            ("object", "dd056dcd-154b-4c76-9bd3-c8f88648b5ff"),
        ] {
            assert_eq!(decoded(json!(sentinel)), Ok(Some(Value::Unknown)), "{kind}");
        }
        assert_eq!(encode_value(&Value::Unknown), string.to_owned().into());
        let other = json!("04da6b54-80e4-46f7-96ec-b56ff0331ba8");
        assert_eq!(decoded(other.clone()), Ok(Some(other.into())));
    }

    #[test]
    fn the_engines_signatures_are_ours() {
        let signed = |signature: &str| json!({"4dabf18193072939515e22adb298388d": signature, "value": 1});
        let (secret, one) = (signed("1b47061264138c4ac30d75fd1eb44270"), Value::Number(1.0));
        assert_eq!(encode_value(&one.clone().concealed()), disguise(secret.clone()));
        assert_eq!(decoded(secret), Ok(Some(one.clone().concealed())));
        assert_eq!(decoded(signed("d0e6a833031e9bbcd3f4e8bde6ca49a4")), Ok(Some(one)));
        let resource = json!({SIGNATURE: "5cf8f73096256a8f31e491e813e4eb8e", "urn": "urn:a", "id": "a"});
        assert_eq!(decoded(resource), Ok(Some(json!({"urn": "urn:a", "id": "a"}).into())));
    }

    #[test]
    fn null_is_absent_even_inside_a_secret() {
        let value = decoded(json!({"a": null, "b": {SIGNATURE: SECRET, "value": null}, "c": [null, 1]}));
        assert_eq!(value, Ok(Some(json!({"c": [1]}).into())));
    }

    #[test]
    fn output_values_flatten_to_secrets_and_unknowns() {
        assert_eq!(decoded(json!({SIGNATURE: OUTPUT, "secret": true})), Ok(Some(Value::Unknown.concealed())));
        assert_eq!(decoded(json!({SIGNATURE: OUTPUT, "value": 1})), Ok(Some(Value::Number(1.0))));
    }

    #[test]
    fn dependencies_are_kept_by_place() {
        let output = |urn: &str, value| json!({SIGNATURE: OUTPUT, "value": value, "dependencies": [urn]});
        let inputs = json!({"a": output("outer", json!({"list": [null, output("inner", json!(1)), 2]}))});
        let Some(Kind::StructValue(inputs)) = disguise(inputs).kind else { panic!("no struct") };
        let traced = decode_traced(Some(inputs)).unwrap();
        let at = |place: &str| {
            Vec::from_iter(traced.dependencies_at(&Vec::from_iter(place.split('.').map(String::from))))
        };
        assert_eq!([at("a"), at("a.list.0")], [["inner", "outer"]; 2]);
        assert_eq!(at("a.list.1"), ["outer"]);
    }

    #[test]
    fn assets_and_infinities_are_refused() {
        let asset = json!([{SIGNATURE: "c44067f5952c0a294b673a41bacd8c17", "text": "x"}]);
        assert_eq!(decoded(asset), Err(Unsupported::Asset));
        assert_eq!(decode_value(f64::INFINITY.into()), Err(Unsupported::NotFinite));
    }

    #[test]
    fn secrets_inside_json_text_stay_secret() {
        let text = json!({"externalId": {SIGNATURE: SECRET, "value": "x"}}).to_string();
        assert!(decode_json(&text).is_some_and(|value| value.has_secret()));
    }
}
