//! The labels that a node is given, and those that its kubelet will not take.

use std::collections::BTreeMap;

use super::Blueprint;
use crate::catalog::{Accelerator, Family, InstanceType, Minor, Variant};
use crate::ec2::Subnet;
use crate::{NodeGroup, seed};

/// The labels that come from Kubernetes, EKS and the image rather than from the user.
pub(super) fn well_known(
    group: &NodeGroup,
    instance_type: &InstanceType,
    subnet: &Subnet,
    node_name: &str,
) -> BTreeMap<String, String> {
    let blueprint = &group.blueprint;
    let os = if blueprint.image.family == Family::Windows { "windows" } else { "linux" };
    let arch = instance_type.arch.kubernetes_name();
    let template_version = blueprint.source.as_ref().map(|source| source.version.to_string());
    let always = [
        ("kubernetes.io/hostname", node_name),
        ("kubernetes.io/os", os),
        ("beta.kubernetes.io/os", os),
        ("kubernetes.io/arch", arch),
        ("beta.kubernetes.io/arch", arch),
        ("node.kubernetes.io/instance-type", instance_type.name),
        ("beta.kubernetes.io/instance-type", instance_type.name),
        ("topology.kubernetes.io/region", seed::REGION),
        ("failure-domain.beta.kubernetes.io/region", seed::REGION),
        ("topology.kubernetes.io/zone", subnet.zone),
        ("failure-domain.beta.kubernetes.io/zone", subnet.zone),
        ("topology.k8s.aws/zone-id", subnet.zone_id),
        ("eks.amazonaws.com/nodegroup", &group.name),
        ("eks.amazonaws.com/nodegroup-image", &blueprint.image.id),
        ("eks.amazonaws.com/capacityType", &group.capacity_type),
    ];
    let sometimes = [
        ("eks.amazonaws.com/sourceLaunchTemplateId", blueprint.source.as_ref().map(|source| &*source.id)),
        ("eks.amazonaws.com/sourceLaunchTemplateVersion", template_version.as_deref()),
        ("node.kubernetes.io/windows-build", windows_build(blueprint)),
        ("nvidia.com/gpu.present", announces_gpu(blueprint, instance_type).then_some("true")),
    ];
    let present = sometimes.into_iter().filter_map(|(key, value)| Some((key, value?)));
    always.into_iter().chain(present).map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn windows_build(blueprint: &Blueprint) -> Option<&'static str> {
    (blueprint.image.family == Family::Windows).then(|| match blueprint.image.variant() {
        Some(Variant::Core(2019) | Variant::Full(2019)) => "10.0.17763",
        Some(Variant::Core(2025) | Variant::Full(2025)) => "10.0.26100",
        _ => "10.0.20348",
    })
}

/// nodeadm labels NVIDIA hardware from Kubernetes 1.35 and the images of 2026-02-09.
fn announces_gpu(blueprint: &Blueprint, instance_type: &InstanceType) -> bool {
    let built = blueprint.image.stock.as_ref().and_then(|stock| stock.release.rsplit('-').next());
    blueprint.image.family == Family::Al2023
        && blueprint.kubelet_version() >= Minor(35)
        && built.is_some_and(|date| date >= "20260209")
        && matches!(instance_type.accelerator, Some(Accelerator::Gpu { maker: "NVIDIA", .. }))
}

/// A kubelet exits rather than give itself most labels in Kubernetes's own domains.
pub(super) fn kubelet_refuses(key: &str) -> bool {
    let Some((prefix, name)) = key.split_once('/') else { return false };
    let is_under =
        |domain: &str| prefix.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    let is_allowed = is_under("node.kubernetes.io")
        || is_under("kubelet.kubernetes.io")
        || matches!(
            (prefix, name),
            ("kubernetes.io", "hostname" | "os" | "arch")
                | ("beta.kubernetes.io", "os" | "arch" | "instance-type")
                | ("topology.kubernetes.io" | "failure-domain.beta.kubernetes.io", "region" | "zone")
        );
    (is_under("kubernetes.io") || is_under("k8s.io")) && !is_allowed
}
