//! The model's types in the dialect of Pulumi's schema.

use eksnodes_model::PACKAGE;
use eksnodes_model::value::Object;
use eksnodes_model::value::types::{Field, Record, Type, Vocabulary};
use serde_json::{Value as Json, json};

/// Python's SDK throws on an output outside its enum, so only inputs refer to enums.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Input,
    Output,
}

/// The named types that the properties converted so far refer to.
#[derive(Default)]
pub struct Types(pub Object);

impl Types {
    pub fn properties(&mut self, record: &Record, direction: Direction) -> Object {
        record.fields.iter().map(|field| (field.name.clone(), self.property(field, direction))).collect()
    }

    fn property(&mut self, field: &Field, direction: Direction) -> Json {
        let mut property = self.reference(&field.kind, direction);
        // A `default` in the schema would be filled in by the SDKs, and hide that an input is unset.
        property["description"] = match &field.default {
            Some(Json::String(word)) => format!("{} Defaults to `{word}`.", field.description),
            Some(value) => format!("{} Defaults to `{value}`.", field.description),
            None => field.description.clone(),
        }
        .into();
        if let Some(advice) = &field.deprecation {
            property["deprecationMessage"] = advice.as_str().into();
        }
        if field.secret {
            property["secret"] = true.into();
        }
        if field.plain {
            property["plain"] = true.into();
            for element in ["items", "additionalProperties"] {
                property.get_mut(element).into_iter().for_each(|element| element["plain"] = true.into());
            }
        }
        property
    }

    fn reference(&mut self, kind: &Type, direction: Direction) -> Json {
        match kind {
            Type::Boolean => json!({"type": "boolean"}),
            Type::Integer { .. } => json!({"type": "integer"}),
            Type::String => json!({"type": "string"}),
            Type::Word(_) if direction == Direction::Output => json!({"type": "string"}),
            Type::Word(vocabulary) => {
                let named = self.define(&vocabulary.name, enumeration(vocabulary));
                json!({"type": "string", "oneOf": [{"type": "string"}, {"type": "string", "$ref": named}]})
            }
            Type::List { item, .. } => json!({"type": "array", "items": self.reference(item, direction)}),
            Type::Map(item) => {
                json!({"type": "object", "additionalProperties": self.reference(item, direction)})
            }
            Type::Any => json!({"$ref": "pulumi.json#/Any"}),
            // One object type serves both directions. The generators read its unions as strings
            // on the way out.
            Type::Record(record) => {
                let definition = json!({
                    "type": "object",
                    "description": record.description,
                    "properties": self.properties(record, Direction::Input),
                    "required": required(record),
                });
                json!({"$ref": self.define(&record.name, definition)})
            }
        }
    }

    fn define(&mut self, name: &str, definition: Json) -> String {
        let token = format!("{PACKAGE}:index:{name}");
        self.0.insert(token.clone(), definition);
        format!("#/types/{token}")
    }
}

pub fn required(record: &Record) -> Vec<&str> {
    record.fields.iter().filter(|field| field.required).map(|field| field.name.as_str()).collect()
}

fn enumeration(vocabulary: &Vocabulary) -> Json {
    let words = vocabulary.words.iter();
    let words =
        words.map(|word| json!({"name": word.name, "value": word.value, "description": word.description}));
    json!({"type": "string", "description": vocabulary.description, "enum": words.collect::<Json>()})
}
