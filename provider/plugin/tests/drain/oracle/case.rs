//! A random cluster, and a random edit of its first group.
//!
//! Several cases share a control plane. A label keeps the pods of each to its own groups.

use eksnodes_sim::seed;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::grpc::with;

/// Each with its memory in MiB and its CPU in thousandths.
const MACHINES: [(&str, u32, u32); 7] = [
    ("t3.small", 2048, 2000),
    ("t3.medium", 4096, 2000),
    ("m5.large", 8192, 2000),
    ("m6g.large", 8192, 2000),
    ("r5.large", 16384, 2000),
    ("m5.xlarge", 16384, 4000),
    ("g4dn.xlarge", 16384, 4000),
];
const ZONE: &str = "topology.kubernetes.io/zone";

#[derive(Debug)]
pub struct Case {
    /// Also its namespace, and the value of its label.
    pub name: String,
    pub groups: Vec<Json>,
    pub edit: Json,
    pub kind: Edit,
    /// Each by its name, with its number of pods and their spec.
    pub workloads: Vec<(String, usize, Json)>,
    pub daemon_sets: Vec<Json>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    NewNodes,
    Shrink,
    InPlace,
}

struct Dice {
    rng: Rng,
    name: String,
    /// Of the first group, so that the pods are mostly of a size and a kind to run on it.
    machine: (&'static str, u32, u32),
    zones: Vec<usize>,
}

impl Case {
    pub fn draw(seed: u64, slot: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (machine, zones) = (rng.choice(MACHINES).unwrap(), some_zones(&mut rng));
        let mut dice = Dice { rng, name: format!("case-{slot}"), machine, zones };
        let mut groups = vec![dice.group(machine.0, dice.zones.clone(), "main", 1)];
        for _ in 0..dice.rng.usize(0..=2) {
            let (machine, zones) = (dice.pick(MACHINES).0, some_zones(&mut dice.rng));
            let pool = dice.pick(["main", "other"]);
            groups.push(dice.group(machine, zones, pool, 0));
        }
        let (kind, edit) = dice.edit(&groups[0]);
        Self {
            edit: with(&groups[0], edit),
            workloads: (0..dice.rng.usize(2..=4))
                .map(|it| (format!("app-{it}"), dice.rng.usize(1..=4), dice.pod(it)))
                .collect(),
            daemon_sets: (0..dice.rng.usize(0..=2)).map(|_| dice.daemon()).collect(),
            name: dice.name,
            groups,
            kind,
        }
    }
}

fn some_zones(rng: &mut Rng) -> Vec<usize> {
    let mut zones = vec![0, 1, 2];
    rng.shuffle(&mut zones);
    zones.split_off(rng.usize(0..3))
}

fn subnets(zones: &[usize]) -> Json {
    zones.iter().map(|&zone| seed::SUBNETS[zone]).collect()
}

fn container(name: &str, requests: Json) -> Json {
    json!({"name": name, "image": "never-pulled", "resources": {"requests": requests}})
}

impl Dice {
    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.rng.choice(choices).unwrap()
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(0..odds) == 0
    }

    fn group(&mut self, machine: &str, zones: Vec<usize>, pool: &str, fewest: u32) -> Json {
        let nodes = self.rng.u32(fewest..=fewest + 2);
        let is_tainted = self.one_in(if fewest == 0 { 4 } else { 10 });
        json!({
            "instanceTypes": [machine],
            "subnetIds": subnets(&zones),
            "scalingConfig": {"minSize": 0, "desiredSize": nodes, "maxSize": (nodes + self.pick([0, 0, 1, 2])).max(1)},
            "labels": {"case": self.name, "pool": pool},
            "taints": Vec::from_iter(is_tainted.then(|| json!({"key": "special", "effect": "NO_SCHEDULE"}))),
            "launchTemplatePolicy": "Always",
            "diskSize": 60,
        })
    }

