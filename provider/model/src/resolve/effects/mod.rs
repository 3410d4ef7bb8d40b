//! The one table of what each input does to running nodes.
//!
//! Diff, the preview's message, the template's digest, the schema and the docs all read it.

mod values;

use serde_json::{Value as Json, json};

use self::values::*;
use crate::inputs::{Disruption, Inputs};
use crate::resolve::Resolver;
use crate::state::Retained;
use crate::value::{Known, Object, Unknown, json};

/// Where an input ends up, which decides what changing it costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeldIn {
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

impl HeldIn {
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
pub struct Setting {
    /// The inputs that have a say. The first one names the setting.
    pub inputs: &'static [&'static str],
    pub held_in: HeldIn,
    /// Every input that can move it, the likeliest culprit first.
    pub(crate) suspects: &'static [&'static str],
    /// Inputs that come to nothing, such as hooks for another role, then need no template.
    judged_by_value: bool,
    /// By default, the canonical form of the first input.
    wanted: Option<Wanted>,
    /// For what the group keeps, new inputs are compared with this, and not with the old inputs.
    live: Option<fn(&Retained) -> Option<Json>>,
}

type Wanted = fn(&Resolver) -> Known<Option<Json>>;

pub static SETTINGS: &[Setting] = &[
    Setting::of(&["clusterName"], HeldIn::Fixed),
    Setting::of(&["nodeRoleArn"], HeldIn::Fixed),
    Setting::of(&["subnetIds"], HeldIn::Fixed)
        .suspects(&["subnetIds", "placementGroupAvailabilityZone", "capacityReservationId"])
        .wanted(|s| some(s.subnets()?))
        .live(|g| Some(json!(g.subnets))),
    Setting::of(&["nodeGroupName", "nodeGroupNamePrefix"], HeldIn::Fixed)
        .wanted(|s| some(s.name()?))
        .live(|g| Some(json!(g.name))),
    Setting::of(&["capacityType"], HeldIn::Fixed),
    Setting::of(&["amiType", "operatingSystem", "gpu"], HeldIn::Fixed)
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
    Setting::of(&["launchTemplate"], HeldIn::Fixed)
        .wanted(user_template_identity)
        .live(live_user_template_identity),
    //
    Setting::of(&["instanceTypes", "instanceType"], HeldIn::InstanceTypes).wanted(instance_types),
    Setting::of(&["diskSize"], HeldIn::Either).wanted(disk_size),
    Setting::of(&["remoteAccess"], HeldIn::Either),
    //
    Setting::of(&["volume"], HeldIn::Template).wanted(volume),
    Setting::of(&["extraVolumes"], HeldIn::Template).wanted(extra_volumes),
    Setting::of(&["metadataOptions", "enableIMDSv2"], HeldIn::Template).wanted(metadata_options),
    Setting::of(&["securityGroupIds"], HeldIn::Template),
    Setting::of(&["attachClusterSecurityGroup"], HeldIn::Template),
    Setting::of(&["amiId"], HeldIn::Template).suspects(&["amiId", "operatingSystem"]).wanted(custom_image),
    Setting::of(&["instanceTags"], HeldIn::Template),
    Setting::of(&["detailedMonitoring"], HeldIn::Template),
    Setting::of(&["cpuOptions"], HeldIn::Template),
    Setting::of(&["enableEnclaves"], HeldIn::Template),
    Setting::of(&["capacityReservationId"], HeldIn::Template),
    Setting::of(&["enableEfaSupport"], HeldIn::Template),
    Setting::of(&["placementGroupName"], HeldIn::Template),
    Setting::of(&["maxPods"], HeldIn::Template),
    Setting::rendered(&["kubeletExtraArgs"], |s| unquotable(s.arguments("kubeletExtraArgs")?)),
    Setting::rendered(&["bootstrapExtraArgs"], |s| unquotable(s.arguments("bootstrapExtraArgs")?)),
    Setting::rendered(&["nodeadmExtraOptions"], nodeadm_parts),
    Setting::rendered(&["bottlerocketSettings"], bottlerocket_settings),
    Setting::rendered(&["hooks"], hooks).suspects(&["hooks", "groupRole"]),
    Setting::rendered(&["fileAssets"], files).suspects(&["fileAssets", "groupRole"]),
    Setting::rendered(&["egressProxy"], |s| unquotable(s.draft.canonical("egressProxy"))),
    Setting::rendered(&["userData"], |s| unquotable(s.own_user_data()?)),
    //
    Setting::of(&["version"], HeldIn::Release)
        .wanted(version)
        .live(|g| g.version.map(|version| json!(version))),
    Setting::of(&["releaseVersion"], HeldIn::Release)
        .wanted(release)
        .live(|g| g.release.as_deref().map(Json::from)),
    Setting::of(&["launchTemplate.version"], HeldIn::Release)
        .wanted(user_template_version)
        .live(live_user_template_version),
    //
    Setting::of(&["scalingConfig"], HeldIn::Config).wanted(|s| some(s.size_wish()?)),
    Setting::of(&["warmPoolConfig"], HeldIn::Config).wanted(warm_pool),
    Setting::of(&["updateConfig"], HeldIn::Config),
    Setting::of(&["nodeRepairConfig"], HeldIn::Config).wanted(node_repair),
    Setting::of(&["labels"], HeldIn::Config),
    Setting::of(&["taints"], HeldIn::Taints),
    Setting::of(&["tags"], HeldIn::Config).wanted(tags),
    Setting::of(&["propagateTags"], HeldIn::Config),
    Setting::of(&["autoscalerHints"], HeldIn::Config),
    Setting::of(&["suspendedProcesses"], HeldIn::Config),
    //
    Setting::of(&["ignoreScalingChanges"], HeldIn::Provider),
    Setting::of(&["followLatestRelease"], HeldIn::Provider),
    Setting::of(&["groupRole"], HeldIn::Provider),
    Setting::of(&["placementGroupAvailabilityZone"], HeldIn::Provider),
    Setting::of(&["forceUpdateVersion"], HeldIn::Provider),
    Setting::of(&["maxDisruption"], HeldIn::Provider),
    Setting::of(&["launchTemplatePolicy"], HeldIn::Provider),
    Setting::of(&["launchTemplateVersionsToKeep"], HeldIn::Provider),
];

