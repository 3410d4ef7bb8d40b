//! The shared control planes, with a provider that has exactly the rights that the docs give it.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use eksnodes_sim::{ControlPlane, KubeCall, Kubelets, NodeGroup, Options, Simulator, Workload, seed};
use serde_json::{Value as Json, json};

use crate::cli::{Scenario, toolchain};
use crate::grpc::{Outcome, Plugin, Stack, with};

pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const DISCOVERY_TAGS: [&str; 2] = ["k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/demo"];

const PATIENCE: Duration = Duration::from_secs(120);

/// A test mostly waits, so a second one nearly halves the suite's time.
static SHARED: [Mutex<LazyLock<ControlPlane>>; 2] = [const { Mutex::new(LazyLock::new(start)) }; 2];

fn start() -> ControlPlane {
    let kubernetes = ControlPlane::start(&toolchain::built("kubernetes/bin")).unwrap();
    kubernetes.apply_yaml(&role_in("docs/draining.md")).unwrap();
    kubernetes.bind("eksnodes", "eksnodes").unwrap();
    kubernetes
}

/// The ClusterRole on a `page` of the manual.
pub fn role_in(page: &str) -> String {
    let page = fs::read_to_string(toolchain::source(page)).unwrap();
    let mut blocks = page.split("```yaml").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains("kind: ClusterRole\n")).unwrap().into()
}

/// A test's turn on a control plane, which starts empty.
pub struct Bed(MutexGuard<'static, LazyLock<ControlPlane>>);

impl Deref for Bed {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.0
    }
}

impl Bed {
    fn under(make: impl FnOnce(&ControlPlane)) -> Self {
        let if_free = |shared: &'static Mutex<_>| match shared.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Poisoned(failed)) => Some(failed.into_inner()),
            Ok(free) => Some(free),
        };
        let bed = loop {
            match SHARED.iter().find_map(if_free) {
                Some(free) => break Self(free),
                None => thread::sleep(Duration::from_millis(50)),
            }
        };
        bed.reset().unwrap();
        bed.set_access_entry(seed::CALLER, &["eksnodes"]);
        bed.set_kubelets(kubelets());
        make(&bed);
        bed
    }

    pub fn with_simulator() -> (Self, Arc<Simulator>) {
        let aws = Arc::new(Simulator::start(Options::default()).unwrap());
        (Self::under(|it| it.attach(&aws, seed::CLUSTER).unwrap()), aws)
    }

    pub fn with_cli() -> (Self, Scenario) {
        let mut scenario = Scenario::new();
        scenario.stack.let_it_drain();
        (Self::under(|it| it.attach(&scenario.aws, seed::CLUSTER).unwrap()), scenario)
    }

    /// With `inputs` deployed, and `workloads` Ready on that group.
    pub fn running(inputs: &Json, workloads: &[Workload]) -> (Self, Stack) {
        let (bed, aws) = Self::with_simulator();
        let mut stack = stack_on(&aws, "workers");
        stack.up(inputs).succeeded();
        bed.fill(workloads);
        aws.clear_journal();
        (bed, stack)
    }

    pub fn fill(&self, workloads: &[Workload]) {
        // So that the scheduler has every node to spread them over.
        wait_until("the nodes take pods", || {
            self.nodes().unwrap().iter().all(|node| !node["spec"]["taints"].to_string().contains("not-ready"))
        });
        workloads.iter().for_each(|workload| self.submit(workload).unwrap());
        workloads.iter().for_each(|workload| self.deploy(workload).unwrap());
        self.clear_journal().unwrap();
    }

    pub fn nodes_of(&self, group: &str) -> Vec<Json> {
        let mut nodes = self.nodes().unwrap();
        nodes.retain(|node| node["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] == group);
        nodes
    }

    pub fn evictions(&self) -> Vec<KubeCall> {
        self.journal().unwrap().into_iter().filter(|call| call.resource == "pods/eviction").collect()
    }

    /// Waits until a budget has refused an eviction.
    pub fn wait_for_refusal(&self) {
        wait_until("an eviction is refused", || self.evictions().iter().any(|call| call.status == 429));
    }

    /// Has admission refuse this operation on a core resource wherever `condition` holds, from now on. It
    /// outlasts the test, so the condition must be that test's own. Returns once `is_refused`.
    pub fn forbid(
        &self,
        name: &str,
        [operation, resource]: [&str; 2],
        condition: &str,
        is_refused: impl FnMut() -> bool,
    ) {
        let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]});
        let validation = json!({"expression": format!("!({condition})"), "reason": "Forbidden"});
        let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]});
        self.apply(&object("ValidatingAdmissionPolicy", policy)).unwrap();
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        self.apply(&object("ValidatingAdmissionPolicyBinding", binding)).unwrap();
        wait_until("the policy is in force", is_refused);
    }

    pub fn delete_budget(&self, name: &str) {
        self.delete(&format!("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/{name}")).unwrap();
    }

    /// The workloads that had an instance end under a pod.
    pub fn harmed(&self) -> Vec<String> {
        let mut workloads = Vec::from_iter(self.ended_under().unwrap().into_iter().map(|pod| pod.workload));
        workloads.sort();
        workloads.dedup();
        workloads
    }

    /// No instance ended under a pod, each workload kept its floor of Ready pods, and RBAC refused nothing.
    #[track_caller]
    pub fn assert_unharmed(&self, floors: &[(&str, usize)]) {
        assert_eq!(self.ended_under().unwrap(), []);
        for (workload, floor) in floors {
            let lowest = self.lowest_ready(workload);
            assert!(lowest >= *floor, "{workload} fell to {lowest} Ready pods, below {floor}");
        }
        let denied = self.journal().unwrap().into_iter().filter(|call| matches!(call.status, 401 | 403));
        assert_eq!(Vec::from_iter(denied), []);
    }

    /// Every node takes pods, and every Auto Scaling group is as EKS made it.
    #[track_caller]
    pub fn assert_unmarked(&self, aws: &Simulator) {
        self.assert_open(aws);
        for node in self.nodes().unwrap() {
            assert!(node["metadata"]["annotations"].is_null(), "{}", node["metadata"]);
        }
        assert!(aws.node_groups().iter().all(|group| !group.asg.tags.contains_key("eksnodes:held")));
    }

    /// The same, but that the headcounts may be left, and the note with them.
    #[track_caller]
    pub fn assert_open(&self, aws: &Simulator) {
        for node in self.nodes().unwrap() {
            let (metadata, name) = (&node["metadata"], &node["metadata"]["name"]);
            assert_ne!(node["spec"]["unschedulable"], true, "{name} is cordoned");
            assert!(metadata["labels"][EXCLUDED].is_null(), "{name} is out of load balancers");
            let mut annotations = metadata["annotations"].as_object().into_iter().flatten();
            assert!(annotations.all(|(key, _)| key == "eksnodes/headcounts"), "{metadata}");
        }
        for NodeGroup { asg, .. } in aws.node_groups() {
            assert!(DISCOVERY_TAGS.iter().all(|key| asg.tags.contains_key(*key)), "{asg:?}");
            assert!(asg.suspended_processes.is_empty(), "{asg:?}");
        }
    }
}

