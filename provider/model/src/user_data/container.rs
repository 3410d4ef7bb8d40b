//! A container hook as a script for containerd's `ctr`. EKS's images have no Docker.

use super::Proxy;
use super::text::{shell_word, shell_words};
use crate::inputs::ExecContainer;
use crate::value::TextMap;

const MOUNTS: [&str; 3] = [
    "type=bind,src=/,dst=/rootfs,options=rbind:rslave",
    "type=bind,src=/var/run/dbus,dst=/var/run/dbus,options=rbind:rprivate",
    "type=bind,src=/run/systemd,dst=/run/systemd,options=rbind:rprivate",
];

pub(super) fn script(name: &str, container: &ExecContainer, proxy: Option<&Proxy>) -> String {
    let (reference, id) = (full_reference(&container.image), container_id(name));
    // `ctr` does not get the kubelet's credentials for ECR.
    let login = ecr_region(&reference)
        .map(|region| {
            format!(r#" --user "AWS:$(aws ecr get-login-password --region {})""#, shell_word(region))
        })
        .unwrap_or_default();

    let mut environment: TextMap = proxy.into_iter().flat_map(Proxy::variables_in_both_cases).collect();
    environment.extend(container.environment.clone().unwrap_or_default());
    let mounts = MOUNTS.map(|mount| format!("--mount={mount}"));
    let variables = environment.iter().map(|(name, value)| format!("--env={name}={value}"));
    let command = container.command.iter().flatten().cloned();
    let arguments = shell_words(
        mounts.into_iter().chain(variables).chain([reference.clone(), id.clone()]).chain(command),
    );
    let image = shell_word(&reference);
    format!(
        r#"#!/bin/bash
# shellcheck disable=SC2016
set -euo pipefail
for attempt in 1 2 3 4 5; do
  ctr --namespace k8s.io images pull{login} {image} >/dev/null && break
  [ "$attempt" -lt 5 ]
  sleep $((attempt * 5))
done
ctr --namespace k8s.io containers delete {id} 2>/dev/null || true
exec ctr --namespace k8s.io run --rm --net-host --privileged {arguments}
"#
    )
}

/// With the registry and the tag that Docker would assume, and that containerd does not.
pub(super) fn full_reference(image: &str) -> String {
    let (first, rest) = image.split_once('/').unwrap_or(("", image));
    let located = match first {
        "" => format!("docker.io/library/{image}"),
        "docker.io" if !rest.contains('/') => format!("docker.io/library/{rest}"),
        host if host.contains(['.', ':']) || host == "localhost" => image.into(),
        _ => format!("docker.io/{image}"),
    };
    let has_version = located.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
    if has_version { located } else { format!("{located}:latest") }
}

fn ecr_region(reference: &str) -> Option<&str> {
    let labels: Vec<&str> = reference.split('/').next()?.split('.').collect();
    match labels[..] {
        [_, "dkr", "ecr" | "ecr-fips", region, "amazonaws", ..] => Some(region),
        [_, "dkr-ecr" | "dkr-ecr-fips", region, "on", ..] => Some(region),
        _ => None,
    }
}

/// containerd wants runs of letters and digits with single separators. A name that has to be
/// changed for that could meet another, so a hash takes its place.
fn container_id(name: &str) -> String {
    let is_valid = name
        .split(['-', '_', '.'])
        .all(|run| !run.is_empty() && run.chars().all(|c| c.is_ascii_alphanumeric()));
    if is_valid { name.into() } else { format!("hook-{}", crate::value::json::short_hash(name)) }
}
