//! A group as it should be, with nothing left unknown or unset.

use super::additions;
use super::drain::DrainStep;
use crate::change::Comparison;
use crate::change::forecast::Disturbance;
use crate::cloud::{
    GroupSpec, Inheritance, ManagedImage, Observed, Size, Stamp, TemplateData, TemplateRef, TemplateVersion,
};
use crate::eks::ami::Image;
use crate::eks::naming::GroupId;
use crate::eks::ownership::{self, Owner, OwnerTags};
use crate::inputs::{Inputs, NodeRepairConfig, ScalingConfig, UpdateConfig, WarmPoolConfig};
use crate::resolve::Resolver;
use crate::resolve::hints::{AutoScaling, NodeProfile};
use crate::state::{Adoption, LiveGroup, Owned, Retained, State, TemplateOwner};
use crate::value::{Known, TextMap, Unknown};

const DEFAULT_VERSIONS_TO_KEEP: i32 = 5;

#[derive(Clone, Debug)]
pub struct Desired {
    pub group: GroupSpec,
    pub launch: Launch,
    pub node: NodeProfile,
    pub auto_scaling: AutoScaling,
    /// The sizes to apply to an existing group. `group.size` is for a new one.
    pub size_wish: ScalingConfig,
    pub force: bool,
    pub owner_tags: OwnerTags,
    /// What the resource owns once this is deployed.
    pub owned: Owned,
    /// What earlier deployments set, and so what may be taken away.
    pub previously_owned: Owned,
    /// Unset when the user was not told of a roll. Whatever needs one is then left as it is.
    pub may_roll: bool,
    /// Whether a roll goes before a shrink.
    pub rolls_first: bool,
    /// For an update that may leave pods with no room.
    pub disturbance: Option<Box<Disturbance>>,
    /// For a new group that is to take over pods: how it waits for its nodes.
    pub arrival: Option<DrainStep>,
    /// The value of [`ownership::ADDED`], once [`Desired::record_start`] has worked it out.
    pub additions: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Launch {
    WithoutTemplate,
    Built(Box<BuiltTemplate>),
    User(TemplateRef),
}

#[derive(Clone, Debug)]
pub struct BuiltTemplate {
    pub data: TemplateData,
    pub stamp: Stamp,
    pub versions_to_keep: usize,
    /// The group gets a placement group of its own, which the plan names.
    pub own_placement_group: bool,
    pub inheritance: Option<Inheritance>,
    /// The version of this template that the group was imported with, or that stands for an import.
    pub source_version: Option<i64>,
    pub origin: TemplateOrigin,
}

/// How free a hand we have with a template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TemplateOrigin {
    /// We made it, and it bears our owner tags.
    Made,
    /// Another tool made it. `source_fits` says whether the imported version is still the one wanted.
    Adopted { source_fits: bool, is_shared: bool },
}

impl BuiltTemplate {
    /// Whether nodes that run `version` have no need to roll to another.
    pub fn is_met_by(&self, version: &TemplateVersion) -> bool {
        version.description == self.stamp.to_string()
            || (matches!(self.origin, TemplateOrigin::Adopted { source_fits: true, .. })
                && self.is_source(version.number)
                && version.data.image_id == self.data.image_id)
    }

    pub(crate) fn is_source(&self, version: i64) -> bool {
        self.source_version == Some(version)
    }
}