/// Pods take a moment to come and to go, or evicting too many at once would show no dip.
pub fn kubelets() -> Kubelets {
    let moment = Duration::from_millis(150);
    Kubelets { pod_start: moment, pod_stop: moment, ..Kubelets::default() }
}

/// A stack of its own, with a plugin that drains.
pub fn stack_on(aws: &Arc<Simulator>, resource: &str) -> Stack {
    let mut stack = Stack::on(Arc::clone(aws));
    stack.urn = stack.urn.replace("workers", resource);
    set_mode_variable(&mut stack, "");
    stack
}

pub fn set_mode_variable(stack: &mut Stack, mode: &str) {
    stack.variables = vec![("EKSNODES_DRAIN", mode.into())];
    stack.restart_plugin();
}

/// A group of this size, in the default mode and with no soak.
pub fn sized(nodes: u32) -> Json {
    json!({
        "scalingConfig": {"minSize": nodes, "maxSize": 5, "desiredSize": nodes},
        "drain": {"stallTimeoutSeconds": 120, "soakSeconds": 0},
    })
}

/// An edit that takes a replacement.
pub fn on_spot(inputs: &Json) -> Json {
    with(inputs, json!({"capacityType": "SPOT"}))
}

/// For a drain that is sure to stall.
pub fn impatient(inputs: &Json) -> Json {
    with(inputs, json!({"drain": {"stallTimeoutSeconds": 3, "soakSeconds": 0}}))
}

pub fn best_effort(inputs: &Json) -> Json {
    let mut inputs = inputs.clone();
    inputs["drain"]["mode"] = "BestEffort".into();
    inputs
}

/// Three pods, of which two must stay.
pub fn web() -> Workload {
    Workload::new("shop/web", 3).min_available(2)
}

/// One pod, whose budget allows no eviction.
pub fn ledger() -> Workload {
    Workload::new("shop/ledger", 1).min_available(1)
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never came true that {what}");
        thread::sleep(Duration::from_millis(25));
    }
}

/// Runs `command` while `watch` looks on and steps in.
pub fn while_running(
    stack: &mut Stack,
    command: impl FnOnce(&mut Stack) -> Outcome + Send,
    watch: impl FnOnce(&Plugin),
) -> Outcome {
    let plugin = Arc::clone(&stack.plugin);
    thread::scope(|scope| {
        let running = scope.spawn(|| command(stack));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| watch(&plugin))) {
            plugin.kill();
            println!("{:#?}", running.join().map(|it| (it.error, it.warnings, it.statuses)));
            resume_unwind(panic);
        }
        running.join().unwrap()
    })
}
