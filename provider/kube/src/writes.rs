//! The two writes: a patch of a node, and an eviction.

use eksnodes_model::cloud::MapChange;
use eksnodes_model::cloud::kubernetes::{Eviction, NodePatch, PodRef};
use serde_json::{Value, json};

use crate::client::{Kube, Request, escaped};
use crate::error::Result;
use crate::reply::Reply;

impl Kube {
    /// A node that has gone needs no patch.
    pub async fn patch_node(&self, patch: &NodePatch) -> Result<()> {
        let path = format!("/api/v1/nodes/{}", escaped(&patch.node));
        let request = Request::new("patch a node", "PATCH", path).with_body(merge_patch(patch));
        let reply = self.send_patiently(&request).await?;
        if reply.is_success() || reply.status == 404 { Ok(()) } else { Err(reply.error()) }
    }

    /// Asks once, since a refusal is news to the caller. The pod keeps its own grace period.
    pub async fn evict(&self, pod: &PodRef) -> Result<Eviction> {
        let path =
            format!("/api/v1/namespaces/{}/pods/{}/eviction", escaped(&pod.namespace), escaped(&pod.name));
        let body = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": {"preconditions": {"uid": pod.uid}},
        });
        eviction(&self.send(&Request::new("evict a pod", "POST", path).with_body(body)).await?)
    }
}

/// Here `null` removes a key, and an empty object changes nothing.
fn merge_patch(patch: &NodePatch) -> Value {
    let entries = |change: &MapChange| -> Value {
        let removed = change.remove.iter().map(|key| (key, Value::Null));
        removed.chain(change.set.iter().map(|(key, value)| (key, json!(value)))).collect()
    };
    json!({
        "metadata": {"labels": entries(&patch.labels), "annotations": entries(&patch.annotations)},
        "spec": Value::from_iter(patch.is_cordoned.map(|is_cordoned| ("unschedulable", is_cordoned))),
    })
}

fn eviction(reply: &Reply) -> Result<Eviction> {
    let refusal = reply.refusal();
    let refused = || Eviction::Refused(refusal.message().unwrap_or_else(|| format!("HTTP {}", reply.status)));
    Ok(match reply.status {
        200..300 => Eviction::Begun,
        403 if refusal.has_cause("NamespaceTerminating") => Eviction::Begun,
        429 if refusal.has_cause("DisruptionBudget") => Eviction::BlockedByBudget,
        _ if refusal.is_from_admission() => refused(),
        // Evictions that race for one budget. The pod is still there.
        403 | 404 | 409 if refusal.is_about_a_budget() => Eviction::BlockedByBudget,
        404 | 409 => Eviction::Gone,
        400 | 422 | 500 => refused(),
        _ => return Err(reply.error()),
    })
}
