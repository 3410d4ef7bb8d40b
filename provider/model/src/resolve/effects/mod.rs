//! The one table of what each input does to running nodes.
//!
//! Diff, the preview's message, the template's digest, the schema and the docs all read it, and
//! every list of inputs of one kind is drawn from it by [`Trait`].

mod sentences;
mod traits;
mod values;

use serde_json::{Value as Json, json};

use self::traits::Trait::*;
pub use self::traits::stays_in_place;
pub(crate) use self::traits::{Trait, inputs_held_in};
use self::values::*;
use crate::eks::ami::OperatingSystem::{self, AL2, AL2023, Bottlerocket, Windows};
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
    /// The systems that can do it, if not all can.
    pub(crate) systems: Option<&'static [OperatingSystem]>,
    /// The systems on which only the bootstrap script takes it, so that the template must name the image.
    pub(crate) pinning_systems: &'static [OperatingSystem],
    /// What its constructor says of it, and what the row adds.
    traits: [&'static [Trait]; 2],
    /// Its place in the list of a [`Trait`]. Those without one follow, in the table's order.
    rank: Option<u8>,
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
        .with(&[Places])
        .wanted(user_template_identity)
        .live(live_user_template_identity),
    //
    Setting::of(&["instanceTypes", "instanceType"], HeldIn::InstanceTypes).wanted(instance_types),
    Setting { held_in: HeldIn::Either, ..Setting::machine(&["diskSize"]) }.wanted(disk_size),
    Setting { held_in: HeldIn::Either, ..Setting::machine(&["remoteAccess"]) },
    //
    Setting::machine(&["volume"]).with(&[ClaimedByKey]).wanted(volume),
    Setting::machine(&["extraVolumes"]).wanted(extra_volumes),
    Setting::machine(&["metadataOptions", "enableIMDSv2"])
        .with(&[ClaimedByKey, ImportedByKey])
        .wanted(metadata_options),
    Setting::machine(&["securityGroupIds"]),
    Setting::machine(&["attachClusterSecurityGroup"]),
    Setting::of(&["amiId"], HeldIn::Template).suspects(&["amiId", "operatingSystem"]).wanted(custom_image),
    Setting::machine(&["instanceTags"]).with(&[ClaimedByKey, ImportedByKey]),
    Setting::of(&["baseLaunchTemplate"], HeldIn::Template).with(&[Places]).wanted(base_template),
    Setting::of(&["rollTrigger"], HeldIn::Template),
    Setting::machine(&["detailedMonitoring"]),
    Setting::machine(&["cpuOptions"]),
    Setting::machine(&["enableEnclaves"]),
    // An import tries these first, and in this order: whether Check takes one depends on those before it.
    Setting::machine(&["capacityReservationId"]).with(&[Places]).rank(1),
    Setting::machine(&["enableEfaSupport"]).with(&[Places]).rank(3),
    Setting::machine(&["placementGroupName"]).with(&[Places]).rank(2),
    Setting::of(&["maxPods"], HeldIn::Template).with(&[Bootstrap, Rendered]).pins_on(&[AL2, Windows]),
    Setting::of(&["kubelet"], HeldIn::Template).with(&[Bootstrap, Rendered]).pins_on(&[Windows]),
    Setting::of(&["instanceStore"], HeldIn::Template).with(&[Bootstrap, Rendered]).only_on(&[
        AL2023,
        AL2,
        Bottlerocket,
    ]),
    Setting::rendered(&["kubeletExtraArgs"], |s| unquotable(s.arguments("kubeletExtraArgs")?))
        .with(&[SetsLabels])
        .pins_on(&[AL2, Windows])
        .only_on(&[AL2023, AL2, Windows])
        .rank(1),
    Setting::rendered(&["bootstrapExtraArgs"], |s| unquotable(s.arguments("bootstrapExtraArgs")?))
        .with(&[SetsLabels])
        .pins_on(&[AL2, Windows])
        .only_on(&[AL2, Windows])
        .rank(2),
    Setting::rendered(&["nodeadmExtraOptions"], nodeadm_parts).with(&[SetsLabels]).only_on(&[AL2023]),
    Setting::rendered(&["bottlerocketSettings"], bottlerocket_settings)
        .with(&[SetsLabels])
        .only_on(&[Bottlerocket]),
    Setting::rendered(&["hooks"], hooks).suspects(&["hooks", "groupRole"]),
    Setting::rendered(&["fileAssets"], files)
        .suspects(&["fileAssets", "groupRole"])
        .only_on(&[AL2023, AL2, Windows]),
    Setting::rendered(&["egressProxy"], |s| unquotable(s.draft.canonical("egressProxy"))),
    Setting::bootstrap(&["userData"], |s| unquotable(s.own_user_data()?)).with(&[SetsLabels]),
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
    Setting::of(&["labels"], HeldIn::Config).with(&[SetsLabels, ImportedByKey]),
    Setting::of(&["taints"], HeldIn::Taints),
    Setting::of(&["tags"], HeldIn::Config).with(&[ImportedByKey]).wanted(tags),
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
    Setting::of(&["drain"], HeldIn::Provider),
    Setting::of(&["rollStrategy"], HeldIn::Provider),
    Setting::of(&["launchTemplatePolicy"], HeldIn::Provider),
    Setting::of(&["launchTemplateVersionsToKeep"], HeldIn::Provider),
];

