//! Every pod as the API server last told of it, and how far each workload's Ready count has fallen.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::api::text;
use super::kubelet::Needs;
use super::{ControlPlane, Plane, lock, wait_for};

/// A pod of a [`ControlPlane`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// `NAMESPACE/APP`, by its label `app` or else its name.
    pub workload: String,
    pub node: Option<String>,
    /// A terminating pod is not ready.
    pub is_ready: bool,
    pub is_terminating: bool,
    /// A DaemonSet's pod, a mirror pod or a finished one: nothing is lost if its node ends.
    pub may_stay: bool,
    pub(super) is_pending: bool,
    pub(super) needs: Needs,
    /// The name of its first container, and how often that has crashed.
    pub(super) container: String,
    pub(super) restarts: u64,
    /// When it was first seen on its node, or terminating.
    pub(super) since: Instant,
}

impl Pod {
    fn of(pod: &Value) -> Self {
        let (metadata, status) = (&pod["metadata"], &pod["status"]);
        let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
        let is_terminating = metadata["deletionTimestamp"].is_string();
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        Self {
            workload: format!("{namespace}/{}", metadata["labels"]["app"].as_str().unwrap_or(&name)),
            namespace,
            name,
            uid: text(&metadata["uid"]),
            node: pod["spec"]["nodeName"].as_str().map(str::to_owned),
            is_ready: !is_terminating && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True"),
            is_terminating,
            may_stay: metadata["ownerReferences"][0]["kind"] == "DaemonSet"
                || metadata["annotations"]["kubernetes.io/config.mirror"].is_string()
                || matches!(status["phase"].as_str(), Some("Succeeded" | "Failed")),
            is_pending: status["phase"] == "Pending",
            needs: Needs::of(pod),
            container: text(&pod["spec"]["containers"][0]["name"]),
            restarts: status["containerStatuses"][0]["restartCount"].as_u64().unwrap_or_default(),
            since: Instant::now(),
        }
    }

    pub(super) fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods/{}", self.namespace, self.name)
    }
}

#[derive(Default)]
pub(super) struct Pods {
    /// By UID.
    pub all: BTreeMap<String, Pod>,
    ready: BTreeMap<String, usize>,
    lowest_ready: BTreeMap<String, usize>,
    /// Where the next watch starts. Empty before the first list.
    version: String,
}

impl Pods {
    fn note(&mut self, mut pod: Pod, exists: bool) {
        let earlier = self.all.remove(&pod.uid);
        let ready = self.ready.entry(pod.workload.clone()).or_default();
        match (earlier.as_ref().is_some_and(|it| it.is_ready), exists && pod.is_ready) {
            (false, true) => *ready += 1,
            (true, false) => {
                *ready = ready.saturating_sub(1);
                let lowest = self.lowest_ready.entry(pod.workload.clone()).or_insert(*ready);
                *lowest = (*lowest).min(*ready);
            }
            _ => {}
        }
        if let Some(earlier) =
            earlier.filter(|it| it.node == pod.node && it.is_terminating == pod.is_terminating)
        {
            pod.since = earlier.since;
        }
        if exists {
            self.all.insert(pod.uid.clone(), pod);
        }
    }
}

/// A watch and not a poll, so that no dip in a Ready count is missed.
pub(super) fn follow(plane: &Arc<Plane>) -> io::Result<()> {
    if lock(&plane.pods).version.is_empty() {
        let list = plane.api.get("/api/v1/pods")?;
        let listed: Vec<_> = list["items"].as_array().into_iter().flatten().map(Pod::of).collect();
        let mut pods = lock(&plane.pods);
        let gone = pods.all.values().filter(|pod| listed.iter().all(|it| it.uid != pod.uid));
        Vec::from_iter(gone.cloned()).into_iter().for_each(|pod| pods.note(pod, false));
        listed.into_iter().for_each(|pod| pods.note(pod, true));
        pods.version = text(&list["metadata"]["resourceVersion"]);
    }
    let path = format!("/api/v1/pods?watch=true&resourceVersion={}", lock(&plane.pods).version);
    for line in plane.api.watch(&path)? {
        let event: Value = line?.parse()?;
        let mut pods = lock(&plane.pods);
        // An error has no version, so the next round starts from a list.
        pods.version = text(&event["object"]["metadata"]["resourceVersion"]);
        if event["type"] == "ERROR" {
            break;
        }
        pods.note(Pod::of(&event["object"]), event["type"] != "DELETED");
    }
    Ok(())
}

impl Plane {
    /// Asks the API server, since the watch may be behind.
    pub(super) fn pods_on(&self, node: &str) -> io::Result<Vec<Pod>> {
        let pods = self.api.list(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{node}"))?;
        Ok(pods.iter().map(Pod::of).collect())
    }
}

impl ControlPlane {
    pub fn pods(&self) -> Vec<Pod> {
        lock(&self.plane.pods).all.values().cloned().collect()
    }

    /// How many pods of the workload `NAMESPACE/APP` are Ready.
    pub fn ready(&self, workload: &str) -> usize {
        lock(&self.plane.pods).ready.get(workload).copied().unwrap_or_default()
    }

    pub fn wait_until_ready(&self, workload: &str, pods: usize) -> io::Result<()> {
        wait_for(&format!("{pods} Ready pods of {workload}"), || self.ready(workload) == pods)
    }

    /// The lowest that the workload's Ready count has fallen to, or that count if it has never fallen.
    pub fn lowest_ready(&self, workload: &str) -> usize {
        let lowest = lock(&self.plane.pods).lowest_ready.get(workload).copied();
        lowest.unwrap_or_else(|| self.ready(workload))
    }

    pub fn forget_lowest_ready(&self) {
        lock(&self.plane.pods).lowest_ready.clear();
    }
}