impl Desired {
    /// Only for a `resolver` that passed Check, with all its facts looked up.
    pub fn of(resolver: &Resolver, owner_tags: OwnerTags) -> Known<Self> {
        let inputs = resolver.draft.inputs()?;
        let launch = Launch::of(resolver, &inputs)?;
        let on_group = matches!(launch, Launch::WithoutTemplate);
        let image = match resolver.image()? {
            Image::Managed(ami_type) => {
                let newest = || Some(resolver.facts.stock_image.as_ref()?.as_ref()?.release.clone());
                Some(ManagedImage {
                    ami_type,
                    version: resolver.version()?,
                    release: resolver.release()?.or_else(newest),
                })
            }
            Image::Pinned(_) | Image::Custom => None,
        };
        let group = GroupSpec {
            id: GroupId { cluster: inputs.cluster_name, name: resolver.name()? },
            role: inputs.node_role_arn,
            subnets: resolver.subnets()?,
            capacity_type: resolver.capacity_type()?,
            instance_types: if resolver.type_in_template()? { vec![] } else { resolver.instance_types()? },
            image,
            disk_size: inputs.disk_size.filter(|_| on_group),
            remote_access: inputs.remote_access.filter(|_| on_group),
            size: resolver.size()?,
            labels: inputs.labels.unwrap_or_default(),
            taints: inputs.taints.unwrap_or_default(),
            update_config: inputs.update_config.as_ref().map(UpdateConfig::spelt_out),
            node_repair_config: inputs.node_repair_config.as_ref().map(NodeRepairConfig::spelt_out),
            warm_pool_config: inputs.warm_pool_config.as_ref().map(WarmPoolConfig::spelt_out),
            tags: resolver.tags()?,
        };
        let auto_scaling = AutoScaling::of(resolver)?;
        Ok(Self {
            owned: Owned { auto_scaling: !auto_scaling.is_empty(), ..Owned::set_by(resolver.draft) },
            group,
            launch,
            node: NodeProfile::of(resolver)?,
            auto_scaling,
            size_wish: resolver.size_wish()?,
            force: inputs.force_update_version == Some(true),
            owner_tags,
            previously_owned: Owned::default(),
            may_roll: false,
            rolls_first: false,
            disturbance: None,
            arrival: None,
            additions: None,
        })
    }

    /// For an `update` of the `live` group, whose inputs by now are `resolver`'s.
    pub fn of_update(update: &Comparison, resolver: &Resolver, live: &State, owner: Owner) -> Known<Self> {
        let claim = live.claim.clone();
        let imported = live.retained.adoption.as_ref().filter(|_| live.is_an_import()).map(Adoption::tag);
        let desired = Self::of(resolver, OwnerTags { claim, imported, ..OwnerTags::of(owner, None) })?;
        Ok(Self {
            may_roll: update.rolls(),
            rolls_first: update.rolls_first(),
            size_wish: if update.sets_the_size() { desired.size_wish } else { ScalingConfig::default() },
            ..desired
        })
    }

    /// Makes this the plan for the group that `retained` describes, which [`Desired::can_resume`].
    pub(crate) fn take_over(&mut self, retained: &Retained) {
        self.group.id = retained.id();
        self.node.rename(&retained.name);
        let Size { min, max, desired } = self.group.size;
        self.size_wish =
            ScalingConfig { min_size: Some(min), max_size: Some(max), desired_size: Some(desired) };
    }

    /// A roll would have left these as they are, so the group that takes the place of one gets them too.
    pub(crate) fn keep_what_others_have_set(&mut self, old: &LiveGroup) {
        let (Some(live), owned, new) = (old.group(), &old.state.owned, &mut self.group) else { return };
        let labels = live.labels.clone().into_iter().filter(|(key, _)| !owned.labels.contains(key));
        new.labels = labels.chain(new.labels.clone()).collect();
        let is_reserved = |key: &str| ownership::reserved_prefix(key).is_some();
        let tags =
            live.tags.clone().into_iter().filter(|(key, _)| !owned.tags.contains(key) && !is_reserved(key));
        new.tags = tags.chain(new.tags.clone()).collect();
        let ours = &owned.taints | &self.owned.taints;
        new.taints.extend(live.taints.iter().filter(|taint| !ours.contains(&taint.identity())).cloned());

        fn keep<T: Clone>(new: &mut Option<T>, live: &Option<T>, is_owned: bool) {
            *new = new.take().or(live.clone().filter(|_| !is_owned));
        }
        keep(
            &mut new.update_config,
            &live.update_config.as_ref().map(UpdateConfig::spelt_out),
            owned.update_config,
        );
        keep(&mut new.node_repair_config, &live.node_repair_config, owned.node_repair_config);
        keep(&mut new.warm_pool_config, &live.warm_pool_config, owned.warm_pool_config);
    }