impl Setting {
    const fn of(inputs: &'static [&'static str], held_in: HeldIn) -> Self {
        Self {
            inputs,
            held_in,
            suspects: inputs,
            systems: None,
            pinning_systems: &[],
            traits: [&[], &[]],
            rank: None,
            judged_by_value: false,
            wanted: None,
            live: None,
        }
    }

    const fn wanted(self, wanted: Wanted) -> Self {
        Self { wanted: Some(wanted), ..self }
    }

    const fn machine(inputs: &'static [&'static str]) -> Self {
        Self { traits: [&[Machine], &[]], ..Self::of(inputs, HeldIn::Template) }
    }

    const fn bootstrap(input: &'static [&'static str], wanted: Wanted) -> Self {
        Self {
            traits: [&[Bootstrap], &[]],
            judged_by_value: true,
            ..Self::of(input, HeldIn::Template).wanted(wanted)
        }
    }

    const fn rendered(input: &'static [&'static str], wanted: Wanted) -> Self {
        Self { traits: [&[Bootstrap, Rendered], &[]], ..Self::bootstrap(input, wanted) }
    }

    const fn with(self, traits: &'static [Trait]) -> Self {
        Self { traits: [self.traits[0], traits], ..self }
    }

    const fn only_on(self, systems: &'static [OperatingSystem]) -> Self {
        Self { systems: Some(systems), ..self }
    }

    const fn pins_on(self, pinning_systems: &'static [OperatingSystem]) -> Self {
        Self { pinning_systems, ..self }
    }

    const fn rank(self, rank: u8) -> Self {
        Self { rank: Some(rank), ..self }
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

    /// What `resolver` asks for.
    pub(crate) fn value(&self, resolver: &Resolver) -> Option<Json> {
        let value = match self.wanted {
            Some(wanted) => {
                wanted(resolver).unwrap_or(Some(Json::Null)).filter(|value| !json::is_empty(value))
            }
            None => resolver.draft.canonical(self.name()),
        };
        resolver.with_overriding_defaults(self.name(), value)
    }

    /// Whether new inputs are compared with what the group has, and not with the old inputs.
    pub(crate) fn is_retained(&self) -> bool {
        self.live.is_some() || self.held_in == HeldIn::InstanceTypes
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
    let is_asked_for = |input: &&str| {
        let given = resolver.draft.json(*input);
        given.and_then(|value| Inputs::record().field(input)?.asked_for(value)).is_some()
    };
    SETTINGS.iter().filter(|setting| setting.held_in == HeldIn::Template).flat_map(move |setting| {
        let comes_to_something = |_: &&str| !setting.judged_by_value || setting.value(resolver).is_some();
        setting.inputs.iter().copied().filter(is_asked_for).filter(comes_to_something)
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
