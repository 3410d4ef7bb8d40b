//! The one table of what each input does to running nodes.
//!
//! Diff, the preview's message, the template's digest, the schema and the docs all read it.

mod values;

use serde_json::{Value as Json, json};

use self::values::*;
use crate::inputs::{Disruption, Inputs};
use crate::json::{self, Object};
use crate::state::Shape;
use crate::{Known, Subject, Unknown};

/// Where an input ends up, which decides what changing it costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// It only steers this provider.
    Provider,
    /// Settings and tags that AWS changes on a running group.
    Config,
    /// The Kubernetes version, the image release, or the version of the user's template.
    Release,
    /// Only a launch template can hold it.
    Template,
    /// The launch template if there is one, or else the group, where it is fixed.
    Either,
    /// A single type in the launch template; otherwise the group, where they are fixed.
    InstanceTypes,
    /// The group's settings, and also the user data wherever that is what makes the nodes join.
    Taints,
    /// EKS fixes it when the group is created.
    Fixed,
}

/// The facts about an existing group that effects depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mode {
    pub built_template: bool,
    /// The template holds the instance type, and the new inputs still name just one.
    pub type_in_template: bool,
    /// The built template names the image, and its user data is ours.
    pub joins_by_our_user_data: bool,
}

impl Place {
    pub fn effect(self, mode: Mode) -> Disruption {
        match self {
            Self::Provider | Self::Config => Disruption::InPlace,
            Self::Release => Disruption::Roll,
            _ if self.is_in_template(mode) => Disruption::Roll,
            Self::Taints => Disruption::InPlace,
            _ => Disruption::Replace,
        }
    }

    pub(crate) fn is_in_template(self, mode: Mode) -> bool {
        match self {
            Self::Template | Self::Either => mode.built_template,
            Self::InstanceTypes => mode.built_template && mode.type_in_template,
            Self::Taints => mode.built_template && mode.joins_by_our_user_data,
            _ => false,
        }
    }
}

/// One thing about a group that inputs decide. `None` is unset, and `null` is unknown.
pub struct Aspect {
    /// The inputs that have a say. The first one names the aspect.
    pub inputs: &'static [&'static str],
    pub place: Place,
    /// Every input that can move it, the likeliest culprit first.
    pub(crate) suspects: &'static [&'static str],
    /// Inputs that come to nothing, such as hooks for another role, then need no template.
    judged_by_value: bool,
    /// By default, the canonical form of the first input.
    wanted: Option<Wanted>,
    /// For what the group keeps, new inputs are compared with this, and not with the old inputs.
    live: Option<fn(&Shape) -> Option<Json>>,
}

type Wanted = fn(&Subject) -> Known<Option<Json>>;

