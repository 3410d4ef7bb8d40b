//! Rules for NodeConfigs. nodeadm drops a misspelt field without a word, and for one value of the wrong
//! type it drops every part, EKS's own included.

use serde_json::Value as Json;

use super::unlisted;
use crate::check::Rule;
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::user_data::reading;
use crate::value::{Known, Object, Path, Problems};

pub(in crate::check) const RULES: &[Rule] = &[node_configs];

const FIELDS: [(&str, &str); 7] = [
    ("", "apiVersion kind metadata spec"),
    ("spec", "cluster containerd featureGates instance kubelet"),
    ("spec.cluster", "apiServerEndpoint certificateAuthority cidr enableOutpost id name"),
    ("spec.containerd", "baseRuntimeSpec config"),
    ("spec.instance", "environment localStorage network"),
    ("spec.instance.localStorage", "disabledMounts mountPath strategy"),
    ("spec.kubelet", "config flags maxPodsExpression"),
];

/// What a value must be, in words and as a test.
type Shape = (&'static str, fn(&Json) -> bool);
const MAP: Shape = ("a map", Json::is_object);
const TEXT: Shape = ("a string, in quotes", Json::is_string);
const TEXTS: Shape =
    ("a list of strings", |value| value.as_array().is_some_and(|all| all.iter().all(Json::is_string)));
const TEXT_MAP: Shape =
    ("a map of strings, with any number in quotes", |value| is_map_of(value, Json::is_string));
const SWITCHES: Shape =
    ("a map of true and false, without quotes", |value| is_map_of(value, Json::is_boolean));
const STRATEGY: Shape = ("RAID0, RAID10 or Mount", |value| {
    value.as_str().is_some_and(|word| ["", "raid0", "raid10", "mount"].contains(&&*word.to_lowercase()))
});

const SHAPES: &[(&str, Shape)] = &[
    ("spec", MAP),
    ("spec.cluster", MAP),
    ("spec.cluster.name", TEXT),
    ("spec.containerd", MAP),
    ("spec.containerd.baseRuntimeSpec", MAP),
    ("spec.containerd.config", ("TOML in a string", Json::is_string)),
    ("spec.featureGates", SWITCHES),
    ("spec.instance", MAP),
    (
        "spec.instance.environment",
        ("a map of maps of strings, with any number in quotes", |value| is_map_of(value, TEXT_MAP.1)),
    ),
    ("spec.instance.localStorage", ("a map, as in {strategy: RAID0}", Json::is_object)),
    ("spec.instance.localStorage.disabledMounts", TEXTS),
    ("spec.instance.localStorage.strategy", STRATEGY),
    ("spec.kubelet", MAP),
    ("spec.kubelet.flags", TEXTS),
    ("spec.kubelet.maxPodsExpression", TEXT),
    ("spec.kubelet.config", MAP),
    ("spec.kubelet.config.clusterDNS", TEXTS),
    ("spec.kubelet.config.evictionHard", TEXT_MAP),
    ("spec.kubelet.config.evictionSoft", TEXT_MAP),
    ("spec.kubelet.config.featureGates", SWITCHES),
    ("spec.kubelet.config.kubeReserved", TEXT_MAP),
    (
        "spec.kubelet.config.registerWithTaints",
        ("a list of maps, each with a key and an effect", |value| {
            value.as_array().is_some_and(|all| all.iter().all(TEXT_MAP.1))
        }),
    ),
    ("spec.kubelet.config.reservedSystemCPUs", TEXT),
    ("spec.kubelet.config.systemReserved", TEXT_MAP),
];

fn is_map_of(value: &Json, test: fn(&Json) -> bool) -> bool {
    value.as_object().is_some_and(|map| map.values().all(|entry| entry.is_null() || test(entry)))
}

fn node_configs(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, read) in resolver.node_configs() {
        match read {
            _ if path.property() == "userData" && resolver.os()? != OperatingSystem::AL2023 => {}
            Ok(config) => node_config(&path, &config, problems),
            Err(reason) => problems.fail(
                path,
                format!("has a NodeConfig that is not valid YAML: {reason}"),
                "Correct it",
            ),
        }
    }
    Ok(())
}

fn node_config(path: &Path, config: &Json, problems: &mut Problems) {
    if config["apiVersion"] != "node.eks.aws/v1alpha1" || config["kind"] != "NodeConfig" {
        return problems.fail(
            path,
            "is not a NodeConfig",
            "Start it with apiVersion: node.eks.aws/v1alpha1 and kind: NodeConfig",
        );
    }
    let at = |field: &str| field.split_terminator('.').fold(config, |value, key| &value[key]);
    for (field, known) in FIELDS {
        let place = if field.is_empty() { "at its top level".into() } else { format!("under {field}") };
        for name in at(field).as_object().into_iter().flat_map(Object::keys) {
            unlisted(path, name, known, &place, problems);
        }
    }
    for (field, (expected, fits)) in SHAPES {
        if !at(field).is_null() && !fits(at(field)) {
            problems.fail(
                path,
                format!("has a {field} that the node cannot read"),
                format!("Make it {expected}"),
            );
        }
    }
    if let Some(Err(reason)) = at("spec.containerd.config").as_str().map(reading::toml) {
        problems.fail(path, format!("has a spec.containerd.config that is not TOML: {reason}"), "Correct it");
    }
}
