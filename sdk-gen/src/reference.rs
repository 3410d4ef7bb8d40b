//! `docs/reference.md`: the schema, as tables.

use eksnodes_model::{MANAGED_NODE_GROUP, PACKAGE};
use serde_json::Value as Json;

use crate::examples;

type Entry<'a> = (&'a String, &'a Json);

pub fn page(package: &Json) -> String {
    let subjects = || entries(&package["resources"]).chain(entries(&package["functions"]));
    let contents: Vec<String> = subjects().map(|(token, _)| link(token)).collect();
    let mut blocks = vec![
        "# Reference".to_owned(),
        "<!-- Written by `make schema`. To change it, edit the doc comments in provider/model. -->".to_owned(),
        format!("{}, [Configuration](#configuration), [Types](#types)", contents.join(", ")),
        "Names are as in TypeScript and YAML. Python has them in snake case, and Go with a capital. A *plain* \
         value cannot be another resource's output. Where a type is a set of words, a string will do."
            .to_owned(),
    ];
    blocks.extend(entries(&package["resources"]).flat_map(resource));
    blocks.extend(entries(&package["functions"]).flat_map(function));
    blocks.extend([
        "## Configuration".to_owned(),
        prose(&package["provider"]).to_owned(),
        format!("Set these as `{PACKAGE}:NAME` in the stack's config, or on a `Provider`."),
        table("Setting", entries(&package["config"]["variables"]), &package["config"]["defaults"]),
        "## Types".to_owned(),
    ]);
    let group_inputs = &package["resources"][MANAGED_NODE_GROUP]["inputProperties"];
    blocks.extend(entries(&package["types"]).flat_map(|entry| named_type(entry, group_inputs)));
    blocks.join("\n\n") + "\n"
}

fn resource((token, resource): Entry) -> Vec<String> {
    let inputs = &resource["inputProperties"];
    let kind = if resource["isComponent"] == true { "Component" } else { "Resource" };
    let mut blocks = vec![
        format!("## {}", name(token)),
        format!("{kind} `{token}`. {}", prose(resource)),
        table("Input", entries(inputs), &resource["requiredInputs"]),
    ];
    let (echoed, own): (Vec<_>, Vec<_>) =
        entries(&resource["properties"]).partition(|it| repeats(*it, inputs));
    if !echoed.is_empty() {
        blocks
            .push("The inputs are outputs too, unless this table gives the name another meaning.".to_owned());
    }
    blocks.push(table("Output", own, &Json::Null));
    blocks
}

fn function((token, function): Entry) -> Vec<String> {
    let inputs = &function["inputs"];
    vec![
        format!("## {}", name(token)),
        format!("Function `{token}`. {}", prose(function)),
        table("Argument", entries(&inputs["properties"]), &inputs["required"]),
        table("Result", entries(&function["outputs"]["properties"]), &Json::Null),
    ]
}

fn named_type((token, definition): Entry, group_inputs: &Json) -> Vec<String> {
    let mut blocks = vec![format!("### {}", name(token)), prose(definition).to_owned()];
    if let Some(words) = definition["enum"].as_array() {
        let rows =
            words.iter().map(|word| format!("\n| `{}` | {} |", text(&word["value"]), cell(prose(word))));
        blocks.push(format!("| Value | Meaning |\n|---|---|{}", rows.collect::<String>()));
        return blocks;
    }
    let properties = &definition["properties"];
    let (shared, own): (Vec<_>, Vec<_>) = entries(properties).partition(|it| repeats(*it, group_inputs));
    if shared.len() > own.len() {
        let names: Vec<String> = shared.iter().map(|(name, _)| format!("`{name}`")).collect();
        blocks.push(format!("As in {}: {}.", link(MANAGED_NODE_GROUP), names.join(", ")));
        blocks.push(table("Field", own, &definition["required"]));
    } else {
        blocks.push(table("Field", entries(properties), &definition["required"]));
    }
    blocks
}

/// Whether `others` has a property of this name, whose description says all that this one's does.
fn repeats((name, property): Entry, others: &Json) -> bool {
    others.get(name).is_some_and(|other| prose(other).starts_with(prose(property)))
}

/// The required properties come first.
fn table<'a>(heading: &str, properties: impl IntoIterator<Item = Entry<'a>>, required: &Json) -> String {
    let is_required = |name: &str| required.as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let mut properties = Vec::from_iter(properties);
    properties.sort_by_key(|(name, _)| (!is_required(name), name.to_lowercase()));
    let rows = properties.into_iter().map(|(name, property)| {
        let marks = [
            (is_required(name), ", required"),
            (property["plain"] == true, ", plain"),
            (property["secret"] == true, ", secret"),
        ];
        let marks: String = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect();
        let advice =
            property["deprecationMessage"].as_str().map(|advice| format!("**Deprecated.** {advice} "));
        let description = cell(&(advice.unwrap_or_default() + prose(property)));
        format!("\n| `{name}` | {}{marks} | {description} |", type_of(property))
    });
    format!("| {heading} | Type | Description |\n|---|---|---|{}", rows.collect::<String>())
}

fn type_of(property: &Json) -> String {
    let mut alternatives = property["oneOf"].as_array().into_iter().flatten().chain([property]);
    match (alternatives.find_map(|it| it["$ref"].as_str()), text(&property["type"])) {
        (Some("pulumi.json#/Any"), _) => "any".to_owned(),
        (Some(reference), _) => link(reference),
        (None, "array") => format!("list of {}", type_of(&property["items"])),
        (None, "object") => format!("map of {}", type_of(&property["additionalProperties"])),
        (None, primitive) => primitive.to_owned(),
    }
}

fn entries(object: &Json) -> impl Iterator<Item = Entry<'_>> {
    object.as_object().into_iter().flatten()
}

fn name(token: &str) -> &str {
    token.rsplit_once(':').map_or(token, |(_, name)| name)
}

fn link(token: &str) -> String {
    format!("[{}](#{})", name(token), name(token).to_lowercase())
}

/// An item's description, up to its examples.
fn prose(item: &Json) -> &str {
    let description = text(&item["description"]);
    description.split_once(examples::START).map_or(description, |(prose, _)| prose)
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

fn cell(prose: &str) -> String {
    prose.replace("\n\n", "<br>").replace('\n', " ").replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_page_is_current() {
        let is_current = include_str!("../../docs/reference.md") == page(&crate::published().unwrap());
        assert!(is_current, "docs/reference.md is stale: run `make schema`");
    }

    #[test]
    fn every_link_leads_to_a_heading() {
        let page = page(&crate::published().unwrap());
        let anchors: Vec<&str> =
            page.split("](#").skip(1).filter_map(|rest| rest.split(')').next()).collect();
        assert!(anchors.len() > 30);
        let lowercase = page.to_lowercase();
        for anchor in anchors {
            assert_eq!(lowercase.matches(&format!("# {anchor}\n")).count(), 1, "headings named {anchor}");
        }
    }
}