    /// The tags of the group itself.
    pub(super) fn group_tags(&self) -> TextMap {
        let additions = self.additions.clone().map(|value| (ownership::ADDED.into(), value));
        self.marked_tags().into_iter().chain(additions).collect()
    }

    pub(super) fn marked_tags(&self) -> TextMap {
        self.group.tags.clone().into_iter().chain(self.owner_tags.tags()).collect()
    }

    /// Before the first step. Should the plan stop short, whatever it may have set counts as ours.
    pub fn record_start(&mut self, live: &mut LiveGroup) {
        self.previously_owned = self.previously_owned.union(&live.state.owned);
        self.additions = additions::tag(self, live);
        live.template_owner = match self.launch {
            Launch::Built(_) => TemplateOwner::Provider,
            Launch::WithoutTemplate | Launch::User(_) => TemplateOwner::User,
        };
        live.state.owned = self.previously_owned.union(&self.owned);
        live.state.claim = self.owner_tags.claim.clone();
    }

    /// After the last step.
    pub fn record_end(&self, state: &mut State) {
        state.owned = self.owned.clone();
        state.derived_labels = self.node.derived_labels();
        state.additions = self.additions.clone();
        state.owner = Some(self.owner_tags.owner.clone());
    }

    /// Whether a group that an interrupted Create left behind can become this one in place. Its
    /// name may differ, unless the name is fixed.
    pub(crate) fn can_resume(&self, observed: &Observed) -> bool {
        let (Some(live), want) = (&observed.group, &self.group) else { return false };
        let same_image = want.image.as_ref().is_none_or(|image| {
            live.ami_type == image.ami_type.as_str()
                && live.version == Some(image.version)
                && (image.release.is_none() || live.release == image.release)
        });
        let same_launch = match &self.launch {
            Launch::WithoutTemplate => {
                live.template.is_none()
                    && live.remote_access == want.remote_access
                    && want.disk_size.or(want.image.as_ref().map(|i| i.ami_type.os().stock_disk_size()))
                        == live.disk_size
            }
            Launch::Built(built) => {
                observed.version_in_use.as_ref().is_some_and(|version| built.is_met_by(version))
            }
            Launch::User(template) => live.template.as_ref() == Some(template),
        };
        !live.status.is_beyond_repair()
            && same_image
            && same_launch
            && (&live.role, &live.subnets, live.capacity_type)
                == (&want.role, &want.subnets, want.capacity_type)
            && live.instance_types == want.instance_types
    }
}

impl Launch {
    fn of(resolver: &Resolver, inputs: &Inputs) -> Known<Self> {
        if let Some(users) = resolver.user_template()? {
            return Ok(Self::User(TemplateRef { id: users.id, version: users.version.ok_or(Unknown)? }));
        }
        if !resolver.builds_template()? {
            return Ok(Self::WithoutTemplate);
        }
        let keep = inputs.launch_template_versions_to_keep.unwrap_or(DEFAULT_VERSIONS_TO_KEEP);
        let (data, stamp) = (TemplateData::render(resolver, inputs)?, Stamp::of(resolver)?);
        let origin = match resolver.existing()?.and_then(Retained::source).filter(|source| source.is_foreign)
        {
            Some(source) => TemplateOrigin::Adopted {
                source_fits: source.digest.as_ref() == Some(&stamp.digest),
                is_shared: resolver.facts.template_is_shared,
            },
            None => TemplateOrigin::Made,
        };
        Ok(Self::Built(Box::new(BuiltTemplate {
            inheritance: resolver.inheritance(&data)?,
            source_version: resolver.existing()?.and_then(Retained::source).map(|source| source.version),
            data,
            stamp,
            origin,
            versions_to_keep: keep.unsigned_abs() as usize,
            own_placement_group: resolver.builds_placement_group()?,
        })))
    }
}
