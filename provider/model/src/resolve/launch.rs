//! Whether a group has a launch template, whose it is, and what it holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::cloud::TemplateVersion;
use crate::inputs::{CpuOptions, HttpTokens, LaunchTemplatePolicy, MetadataOptions, hidden};
use crate::resolve::{Prior, Resolver, effects};
use crate::value::{Known, Unknown, json};

/// A launch template of the user's as Check found it, with `$Latest` or `$Default` resolved.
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
    pub efa_interfaces: usize,
    /// Only a base has these three.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_user_data: bool,
    pub hop_limit: Option<i32>,
    pub cpu_options: Option<CpuOptions>,
}

impl UserTemplate {
    /// The value of [`hidden::LAUNCH_TEMPLATE`].
    pub fn summarise(found: &TemplateVersion) -> Json {
        json::to_json(&Self { has_user_data: false, hop_limit: None, cpu_options: None, ..Self::of(found) })
    }

    /// The value of [`hidden::BASE_TEMPLATE`].
    pub fn summarise_base(found: &TemplateVersion) -> Json {
        json::to_json(&Self::of(found))
    }

    fn of(found: &TemplateVersion) -> Self {
        Self {
            id: found.template_id.clone(),
            cpu_options: found.data.cpu_options,
            version: Some(found.number),
            image_id: found.data.image_id.clone(),
            instance_type: found.data.instance_type.clone(),
            disks: found
                .data
                .disks
                .iter()
                .filter_map(|disk| Some((disk.device.clone(), disk.size?)))
                .collect(),
            efa_interfaces: found.data.efa_cards.len(),
            has_user_data: found.data.user_data.is_some(),
            hop_limit: found.data.metadata.as_ref().and_then(|options| options.http_put_response_hop_limit),
        }
    }
}

impl Resolver<'_> {
    pub fn user_template(&self) -> Known<Option<UserTemplate>> {
        self.resolved_template("launchTemplate", hidden::LAUNCH_TEMPLATE)
    }

    pub(super) fn resolved_template(&self, input: &str, key: &str) -> Known<Option<UserTemplate>> {
        if self.draft.is_unset(input) {
            return Ok(None);
        }
        self.draft.known_part(key).filter(|_| self.draft.is_set(input)).map(Some).ok_or(Unknown)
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

    /// Whether nodes are about to start from settings that no node of the group has had.
    pub fn launches_afresh(&self) -> bool {
        matches!(self.prior, Prior::New | Prior::Replacing(_)) || self.needs_new_version()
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

    /// What the nodes would get if the inputs were silent.
    pub(crate) fn default_hop_limit(&self) -> Known<i32> {
        if let Some(of_base) = self.base_template()?.and_then(|base| base.hop_limit) {
            return Ok(of_base);
        }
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