    fn edit(&mut self, group: &Json) -> (Edit, Json) {
        let size = &group["scalingConfig"];
        let fewer =
            with(size, json!({"desiredSize": self.rng.u64(0..size["desiredSize"].as_u64().unwrap())}));
        let taint = |effect| json!({"taints": [{"key": "reserved", "effect": effect}]});
        match self.rng.u32(0..13) {
            0..4 => (Edit::NewNodes, json!({"instanceTypes": [self.pick(MACHINES).0]})),
            4 => (Edit::NewNodes, json!({"subnetIds": subnets(&some_zones(&mut self.rng))})),
            5 => (Edit::NewNodes, json!({"maxPods": self.rng.u32(2..6)})),
            6 => (Edit::NewNodes, json!({"diskSize": self.pick([20, 30])})),
            7 => (Edit::NewNodes, json!({"capacityType": "SPOT", "scalingConfig": fewer})),
            8 | 9 => (Edit::Shrink, json!({"scalingConfig": fewer})),
            10 => (Edit::InPlace, json!({"labels": {"case": self.name, "pool": "other"}})),
            11 => (Edit::InPlace, taint("NO_SCHEDULE")),
            _ => (Edit::InPlace, taint("NO_EXECUTE")),
        }
    }

    /// Up to so many `percent` of the first group's machine.
    fn requests(&mut self, percent: u32) -> Json {
        let (_, memory, cpu) = self.machine;
        let [memory, cpu] = [memory, cpu].map(|whole| whole * self.rng.u32(1..=percent) / 100);
        json!({"memory": format!("{memory}Mi"), "cpu": format!("{cpu}m")})
    }

    fn pod(&mut self, number: usize) -> Json {
        let most = self.pick([10, 30, 60]);
        let mut spec = json!({"nodeSelector": {"case": self.name}, "containers": [container("main", self.requests(most))]});
        let main = &mut spec["containers"][0];
        if self.one_in(6) {
            main["resources"]["requests"]["ephemeral-storage"] = format!("{}G", self.rng.u32(5..40)).into();
        }
        if self.machine.0 == "g4dn.xlarge" && self.one_in(2) {
            main["resources"]["limits"] = json!({"nvidia.com/gpu": "1"});
        }
        if self.one_in(8) {
            main["ports"] = json!([{"containerPort": 80, "hostPort": self.pick([8080, 9100])}]);
        }
        let sidecar = self
            .one_in(5)
            .then(|| with(&container("side", self.requests(15)), json!({"restartPolicy": "Always"})));
        let init = self.one_in(5).then(|| container("init", self.requests(60)));
        spec["initContainers"] = sidecar.into_iter().chain(init).collect();
        spec["runtimeClassName"] = self.one_in(8).then_some("heavy").into();
        spec["priorityClassName"] = self.one_in(8).then_some("urgent").into();
        let tolerations =
            [("special", 2), ("reserved", 4)].map(|(key, odds)| self.one_in(odds).then_some(key));
        spec["tolerations"] =
            tolerations.into_iter().flatten().map(|key| json!({"key": key, "operator": "Exists"})).collect();
        self.constrain(&mut spec, number);
        spec
    }

    fn constrain(&mut self, spec: &mut Json, number: usize) {
        const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
        let zone = seed::ZONES[self.rng.choice(self.zones.clone()).unwrap()];
        if self.one_in(3) {
            spec["nodeSelector"]["pool"] = "main".into();
        }
        if self.one_in(5) {
            let (key, operator, value) = self.pick([
                ("kubernetes.io/arch", "In", "amd64"),
                ("eks.amazonaws.com/capacityType", "NotIn", "SPOT"),
                ("node.kubernetes.io/instance-type", "In", self.machine.0),
                ("pool", "NotIn", "other"),
                (ZONE, "In", zone),
            ]);
            let term = json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]});
            spec["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": [term]});
        }
        if self.one_in(4) {
            let (shunned, topology) =
                (self.pick([number, number, 0]), self.pick(["kubernetes.io/hostname", ZONE]));
            let term = json!({"labelSelector": {"matchLabels": {"app": format!("app-{shunned}")}}, "topologyKey": topology});
            spec["affinity"]["podAntiAffinity"][REQUIRED] = json!([term]);
        }
        if self.one_in(5) {
            spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": format!("{}-{zone}", self.name)}}]);
        }
    }

    /// It goes ahead of other pods, as the DaemonSets of a real cluster do.
    fn daemon(&mut self) -> Json {
        let mut spec = json!({
            "nodeSelector": {"case": self.name},
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
            "containers": [container("main", json!({"memory": format!("{}Mi", self.rng.u32(50..500)), "cpu": "200m"}))],
        });
        if self.one_in(3) {
            spec["nodeSelector"]["pool"] = self.pick(["main", "other"]).into();
        }
        if self.one_in(6) {
            spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 9100}]);
        }
        spec
    }
}
