//! Workloads, and what their controllers, the scheduler, the kubelets and their budgets do.

use std::collections::BTreeMap;
use std::time::Duration;

use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetStatus, Eviction, Needs, Pod, Requirement, Selector, Toleration,
};

use super::{EPOCH, Machine, State, seconds};

const SCHEDULER_LAG: Duration = Duration::from_millis(800);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Deployment,
    /// It makes a pod again only once the last has gone.
    StatefulSet,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    MaxUnavailable(usize),
    MinAvailable(usize),
}

/// What is wrong with a workload until it is healed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ailment {
    /// Admission refuses its new pods.
    Refused,
    NeverReady,
    /// A webhook refuses to let its pods be evicted.
    Guarded,
    /// Its pods have a finalizer that nobody removes.
    Stuck,
    /// Its new pods name the node of the last.
    Pinned,
}

/// What a workload's pods do on a bad image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allergy {
    /// For good, once they have been Ready for this long.
    Crashes(Duration),
    /// They are Ready for the first time, and then not for the second, over and over.
    Flaps(Duration, Duration),
}

impl Allergy {
    fn lets_it_run(self, age: Duration) -> bool {
        match self {
            Self::Crashes(after) => age < after,
            Self::Flaps(up, down) => age.as_millis() % (up + down).as_millis() < up.as_millis(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct App {
    pub name: String,
    pub kind: Kind,
    pub replicas: usize,
    pub limit: Option<Limit>,
    pub time_to_start: Duration,
    pub time_to_stop: Duration,
    /// That of its volumes.
    pub zone: Option<&'static str>,
    pub tolerates_everything: bool,
    pub is_critical: bool,
    pub asks_to_stay: bool,
    pub ailment: Option<Ailment>,
    pub allergy: Option<Allergy>,
    /// For a job: how long after the world began it is done.
    pub finishes_after: Option<Duration>,
    /// How many of its first pods are not Ready.
    pub broken: usize,

    pub pods: Vec<Replica>,
    /// It is a dip to have fewer Ready pods.
    pub floor: usize,
    pub has_moved: bool,
    pub status: BudgetStatus,
    /// When its controller and its budget next look at it.
    pub syncs_at: Duration,
    pub last_node: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Replica {
    pub uid: String,
    pub node: Option<String>,
    created_at: Duration,
    bound_at: Duration,
    pub is_ready: bool,
    readiness_at: Duration,
    restarts: u32,
    pub is_broken: bool,
    gone_at: Option<Duration>,
}

impl App {
    pub fn new(name: &str, replicas: usize) -> Self {
        Self {
            name: name.into(),
            kind: Kind::Deployment,
            replicas,
            limit: None,
            time_to_start: seconds(5),
            time_to_stop: seconds(2),
            zone: None,
            tolerates_everything: false,
            is_critical: false,
            asks_to_stay: false,
            ailment: None,
            allergy: None,
            finishes_after: None,
            broken: 0,
            pods: vec![],
            floor: 0,
            has_moved: false,
            status: BudgetStatus::default(),
            syncs_at: Duration::ZERO,
            last_node: None,
        }
    }

    pub fn under(self, limit: Limit) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub fn ignores_cordons(&self) -> bool {
        self.tolerates_everything || self.ailment == Some(Ailment::Pinned)
    }

    pub fn ready(&self) -> usize {
        self.pods.iter().filter(|pod| pod.is_ready && pod.gone_at.is_none()).count()
    }

    /// Without those that keep crashing.
    pub fn steady(&self) -> usize {
        self.pods.iter().filter(|pod| pod.is_ready && pod.gone_at.is_none() && pod.restarts < 3).count()
    }

    fn must_stay(&self) -> usize {
        match self.limit {
            Some(Limit::MaxUnavailable(count)) => self.replicas.saturating_sub(count),
            Some(Limit::MinAvailable(count)) => count,
            None => self.ready().saturating_sub(1),
        }
    }

    /// Sets the floor from what it has now.
    pub fn rebase(&mut self) {
        self.floor = if self.kind == Kind::Job { 0 } else { self.must_stay().min(self.ready()) };
    }

    pub(super) fn budget(&self) -> Option<Budget> {
        let requirement =
            Requirement { key: "app".into(), operator: "In".into(), values: vec![self.name.clone()] };
        self.limit.map(|_| Budget {
            namespace: self.namespace(),
            name: self.name.clone(),
            revision: self.syncs_at.as_millis().to_string(),
            selector: Some(Selector(vec![requirement])),
            status: Some(self.status),
            lets_unready_pods_go: false,
        })
    }

    /// `shop`, or for `web-7` one of ten others.
    pub(super) fn namespace(&self) -> String {
        let digit = self.name.chars().last().filter(char::is_ascii_digit);
        digit.map_or("shop".into(), |digit| format!("team-{digit}"))
    }

    /// A pod stays Ready for as long as it is terminating.
    pub(super) fn describe(&self, pod: &Replica) -> Pod {
        let (kind, owner) = match self.kind {
            Kind::Deployment => ("ReplicaSet", format!("{}-5d9c7", self.name)),
            Kind::StatefulSet => ("StatefulSet", self.name.clone()),
            Kind::Job => ("Job", self.name.clone()),
        };
        let labels = [("app", self.name.as_str()), ("pod-template-hash", "5d9c7")];
        Pod {
            namespace: self.namespace(),
            name: pod.uid.clone(),
            uid: pod.uid.clone(),
            node: pod.node.clone(),
            labels: labels.map(|(key, value)| (key.into(), value.into())).into(),
            controller: Some((kind.into(), owner)),
            can_finish: self.kind == Kind::Job,
            is_ready: pod.is_ready,
            readiness_time: pod.readiness_at.as_secs() as i64,
            restarts: pod.restarts,
            why_failing: (pod.restarts > 0).then(|| "container main: CrashLoopBackOff".into()),
            is_critical: self.is_critical,
            asks_to_stay: self.asks_to_stay,
            creation_time: pod.created_at.as_secs() as i64,
            deletion_time: pod.gone_at.map(|time| time.as_secs() as i64 + 1),
            why_unscheduled: pod.node.is_none().then(|| "0/3 nodes are available.".into()),
            needs: Needs {
                tolerations: Vec::from_iter(self.tolerates_everything.then(Toleration::default)),
                ..Needs::default()
            },
            ..Pod::default()
        }
    }

    fn sync_budget(&mut self) {
        let [expected_pods, desired_healthy, current_healthy] =
            [self.replicas, self.must_stay(), self.ready()].map(|count| count as i32);
        let disruptions_allowed = (current_healthy - desired_healthy).max(0);
        self.status = BudgetStatus { expected_pods, desired_healthy, current_healthy, disruptions_allowed };
    }

    /// By the API server's rules, which go by the budget's status however stale that is.
    fn may_lose(&mut self, position: usize) -> bool {
        let BudgetStatus { desired_healthy, current_healthy, disruptions_allowed, .. } = self.status;
        let is_met = desired_healthy > 0 && current_healthy >= desired_healthy;
        if self.limit.is_none() || (!self.pods[position].is_ready && is_met) {
            return true;
        }
        self.status.disruptions_allowed = (disruptions_allowed - 1).max(0);
        disruptions_allowed > 0
    }
}

impl State {
    pub fn app(&mut self, name: &str) -> &mut App {
        self.apps.iter_mut().find(|app| app.name == name).unwrap()
    }

    /// With its pods Ready at once and an hour old, on `nodes` in turn if any are given.
    pub fn deploy(&mut self, mut app: App, nodes: &[&str]) {
        let long_ago = self.now - seconds(3600);
        for number in 0..app.replicas {
            let named = nodes.iter().cycle().nth(number).map(|node| node.to_string());
            let node = named.or_else(|| self.schedule(&app, &self.loads_with(&app)));
            let is_broken = number < app.broken;
            let uid = format!("{}-{}", app.name, self.draw_serial());
            let is_ready = node.is_some() && !is_broken;
            app.pods.push(Replica {
                uid,
                node,
                created_at: long_ago,
                bound_at: long_ago,
                is_ready,
                readiness_at: long_ago,
                restarts: 0,
                is_broken,
                gone_at: None,
            });
        }
        app.sync_budget();
        app.rebase();
        self.apps.push(app);
    }

    pub(super) fn loads(&self) -> BTreeMap<String, usize> {
        self.loads_with(&App::new("", 0))
    }

    fn loads_with(&self, more: &App) -> BTreeMap<String, usize> {
        let mut loads = BTreeMap::<String, usize>::new();
        for node in
            self.apps.iter().chain([more]).flat_map(|app| &app.pods).filter_map(|pod| pod.node.as_ref())
        {
            match loads.get_mut(node) {
                Some(load) => *load += 1,
                None => drop(loads.insert(node.clone(), 1)),
            }
        }
        loads
    }

    fn schedule(&self, app: &App, loads: &BTreeMap<String, usize>) -> Option<String> {
        if let Some(node) = app.last_node.as_ref().filter(|_| app.ailment == Some(Ailment::Pinned)) {
            return self.machines.contains_key(node).then(|| node.clone());
        }
        let load = |machine: &Machine| loads.get(&machine.node.name).copied().unwrap_or_default();
        let ignores_cordons = app.tolerates_everything && self.setting.prefers_empty_nodes;
        let fits = |it: &&Machine| {
            let is_cordoned = it.node.is_cordoned && self.now >= it.cordoned_at + SCHEDULER_LAG;
            (it.node.is_ready && (ignores_cordons || !is_cordoned))
                && (load(it) < self.setting.pods_per_node && app.zone.is_none_or(|zone| zone == it.zone))
        };
        self.machines.values().filter(fits).min_by_key(|it| load(it)).map(|machine| machine.node.name.clone())
    }

    pub(super) fn evict(&mut self, uid: &str) -> Eviction {
        let (now, lag) = (self.now, Duration::from_millis(self.random.u64(0..900)));
        let found =
            self.apps.iter_mut().find_map(|app| Some((app.pods.iter().position(|it| it.uid == uid)?, app)));
        let Some((position, app)) = found else { return Eviction::Gone };
        if app.ailment == Some(Ailment::Guarded) {
            return Eviction::Refused("admission webhook \"guard\" denied the request".into());
        } else if app.pods[position].gone_at.is_some() {
            return Eviction::Begun;
        } else if !app.may_lose(position) {
            return Eviction::BlockedByBudget;
        }
        app.pods[position].gone_at = Some(now + app.time_to_stop);
        (app.has_moved, app.syncs_at, app.last_node) = (true, now + lag, app.pods[position].node.clone());
        if app.kind == Kind::Job && app.asks_to_stay {
            self.dips.push(format!("{uid} was evicted, although it asks to finish"));
        }
        let event = format!("evicted {uid} from {:?}, leaving {} Ready", app.last_node, app.ready());
        self.note(event);
        self.evictions.push(uid.into());
        Eviction::Begun
    }

    /// A pod that ignores cordons can land on a node after the drain's last look, and nothing can prevent that.
    pub(super) fn lose_pods_of(&mut self, machine: &Machine) {
        let last_look = machine.group.as_ref().and_then(|group| self.last_looks.get(group)).copied();
        let mut losses = Vec::new();
        for app in &mut self.apps {
            for pod in
                Vec::from_iter(app.pods.extract_if(.., |pod| pod.node.as_ref() == Some(&machine.node.name)))
            {
                if app.ignores_cordons() && last_look.is_some_and(|time| pod.bound_at + seconds(2) > time) {
                    app.floor = 0;
                } else {
                    losses.push(pod.uid);
                }
            }
        }
        losses.iter().for_each(|uid| self.note(format!("LOST {uid} on {}", machine.node.name)));
        self.losses.extend(losses);
    }

    pub(super) fn tend_apps(&mut self) {
        for position in 0..self.apps.len() {
            self.run_kubelets(position);
            if self.now >= self.apps[position].syncs_at {
                self.run_controller(position);
                self.apps[position].sync_budget();
            }
            self.run_scheduler(position);
            let app = &mut self.apps[position];
            if app.ready() < app.floor {
                let dip = format!("{} has {} Ready pods, below {}", app.name, app.ready(), app.floor);
                app.floor = app.ready();
                self.note(format!("DIP {dip}"));
                self.dips.push(dip);
            }
        }
    }

    fn run_kubelets(&mut self, position: usize) {
        let (now, app) = (self.now, &mut self.apps[position]);
        if app.finishes_after.is_some_and(|time| now >= EPOCH + time) {
            (app.replicas, app.pods) = (0, vec![]);
        }
        let is_stuck = app.ailment == Some(Ailment::Stuck);
        app.pods.retain(|pod| is_stuck || pod.gone_at.is_none_or(|time| now < time));
        for pod in &mut app.pods {
            let Some(node) = &pod.node else { continue };
            let can_start = !pod.is_broken && app.ailment != Some(Ailment::NeverReady);
            let age = now.checked_sub(pod.bound_at + app.time_to_start).filter(|_| pod.gone_at.is_none());
            let allergy = app.allergy.filter(|_| self.machines[node].has_a_bad_image);
            let runs = |age| (can_start || pod.is_ready) && allergy.is_none_or(|it| it.lets_it_run(age));
            if let Some(is_ready) = age.map(runs).filter(|it| *it != pod.is_ready) {
                (pod.is_ready, pod.readiness_at) = (is_ready, now);
                pod.restarts += u32::from(!is_ready);
                // No drain could have kept that from happening.
                app.floor = app.floor.saturating_sub(usize::from(!is_ready));
            }
            if app.zone.is_some() {
                self.machines.get_mut(node).unwrap().unmounts_at = now + self.setting.time_to_unmount;
            }
        }
    }

    fn run_controller(&mut self, position: usize) {
        let (now, app) = (self.now, &mut self.apps[position]);
        let counts = |pod: &&Replica| pod.gone_at.is_none() || app.kind == Kind::StatefulSet;
        let (present, live) =
            (app.pods.iter().filter(counts).count(), app.pods.iter().filter(|it| it.gone_at.is_none()));
        if live.count() > app.replicas {
            let surplus =
                app.pods.iter_mut().filter(|pod| pod.gone_at.is_none()).min_by_key(|pod| pod.is_ready);
            surplus.unwrap().gone_at = Some(now + app.time_to_stop);
        } else if present < app.replicas && app.ailment != Some(Ailment::Refused) {
            let uid = format!("{}-{}", app.name.clone(), self.draw_serial());
            let pod = Replica {
                uid,
                node: None,
                created_at: now,
                bound_at: now,
                is_ready: false,
                readiness_at: now,
                restarts: 0,
                is_broken: false,
                gone_at: None,
            };
            self.apps[position].pods.push(pod);
        }
    }

    fn run_scheduler(&mut self, position: usize) {
        let is_pending = |pod: &Replica| pod.node.is_none() && pod.gone_at.is_none();
        let Some(pending) = self.apps[position].pods.iter().position(is_pending) else { return };
        let (now, app) = (self.now, &self.apps[position]);
        // A pod that has found no node is tried again each second.
        if now > app.pods[pending].created_at + seconds(1) && now.subsec_millis() != 0 {
            return;
        }
        match self.schedule(app, &self.loads()) {
            Some(node) => {
                self.note(format!("bound {} to {node}", self.apps[position].pods[pending].uid));
                let pod = &mut self.apps[position].pods[pending];
                (pod.node, pod.bound_at) = (Some(node), now);
            }
            None if now > app.pods[pending].created_at + seconds(5) => self.autoscale(app.zone),
            None => {}
        }
    }
}
