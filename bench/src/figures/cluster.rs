//! A simulated account whose cluster has a real control plane, with groups and workloads in it.

use std::ops::Range;

use anyhow::Result;
use eksnodes_sim::{ControlPlane, Simulator, Workload, seed};
use serde_json::{Value, json};

use crate::workload;

/// Of each Deployment. Its budget lets one be unavailable.
pub const REPLICAS: usize = 10;
const NAMESPACES: usize = 10;
/// So that no wait for the controllers is a long one.
const DEPLOYMENTS_AT_ONCE: usize = 20;

pub fn fresh_aws(kubernetes: &ControlPlane) -> Result<Simulator> {
    kubernetes.reset()?;
    let aws = Simulator::start(workload::instant_aws())?;
    kubernetes.attach(&aws, seed::CLUSTER)?;
    kubernetes.set_access_entry(seed::CALLER, &[ControlPlane::ADMINS]);
    Ok(aws)
}

/// Under `Required`, a drain that was not done cannot pass for a quick one. kubectl has no soak to compare.
pub fn group(name: &str, nodes: usize) -> Value {
    let mut inputs = workload::inputs(name);
    inputs["instanceTypes"] = json!(["m5.4xlarge"]);
    inputs["scalingConfig"] = json!({"minSize": 1, "maxSize": nodes, "desiredSize": nodes});
    inputs["drain"] = json!({"mode": "Required", "soakSeconds": 0});
    inputs
}

pub fn deployment(number: usize) -> String {
    format!("team-{}/service-{number}", number % NAMESPACES)
}

/// Waits until their pods are Ready.
pub fn deploy(kubernetes: &ControlPlane, numbers: Range<usize>) -> Result<()> {
    deploy_all(kubernetes, numbers.map(plain))
}

/// The same, where every fifth keeps its pods on different nodes, and every tenth has a volume in some zone.
pub fn deploy_with_constraints(kubernetes: &ControlPlane, numbers: Range<usize>) -> Result<()> {
    let constrained = |number: usize| {
        let own = json!({"matchLabels": {"app": format!("service-{number}")}});
        let term = json!({"labelSelector": own, "topologyKey": "kubernetes.io/hostname"});
        let apart = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        match number % 10 {
            0 | 5 => plain(number).with("affinity", &apart),
            1 => plain(number).with_volume_in(seed::ZONES[number % 2]),
            _ => plain(number),
        }
    };
    deploy_all(kubernetes, numbers.map(constrained))
}

pub fn deploy_daemon_sets(kubernetes: &ControlPlane, nodes: usize) -> Result<()> {
    let agent =
        |name| Workload::daemon_set(&format!("kube-system/{name}"), nodes).with("containers", &containers());
    deploy_all(kubernetes, ["network", "proxy", "logs"].map(agent).into_iter())
}

fn plain(number: usize) -> Workload {
    Workload::new(&deployment(number), REPLICAS).max_unavailable(1).with("containers", &containers())
}

fn deploy_all(kubernetes: &ControlPlane, workloads: impl Iterator<Item = Workload>) -> Result<()> {
    for batch in Vec::from_iter(workloads).chunks(DEPLOYMENTS_AT_ONCE) {
        batch.iter().try_for_each(|workload| kubernetes.submit(workload))?;
        batch.iter().try_for_each(|workload| kubernetes.deploy(workload))?;
    }
    Ok(())
}

/// A bare pod would flatter whoever lists it.
fn containers() -> Value {
    let variable =
        |number| json!({"name": format!("SETTING_{number}"), "value": "https://service.example/v1"});
    json!([{
        "name": "main",
        "image": "registry.example/team/service:1.2.3",
        "env": Value::from_iter((0..10).map(variable)),
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "64Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    }])
}
