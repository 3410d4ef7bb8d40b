//! What kubelets would do with pods. No container runs.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::{ControlPlane, Plane, Pod, autoscalers, lock};

const CALLS_AT_ONCE: usize = 4;
/// Keeps a round short, so that the end of an instance is soon noticed.
const PODS_PER_ROUND: usize = 200;

/// How the nodes of a [`ControlPlane`] behave.
#[derive(Clone, Copy, Debug)]
pub struct Kubelets {
    /// From a pod's arrival on a node until it is Ready.
    pub pod_start: Duration,
    /// From a pod's deletion until it is gone.
    pub pod_stop: Duration,
    /// While this is false, new nodes register but are not Ready.
    pub new_nodes_are_ready: bool,
    /// How long EKS tries to empty one node in a roll. On AWS it is 15 minutes.
    pub roll_patience: Duration,
}

impl Default for Kubelets {
    fn default() -> Self {
        Self {
            pod_start: Duration::ZERO,
            pod_stop: Duration::ZERO,
            new_nodes_are_ready: true,
            roll_patience: Duration::from_secs(30),
        }
    }
}

impl ControlPlane {
    pub fn set_kubelets(&self, kubelets: Kubelets) {
        self.plane.state().kubelets = kubelets;
    }
}

/// Nodes come first: a pod on an instance that has ended must be recorded, not seen off.
pub(super) fn tick(plane: &Arc<Plane>) -> io::Result<()> {
    let mut registry = lock(&plane.registry);
    registry.sync(plane)?;
    autoscalers::tend(plane, &mut registry)?;
    let Kubelets { pod_start, pod_stop, .. } = plane.state().kubelets;
    let is_due = |pod: &&Pod| {
        let wait = if pod.is_terminating { Some(pod_stop) } else { pod.is_pending.then_some(pod_start) };
        wait.is_some_and(|wait| pod.since.elapsed() >= wait)
            && pod.node.as_ref().is_some_and(|node| registry.is_ready(node))
    };
    let due = Vec::from_iter(lock(&plane.pods).all.values().filter(is_due).take(PODS_PER_ROUND).cloned());
    thread::scope(|scope| {
        for pods in due.chunks(due.len().div_ceil(CALLS_AT_ONCE).max(1)) {
            scope.spawn(|| pods.iter().for_each(|pod| drop(tend(plane, pod))));
        }
    });
    Ok(())
}

fn tend(plane: &Plane, pod: &Pod) -> io::Result<()> {
    if pod.is_terminating {
        let options = json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod.uid } });
        return plane.api.delete_with(&pod.path(), &options);
    }
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"];
    let conditions = conditions.map(|kind| json!({ "type": kind, "status": "True" }));
    let patch =
        json!({ "metadata": { "uid": pod.uid }, "status": { "phase": "Running", "conditions": conditions } });
    plane.api.patch(&format!("{}/status", pod.path()), &patch).map(drop)
}
