//! EKS's roll of a group that has real Nodes: it adds one, and empties an old one within its pods' budgets.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use serde_json::json;

use super::{Attachment, Plane, TICK, lock, nodes};
use crate::{Failure, NodeGroup};

struct Roll {
    plane: Arc<Plane>,
    attachment: Attachment,
    group: String,
    old_nodes: Vec<String>,
    is_forced: bool,
}

pub(super) fn start_those_due(plane: &Arc<Plane>) -> io::Result<()> {
    let Some(attachment) = plane.attachment() else { return Ok(()) };
    attachment.with(|cluster| {
        for group in cluster.groups.values_mut() {
            if let Some(is_forced) = group.claim_roll() {
                let roll = Roll {
                    plane: Arc::clone(plane),
                    attachment: attachment.clone(),
                    group: group.name.clone(),
                    old_nodes: group.nodes.iter().map(|node| node.name.clone()).collect(),
                    is_forced,
                };
                thread::spawn(move || roll.run());
            }
        }
    });
    Ok(())
}

impl Roll {
    /// `None` if the roll has been ended by other means, or its simulator is no longer attached.
    fn group<T>(&self, action: impl FnOnce(&mut NodeGroup) -> T) -> Option<T> {
        self.plane.attachment().filter(|it| it.simulator.ptr_eq(&self.attachment.simulator))?;
        let group = |cluster: &mut crate::eks::Cluster| {
            cluster.groups.get_mut(&self.group).filter(|group| group.is_evicting()).map(action)
        };
        self.attachment.with(group)?
    }

    fn run(&self) -> Option<()> {
        for old in &self.old_nodes {
            let new = self.group(|group| group.surge(old))??;
            if !self.wait(|| lock(&self.plane.registry).is_ready(&new))? {
                let failure = Failure::new("NodeCreationFailure").message("A new node did not become Ready");
                return self.give_up(&new, failure);
            }
            self.cordon(&self.old_nodes, true);
            if !self.empty(old)? && !self.is_forced {
                let message = format!(
                    "Reached max retries while trying to evict pods from nodes in node group {}",
                    self.group
                );
                return self.give_up(&new, Failure::new("PodEvictionFailure").message(message).resource(old));
            }
            self.group(|group| group.nodes.retain(|node| node.name != *old))?;
        }
        self.group(|group| group.finish_roll(None))
    }

    fn give_up(&self, surplus: &str, failure: Failure) -> Option<()> {
        self.cordon(&self.old_nodes, false);
        self.cordon(&[surplus.to_owned()], true);
        self.empty(surplus)?;
        self.group(|group| {
            group.nodes.retain(|node| node.name != surplus);
            group.finish_roll(Some(failure));
        })
    }

    /// Some of the nodes may have ended.
    fn cordon(&self, names: &[String], is_cordoned: bool) {
        for name in names {
            let _ = self
                .plane
                .api
                .patch(&nodes::path(name), &json!({ "spec": { "unschedulable": is_cordoned } }));
        }
    }

    fn empty(&self, node: &str) -> Option<bool> {
        self.wait(|| {
            let Ok(mut pods) = self.plane.pods_on(node) else { return false };
            pods.retain(|pod| !pod.may_stay);
            for pod in pods.iter().filter(|pod| !pod.is_terminating) {
                let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": pod.name } });
                // A budget refuses, and the pod is then still there in the next round.
                let _ = self.plane.api.post(&format!("{}/eviction", pod.path()), &eviction);
            }
            pods.is_empty()
        })
    }

    /// Whether it came true in time.
    fn wait(&self, is_done: impl Fn() -> bool) -> Option<bool> {
        let start = Instant::now();
        loop {
            self.group(|_| ())?;
            if is_done() {
                return Some(true);
            }
            if start.elapsed() >= self.plane.state().kubelets.roll_patience {
                return Some(false);
            }
            thread::sleep(TICK * 5);
        }
    }
}
