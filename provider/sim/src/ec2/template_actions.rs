//! The calls that create, read and delete launch templates.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::filter::{Entry, Listing};
use super::tagging::{self, TagSpecification};
use super::template::{Selector, check_name};
use super::{LaunchTemplate, TemplateData, TemplateVersion};
use crate::clock;
use crate::error::code::{INVALID_COMBINATION, INVALID_VALUE, MISSING_PARAMETER};
use crate::error::{Result, ensure};
use crate::region::Region;

const MAX_TEMPLATES: usize = 5000;
const MAX_VERSIONS: usize = 10_000;
const MAX_DELETIONS: usize = 200;

/// What the two calls that make a version have in common.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NewVersion {
    version_description: Option<String>,
    #[serde(default)]
    launch_template_data: Map<String, Value>,
}

impl NewVersion {
    /// Each field that is sent replaces the source's whole. Also returns EC2's warning, if any.
    fn build(self, source: Option<&Value>) -> Result<(TemplateVersion, Option<Value>)> {
        let description = self.version_description;
        let length = description.as_ref().map_or(0, |text| text.chars().count());
        ensure!(length <= 255, INVALID_VALUE, "A version description can have at most 255 characters");
        ensure!(!self.launch_template_data.is_empty(), MISSING_PARAMETER, "LaunchTemplateData needs a field");

        let mut fields = source.and_then(Value::as_object).cloned().unwrap_or_default();
        fields.extend(self.launch_template_data);
        let data = Value::Object(fields);
        let warning = TemplateData::parse(&data)?.warning();
        Ok((TemplateVersion { description, data, created_at: clock::now() }, warning))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Create {
    launch_template_name: String,
    #[serde(default)]
    tag_specification: Vec<TagSpecification>,
    #[serde(flatten)]
    version: NewVersion,
}

pub(super) fn create(region: &mut Region, request: Create) -> Result<Value> {
    let name = request.launch_template_name;
    check_name(&name)?;
    ensure!(
        region.templates.by_name(&name).is_err(),
        "InvalidLaunchTemplateName.AlreadyExistsException",
        "The launch template name {name} is taken"
    );
    ensure!(region.templates.all.len() < MAX_TEMPLATES, "LaunchTemplateLimitExceeded", "Too many templates");
    let tags = tagging::on_creation(&request.tag_specification, "launch-template")?;
    let (version, warning) = request.version.build(None)?;

    let template = LaunchTemplate {
        id: region.ids.ec2("lt"),
        name,
        tags,
        default_version: 1,
        created_at: version.created_at,
        versions: BTreeMap::from([(1, version)]),
        versions_created: 1,
    };
    let reply = json!({ "launchTemplate": template.description(), "warning": warning });
    region.templates.all.push(template);
    Ok(reply)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct CreateVersion {
    source_version: Option<String>,
    #[serde(flatten)]
    template: Selector,
    #[serde(flatten)]
    version: NewVersion,
}

pub(super) fn create_version(region: &mut Region, request: CreateVersion) -> Result<Value> {
    let template = region.templates.select(&request.template)?;
    ensure!(
        template.versions.len() < MAX_VERSIONS,
        "VersionLimitExceeded",
        "The template has too many versions"
    );
    let source = request.source_version.map(|version| template.version(&version)).transpose()?;
    let (version, warning) = request.version.build(source.map(|(_, source)| &source.data))?;

    template.versions_created += 1;
    let description = template.version_description(template.versions_created, &version);
    template.versions.insert(template.versions_created, version);
    Ok(json!({ "launchTemplateVersion": description, "warning": warning }))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Modify {
    set_default_version: Option<String>,
    #[serde(flatten)]
    template: Selector,
}

pub(super) fn modify(region: &mut Region, request: Modify) -> Result<Value> {
    let template = region.templates.select(&request.template)?;
    if let Some(version) = request.set_default_version {
        template.default_version = template.version(&version)?.0;
    }
    Ok(json!({ "launchTemplate": template.description() }))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Describe {
    #[serde(default)]
    launch_template_id: Vec<String>,
    #[serde(default)]
    launch_template_name: Vec<String>,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe(region: &mut Region, request: Describe) -> Result<Value> {
    let Describe { launch_template_id: ids, launch_template_name: names, listing } = request;
    ensure!(ids.is_empty() || names.is_empty(), INVALID_COMBINATION, "Give ids or names, not both");
    let copies = Vec::from_iter(region.groups().map(|group| group.template_copy.clone()));
    let mut ordinary = ids.iter().filter(|id| copies.iter().all(|copy| copy.id != **id));
    ordinary.try_for_each(|id| region.templates.by_id(id).map(drop))?;
    names.iter().try_for_each(|name| region.templates.by_name(name).map(drop))?;

    let wants_all = ids.is_empty() && names.is_empty();
    let wanted = region
        .templates
        .all
        .iter()
        .chain(&copies)
        .filter(|it| wants_all || ids.contains(&it.id) || names.contains(&it.name));
    let entries = wanted.map(|template| Entry {
        tags: template.tags.clone(),
        ..Entry::new(template.description(), &[("launch-template-name", &template.name)])
    });
    listing.reply(region, "launchTemplates", 1..=200, entries)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DescribeVersions {
    #[serde(default)]
    launch_template_version: Vec<String>,
    min_version: Option<String>,
    max_version: Option<String>,
    #[serde(flatten)]
    template: Selector,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe_versions(region: &mut Region, request: DescribeVersions) -> Result<Value> {
    let template = &*region.templates.select(&request.template)?;
    let named = request.launch_template_version.iter().map(|version| Ok(template.version(version)?.0));
    let named = named.collect::<Result<BTreeSet<u64>>>()?;
    let bound = |version: Option<String>, open| version.map_or(Ok(open), |version| template.number(&version));
    let range = bound(request.min_version, 0)?..=bound(request.max_version, u64::MAX)?;

    let is_wanted = |number: &u64| range.contains(number) && (named.is_empty() || named.contains(number));
    let entries =
        template.versions.iter().filter(|(number, _)| is_wanted(number)).map(|(number, version)| {
            let is_default = (*number == template.default_version).to_string();
            Entry::new(template.version_description(*number, version), &[("is-default-version", &is_default)])
        });
    let entries: Vec<Entry> = entries.collect();
    request.listing.reply(region, "launchTemplateVersionSet", 1..=200, entries)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DeleteVersions {
    #[serde(default)]
    launch_template_version: Vec<String>,
    #[serde(flatten)]
    template: Selector,
}

/// EC2 does not protect a version that a node group uses, and neither does this.
pub(super) fn delete_versions(region: &mut Region, request: DeleteVersions) -> Result<Value> {
    let versions = request.launch_template_version;
    ensure!(!versions.is_empty(), MISSING_PARAMETER, "The request must name a version");
    ensure!(
        versions.len() <= MAX_DELETIONS,
        INVALID_VALUE,
        "A call deletes at most {MAX_DELETIONS} versions"
    );
    let undeletable = region.templates.undeletable.clone();
    let template = region.templates.select(&request.template)?;
    let numbers = versions.iter().map(|version| template.number(version)).collect::<Result<Vec<_>>>()?;
    ensure!(
        !numbers.contains(&template.default_version),
        INVALID_VALUE,
        "The default version cannot be deleted"
    );

    let (mut deleted, mut failed) = (Vec::new(), Vec::new());
    for number in numbers {
        let mut item = json!({
            "launchTemplateId": template.id,
            "launchTemplateName": template.name,
            "versionNumber": number,
        });
        let (code, message) = if undeletable.contains(&number) {
            ("unexpectedError", "The simulator was told to fail this version")
        } else if template.versions.remove(&number).is_none() {
            ("launchTemplateVersionDoesNotExist", "The version does not exist")
        } else {
            deleted.push(item);
            continue;
        };
        item["responseError"] = json!({ "code": code, "message": message });
        failed.push(item);
    }
    Ok(json!({
        "successfullyDeletedLaunchTemplateVersionSet": deleted,
        "unsuccessfullyDeletedLaunchTemplateVersionSet": failed,
    }))
}

pub(super) fn delete(region: &mut Region, selector: Selector) -> Result<Value> {
    let template = region.templates.select(&selector)?;
    let (id, description) = (template.id.clone(), template.description());
    region.templates.all.retain(|template| template.id != id);
    Ok(json!({ "launchTemplate": description }))
}
