//! Putting workloads, budgets and other objects into the cluster.

use std::io;

use serde_json::{Value, json};

use super::api::{Api, text};
use super::kubelet::{CRASHES_AFTER, CRASHES_ON};
use super::{ControlPlane, wait_for};
use crate::fault::reword;

/// A controller and its pods, which have the label `app`, with a disruption budget of the same name if asked.
#[derive(Clone, Debug)]
pub struct Workload {
    namespace: String,
    name: String,
    kind: &'static str,
    replicas: usize,
    pod_spec: Value,
    annotations: Value,
    budget: Option<(&'static str, usize)>,
    volume_zone: Option<String>,
}

impl Workload {
    /// A Deployment, named as `NAMESPACE/NAME`.
    pub fn new(name: &str, replicas: usize) -> Self {
        let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            kind: "Deployment",
            replicas,
            pod_spec: json!({ "containers": [{ "name": "main", "image": "never-pulled" }] }),
            annotations: json!({}),
            budget: None,
            volume_zone: None,
        }
    }

    pub fn stateful_set(name: &str, replicas: usize) -> Self {
        Self { kind: "StatefulSet", ..Self::new(name, replicas) }
    }

    /// `nodes` is how many pods to wait for.
    pub fn daemon_set(name: &str, nodes: usize) -> Self {
        Self { kind: "DaemonSet", ..Self::new(name, nodes) }
    }

    #[must_use]
    pub fn min_available(self, pods: usize) -> Self {
        Self { budget: Some(("minAvailable", pods)), ..self }
    }

    #[must_use]
    pub fn max_unavailable(self, pods: usize) -> Self {
        Self { budget: Some(("maxUnavailable", pods)), ..self }
    }

    /// Sets a field of its pods' spec, such as `nodeSelector` or `tolerations`.
    #[must_use]
    pub fn with(mut self, field: &str, value: &Value) -> Self {
        reword(&mut self.pod_spec, &format!("/{field}"), value);
        self
    }

    /// Has its pods crash on nodes of this release, once they have been Ready for so many `seconds`.
    #[must_use]
    pub fn crashing_on(self, release: &str, seconds: u64) -> Self {
        Self { annotations: json!({ CRASHES_ON: release, CRASHES_AFTER: seconds.to_string() }), ..self }
    }

    /// Has its pods share a volume, which binds them to this zone.
    #[must_use]
    pub fn with_volume_in(self, zone: &str) -> Self {
        let claim = json!({ "claimName": format!("{}-{zone}", self.name) });
        let volumes = json!([{ "name": "data", "persistentVolumeClaim": claim }]);
        Self { volume_zone: Some(zone.to_owned()), ..self.with("volumes", &volumes) }
    }

    /// A volume and its claim. No controller runs that would bind them, so they come bound.
    pub fn storage(&self) -> Vec<Value> {
        let Some(zone) = &self.volume_zone else { return vec![] };
        let (name, size) = (format!("{}-{zone}", self.name), json!({ "storage": "1Gi" }));
        let in_zone = json!({ "key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone] });
        let volume = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": { "name": name },
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "capacity": size,
                "claimRef": { "namespace": self.namespace, "name": name },
                "csi": { "driver": "ebs.csi.aws.com", "volumeHandle": name },
                "nodeAffinity": { "required": { "nodeSelectorTerms": [{ "matchExpressions": [in_zone] }] } },
            },
        });
        let annotations = json!({ "pv.kubernetes.io/bind-completed": "yes" });
        let claim = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": { "namespace": self.namespace, "name": name, "annotations": annotations },
            "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": size }, "volumeName": name },
        });
        vec![volume, claim]
    }

    fn object(&self, version: &str, kind: &str, mut spec: Value) -> Value {
        spec["selector"] = json!({ "matchLabels": { "app": self.name } });
        let metadata = json!({ "namespace": self.namespace, "name": self.name });
        json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec })
    }

    fn controller(&self) -> Value {
        let metadata = json!({ "labels": { "app": self.name }, "annotations": self.annotations });
        let mut spec = json!({ "template": { "metadata": metadata, "spec": self.pod_spec } });
        if self.kind != "DaemonSet" {
            spec["replicas"] = self.replicas.into();
        }
        self.object("apps/v1", self.kind, spec)
    }

    fn budget(&self) -> Option<Value> {
        self.budget
            .map(|(limit, pods)| self.object("policy/v1", "PodDisruptionBudget", json!({ limit: pods })))
    }
}