impl Setting {
    const fn of(inputs: &'static [&'static str], held_in: HeldIn) -> Self {
        Self { inputs, held_in, suspects: inputs, judged_by_value: false, wanted: None, live: None }
    }

    const fn wanted(self, wanted: Wanted) -> Self {
        Self { wanted: Some(wanted), ..self }
    }

    const fn rendered(input: &'static [&'static str], wanted: Wanted) -> Self {
        Self { judged_by_value: true, ..Self::of(input, HeldIn::Template).wanted(wanted) }
    }

    const fn suspects(self, suspects: &'static [&'static str]) -> Self {
        Self { suspects, ..self }
    }

    const fn live(self, live: fn(&Retained) -> Option<Json>) -> Self {
        Self { live: Some(live), ..self }
    }

    pub fn name(&self) -> &'static str {
        self.inputs.first().copied().unwrap_or_default()
    }

    /// The setting that the top-level `input` has a say in.
    pub fn decided_by(input: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.inputs.contains(&input))
    }

    /// What a change does, for the schema and the docs.
    pub fn on_change(&self) -> &'static str {
        match (self.held_in, self.name()) {
            (HeldIn::Provider, "launchTemplatePolicy") => {
                "`Always` replaces a group that has no launch template yet."
            }
            (HeldIn::Provider, "followLatestRelease") => "The nodes roll whenever there is a newer release.",
            (HeldIn::Provider, "groupRole") => "A change is that of the hooks and files which apply.",
            (HeldIn::Provider, "placementGroupAvailabilityZone") => {
                "A change that leaves the group other subnets replaces it."
            }
            (HeldIn::Template, "capacityReservationId") => {
                "Needs a launch template: a change rolls the nodes, or replaces a group that has none yet or has \
                 subnets in another zone."
            }
            (HeldIn::Taints, _) => {
                "A change is made in place, and also rolls the nodes where a built template names the image."
            }
            (HeldIn::Provider | HeldIn::Config, _) => "A change is made in place.",
            (HeldIn::Release, _) => "A change rolls the nodes.",
            (HeldIn::Template, _) => {
                "Needs a launch template: a change rolls the nodes, or replaces a group that has none yet."
            }
            (HeldIn::Either, _) => {
                "A change rolls the nodes if the group has a launch template, and replaces it otherwise."
            }
            (HeldIn::InstanceTypes, _) => {
                "From one type to another, a group with a launch template rolls, unless the AMI type changes too. \
                 Any other change replaces the group."
            }
            (HeldIn::Fixed, "amiType") => "A change that leads to another AMI type replaces the group.",
            (HeldIn::Fixed, "nodeGroupName") => {
                "A change that the group's name does not fit replaces the group."
            }
            (HeldIn::Fixed, "launchTemplate") => {
                "Another version rolls the nodes; another template replaces the group."
            }
            (HeldIn::Fixed, _) => "A change replaces the group.",
        }
    }

    /// What `resolver` asks for.
    pub(crate) fn value(&self, resolver: &Resolver) -> Option<Json> {
        match self.wanted {
            Some(wanted) => {
                wanted(resolver).unwrap_or(Some(Json::Null)).filter(|value| !json::is_empty(value))
            }
            None => resolver.draft.canonical(self.name()),
        }
    }

    /// What the group of this `retained` has, having been deployed from `old`.
    pub(crate) fn previous(&self, old: &Resolver, retained: &Retained) -> Option<Json> {
        match (self.live, self.held_in) {
            (Some(live), _) => live(retained),
            (_, HeldIn::InstanceTypes) => Some(ranked(retained.instance_types.clone(), old.capacity_type())),
            _ => self.value(old),
        }
    }
}

