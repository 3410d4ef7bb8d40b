//! What follows from a group's inputs, from AWS's facts and from the group's past.
//!
//! Check, Diff and the plan all ask the same [`Resolver`], so they cannot disagree.

mod base;
mod bootstrap;
mod custom_image;
pub mod effects;
pub mod hints;
mod image;
mod inheritance;
pub(crate) mod kubelet;
mod later_inputs;
mod launch;
mod placement;
mod programs;
mod release;
mod template;

use serde::de::DeserializeOwned;

pub(crate) use self::bootstrap::{DEFAULT_ROLE, is_among};
pub use self::custom_image::CustomImage;
pub(crate) use self::custom_image::ImageDisks;
pub use self::launch::UserTemplate;
pub use self::placement::ZoneLimit;
pub use self::release::LatestRelease;
use crate::cloud::{Cluster, Facts, InstanceType, Size};
use crate::inputs::{CapacityType, Draft, ScalingConfig, hidden};
use crate::state::Retained;
use crate::value::{Known, TextMap, Unknown};

const DEFAULT_INSTANCE_TYPE: &str = "t3.medium";

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub draft: &'a Draft,
    pub facts: &'a Facts,
    pub prior: Prior<'a>,
}

/// Where unset subnets, instance types, images, versions and sizes come from.
#[derive(Clone, Copy)]
pub enum Prior<'a> {
    /// A new group: from the defaults.
    New,
    /// An update: from the group itself.
    Updating(&'a Retained),
    /// A replacement: from the group that it takes over from.
    Replacing(&'a Retained),
    /// Check, which is shown the old inputs but not the old state.
    Unseen,
}

impl<'a> Resolver<'a> {
    /// The group that kept values come from, if there is one.
    pub(crate) fn retained(&self) -> Known<Option<&'a Retained>> {
        match self.prior {
            Prior::New => Ok(None),
            Prior::Updating(retained) | Prior::Replacing(retained) => Ok(Some(retained)),
            Prior::Unseen => Err(Unknown),
        }
    }

    /// [`Resolver::retained`], for what makes sense only within one cluster.
    fn retained_in_cluster(&self) -> Known<Option<&'a Retained>> {
        match self.prior {
            Prior::Replacing(retained) => Ok((retained.cluster == self.cluster_name()?).then_some(retained)),
            _ => self.retained(),
        }
    }

    /// The group itself, for what a replacement works out afresh.
    pub(crate) fn existing(&self) -> Known<Option<&'a Retained>> {
        match self.prior {
            Prior::Replacing(_) => Ok(None),
            _ => self.retained(),
        }
    }

    fn required<T: DeserializeOwned>(&self, input: &str) -> Known<T> {
        self.draft.get(input)?.ok_or(Unknown)
    }

    pub fn cluster_name(&self) -> Known<String> {
        self.required("clusterName")
    }

    pub(crate) fn cluster(&self) -> Known<&'a Cluster> {
        self.facts.cluster.as_ref().ok_or(Unknown)
    }

    pub fn name(&self) -> Known<String> {
        if let Some(fixed) = self.draft.get("nodeGroupName")? {
            return Ok(fixed);
        }
        // A generated name is not compared: any name that starts with the prefix will do.
        let prefix: String = self.draft.get_or_default("nodeGroupNamePrefix")?;
        match self.existing()? {
            Some(retained) if retained.name.starts_with(&prefix) => Ok(retained.name.clone()),
            _ => self.required(hidden::GENERATED_NAME),
        }
    }

    pub fn capacity_type(&self) -> Known<CapacityType> {
        Ok(self.draft.get("capacityType")?.unwrap_or(CapacityType::OnDemand))
    }

    /// The input that names the instance types, for messages.
    pub(crate) fn instance_types_input(&self) -> &'static str {
        if self.draft.is_unset("instanceType") { "instanceTypes" } else { "instanceType" }
    }

    pub(crate) fn given_instance_types(&self) -> Known<Option<Vec<String>>> {
        match self.draft.get("instanceTypes")? {
            Some(several) => Ok(Some(several)),
            None => Ok(self.draft.get("instanceType")?.map(|single| vec![single])),
        }
    }

    /// In order of priority, wherever they are held.
    pub fn instance_types(&self) -> Known<Vec<String>> {
        if let Some(given) = self.given_instance_types()? {
            return Ok(given);
        }
        if let Some(single) =
            self.user_template()?.or(self.base_template()?).and_then(|template| template.instance_type)
        {
            return Ok(vec![single]);
        }
        let kept = self
            .retained()?
            .map(|retained| retained.instance_types.clone())
            .filter(|types| !types.is_empty());
        Ok(kept.unwrap_or_else(|| vec![DEFAULT_INSTANCE_TYPE.into()]))
    }

    /// EC2's data on each of the instance types, but for those of the group that it has retired.
    pub(crate) fn machines(&self) -> Known<Vec<(String, &'a InstanceType)>> {
        let mut machines = Vec::new();
        for name in self.instance_types()? {
            match self.facts.instance_types.get(&name) {
                Some(Some(machine)) => machines.push((name, machine)),
                Some(None) if self.existing()?.is_some_and(|group| group.instance_types.contains(&name)) => {}
                // It has not been looked up, or Check refuses it.
                _ => return Err(Unknown),
            }
        }
        Ok(machines)
    }

    /// Whether the desired size is the autoscaler's, whatever the program gives.
    pub(crate) fn ignores_desired_size(&self) -> Known<bool> {
        Ok(self.draft.get_or_default("ignoreScalingChanges")? && self.retained()?.is_some())
    }

    /// The sizes that the program has a say in.
    pub fn size_wish(&self) -> Known<ScalingConfig> {
        let size = |path| self.draft.get(path);
        Ok(ScalingConfig {
            min_size: size("scalingConfig.minSize")?,
            max_size: size("scalingConfig.maxSize")?,
            desired_size: if self.ignores_desired_size()? {
                None
            } else {
                size("scalingConfig.desiredSize")?
            },
        })
    }

    pub fn size(&self) -> Known<Size> {
        Ok(self.retained()?.map(|retained| retained.size).unwrap_or_default().fitted_to(self.size_wish()?))
    }

    /// The provider's default tags, overlaid with the group's own.
    pub fn tags(&self) -> Known<TextMap> {
        let mut tags: TextMap = self.draft.get_or_default(hidden::DEFAULT_TAGS)?;
        tags.extend(self.draft.get_or_default::<TextMap>("tags")?);
        Ok(tags)
    }
}
