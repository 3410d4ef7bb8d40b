//! The Rust types of inputs and outputs, described in the terms that Pulumi can express.
//!
//! Check, Diff and the schema all read this description, so none of them can drift from the
//! structs or their doc comments.

use schemars::JsonSchema;
use serde_json::Value as Json;

use crate::value::json;

#[derive(Debug)]
pub enum Type {
    Boolean,
    Integer {
        min: i64,
        max: i64,
    },
    String,
    Word(Vocabulary),
    List {
        item: Box<Type>,
        max: Option<u64>,
        ordered: bool,
    },
    Map(Box<Type>),
    Record(Record),
    /// Any JSON, taken as it comes.
    Any,
}

#[derive(Debug)]
pub struct Vocabulary {
    pub name: String,
    pub description: String,
    pub words: Vec<Word>,
}

#[derive(Debug)]
pub struct Word {
    /// The name of the constant in the SDKs.
    pub name: String,
    pub value: String,
    pub description: String,
}

#[derive(Debug, Default)]
pub struct Record {
    pub name: String,
    pub description: String,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub description: String,
    pub kind: Type,
    pub required: bool,
    /// The value that means the same as leaving the field out.
    pub default: Option<Json>,
    /// A word by which other tools say that the field does not apply.
    pub word_for_unset: Option<String>,
    pub deprecation: Option<String>,
    pub secret: bool,
    /// The program must know it at once: it cannot come from another resource.
    pub plain: bool,
    pub foreign_name: Option<ForeignName>,
}

/// What another tool calls a field for which it takes a whole resource.
#[derive(Debug, serde::Deserialize)]
pub struct ForeignName {
    pub name: String,
    /// What to pass here instead.
    pub value: String,
}

#[derive(Debug, thiserror::Error)]
#[error("Pulumi's schema cannot express {0}")]
pub struct Inexpressible(Json);

impl Record {
    /// Describes the struct `T`.
    pub fn of<T: JsonSchema>() -> Result<Self, Inexpressible> {
        let root = schemars::schema_for!(T).to_value();
        record(&T::schema_name(), &root, &root["$defs"])
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// Whether this record, or one inside it, has a field of that name.
    pub fn mentions(&self, name: &str) -> bool {
        self.fields.iter().any(|field| {
            field.name == name || matches!(field.kind.element(), Type::Record(inner) if inner.mentions(name))
        })
    }
}

impl Type {
    /// What is left after taking off lists and maps.
    pub fn element(&self) -> &Self {
        match self {
            Self::List { item, .. } | Self::Map(item) => item.element(),
            other => other,
        }
    }
}

impl Field {
    /// One spelling for all the values that mean the same: sets are sorted, and defaults and
    /// empty things are left out.
    pub(crate) fn canonical(&self, value: &Json) -> Option<Json> {
        self.without(value, &|_| true)
    }

    /// Like [`Field::canonical`], but the only defaults left out are those of switches. What
    /// remains asks for something, even if it is what a launch template would hold anyway.
    pub(crate) fn asked_for(&self, value: &Json) -> Option<Json> {
        self.without(value, &Json::is_boolean)
    }

    fn without(&self, value: &Json, droppable: &impl Fn(&Json) -> bool) -> Option<Json> {
        let is_default = self.default.as_ref() == Some(value) && droppable(value);
        Some(normal_form(&self.kind, value, droppable)).filter(|value| !is_default && !json::is_empty(value))
    }
}

fn normal_form(kind: &Type, value: &Json, droppable: &impl Fn(&Json) -> bool) -> Json {
    match (kind, value) {
        (Type::List { item, ordered, .. }, Json::Array(items)) => {
            let mut items: Vec<Json> =
                items.iter().map(|value| normal_form(item, value, droppable)).collect();
            if !ordered {
                items.sort_by_cached_key(Json::to_string);
                items.dedup();
            }
            items.into()
        }
        (Type::Record(record), Json::Object(entries)) => entries
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), record.field(key)?.without(value, droppable)?)))
            .collect(),
        _ => value.clone(),
    }
}

fn describe(schema: &Json, definitions: &Json) -> Result<Type, Inexpressible> {
    // An `Option` of a named type.
    if let Some([inner, null]) = schema["anyOf"].as_array().map(Vec::as_slice)
        && null["type"] == "null"
    {
        return describe(inner, definitions);
    }
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/$defs/")) {
        let definition = &definitions[name];
        return Ok(match definition["oneOf"].as_array() {
            Some(words) => Type::Word(vocabulary(name, definition, words)?),
            None => Type::Record(record(name, definition, definitions)?),
        });
    }
    // An `Option` of a plain type lists "null" second.
    Ok(match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("boolean") => Type::Boolean,
        Some("string") => Type::String,
        Some("integer") => Type::Integer {
            min: schema["minimum"].as_i64().unwrap_or(i32::MIN.into()),
            max: schema["maximum"].as_i64().unwrap_or(i32::MAX.into()),
        },
        Some("array") => Type::List {
            item: Box::new(describe(&schema["items"], definitions)?),
            max: schema["maxItems"].as_u64(),
            ordered: schema["uniqueItems"] != true,
        },
        Some("object") if !schema["additionalProperties"].is_null() => {
            Type::Map(Box::new(describe(&schema["additionalProperties"], definitions)?))
        }
        None if *schema == true => Type::Any,
        _ => return Err(Inexpressible(schema.clone())),
    })
}

fn record(name: &str, schema: &Json, definitions: &Json) -> Result<Record, Inexpressible> {
    let properties = schema["properties"].as_object().ok_or_else(|| Inexpressible(schema.clone()))?;
    let field = |(name, property): (&String, &Json)| {
        Ok(Field {
            name: name.clone(),
            description: description(property),
            kind: describe(property, definitions)?,
            required: schema["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name)),
            default: property.get("x-default").cloned(),
            word_for_unset: property["x-unset"].as_str().map(String::from),
            deprecation: property["x-deprecated"].as_str().map(String::from),
            secret: property["x-secret"] == true,
            plain: property["x-plain"] == true,
            foreign_name: serde_json::from_value(property["x-foreign"].clone()).ok(),
        })
    };
    let fields = properties.iter().map(field).collect::<Result<_, _>>()?;
    Ok(Record { name: name.into(), description: description(schema), fields })
}

fn vocabulary(name: &str, schema: &Json, words: &[Json]) -> Result<Vocabulary, Inexpressible> {
    let word = |word: &Json| match (word["title"].as_str(), word["const"].as_str()) {
        (Some(name), Some(value)) => {
            Ok(Word { name: name.into(), value: value.into(), description: description(word) })
        }
        _ => Err(Inexpressible(word.clone())),
    };
    let words = words.iter().map(word).collect::<Result<_, _>>()?;
    Ok(Vocabulary { name: name.into(), description: description(schema), words })
}

/// A doc comment with each paragraph on one line.
fn description(schema: &Json) -> String {
    let paragraphs = schema["description"].as_str().unwrap_or_default().split("\n\n");
    paragraphs.map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_pulumi_lacks_is_an_error() {
        #[derive(JsonSchema, serde::Serialize)]
        struct WithPair {
            pair: (i32, String),
        }
        assert!(Record::of::<WithPair>().is_err());
    }
}
