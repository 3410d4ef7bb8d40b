//! Playing one case: the forecast, then the edit, and what the scheduler makes of that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use eksnodes_sim::{Simulator, Workload, seed};
use serde_json::{Value as Json, json};

use super::case::{Case, Edit};
use crate::bed::{Bed, stack_on, wait_until};
use crate::grpc::{Outcome, Stack, with};

#[derive(Debug)]
pub struct Trial {
    /// By workload, for those that the edit concerns. One that the forecast has passed over counts as `Fits`.
    pub verdicts: BTreeMap<String, String>,
    pub has_shortfall: bool,
    /// The workloads that have a pod with no node: after the edit, and once all groups have grown to their maximum.
    pub pending: BTreeSet<String>,
    pub pending_for_good: BTreeSet<String>,
    #[allow(dead_code, reason = "a failure shows it")]
    pub warnings: String,
    #[allow(dead_code, reason = "a failure shows it")]
    pub zones: Vec<String>,
}

pub struct Stage<'a> {
    bed: &'a Bed,
    case: &'a Case,
    /// The first is the one that is edited.
    stacks: Vec<Stack>,
    /// How many pods each workload wants.
    replicas: BTreeMap<String, usize>,
}

impl<'a> Stage<'a> {
    pub fn preview(&mut self) -> Outcome {
        self.stacks[0].preview(&self.case.edit).succeeded()
    }

    pub fn edit(mut self, preview: Outcome) -> Trial {
        let (case, on_the_group) = (self.case, self.pods_on(&self.stacks[0]));
        let prefix = format!("{}/", case.name);
        let listed = preview.statuses.iter().filter_map(|it| it.strip_prefix("the forecast's verdicts:"));
        let said =
            listed.flat_map(str::lines).filter_map(|line| line.strip_prefix(&prefix)?.split_once(": "));
        let said =
            BTreeMap::from_iter(said.map(|(workload, verdict)| (workload.to_owned(), verdict.to_owned())));

        // Only a shrink needs its drain, which chooses the nodes.
        let mode = if case.kind == Edit::Shrink { "BestEffort" } else { "Off" };
        let drain = json!({"drain": {"mode": mode, "stallTimeoutSeconds": 1, "soakSeconds": 0}});
        self.stacks[0].up(&with(&case.edit, drain)).succeeded();
        if case.kind == Edit::InPlace {
            // A pod shows where it may run only when it starts again.
            let (named, passed_over): (Vec<_>, Vec<_>) =
                on_the_group.iter().partition(|(_, it)| said.contains_key(it));
            for pods in [named, passed_over] {
                self.settle();
                pods.iter().for_each(|(pod, _)| self.delete(pod));
            }
        }
        let pending = self.settle().into_keys().collect();
        let zones = self.stacks[0].group().nodes.iter().map(|node| node.zone.to_string()).collect();
        for stack in self.stacks.iter().skip(usize::from(case.kind == Edit::Shrink)) {
            let group = stack.group();
            stack.aws.autoscale(seed::CLUSTER, &group.name, group.asg.size.max_size).unwrap();
        }
        let passed_over = on_the_group.into_iter().map(|(_, workload)| (workload, "Fits".into()));
        Trial {
            verdicts: passed_over.chain(said).collect(),
            has_shortfall: preview.warnings.contains("some of the pods will have no room"),
            pending,
            pending_for_good: self.settle().into_keys().collect(),
            warnings: preview.warnings,
            zones,
        }
    }

    /// Each workload keeps as many of its pods as find a node.
    pub fn set(bed: &'a Bed, aws: &Arc<Simulator>, case: &'a Case) -> Self {
        let deploy = |(number, inputs): (usize, &Json)| {
            let mut stack = stack_on(aws, &format!("{}-{number}", case.name));
            stack.up(inputs).succeeded();
            stack
        };
        let stacks = case.groups.iter().enumerate().map(deploy).collect();
        let mut stage = Self { bed, case, stacks, replicas: BTreeMap::new() };
        for zone in seed::ZONES {
            let storage = Workload::new(&format!("{0}/{0}", case.name), 0).with_volume_in(zone).storage();
            storage.iter().for_each(|object| bed.apply(object).unwrap());
        }
        for (number, spec) in case.daemon_sets.iter().enumerate() {
            stage.apply("DaemonSet", &format!("agent-{number}"), None, spec);
        }
        wait_until("the nodes have their DaemonSets", || stage.unscheduled(true).is_some());
        let mut wanted =
            BTreeMap::from_iter(case.workloads.iter().map(|(name, pods, _)| (name.clone(), *pods)));
        while wanted != stage.replicas {
            case.workloads
                .iter()
                .for_each(|(name, _, spec)| stage.apply("ReplicaSet", name, Some(wanted[name]), spec));
            stage.replicas = wanted.clone();
            stage
                .await_the_scheduler()
                .iter()
                .for_each(|(_, workload)| *wanted.get_mut(workload).unwrap() -= 1);
        }
        stage
    }

