//! Launch templates, and finding one or its version by any of their names.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::tagging::tag_set;
use super::template_data::echo;
use crate::error::code::{INVALID_COMBINATION, INVALID_VALUE, MISSING_PARAMETER};
use crate::error::{Result, ensure, refuse};
use crate::{Tags, clock, ids};

/// An EC2 launch template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchTemplate {
    pub id: String,
    pub name: String,
    pub tags: Tags,
    pub default_version: u64,
    /// The versions that have not been deleted, by number.
    pub versions: BTreeMap<u64, TemplateVersion>,
    /// How many versions it has ever had. Numbers are not reused.
    pub versions_created: u64,
    pub(super) created_at: u64,
}

/// One version of a [`LaunchTemplate`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateVersion {
    pub description: Option<String>,
    /// `LaunchTemplateData` as it was sent, in the shape of [`Call::params`](crate::Call::params).
    pub data: Value,
    pub(super) created_at: u64,
}

impl LaunchTemplate {
    /// EKS's copy for the group with this `uuid`. It can be listed, and nothing more.
    pub(crate) fn of_eks(uuid: &str, tags: Tags) -> Self {
        Self {
            id: ids::Ids::seeded_by(uuid).ec2("lt"),
            name: format!("eks-{uuid}"),
            tags,
            default_version: 1,
            versions: BTreeMap::new(),
            versions_created: 1,
            created_at: clock::now(),
        }
    }

    pub fn latest_version(&self) -> u64 {
        self.versions.keys().next_back().copied().unwrap_or(self.default_version)
    }

    /// The number that `$Latest`, `$Default` or a numeral stands for, whether or not it exists.
    pub(super) fn number(&self, version: &str) -> Result<u64> {
        match (version, version.parse()) {
            ("$Latest", _) => Ok(self.latest_version()),
            ("$Default", _) => Ok(self.default_version),
            (_, Ok(number)) => Ok(number),
            _ => refuse!(INVALID_VALUE, "'{version}' is not a launch template version"),
        }
    }

    pub(crate) fn version(&self, version: &str) -> Result<(u64, &TemplateVersion)> {
        let number = self.number(version)?;
        match self.versions.get(&number) {
            Some(found) => Ok((number, found)),
            None => refuse!(
                "InvalidLaunchTemplateId.VersionNotFound",
                "Launch template {} has no version {number}",
                self.id
            ),
        }
    }

    pub(super) fn description(&self) -> Value {
        json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "createTime": clock::iso8601(self.created_at),
            "defaultVersionNumber": self.default_version,
            "latestVersionNumber": self.latest_version(),
            "tagSet": tag_set(&self.tags),
        })
    }

    pub(super) fn version_description(&self, number: u64, version: &TemplateVersion) -> Value {
        json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "versionNumber": number,
            "versionDescription": version.description,
            "createTime": clock::iso8601(version.created_at),
            "defaultVersion": number == self.default_version,
            "launchTemplateData": echo(&version.data),
        })
    }
}

#[derive(Default)]
pub(crate) struct Templates {
    pub all: Vec<LaunchTemplate>,
    /// Version numbers that a fault makes the current call fail to delete.
    pub undeletable: Vec<u64>,
}

/// The way in which a call names its template.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Selector {
    launch_template_id: Option<String>,
    launch_template_name: Option<String>,
}

impl Templates {
    pub fn by_id(&mut self, id: &str) -> Result<&mut LaunchTemplate> {
        ensure!(
            ids::is_well_formed(id, "lt"),
            "InvalidLaunchTemplateId.Malformed",
            "'{id}' is not a template id"
        );
        match self.all.iter_mut().find(|template| template.id == id) {
            Some(template) => Ok(template),
            None => refuse!("InvalidLaunchTemplateId.NotFound", "Launch template {id} does not exist"),
        }
    }

    pub fn by_name(&mut self, name: &str) -> Result<&mut LaunchTemplate> {
        check_name(name)?;
        match self.all.iter_mut().find(|template| template.name == name) {
            Some(template) => Ok(template),
            None => refuse!(
                "InvalidLaunchTemplateName.NotFoundException",
                "Launch template {name} does not exist"
            ),
        }
    }

    pub(super) fn select(&mut self, selector: &Selector) -> Result<&mut LaunchTemplate> {
        match (&selector.launch_template_id, &selector.launch_template_name) {
            (Some(id), None) => self.by_id(id),
            (None, Some(name)) => self.by_name(name),
            (Some(_), Some(_)) => {
                refuse!(INVALID_COMBINATION, "Give the template's id or its name, not both")
            }
            (None, None) => refuse!(MISSING_PARAMETER, "Give the template's id or its name"),
        }
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "().-/_".contains(c);
    ensure!(
        (3..=128).contains(&name.len()) && name.chars().all(is_allowed),
        "InvalidLaunchTemplateName.MalformedException",
        "A launch template name must have 3 to 128 letters, digits or ().-/_"
    );
    Ok(())
}
