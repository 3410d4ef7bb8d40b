//! Rules for single values of the kubelet's, in its flags and in its configuration file. It does not start
//! with one that it cannot parse.

use serde_json::Value as Json;

use crate::check::Rule;
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::resolve::kubelet::{Kind, Source, pairs};
use crate::user_data::flags;
use crate::value::words::slip_for;
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] = &[values, image_collection];

const NUMBER_FIELDS: &str = "containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS \
    evictionMaxPodGracePeriod healthzPort imageGCHighThresholdPercent imageGCLowThresholdPercent kubeAPIBurst \
    kubeAPIQPS maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds nodeStatusMaxImages \
    oomScoreAdj podPidsLimit podsPerCore port readOnlyPort registryBurst registryPullQPS";
/// Durations and quantities, for which people write a bare number.
const TEXT_FIELDS: &str = "containerLogMaxSize containerLogMonitorInterval cpuCFSQuotaPeriod \
    cpuManagerReconcilePeriod evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency \
    imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency \
    runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout \
    syncFrequency volumeStatsAggPeriod";
const SWITCH_FIELDS: &str = "cgroupsPerQOS cpuCFSQuota enableDebuggingHandlers enableSystemLogQuery failSwapOn \
    protectKernelDefaults rotateCertificates seccompDefault serializeImagePulls serverTLSBootstrap \
    singleProcessOOMKill";
/// What each kind of field must be, in words and as a test.
type Fields = (&'static str, &'static str, fn(&Json) -> bool);
const FIELDS: [Fields; 3] = [
    (NUMBER_FIELDS, "a whole number, without quotes", Json::is_i64),
    (TEXT_FIELDS, "a string with its unit, such as 30s or 50Mi", Json::is_string),
    (SWITCH_FIELDS, "true or false, without quotes", Json::is_boolean),
];

const NUMBER_FLAGS: &str = "container-log-max-files event-burst event-qps eviction-max-pod-grace-period \
    image-gc-high-threshold image-gc-low-threshold kube-api-burst kube-api-qps max-open-files pod-max-pids \
    pods-per-core read-only-port registry-burst registry-qps";
const SWITCH_VALUES: [&str; 12] =
    ["1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE"];
/// Still to be found in guides, and gone from every kubelet that EKS runs.
const REMOVED_GATES: [&str; 6] = [
    "CSIMigration",
    "CSIMigrationAWS",
    "DynamicKubeletConfig",
    "EphemeralContainers",
    "IPv6DualStack",
    "TTLAfterFinished",
];

/// Bottlerocket has settings of its own, and a script may do anything with what stands in it.
fn sources(resolver: &Resolver) -> Known<Vec<Source>> {
    let is_bottlerocket = resolver.os()? == OperatingSystem::Bottlerocket;
    let all = resolver.kubelet_sources().into_iter();
    Ok(all.filter(|source| !is_bottlerocket && source.kind != Kind::Script).collect())
}

fn values(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for source in sources(resolver)? {
        fields(&source, problems);
        flag_values(&source, problems);
        gates(&source, problems);
    }
    Ok(())
}

fn fields(Source { path, config, .. }: &Source, problems: &mut Problems) {
    for (names, expected, fits) in FIELDS {
        for name in names.split(' ').filter(|name| !config[name].is_null() && !fits(&config[name])) {
            let what = format!("has a spec.kubelet.config.{name} that the node cannot read");
            problems.fail(path, what, format!("Make it {expected}"));
        }
    }
    let known = || FIELDS.iter().flat_map(|(names, ..)| names.split(' '));
    for name in config.as_object().into_iter().flat_map(|config| config.keys()) {
        if let Some(meant) = slip_for(name, known()).filter(|_| !known().any(|known| known == name)) {
            let what = "has a misspelt name under spec.kubelet.config, which the kubelet ignores";
            problems.warn(path, what, format!("Did you mean {meant}?"));
        }
    }
}

fn flag_values(Source { path, flags: words, .. }: &Source, problems: &mut Problems) {
    let switches = Vec::from_iter(flags::known().filter(|(_, is_switch)| *is_switch).map(|(name, _)| name));
    for flag in flags::parse(words) {
        let (Some(name), Some(value)) = (flag.name.as_deref(), flag.value) else { continue };
        if switches.contains(&name) && !SWITCH_VALUES.contains(&value) {
            problems.fail(path, format!("--{name} is neither true nor false"), "Give it one of the two");
        } else if NUMBER_FLAGS.split(' ').any(|known| known == name) && flags::number(value).is_none() {
            problems.fail(path, format!("--{name} is not given a number"), "Give it a whole number");
        }
    }
}

fn gates(source: &Source, problems: &mut Problems) {
    let of_flags = Vec::from_iter(flags::values(&source.flags, "feature-gates").into_iter().flat_map(pairs));
    let is_set = |gate: &str| {
        !source.config["featureGates"][gate].is_null() || of_flags.iter().any(|(name, _)| name == gate)
    };
    for gate in REMOVED_GATES.into_iter().filter(|gate| is_set(gate)) {
        let what = format!("the kubelet no longer has the feature gate {gate}, and would not start");
        problems.fail(&source.path, what, "Remove it");
    }
}

/// Only a warning, since the image or a file may set the other threshold.
fn image_collection(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let sources = sources(resolver)?;
    let last = |flag, field: &str| {
        let of_flag = |source: &Source| flags::number(flags::values(&source.flags, flag).pop()?);
        let of_flags = sources.iter().rev().find_map(|source| Some((of_flag(source)?, &source.path)));
        of_flags
            .or(sources.iter().rev().find_map(|source| Some((source.config[field].as_i64()?, &source.path))))
    };
    let high = last("image-gc-high-threshold", "imageGCHighThresholdPercent");
    let low = last("image-gc-low-threshold", "imageGCLowThresholdPercent");
    let percent = |given: Option<(i64, _)>, default| given.map_or(default, |(percent, _)| percent);
    if let Some((_, path)) = high.or(low)
        && let (high, low) = (percent(high, 85), percent(low, 80))
        && low >= high
    {
        let what = format!(
            "leaves the kubelet's image collection with a high threshold of {high}% and a low one of {low}%"
        );
        problems.warn(path, what, "Set both, since the kubelet does not start unless the low one is lower");
    }
    Ok(())
}