    fn apply(&self, kind: &str, name: &str, replicas: Option<usize>, pod: &Json) {
        let labels = json!({"app": name});
        let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        let (metadata, spec) =
            (json!({"namespace": self.case.name, "name": name}), with(&spec, json!({"replicas": replicas})));
        self.bed
            .apply(&json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}))
            .unwrap();
    }

    fn list(&self, path: &str) -> Vec<Json> {
        serde_json::from_value(self.bed.get(path).unwrap()["items"].take()).unwrap()
    }

    fn pods(&self) -> Vec<Json> {
        self.list(&format!("/api/v1/namespaces/{}/pods", self.case.name))
    }

    fn delete(&self, pod: &str) {
        self.bed.delete(&format!("/api/v1/namespaces/{}/pods/{pod}", self.case.name)).unwrap();
    }

    /// Each with its workload.
    fn pods_on(&self, stack: &Stack) -> Vec<(String, String)> {
        let nodes = stack.group().nodes;
        let pods = self
            .pods()
            .into_iter()
            .filter(|pod| nodes.iter().any(|node| pod["spec"]["nodeName"] == node.name));
        pods.map(|pod| named(&pod)).filter(|(_, workload)| self.replicas.contains_key(workload)).collect()
    }

    /// The pods that the scheduler has turned down, once the controllers have made all and it has tried each.
    fn unscheduled(&self, awaits_preemption: bool) -> Option<Vec<(String, String)>> {
        self.bed.sync().unwrap();
        let nodes = self.list(&format!("/api/v1/nodes?labelSelector=case%3D{}", self.case.name));
        let is_starting = |node: &Json| node["spec"]["taints"].to_string().contains("node.kubernetes.io/");
        let selected = |spec: &Json| {
            let pool = &spec["nodeSelector"]["pool"];
            nodes.iter().filter(|node| pool.is_null() || node["metadata"]["labels"]["pool"] == *pool).count()
        };
        let wanted =
            self.replicas.values().sum::<usize>() + self.case.daemon_sets.iter().map(selected).sum::<usize>();
        let pods = self.pods();
        let exists = |name: &Json| nodes.iter().any(|node| node["metadata"]["name"] == *name);
        let is_decided = |pod: &Json| {
            // One that is nominated for a node is waiting for its victims to go.
            let is_turned_down = pod["status"]["conditions"][0]["reason"] == "Unschedulable"
                && !(awaits_preemption && exists(&pod["status"]["nominatedNodeName"]));
            let has_a_node = exists(&pod["spec"]["nodeName"]);
            pod["metadata"]["deletionTimestamp"].is_null() && (has_a_node || is_turned_down)
        };
        let unscheduled = pods.iter().filter(|pod| pod["spec"]["nodeName"].is_null()).map(named);
        (!nodes.iter().any(is_starting) && pods.len() == wanted && pods.iter().all(is_decided))
            .then(|| unscheduled.filter(|(_, workload)| self.replicas.contains_key(workload)).collect())
    }

    fn await_the_scheduler(&self) -> Vec<(String, String)> {
        // A pod can stay nominated for a node that it never gets.
        const LOOKS_AT_A_PREEMPTION: usize = 60;
        let (mut found, mut looks) = (None, 0);
        wait_until(&format!("the scheduler has tried each pod of {:?}", self.case), || {
            std::thread::sleep(Duration::from_millis(150));
            looks += 1;
            found = self.unscheduled(looks < LOOKS_AT_A_PREEMPTION);
            found.is_some()
        });
        found.unwrap()
    }

    /// How many pods of each workload find no node. One that was turned down may have been so on old news, and the
    /// scheduler is slow to try it again. So it is replaced by a fresh one, until that changes nothing.
    fn settle(&self) -> BTreeMap<String, usize> {
        let mut before = BTreeMap::new();
        loop {
            let (unscheduled, mut now) = (self.await_the_scheduler(), BTreeMap::new());
            unscheduled.iter().for_each(|(_, workload)| *now.entry(workload.clone()).or_default() += 1);
            if now == before || now.is_empty() {
                return now;
            }
            unscheduled.iter().for_each(|(pod, _)| self.delete(pod));
            before = now;
        }
    }
}

fn named(pod: &Json) -> (String, String) {
    let text = |value: &Json| value.as_str().unwrap().to_owned();
    (text(&pod["metadata"]["name"]), text(&pod["metadata"]["labels"]["app"]))
}
