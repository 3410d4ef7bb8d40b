//! SSM: the public parameters through which AWS announces node images.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::{AmiType, Family, Image, Images, Minor};
use crate::error::{Result, ensure, refuse};
use crate::region::Region;
use crate::wire::Request;

pub(crate) fn answer(region: &mut Region, request: &Request) -> Result<Value> {
    match request.action.as_str() {
        "GetParameter" => region.run(request, get_parameter),
        "GetParameters" => region.run(request, get_parameters),
        _ => Err(request.unsupported()),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct GetParameter {
    name: String,
}

fn get_parameter(region: &mut Region, GetParameter { name }: GetParameter) -> Result<Value> {
    match parameter(region, &name) {
        Some(parameter) => Ok(json!({ "Parameter": parameter })),
        None => refuse!("ParameterNotFound", "There is no parameter {name}"),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct GetParameters {
    names: Vec<String>,
}

fn get_parameters(region: &mut Region, GetParameters { mut names }: GetParameters) -> Result<Value> {
    ensure!((1..=10).contains(&names.len()), "ValidationException", "Names must have 1 to 10 members");
    // AWS answers in alphabetical order, not in the order asked.
    names.sort();
    names.dedup();
    let found: Vec<_> = names.iter().filter_map(|name| parameter(region, name)).collect();
    names.retain(|name| parameter(region, name).is_none());
    Ok(json!({ "Parameters": found, "InvalidParameters": names }))
}

fn parameter(region: &Region, name: &str) -> Option<Value> {
    let names_a_release = name.ends_with("/release_version") || name.ends_with("/image_version");
    let is_dated = !name.contains("/recommended/") && !name.contains("/latest/");
    if names_a_release && is_dated && !region.options.names_dated_releases {
        return None;
    }
    Some(json!({
        "Name": name,
        "Value": value(&region.images, name)?,
        "Type": "String",
        "DataType": "text",
        "Version": 1,
        "ARN": format!("arn:aws:ssm:{}::parameter{name}", region.name),
    }))
}

fn value(images: &Images, name: &str) -> Option<String> {
    let minor: Minor = name.split(['/', '-']).find_map(|word| word.parse().ok())?;
    AmiType::ALL.iter().find_map(|ami_type| {
        let rest = name.strip_prefix(&ami_type.parameter_path(minor))?;
        let steps: Vec<&str> =
            if rest.is_empty() { Vec::new() } else { rest.strip_prefix('/')?.split('/').collect() };
        let find = |newest: &str, is_named: fn(&Image, &str) -> bool| {
            let selector = *steps.first()?;
            images
                .releases(ami_type, minor)
                .filter(|image| selector == newest || is_named(image, selector))
                .last()
        };
        match ami_type.family {
            Family::Al2 | Family::Al2023 => {
                amazon_linux(find("recommended", |image, name| image.name == name)?, &steps[1..])
            }
            Family::Bottlerocket => bottlerocket(find("latest", is_bottlerocket_version)?, &steps[1..]),
            Family::Windows => windows(images.releases(ami_type, minor).last()?, &steps),
            Family::Other => None,
        }
    })
}

fn summary(image: &Image) -> Value {
    json!({
        "schema_version": "2",
        "image_id": image.id,
        "image_name": image.name,
        "release_version": image.release(),
    })
}

fn amazon_linux(image: &Image, steps: &[&str]) -> Option<String> {
    match steps {
        [] => Some(summary(image).to_string()),
        [field] => summary(image).get(field)?.as_str().map(str::to_owned),
        _ => None,
    }
}

/// Bottlerocket lists a release both with and without its commit hash.
fn is_bottlerocket_version(image: &Image, version: &str) -> bool {
    image.release() == version || image.release().split('-').next() == Some(version)
}

fn bottlerocket(image: &Image, steps: &[&str]) -> Option<String> {
    match steps {
        ["image_id"] => Some(image.id.clone()),
        ["image_version"] => Some(image.release().to_owned()),
        _ => None,
    }
}

/// Windows announces only its newest image, and gives the release only inside the summary.
fn windows(image: &Image, steps: &[&str]) -> Option<String> {
    match steps {
        [] => Some(summary(image).to_string()),
        ["image_id"] => Some(image.id.clone()),
        _ => None,
    }
}
