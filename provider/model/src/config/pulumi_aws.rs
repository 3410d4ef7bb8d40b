//! The stack's settings for pulumi-aws, which users easily take to hold for this provider too.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::Config;
use crate::user_data::reading::yaml;
use crate::value::words::listed;

/// The `aws:` keys of a stack's configuration, without that prefix.
// No `Debug`: it holds credentials.
#[derive(Default)]
pub struct AwsSettings(BTreeMap<String, Json>);

impl AwsSettings {
    /// From the text of `Pulumi.yaml` and of the stack's own file, which wins.
    pub fn of_files(project: &str, stack: &str) -> Self {
        let keys = |text| yaml(text).ok().and_then(|file| file.get("config")?.as_object().cloned());
        let own = |(key, value): (String, Json)| {
            let name = key.strip_prefix("aws:")?.trim_start_matches("config:");
            // A project may wrap a value.
            let value = value.get("value").cloned().unwrap_or(value);
            (value != "").then(|| (name.into(), value))
        };
        Self([project, stack].into_iter().filter_map(keys).flatten().filter_map(own).collect())
    }

    /// The folder that the text of `Pulumi.yaml` names for its stacks' files, from its own.
    pub fn stack_folder(project: &str) -> String {
        let project = yaml(project).unwrap_or_default();
        project["stackConfigDir"].as_str().unwrap_or_default().into()
    }

    pub fn region(&self) -> Option<&str> {
        self.0.get("region")?.as_str()
    }

    /// Those that lead elsewhere than the provider's `config`, its `region` and the environment's `variable`s do.
    pub fn compare(
        &self,
        config: &Config,
        region: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Disagreements {
        let role = config.assume_role.as_ref().map(|role| role.role_arn.clone());
        let access_key = config.access_key.clone().or(variable("AWS_ACCESS_KEY_ID"));
        // Keys win over every profile but the one in the provider's own settings.
        let profile = match (&config.access_key, &config.profile, &access_key) {
            (None, Some(own), _) => Some(own.clone()),
            (.., Some(_)) => None,
            (.., None) => variable("AWS_PROFILE"),
        };
        let is_implied = |name: &Json| name == "default" && profile.is_none() && access_key.is_none();
        let their_profile = self.0.get("profile").filter(|name| !is_implied(name));
        let endpoint = config.endpoint_url.clone().or(variable("AWS_ENDPOINT_URL"));
        let comparisons = [
            ("region", self.0.get("region"), Some(region.into()), "eksnodes:region"),
            ("profile", their_profile, profile, "eksnodes:profile"),
            ("accessKey", self.0.get("accessKey"), access_key, "eksnodes:accessKey"),
            ("assumeRole", self.last("assumeRole", "roleArn"), role.clone(), "eksnodes:assumeRole"),
            ("assumeRoles", self.last("assumeRoles", "roleArn"), role, "eksnodes:assumeRole"),
            (
                "assumeRoleWithWebIdentity",
                self.last("assumeRoleWithWebIdentity", "roleArn"),
                variable("AWS_ROLE_ARN"),
                "AWS_ROLE_ARN",
            ),
            ("endpoints", self.last("endpoints", "eks"), endpoint, "eksnodes:endpointUrl"),
        ];
        let is_decided = |key| match key {
            "region" => config.region.is_some(),
            "endpoints" => config.endpoint_url.is_some(),
            _ => config.access_key.is_some() || config.profile.is_some() || config.assume_role.is_some(),
        };
        let differing = comparisons
            .into_iter()
            .filter(|(_, theirs, ours, _)| theirs.is_some_and(|theirs| !agree(theirs, ours.as_deref())))
            .map(|(key, _, _, counterpart)| Disagreement { key, counterpart, is_decided: is_decided(key) });
        Disagreements(differing.collect())
    }

    /// The `field` of an object, or of the last one in a list that has it.
    fn last(&self, key: &str, field: &str) -> Option<&Json> {
        let value = self.0.get(key)?;
        let objects = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        objects.iter().rev().find_map(|object| object.get(field).or(object.get("secure").and(Some(object))))
    }
}

#[derive(Default)]
pub struct Disagreements(Vec<Disagreement>);

struct Disagreement {
    key: &'static str,
    counterpart: &'static str,
    /// A setting of our own has chosen, so the difference is meant.
    is_decided: bool,
}

impl Disagreements {
    pub fn warning(&self) -> Option<String> {
        told(self.0.iter())
    }

    /// For a new group. One that exists shows by its ARN where it belongs.
    pub fn refusal(&self) -> Option<String> {
        let doubt = told(self.0.iter().filter(|it| !it.is_decided))?;
        Some(format!("No group was created, since it is not clear where it belongs. {doubt}"))
    }
}

/// It quotes no value, since any may be secret.
fn told<'a>(disagreements: impl Iterator<Item = &'a Disagreement>) -> Option<String> {
    let (theirs, ours): (Vec<_>, Vec<_>) =
        disagreements.map(|it| (format!("aws:{}", it.key), it.counterpart)).unzip();
    (!theirs.is_empty()).then(|| {
        format!(
            "The stack sets {}, which eksnodes does not follow, so it may act in another account or region \
             than the stack's other AWS resources. Set {} to match, or give the groups an explicit provider.",
            listed(theirs, "and"),
            listed(ours, "and")
        )
    })
}

/// An encrypted value cannot be compared, so it is enough that ours is set too.
fn agree(theirs: &Json, ours: Option<&str>) -> bool {
    ours.is_some_and(|ours| theirs.as_str().is_none_or(|theirs| theirs == ours))
}
