//! Writing a JSON tree as the XML of the Query protocols.

use quick_xml::escape::escape;
use serde_json::Value;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// `item` is the name of list elements: `item` for EC2 and `member` for the others.
pub(super) fn document(root: &str, content: &Value, item: &str) -> String {
    format!("{DECLARATION}\n{}", element(root, content, item))
}

/// The same, with the root's children in the given order.
pub(super) fn document_of(root: &str, children: &[(&str, &Value)], item: &str) -> String {
    let content = String::from_iter(children.iter().map(|(name, value)| element(name, value, item)));
    format!("{DECLARATION}\n<{root}>{content}</{root}>")
}

fn element(name: &str, value: &Value, item: &str) -> String {
    let content = match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| element(name, field, item)).collect(),
        Value::Array(members) => {
            // The one list in EC2's replies whose elements have a name of their own.
            let member_name = if name == "groupSet" { "groupId" } else { item };
            members.iter().map(|member| element(member_name, member, item)).collect()
        }
        Value::String(text) => escape(text).into_owned(),
        scalar => scalar.to_string(),
    };
    format!("<{name}>{content}</{name}>")
}
