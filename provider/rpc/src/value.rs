//! Property values: JSON plus unknowns and secrets, at any depth.

use std::collections::BTreeMap;

use serde_json::Value as Json;

/// The inputs, outputs or configuration of one resource.
pub type Properties = BTreeMap<String, Value>;

/// One property value. There is no null: on the wire it means "absent", and decoding drops it.
#[derive(Clone, PartialEq)]
pub enum Value {
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Value>),
    Map(Properties),
    /// Not computed yet, as is usual in a preview.
    Unknown,
    Secret(Box<Value>),
}

/// Doubles hold every integer up to here exactly.
const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

impl Value {
    /// Plain JSON with the secret marks taken off, in which `null` stands for an unknown.
    pub fn reveal(&self) -> Json {
        match self {
            Self::Bool(flag) => Json::Bool(*flag),
            // The wire has only doubles, and serde will not read `3.0` into an integer.
            Self::Number(n) if n.fract() == 0.0 && n.abs() <= MAX_EXACT_INTEGER => Json::from(*n as i64),
            Self::Number(n) => Json::from(*n),
            Self::String(text) => Json::from(text.as_str()),
            Self::List(items) => items.iter().map(Self::reveal).collect(),
            Self::Map(entries) => Json::Object(Self::reveal_all(entries)),
            Self::Unknown => Json::Null,
            Self::Secret(inner) => inner.reveal(),
        }
    }

    /// [`Value::reveal`] for a whole set of properties.
    pub fn reveal_all(properties: &Properties) -> serde_json::Map<String, Json> {
        properties.iter().map(|(key, value)| (key.clone(), value.reveal())).collect()
    }

    /// This value as a secret.
    pub fn concealed(self) -> Self {
        match self {
            Self::Secret(_) => self,
            plain => Self::Secret(Box::new(plain)),
        }
    }

    pub fn concealed_if(self, is_secret: bool) -> Self {
        if is_secret { self.concealed() } else { self }
    }

    /// This value, made secret wherever `model` is.
    pub fn concealed_like(self, model: &Self) -> Self {
        match (self, model) {
            (value, model) if !model.has_secret() => value,
            (Self::Map(entries), Self::Map(models)) => Self::Map(Self::conceal_all_like(entries, models)),
            (value, model) if value.reveal() == model.reveal() && !value.has_secret() => model.clone(),
            // Once a list has changed, there is no telling which element was the secret one.
            (value, _) => value.concealed(),
        }
    }

    /// [`Value::concealed_like`] for a whole set of properties.
    pub fn conceal_all_like(properties: Properties, models: &Properties) -> Properties {
        let conceal = |(key, value): (String, Self)| match models.get(&key) {
            Some(model) => (key, value.concealed_like(model)),
            None => (key, value),
        };
        properties.into_iter().map(conceal).collect()
    }

    pub fn has_secret(&self) -> bool {
        self.any(&|value| matches!(value, Self::Secret(_)))
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&|value| matches!(value, Self::Unknown))
    }

    /// Whether this value, or one inside it, passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) => items.iter().any(|item| item.any(test)),
                Self::Map(entries) => entries.values().any(|entry| entry.any(test)),
                Self::Secret(inner) => inner.any(test),
                _ => false,
            }
    }
}

/// The inverse of [`Value::reveal`], short of the secret marks.
impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Unknown,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(n) => n.as_f64().map_or(Self::Unknown, Self::Number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(entries) => Self::Map(entries.into_iter().map(|(k, v)| (k, v.into())).collect()),
        }
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(n) => n.fmt(f),
            Self::String(text) => text.fmt(f),
            Self::List(items) => items.fmt(f),
            Self::Map(entries) => entries.fmt(f),
            Self::Unknown => f.write_str("[unknown]"),
            Self::Secret(_) => f.write_str("[secret]"),
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    pub(crate) fn seeded() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
    }

    pub(crate) fn any_value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<bool>().prop_map(Value::Bool),
            (-1e20..1e20).prop_map(Value::Number),
            any::<i32>().prop_map(|n| Value::Number(n.into())),
            ".{0,8}".prop_map(Value::String),
            Just(Value::Unknown),
        ];
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::List),
                prop::collection::btree_map("[a-c]", inner.clone(), 0..4).prop_map(Value::Map),
                inner.prop_map(Value::concealed),
            ]
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn revealing_then_concealing_changes_nothing(value in any_value()) {
            prop_assert_eq!(Value::from(value.reveal()).concealed_like(&value), value);
        }
    }

    #[test]
    fn a_changed_list_that_held_a_secret_is_secret_as_a_whole() {
        let model = Value::List(vec![json!("a").into(), Value::from(json!("b")).concealed()]);
        assert!(matches!(Value::from(json!(["b"])).concealed_like(&model), Value::Secret(_)));
    }

    #[test]
    fn whole_doubles_are_revealed_as_integers() {
        assert_eq!(Value::Number(3.0).reveal(), json!(3));
        assert_eq!(Value::Number(3.5).reveal(), json!(3.5));
    }
}
