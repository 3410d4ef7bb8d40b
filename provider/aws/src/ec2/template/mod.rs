//! Launch templates and their versions.

mod copy;
mod merge;
mod read;
mod write;

use aws_sdk_ec2::{Client, types as ec2};
use eksnodes_model::cloud::{MapChange, NewVersion, Template, TemplateRef, TemplateVersion};
use eksnodes_model::eks::naming;
use eksnodes_model::value::TextMap;

use super::{filter, tag_list, tag_map, tags_on_creation};
use crate::error::{Result, found, present};
use crate::{Aws, unless_empty};

const DESCRIBE: &str = "ec2:DescribeLaunchTemplates";
const DESCRIBE_VERSIONS: &str = "ec2:DescribeLaunchTemplateVersions";
const MOST_VERSIONS_PER_DELETE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TemplateKey {
    Id(String),
    Name(String),
}

/// All that a version holds, for deriving others from it. It may hold secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct SourceData(Box<ec2::RequestLaunchTemplateData>);

pub struct VersionMade {
    pub made: TemplateRef,
    /// What EC2 accepted, but expects to fail at launch.
    pub warnings: Vec<String>,
}

impl Aws {
    /// The template without its versions.
    pub async fn template(&self, id: &str) -> Result<Option<Template>> {
        let send = |ec2: &Client| ec2.describe_launch_templates().launch_template_ids(id).send();
        let answer = found(self.ec2.call(DESCRIBE, send).await)?;
        Ok(answer.and_then(|answer| answer.launch_templates?.into_iter().find_map(template)))
    }

    /// The templates that we built, without their versions, that have a tag with this key.
    pub async fn templates_tagged(&self, key: &str) -> Result<Vec<Template>> {
        let filter = filter("tag-key", &[key.into()]);
        let list = |ec2: &Client| {
            ec2.describe_launch_templates().filters(filter).into_paginator().items().send().try_collect()
        };
        let mut tagged = self.ec2.call(DESCRIBE, list).await?;
        tagged.retain(|found| found.launch_template_name().is_some_and(naming::is_companion));
        Ok(tagged.into_iter().filter_map(template).collect())
    }

