//! Whether a group has a launch template, whose it is, and what it holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::cloud::TemplateVersion;
use crate::inputs::{HttpTokens, LaunchTemplatePolicy, MetadataOptions, hidden};
use crate::resolve::{Resolver, effects};
use crate::value::{Known, Unknown, json};

/// The user's own launch template as Check found it, with `$Latest` or `$Default` resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserTemplate {
    pub id: String,
    /// `None` while the version is unknown. The rest is then as it was on the last run.
    pub version: Option<i64>,
    pub image_id: Option<String>,
    pub instance_type: Option<String>,
    /// GiB by device.
    #[serde(default)]
    pub disks: BTreeMap<String, i32>,
    #[serde(default)]
    pub efa_interfaces: i32,
}

impl UserTemplate {
    /// The value of [`hidden::LAUNCH_TEMPLATE`].
    pub fn summarise(found: &TemplateVersion) -> Json {
        json::to_json(&Self {
            id: found.template_id.clone(),
            version: Some(found.number),
            image_id: found.data.image_id.clone(),
            instance_type: found.data.instance_type.clone(),
            disks: found
                .data
                .disks
                .iter()
                .filter_map(|disk| Some((disk.device.clone(), disk.size?)))
                .collect(),
            efa_interfaces: found.data.efa_interfaces,
        })
    }
}

impl Resolver<'_> {
    pub fn user_template(&self) -> Known<Option<UserTemplate>> {
        if self.draft.is_unset("launchTemplate") {
            return Ok(None);
        }
        let found =
            self.draft.known_part(hidden::LAUNCH_TEMPLATE).filter(|_| self.draft.is_set("launchTemplate"));
        found.map(Some).ok_or(Unknown)
    }

    /// The inputs that cannot take effect without a launch template, unknown ones included.
    pub fn template_needs(&self) -> Vec<&'static str> {
        let policy = self.draft.get("launchTemplatePolicy");
        let always = !matches!(policy, Ok(None | Some(LaunchTemplatePolicy::WhenNeeded)));
        effects::inputs_needing_a_template(self).chain(always.then_some("launchTemplatePolicy")).collect()
    }

    /// [`Resolver::template_needs`], without the inputs that may yet turn out to ask for nothing.
    pub(crate) fn certain_template_needs(&self) -> Vec<&'static str> {
        let is_certain = |input: &&str| match *input {
            "hooks" => self.each_hook().any(|found| found.is_ok()),
            "fileAssets" => self.each_file().iter().any(Result::is_ok),
            _ => self.draft.is_set(*input),
        };
        self.template_needs().into_iter().filter(is_certain).collect()
    }

    /// Whether the group runs from a template of ours. One that has it keeps it.
    pub fn builds_template(&self) -> Known<bool> {
        if !self.draft.is_unset("launchTemplate") {
            return self.draft.is_set("launchTemplate").then_some(false).ok_or(Unknown);
        }
        if !self.certain_template_needs().is_empty() || self.source()?.is_some() {
            return Ok(true);
        }
        match self.existing()?.is_some_and(|retained| retained.built_template().is_some()) {
            false if !self.template_needs().is_empty() => Err(Unknown),
            kept => Ok(kept),
        }
    }

    /// Whether the group's template surely needs a version other than the one in use.
    pub(crate) fn needs_new_version(&self) -> bool {
        let in_use = self.existing().ok().flatten().and_then(|group| group.built_template()?.digest.as_ref());
        in_use.is_some_and(|in_use| effects::digest(self).is_ok_and(|wanted| wanted != *in_use))
    }

    /// A single type goes in our template, where changing it is a roll. Once created, a group
    /// cannot move its type between there and its own settings.
    pub fn type_in_template(&self) -> Known<bool> {
        if let Some(users) = self.user_template()? {
            return Ok(users.instance_type.is_some());
        }
        match self.existing()? {
            Some(retained) => Ok(retained.type_in_template),
            None => Ok(self.builds_template()? && self.instance_types()?.len() == 1),
        }
    }

    /// What EKS would give the nodes if the template were silent.
    pub(crate) fn default_hop_limit(&self) -> Known<i32> {
        Ok(if self.has_custom_image()? { 2 } else { self.os()?.stock_hop_limit() })
    }

    /// `metadataOptions` with `enableIMDSv2` and the system's own hop limit filled in.
    pub(crate) fn metadata_options(&self) -> Known<MetadataOptions> {
        let given: MetadataOptions = self.draft.get_or_default("metadataOptions")?;
        let shorthand: Option<bool> = self.draft.get("enableIMDSv2")?;
        let tokens =
            shorthand.map(|required| if required { HttpTokens::Required } else { HttpTokens::Optional });
        let hop_limit = match given.http_put_response_hop_limit.or(shorthand.and(Some(2))) {
            Some(hops) => hops,
            None => self.default_hop_limit()?,
        };
        Ok(MetadataOptions {
            http_tokens: given.http_tokens.or(tokens),
            http_put_response_hop_limit: Some(hop_limit),
            ..given
        })
    }
}