fn path(object: &Value) -> String {
    let version = text(&object["apiVersion"]);
    let root = if version == "v1" { "api" } else { "apis" };
    let scope =
        object["metadata"]["namespace"].as_str().map(|it| format!("/namespaces/{it}")).unwrap_or_default();
    let kind = text(&object["kind"]).to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None => format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
    };
    format!("/{root}/{version}{scope}/{plural}/{}", text(&object["metadata"]["name"]))
}

/// Deletes a namespace's workloads and budgets, which is much quicker than deleting it.
pub(super) fn empty(api: &Api, namespace: &str) -> io::Result<()> {
    api.delete(&format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"))?;
    for kind in ["deployments", "replicasets", "statefulsets", "daemonsets"] {
        api.delete(&format!("/apis/apps/v1/namespaces/{namespace}/{kind}"))?;
    }
    api.delete(&format!("/api/v1/namespaces/{namespace}/pods"))
}

impl ControlPlane {
    /// Reads any path of the API, such as `/api/v1/nodes`.
    pub fn get(&self, path: &str) -> io::Result<Value> {
        self.plane.api.get(path)
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> io::Result<Value> {
        self.plane.api.patch(path, patch)
    }

    /// Deletes at once, with no grace period.
    pub fn delete(&self, path: &str) -> io::Result<()> {
        self.plane.api.delete(path)
    }

    /// Creates or updates an object, and its namespace if need be.
    pub fn apply(&self, object: &Value) -> io::Result<()> {
        let api = &self.plane.api;
        if let Some(name) = object["metadata"]["namespace"].as_str()
            && !self.plane.state().namespaces.contains(name)
        {
            let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
            api.apply(&path(&namespace), &namespace)?;
            // Until then it admits no pod.
            let account = format!("{}/serviceaccounts/default", path(&namespace));
            wait_for(&account, || api.get(&account).is_ok())?;
            self.plane.state().namespaces.insert(name.to_owned());
        }
        api.apply(&path(object), object).map(drop)
    }

    /// Applies each document of a manifest.
    pub fn apply_yaml(&self, manifest: &str) -> io::Result<()> {
        let mut documents = manifest.split("\n---\n");
        documents.try_for_each(|it| self.apply(&serde_saphyr::from_str(it).map_err(io::Error::other)?))
    }

    /// Applies a workload, and does not wait for its pods.
    pub fn submit(&self, workload: &Workload) -> io::Result<()> {
        let mut objects =
            workload.storage().into_iter().chain(workload.budget()).chain([workload.controller()]);
        objects.try_for_each(|it| self.apply(&it))
    }

    /// Applies a workload, and waits until its pods are Ready and its budget has counted them.
    pub fn deploy(&self, workload: &Workload) -> io::Result<()> {
        let Workload { namespace, name, replicas, .. } = workload;
        self.submit(workload)?;
        self.wait_until_ready(&format!("{namespace}/{name}"), *replicas)?;
        let Some(budget) = workload.budget() else { return Ok(()) };
        wait_for(&format!("the budget {namespace}/{name}"), || {
            self.get(&path(&budget)).is_ok_and(|it| {
                let (status, generation) = (&it["status"], &it["metadata"]["generation"]);
                status["observedGeneration"] == *generation && status["currentHealthy"] == *replicas
            })
        })
    }
}
