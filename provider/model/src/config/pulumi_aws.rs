//! The stack's settings for pulumi-aws, which users easily take to hold for this provider too.

use serde_json::Value as Json;

use super::Config;
use crate::value::TextMap;
use crate::value::words::listed;

/// The `aws:` keys of a stack's configuration, without that prefix.
// No `Debug`: it holds credentials.
#[derive(Default)]
pub struct AwsSettings(TextMap);

impl AwsSettings {
    /// From the whole configuration, which the engine passes as JSON.
    pub fn of_stack(config: &str) -> Self {
        let all: TextMap = serde_json::from_str(config).unwrap_or_default();
        let own = |(key, value): (String, String)| {
            let name = key.strip_prefix("aws:")?.trim_start_matches("config:");
            (!value.is_empty()).then(|| (name.into(), value))
        };
        Self(all.into_iter().filter_map(own).collect())
    }

    pub fn region(&self) -> Option<&str> {
        self.text("region")
    }

    /// Names those that lead elsewhere than the provider's `config`, its `region` and the environment's
    /// `variable`s do. It quotes no value, since any may be secret.
    pub fn warning(
        &self,
        config: &Config,
        region: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        let role = config.assume_role.as_ref().map(|role| role.role_arn.clone());
        let profile = config.profile.clone().or(variable("AWS_PROFILE")).unwrap_or("default".into());
        let access_key = config.access_key.clone().or(variable("AWS_ACCESS_KEY_ID"));
        let endpoint = config.endpoint_url.clone().or(variable("AWS_ENDPOINT_URL"));
        let comparisons = [
            ("region", self.region().map(String::from), Some(region.into()), "eksnodes:region"),
            ("profile", self.text("profile").map(String::from), Some(profile), "eksnodes:profile"),
            ("accessKey", self.text("accessKey").map(String::from), access_key, "eksnodes:accessKey"),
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
        let (theirs, ours): (Vec<_>, Vec<_>) = comparisons
            .into_iter()
            .filter(|(_, theirs, ours, _)| theirs.is_some() && theirs != ours)
            .map(|(key, _, _, counterpart)| (format!("aws:{key}"), counterpart))
            .unzip();
        (!theirs.is_empty()).then(|| {
            format!(
                "The stack sets {}, which eksnodes does not follow, so it may act in another account or region \
                 than the stack's other AWS resources. Set {} to match, or give the groups an explicit provider.",
                listed(theirs, "and"),
                listed(ours, "and")
            )
        })
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The `field` of an object, or of the last one in a list that has it.
    fn last(&self, key: &str, field: &str) -> Option<String> {
        let json: Json = self.text(key)?.parse().ok()?;
        let objects = json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
        objects.iter().rev().find_map(|object| object[field].as_str()).map(String::from)
    }
}
