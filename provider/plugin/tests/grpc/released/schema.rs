//! A program that was written for a released schema still compiles against today's.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::fixture;

pub const TODAY: &str = include_str!("../../../../../sdk-gen/schema.json");

fn released(version: &str) -> Json {
    fixture::read(version, fixture::SCHEMA).parse().unwrap()
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn names(list: &Json) -> BTreeSet<&str> {
    items(list).filter_map(Json::as_str).collect()
}

/// What a property's type in an SDK follows from.
fn type_of(property: &Json) -> Json {
    let part = |key: &str| property.get(key).map(type_of);
    let choices = Vec::from_iter(items(&property["oneOf"]).map(type_of));
    let flags = ["plain", "secret"].map(|flag| property[flag] == true);
    json!([property["type"], property["$ref"], flags, part("items"), part("additionalProperties"), choices])
}

/// Who fills in an object's properties. A named type can serve both.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
    Both,
}

/// Every way in which `new` would break a program that was written for `old`.
fn breaks(old: &Json, new: &Json) -> Vec<String> {
    const INPUTS: [&str; 2] = ["inputProperties", "requiredInputs"];
    const PROPERTIES: [&str; 2] = ["properties", "required"];

    let mut found = compare("config", &old["config"], &new["config"], ["variables", "defaults"], Side::Input);
    found.extend(compare("provider", &old["provider"], &new["provider"], INPUTS, Side::Input));
    for section in ["resources", "functions", "types"] {
        for (token, old) in entries(&old[section]) {
            let Some(new) = new[section].get(token) else {
                found.push(format!("{token} is gone"));
                continue;
            };
            if ["type", "isComponent"].iter().any(|key| old[key] != new[key]) {
                found.push(format!("{token} is of another kind"));
            }
            let (inputs, outputs) = (format!("{token} input"), format!("{token} output"));
            found.extend(match section {
                "resources" => [
                    compare(&inputs, old, new, INPUTS, Side::Input),
                    compare(&outputs, old, new, PROPERTIES, Side::Output),
                ]
                .concat(),
                "functions" => [
                    compare(&inputs, &old["inputs"], &new["inputs"], PROPERTIES, Side::Input),
                    compare(&outputs, &old["outputs"], &new["outputs"], PROPERTIES, Side::Output),
                ]
                .concat(),
                _ => [compare(token, old, new, PROPERTIES, Side::Both), lost_words(token, old, new)].concat(),
            });
        }
    }
    found
}

fn compare(
    place: &str,
    old: &Json,
    new: &Json,
    [properties, required]: [&str; 2],
    side: Side,
) -> Vec<String> {
    let mut found = Vec::new();
    for (name, was) in entries(&old[properties]) {
        match new[properties].get(name) {
            None => found.push(format!("{place} {name} is gone")),
            Some(now) if type_of(now) != type_of(was) => {
                found.push(format!("{place} {name} has another type"))
            }
            Some(_) => {}
        }
    }
    let (was, now) = (names(&old[required]), names(&new[required]));
    if side != Side::Output {
        found.extend(now.difference(&was).map(|name| format!("{place} {name} is now required")));
    }
    if side != Side::Input {
        found.extend(was.difference(&now).map(|name| format!("{place} {name} may now be absent")));
    }
    found
}

/// A word's name is its constant in the SDKs.
fn lost_words(token: &str, old: &Json, new: &Json) -> Vec<String> {
    let is_kept = |was: &Json| {
        items(&new["enum"]).any(|now| now["name"] == was["name"] && now["value"] == was["value"])
    };
    let lost = items(&old["enum"]).filter(|word| !is_kept(word));
    lost.map(|word| format!("{token} word {} is gone", word["value"])).collect()
}

#[test]
fn todays_schema_keeps_all_that_was_released() {
    for version in fixture::versions() {
        assert_eq!(breaks(&released(&version), &TODAY.parse().unwrap()), [""; 0], "since {version}");
    }
}

/// What [`breaks`] finds once the value at `path` is replaced, or removed by a `null`.
fn found_after(path: &str, value: Json) -> String {
    let old = released("0.1.0");
    let mut new = old.clone();
    let pointer = format!("/{}", path.replace('@', "eksnodes:index:"));
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let parent = new.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    if value.is_null() {
        parent.remove(key).unwrap();
    } else {
        parent.insert(key.into(), value);
    }
    breaks(&old, &new).join("; ").replace("eksnodes:index:", "")
}

#[test]
fn the_comparison_catches_each_kind_of_break() {
    let cases = json!([
        ["resources/@NodeGroupSet", null, "NodeGroupSet is gone"],
        ["functions/@getNodeImage", null, "getNodeImage is gone"],
        ["types/@Volume", null, "Volume is gone"],
        ["resources/@NodeGroupSet/isComponent", null, "NodeGroupSet is of another kind"],
        ["resources/@ManagedNodeGroup/inputProperties/gpu", null, "ManagedNodeGroup input gpu is gone"],
        ["resources/@ManagedNodeGroup/properties/imageId", null, "ManagedNodeGroup output imageId is gone"],
        ["functions/@getNodeImage/inputs/properties/version", null, "getNodeImage input version is gone"],
        ["functions/@getNodeImage/outputs/properties/imageId", null, "getNodeImage output imageId is gone"],
        ["types/@Volume/properties/iops", null, "Volume iops is gone"],
        ["types/@VolumeType/enum/0/value", "gp4", "VolumeType word \"gp3\" is gone"],
        ["types/@VolumeType/enum/0/name", "Fast", "VolumeType word \"gp3\" is gone"],
        ["config/variables/region", null, "config region is gone"],
        ["provider/inputProperties/region", null, "provider region is gone"],
        ["config/variables/token/secret", null, "config token has another type"],
        [
            "config/variables/defaultTags/additionalProperties/type",
            "integer",
            "config defaultTags has another type"
        ],
        ["config/variables/assumeRole/$ref", "pulumi.json#/Any", "config assumeRole has another type"],
        ["config/variables/maxDisruption/oneOf", null, "config maxDisruption has another type"],
        ["types/@Volume/properties/iops/type", "string", "Volume iops has another type"],
        ["types/@Hook/properties/roles/items/type", "integer", "Hook roles has another type"],
        [
            "resources/@NodeGroupSet/inputProperties/groups/plain",
            null,
            "NodeGroupSet input groups has another type"
        ],
        [
            "resources/@NodeGroupSet/requiredInputs",
            ["defaults"],
            "NodeGroupSet input defaults is now required"
        ],
        [
            "functions/@getInstanceTypes/inputs/required",
            ["gpus"],
            "getInstanceTypes input gpus is now required"
        ],
        ["types/@Volume/required", ["iops"], "Volume iops is now required"],
        ["config/defaults", ["region"], "config region is now required"],
        ["provider/requiredInputs", ["region"], "provider region is now required"],
        ["resources/@NodeGroupSet/required", [], "NodeGroupSet output nodeGroups may now be absent"],
    ]);
    for case in items(&cases) {
        assert_eq!(found_after(case[0].as_str().unwrap(), case[1].clone()), case[2]);
    }
}

#[test]
fn the_comparison_allows_additions_and_new_prose() {
    for (path, value) in [
        ("functions/@getMore", json!({})),
        ("types/@Volume/properties/more", json!({"type": "string"})),
        ("types/@Volume/properties/iops/description", json!("Other words.")),
        ("resources/@NodeGroupSet/requiredInputs", json!([])),
    ] {
        assert_eq!(found_after(path, value), "");
    }
}