pub static ASPECTS: &[Aspect] = &[
    Aspect::of(&["clusterName"], Place::Fixed),
    Aspect::of(&["nodeRoleArn"], Place::Fixed),
    Aspect::of(&["subnetIds"], Place::Fixed)
        .suspects(&["subnetIds", "placementGroupAvailabilityZone", "capacityReservationId"])
        .wanted(|s| some(s.subnets()?))
        .live(|g| Some(json!(g.subnets))),
    Aspect::of(&["nodeGroupName", "nodeGroupNamePrefix"], Place::Fixed)
        .wanted(|s| some(s.name()?))
        .live(|g| Some(json!(g.name))),
    Aspect::of(&["capacityType"], Place::Fixed),
    Aspect::of(&["amiType", "operatingSystem", "gpu"], Place::Fixed)
        .suspects(&[
            "amiId",
            "amiType",
            "operatingSystem",
            "gpu",
            "instanceTypes",
            "instanceType",
            "launchTemplate",
        ])
        .wanted(|s| some(s.image_type_name()?))
        .live(|g| Some(json!(g.image.type_name()))),
    Aspect::of(&["launchTemplate"], Place::Fixed).wanted(borrowed_identity).live(live_borrowed_identity),
    //
    Aspect::of(&["instanceTypes", "instanceType"], Place::InstanceTypes).wanted(instance_types),
    Aspect::of(&["diskSize"], Place::Either).wanted(disk_size),
    Aspect::of(&["remoteAccess"], Place::Either),
    //
    Aspect::of(&["volume"], Place::Template).wanted(volume),
    Aspect::of(&["extraVolumes"], Place::Template).wanted(extra_volumes),
    Aspect::of(&["metadataOptions", "enableIMDSv2"], Place::Template).wanted(metadata_options),
    Aspect::of(&["securityGroupIds"], Place::Template),
    Aspect::of(&["attachClusterSecurityGroup"], Place::Template),
    Aspect::of(&["amiId"], Place::Template).suspects(&["amiId", "operatingSystem"]).wanted(custom_image),
    Aspect::of(&["instanceTags"], Place::Template),
    Aspect::of(&["detailedMonitoring"], Place::Template),
    Aspect::of(&["cpuOptions"], Place::Template),
    Aspect::of(&["enableEnclaves"], Place::Template),
    Aspect::of(&["capacityReservationId"], Place::Template),
    Aspect::of(&["enableEfaSupport"], Place::Template),
    Aspect::of(&["placementGroupName"], Place::Template),
    Aspect::of(&["maxPods"], Place::Template),
    Aspect::rendered(&["kubeletExtraArgs"], |s| unquotable(s.arguments("kubeletExtraArgs")?)),
    Aspect::rendered(&["bootstrapExtraArgs"], |s| unquotable(s.arguments("bootstrapExtraArgs")?)),
    Aspect::rendered(&["nodeadmExtraOptions"], nodeadm_parts),
    Aspect::rendered(&["bottlerocketSettings"], bottlerocket_settings),
    Aspect::rendered(&["hooks"], hooks).suspects(&["hooks", "groupRole"]),
    Aspect::rendered(&["fileAssets"], files).suspects(&["fileAssets", "groupRole"]),
    Aspect::rendered(&["egressProxy"], |s| unquotable(s.draft.canonical("egressProxy"))),
    Aspect::rendered(&["userData"], |s| unquotable(s.own_user_data()?)),
    //
    Aspect::of(&["version"], Place::Release)
        .wanted(version)
        .live(|g| g.version.map(|version| json!(version))),
    Aspect::of(&["releaseVersion"], Place::Release)
        .wanted(release)
        .live(|g| g.release.as_deref().map(Json::from)),
    Aspect::of(&["launchTemplate.version"], Place::Release)
        .wanted(borrowed_version)
        .live(live_borrowed_version),
    //
    Aspect::of(&["scalingConfig"], Place::Config).wanted(|s| some(s.size_wish()?)),
    Aspect::of(&["warmPoolConfig"], Place::Config).wanted(warm_pool),
    Aspect::of(&["updateConfig"], Place::Config),
    Aspect::of(&["nodeRepairConfig"], Place::Config).wanted(node_repair),
    Aspect::of(&["labels"], Place::Config),
    Aspect::of(&["taints"], Place::Taints),
    Aspect::of(&["tags"], Place::Config).wanted(tags),
    Aspect::of(&["propagateTags"], Place::Config),
    Aspect::of(&["autoscalerHints"], Place::Config),
    Aspect::of(&["suspendedProcesses"], Place::Config),
    //
    Aspect::of(&["ignoreScalingChanges"], Place::Provider),
    Aspect::of(&["followLatestRelease"], Place::Provider),
    Aspect::of(&["groupRole"], Place::Provider),
    Aspect::of(&["placementGroupAvailabilityZone"], Place::Provider),
    Aspect::of(&["forceUpdateVersion"], Place::Provider),
    Aspect::of(&["maxDisruption"], Place::Provider),
    Aspect::of(&["launchTemplatePolicy"], Place::Provider),
    Aspect::of(&["launchTemplateVersionsToKeep"], Place::Provider),
];