    /// Oldest first.
    pub async fn template_versions(&self, id: &str) -> Result<Vec<TemplateVersion>> {
        let list = |ec2: &Client| {
            ec2.describe_launch_template_versions()
                .launch_template_id(id)
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        let all = found(self.ec2.call(DESCRIBE_VERSIONS, list).await)?.unwrap_or_default();
        let mut versions: Vec<_> = all.into_iter().filter_map(read::version).collect();
        versions.sort_by_key(|version| version.number);
        Ok(versions)
    }

    /// `version` is a number, `$Latest` or `$Default`.
    pub async fn template_version(
        &self,
        key: &TemplateKey,
        version: &str,
    ) -> Result<Option<TemplateVersion>> {
        Ok(self.describe_version(key, version).await?.and_then(read::version))
    }

    pub async fn template_source(&self, source: &TemplateRef) -> Result<Option<SourceData>> {
        let found =
            self.describe_version(&TemplateKey::Id(source.id.clone()), &source.version.to_string()).await?;
        let blank = || ec2::ResponseLaunchTemplateData::builder().build();
        let data = found.map(|version| version.launch_template_data.unwrap_or_else(blank));
        Ok(data.map(|data| SourceData(copy::request(data).into())))
    }

    async fn describe_version(
        &self,
        key: &TemplateKey,
        version: &str,
    ) -> Result<Option<ec2::LaunchTemplateVersion>> {
        let send = |ec2: &Client| {
            let request = ec2.describe_launch_template_versions().versions(version);
            match key {
                TemplateKey::Id(id) => request.launch_template_id(id).send(),
                TemplateKey::Name(name) => request.launch_template_name(name).send(),
            }
        };
        let answer = found(self.ec2.call(DESCRIBE_VERSIONS, send).await)?;
        Ok(answer.and_then(|answer| answer.launch_template_versions?.into_iter().next()))
    }

    pub async fn create_template(
        &self,
        name: &str,
        first: &NewVersion,
        source: Option<SourceData>,
        tags: &TextMap,
    ) -> Result<VersionMade> {
        const CALL: &str = "ec2:CreateLaunchTemplate";
        let send = |ec2: &Client| {
            ec2.create_launch_template()
                .launch_template_name(name)
                .version_description(&first.description)
                .launch_template_data(contents(first, source))
                .tag_specifications(tags_on_creation(ec2::ResourceType::LaunchTemplate, tags))
                .send()
        };
        let answer = self.ec2.call(CALL, send).await?;
        let made = present(answer.launch_template.and_then(template), CALL, "launch template")?;
        let made = TemplateRef { id: made.id, version: made.latest_version };
        Ok(VersionMade { made, warnings: warnings(answer.warning) })
    }

    /// The version holds only what is sent: with EC2's `SourceVersion`, no field could ever be removed.
    pub async fn create_version(
        &self,
        id: &str,
        version: &NewVersion,
        source: Option<SourceData>,
    ) -> Result<VersionMade> {
        const CALL: &str = "ec2:CreateLaunchTemplateVersion";
        let send = |ec2: &Client| {
            ec2.create_launch_template_version()
                .launch_template_id(id)
                .version_description(&version.description)
                .launch_template_data(contents(version, source))
                .send()
        };
        let answer = self.ec2.call(CALL, send).await?;
        let version =
            present(answer.launch_template_version.and_then(|made| made.version_number), CALL, "version")?;
        Ok(VersionMade { made: TemplateRef { id: id.into(), version }, warnings: warnings(answer.warning) })
    }

    pub async fn set_default_version(&self, to: &TemplateRef) -> Result<()> {
        let send = |ec2: &Client| {
            ec2.modify_launch_template()
                .launch_template_id(&to.id)
                .default_version(to.version.to_string())
                .send()
        };
        self.ec2.call("ec2:ModifyLaunchTemplate", send).await.map(drop)
    }

    /// Gives the versions that are still there, each with EC2's reason.
    pub async fn delete_versions(&self, id: &str, versions: &[i64]) -> Result<Vec<(i64, String)>> {
        let mut survivors = Vec::new();
        for batch in versions.chunks(MOST_VERSIONS_PER_DELETE) {
            let numbers = unless_empty(batch.iter().map(i64::to_string));
            let send = |ec2: &Client| {
                ec2.delete_launch_template_versions().launch_template_id(id).set_versions(numbers).send()
            };
            let answer = self.ec2.call("ec2:DeleteLaunchTemplateVersions", send).await?;
            survivors
                .extend(answer.unsuccessfully_deleted_launch_template_versions().iter().filter_map(survivor));
        }
        Ok(survivors)
    }

    /// Removes first, to make room under the limit of 50.
    pub async fn tag_template(&self, id: &str, change: &MapChange) -> Result<()> {
        if let Some(keys) = unless_empty(change.remove.iter().map(|key| ec2::Tag::builder().key(key).build()))
        {
            let send = |ec2: &Client| ec2.delete_tags().resources(id).set_tags(Some(keys)).send();
            self.ec2.call("ec2:DeleteTags", send).await?;
        }
        if let Some(tags) = tag_list(&change.set) {
            let send = |ec2: &Client| ec2.create_tags().resources(id).set_tags(Some(tags)).send();
            self.ec2.call("ec2:CreateTags", send).await?;
        }
        Ok(())
    }

    /// A template that is already gone is no error.
    pub async fn delete_template(&self, id: &str) -> Result<()> {
        let send = |ec2: &Client| ec2.delete_launch_template().launch_template_id(id).send();
        found(self.ec2.call("ec2:DeleteLaunchTemplate", send).await).map(drop)
    }
}

fn contents(version: &NewVersion, source: Option<SourceData>) -> ec2::RequestLaunchTemplateData {
    match version.inheritance.as_ref().zip(source) {
        Some((inheritance, SourceData(source))) => merge::derive(*source, inheritance, &version.data),
        None => write::request(&version.data),
    }
}

fn template(template: ec2::LaunchTemplate) -> Option<Template> {
    Some(Template {
        id: template.launch_template_id?,
        tags: tag_map(template.tags.as_deref().unwrap_or_default()),
        default_version: template.default_version_number?,
        latest_version: template.latest_version_number?,
        ..Template::default()
    })
}

fn warnings(warning: Option<ec2::ValidationWarning>) -> Vec<String> {
    let errors = warning.into_iter().flat_map(|warning| warning.errors).flatten();
    errors
        .map(|error| format!("{}: {}", error.code().unwrap_or_default(), error.message().unwrap_or_default()))
        .collect()
}

fn survivor(item: &ec2::DeleteLaunchTemplateVersionsResponseErrorItem) -> Option<(i64, String)> {
    let error = item.response_error()?;
    let code = error.code().map_or("", |code| code.as_str());
    let reason = format!("{code}: {}", error.message().unwrap_or_default());
    (code != "launchTemplateVersionDoesNotExist").then_some((item.version_number()?, reason))
}
