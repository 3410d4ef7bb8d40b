//! What kubelets would do with pods. No container runs.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{ControlPlane, Plane, Pod, autoscalers, lock};
use crate::{Node, clock};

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

/// On a pod: the release of the nodes on which its container crashes.
pub(super) const CRASHES_ON: &str = "simulator/crashes-on";
/// With it: for how many seconds the pod is Ready first.
pub(super) const CRASHES_AFTER: &str = "simulator/crashes-after";

/// What a pod needs of its node in order to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Needs {
    bad_release: Option<String>,
    time_to_crash: Duration,
    /// Its `hostPath` volumes of the type `File`. A node has the files that its user data names.
    files: Vec<String>,
}

impl Needs {
    pub fn of(pod: &Value) -> Self {
        let annotation = |key| pod["metadata"]["annotations"][key].as_str();
        let mounts = pod["spec"]["volumes"].as_array().into_iter().flatten().map(|it| &it["hostPath"]);
        let files = mounts.filter(|it| it["type"] == "File").filter_map(|it| it["path"].as_str());
        Self {
            bad_release: annotation(CRASHES_ON).map(String::from),
            time_to_crash: Duration::from_secs(
                annotation(CRASHES_AFTER).and_then(|it| it.parse().ok()).unwrap_or(0),
            ),
            files: files.map(String::from).collect(),
        }
    }
}

#[derive(Clone, Copy)]
enum Chore {
    Start,
    Crash,
    Remove,
}

impl Kubelets {
    /// `node` is `None` for one of Auto Mode.
    fn chore(self, pod: &Pod, node: Option<&Node>) -> Option<Chore> {
        let Needs { bad_release, time_to_crash, files } = &pod.needs;
        let has =
            |file: &String| node.and_then(|it| it.user_data.as_ref()).is_some_and(|it| it.contains(file));
        let crashes = pod.restarts == 0 && node.is_some_and(|it| Some(&it.release) == bad_release.as_ref());
        match pod.since.elapsed() {
            age if pod.is_terminating => (age >= self.pod_stop).then_some(Chore::Remove),
            age if age < self.pod_start || !files.iter().all(has) => None,
            age if crashes && age >= self.pod_start + *time_to_crash => Some(Chore::Crash),
            _ => pod.is_pending.then_some(Chore::Start),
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
    let kubelets = plane.state().kubelets;
    let chore = |pod: &Pod| {
        let node = pod.node.as_ref().filter(|node| registry.is_ready(node))?;
        kubelets.chore(pod, registry.node(node)).map(|chore| (pod.clone(), chore))
    };
    let due = Vec::from_iter(lock(&plane.pods).all.values().filter_map(chore).take(PODS_PER_ROUND));
    thread::scope(|scope| {
        for pods in due.chunks(due.len().div_ceil(CALLS_AT_ONCE).max(1)) {
            scope.spawn(|| pods.iter().for_each(|(pod, chore)| drop(tend(plane, pod, *chore))));
        }
    });
    Ok(())
}

fn tend(plane: &Plane, pod: &Pod, chore: Chore) -> io::Result<()> {
    let (readiness, mut container) = match chore {
        Chore::Remove => {
            let options = json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod.uid } });
            return plane.api.delete_with(&pod.path(), &options);
        }
        Chore::Start => ("True", json!({ "ready": true, "restartCount": 0, "state": { "running": {} } })),
        Chore::Crash => (
            "False",
            json!({
                "ready": false, "restartCount": 1, "state": { "waiting": { "reason": "CrashLoopBackOff" } },
                "lastState": { "terminated": { "reason": "Error", "exitCode": 139 } },
            }),
        ),
    };
    container["name"] = pod.container.as_str().into();
    let now = clock::iso8601(clock::now());
    let conditions = [
        ("PodScheduled", "True"),
        ("Initialized", "True"),
        ("ContainersReady", readiness),
        ("Ready", readiness),
    ]
    .map(|(kind, status)| json!({ "type": kind, "status": status, "lastTransitionTime": now }));
    let status = json!({ "phase": "Running", "conditions": conditions, "containerStatuses": [container] });
    let patch = json!({ "metadata": { "uid": pod.uid }, "status": status });
    plane.api.patch(&format!("{}/status", pod.path()), &patch).map(drop)
}