impl Aspect {
    const fn of(inputs: &'static [&'static str], place: Place) -> Self {
        Self { inputs, place, suspects: inputs, judged_by_value: false, wanted: None, live: None }
    }

    const fn wanted(self, wanted: Wanted) -> Self {
        Self { wanted: Some(wanted), ..self }
    }

    const fn rendered(input: &'static [&'static str], wanted: Wanted) -> Self {
        Self { judged_by_value: true, ..Self::of(input, Place::Template).wanted(wanted) }
    }

    const fn suspects(self, suspects: &'static [&'static str]) -> Self {
        Self { suspects, ..self }
    }

    const fn live(self, live: fn(&Shape) -> Option<Json>) -> Self {
        Self { live: Some(live), ..self }
    }

    pub fn name(&self) -> &'static str {
        self.inputs.first().copied().unwrap_or_default()
    }

    /// The aspect that the top-level `input` has a say in.
    pub fn decided_by(input: &str) -> Option<&'static Self> {
        ASPECTS.iter().find(|aspect| aspect.inputs.contains(&input))
    }

    /// What a change does, for the schema and the docs.
    pub fn on_change(&self) -> &'static str {
        match (self.place, self.name()) {
            (Place::Provider, "launchTemplatePolicy") => {
                "`Always` replaces a group that has no launch template yet."
            }
            (Place::Provider, "followLatestRelease") => "The nodes roll whenever there is a newer release.",
            (Place::Provider, "groupRole") => "A change is that of the hooks and files which apply.",
            (Place::Provider, "placementGroupAvailabilityZone") => {
                "A change that leaves the group other subnets replaces it."
            }
            (Place::Template, "capacityReservationId") => {
                "Needs a launch template: a change rolls the nodes, or replaces a group that has none yet or has \
                 subnets in another zone."
            }
            (Place::Taints, _) => {
                "A change is made in place, and also rolls the nodes where a built template names the image."
            }
            (Place::Provider | Place::Config, _) => "A change is made in place.",
            (Place::Release, _) => "A change rolls the nodes.",
            (Place::Template, _) => {
                "Needs a launch template: a change rolls the nodes, or replaces a group that has none yet."
            }
            (Place::Either, _) => {
                "A change rolls the nodes if the group has a launch template, and replaces it otherwise."
            }
            (Place::InstanceTypes, _) => {
                "From one type to another, a group with a launch template rolls, unless the AMI type changes too. \
                 Any other change replaces the group."
            }
            (Place::Fixed, "amiType") => "A change that leads to another AMI type replaces the group.",
            (Place::Fixed, "nodeGroupName") => {
                "A change that the group's name does not fit replaces the group."
            }
            (Place::Fixed, "launchTemplate") => {
                "Another version rolls the nodes; another template replaces the group."
            }
            (Place::Fixed, _) => "A change replaces the group.",
        }
    }

    /// What `subject` asks for.
    pub(crate) fn value(&self, subject: &Subject) -> Option<Json> {
        match self.wanted {
            Some(wanted) => {
                wanted(subject).unwrap_or(Some(Json::Null)).filter(|value| !json::is_empty(value))
            }
            None => subject.draft.canonical(self.name()),
        }
    }

    /// What the group of this `shape` has, having been deployed from `old`.
    pub(crate) fn previous(&self, old: &Subject, shape: &Shape) -> Option<Json> {
        match (self.live, self.place) {
            (Some(live), _) => live(shape),
            (_, Place::InstanceTypes) => Some(ranked(shape.instance_types.clone(), old.capacity_type())),
            _ => self.value(old),
        }
    }
}

/// Judged by value: a switch at its default, or an empty list, needs nothing.
pub(crate) fn inputs_needing_a_template(subject: &Subject) -> impl Iterator<Item = &'static str> {
    let in_template = ASPECTS.iter().filter(|aspect| aspect.place == Place::Template);
    let in_template = in_template.filter(|aspect| !aspect.judged_by_value || aspect.value(subject).is_some());
    in_template.flat_map(|aspect| aspect.inputs).copied().filter(|input| {
        let given = Inputs::record().field(input).zip(subject.draft.json(*input));
        given.is_some_and(|(field, value)| field.asked_for(value).is_some())
    })
}

/// A hash of all that the inputs put in a built template.
///
/// Unset aspects are left out, so that a release with more inputs gives the same digest. Changing
/// an aspect's name or form would roll every node on upgrade; a test pins the result.
pub(crate) fn digest(subject: &Subject) -> Known<String> {
    let mode = Mode {
        built_template: true,
        type_in_template: subject.type_in_template()?,
        joins_by_our_user_data: subject.joins_by_our_user_data()?,
    };
    digest_of(subject, ASPECTS.iter().filter(|aspect| aspect.place.is_in_template(mode)))
}

pub(crate) fn digest_of(subject: &Subject, aspects: impl Iterator<Item = &'static Aspect>) -> Known<String> {
    let values: Object =
        aspects.filter_map(|aspect| Some((aspect.name().into(), aspect.value(subject)?))).collect();
    let values = Json::from(values);
    if json::has_unknown(&values) { Err(Unknown) } else { Ok(json::short_hash(values.to_string())) }
}
