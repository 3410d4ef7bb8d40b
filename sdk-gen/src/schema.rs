//! The package as a whole: its resources, its functions, its configuration and its SDKs' settings.

use eksnodes_model::change::outputs::{Fallbacks, Outputs};
use eksnodes_model::config::Config;
use eksnodes_model::functions::{
    DrainForecast, DrainForecastQuery, InstanceTypeQuery, InstanceTypes, NodeImage, NodeImageQuery,
};
use eksnodes_model::inputs::Inputs;
use eksnodes_model::resolve::effects::{HeldIn, Setting};
use eksnodes_model::set::{NODE_GROUPS, SetInputs};
use eksnodes_model::value::types::{Inexpressible, Record};
use eksnodes_model::{
    GET_DRAIN_FORECAST, GET_INSTANCE_TYPES, GET_NODE_IMAGE, MANAGED_NODE_GROUP, NODE_GROUP_SET, PACKAGE,
};
use serde_json::{Value as Json, json};

use crate::languages;
use crate::types::{Direction, Types, required};

pub fn package() -> Result<Json, Inexpressible> {
    let mut types = Types::default();
    let config = Record::of::<Config>()?;
    let variables = types.properties(&config, Direction::Input);
    let resources = json!({
        MANAGED_NODE_GROUP: managed_node_group(&mut types)?,
        NODE_GROUP_SET: node_group_set(&mut types)?,
    });
    let functions = json!({
        GET_NODE_IMAGE: function(&Record::of::<NodeImageQuery>()?, &Record::of::<NodeImage>()?, &mut types),
        GET_DRAIN_FORECAST: function(&Record::of::<DrainForecastQuery>()?, &Record::of::<DrainForecast>()?, &mut types),
        GET_INSTANCE_TYPES: function(&Record::of::<InstanceTypeQuery>()?, &Record::of::<InstanceTypes>()?, &mut types),
    });
    Ok(json!({
        "name": PACKAGE,
        "displayName": "EKS Nodes",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Amazon EKS managed node groups that disturb nodes only when asked, and say so first.",
        "keywords": ["pulumi", "aws", "eks", "kubernetes", "category/cloud", "kind/native"],
        "license": env!("CARGO_PKG_LICENSE"),
        "config": {"variables": variables},
        "provider": {"description": config.description, "inputProperties": variables},
        "resources": resources,
        "functions": functions,
        "types": types.0,
        "language": languages::settings(),
    }))
}

fn managed_node_group(types: &mut Types) -> Result<Json, Inexpressible> {
    let (inputs, live) = (Record::of::<Inputs>()?, Record::of::<Outputs>()?);

    let mut input_properties = types.properties(&inputs, Direction::Input);
    for (name, property) in &mut input_properties {
        let Some(setting) = Setting::decided_by(name) else { continue };
        let description = property["description"].as_str().unwrap_or_default();
        property["description"] = format!("{description}\n\n{}", setting.on_change()).into();
        // Unlike `replaceOnChanges`, this only informs: it leaves the decision to Diff.
        if setting.held_in == HeldIn::Fixed && setting.inputs.len() == 1 && name != "launchTemplate" {
            property["willReplaceOnChanges"] = true.into();
        }
    }
    let mut properties = types.properties(&inputs, Direction::Output);
    properties.extend(types.properties(&live, Direction::Output));
    properties.extend(types.properties(&Record::of::<Fallbacks>()?, Direction::Output));

    Ok(json!({
        "description": inputs.description,
        "inputProperties": input_properties,
        "requiredInputs": required(&inputs),
        "properties": properties,
        "required": ([required(&inputs), required(&live)].concat()),
    }))
}

fn node_group_set(types: &mut Types) -> Result<Json, Inexpressible> {
    let inputs = Record::of::<SetInputs>()?;
    let node_groups = json!({
        "type": "object",
        "additionalProperties": {"$ref": format!("#/resources/{MANAGED_NODE_GROUP}")},
        "description": "The groups by name. A group with `zones` appears once for each zone, as `GROUP-ZONE`.",
    });
    Ok(json!({
        "isComponent": true,
        "description": inputs.description,
        "inputProperties": types.properties(&inputs, Direction::Input),
        "requiredInputs": required(&inputs),
        "properties": {NODE_GROUPS: node_groups},
        "required": [NODE_GROUPS],
    }))
}

fn function(arguments: &Record, result: &Record, types: &mut Types) -> Json {
    json!({
        "description": arguments.description,
        "inputs": {"properties": types.properties(arguments, Direction::Input), "required": required(arguments)},
        "outputs": {
            "description": result.description,
            "properties": types.properties(result, Direction::Output),
            "required": required(result),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_schema_is_current() {
        let committed: Json = serde_json::from_str(include_str!("../schema.json")).unwrap();
        assert!(committed == crate::published().unwrap(), "sdk-gen/schema.json is stale: run `make schema`");
    }

    #[test]
    fn every_property_type_and_word_is_documented() {
        let package = package().unwrap();
        let group = &package["resources"][MANAGED_NODE_GROUP];
        let types = package["types"].as_object().unwrap();
        let sets = [
            &package["config"]["variables"],
            &group["inputProperties"],
            &group["properties"],
            &package["types"],
        ];
        let sets = sets.into_iter().chain(types.values().map(|definition| &definition["properties"]));
        let words = types.values().filter_map(|definition| definition["enum"].as_array()).flatten();
        let described: Vec<&Json> =
            sets.filter_map(Json::as_object).flat_map(|set| set.values()).chain(words).collect();
        assert!(described.len() > 100);
        for item in described {
            let first_line =
                item["description"].as_str().and_then(|text| text.lines().next()).unwrap_or_default();
            assert!(first_line.ends_with('.') && !first_line.starts_with(' '), "undocumented: {item}");
        }
    }
}