/// Judged by value: a switch at its default, or an empty list, needs nothing.
pub(crate) fn inputs_needing_a_template(resolver: &Resolver) -> impl Iterator<Item = &'static str> {
    let in_template = SETTINGS.iter().filter(|setting| setting.held_in == HeldIn::Template);
    let in_template =
        in_template.filter(|setting| !setting.judged_by_value || setting.value(resolver).is_some());
    in_template.flat_map(|setting| setting.inputs).copied().filter(|input| {
        let given = Inputs::record().field(input).zip(resolver.draft.json(*input));
        given.is_some_and(|(field, value)| field.asked_for(value).is_some())
    })
}

/// A hash of all that the inputs put in a built template.
///
/// Unset settings are left out, so that a release with more inputs gives the same digest. Changing
/// a setting's name or form would roll every node on upgrade; a test pins the result.
pub(crate) fn digest(resolver: &Resolver) -> Known<String> {
    let mode = Mode {
        built_template: true,
        type_in_template: resolver.type_in_template()?,
        joins_by_our_user_data: resolver.joins_by_our_user_data()?,
    };
    digest_of(resolver, SETTINGS.iter().filter(|setting| setting.held_in.is_in_template(mode)))
}

pub(crate) fn digest_of(
    resolver: &Resolver,
    settings: impl Iterator<Item = &'static Setting>,
) -> Known<String> {
    let values: Object =
        settings.filter_map(|setting| Some((setting.name().into(), setting.value(resolver)?))).collect();
    let values = Json::from(values);
    if json::has_unknown(&values) { Err(Unknown) } else { Ok(json::short_hash(values.to_string())) }
}
