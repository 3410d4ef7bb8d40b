//! The cluster as a drain calls it: each call takes time, may fail, and may outlive its caller.

use std::time::Duration;

use eksnodes_drain::{Backend, Level};
use eksnodes_model::change::forecast::{
    Census, Disturbance, Forecast, Growth, Judgement, Objects, Surroundings,
};
use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetScope, Eviction, Node, NodePatch, NodeScope, Pod, PodRef, PodScope, Replicas, Workload,
};
use eksnodes_model::cloud::{AutoScalingGroup, Cluster, Facts, Instance, MapChange, Size};
use eksnodes_model::plan::drain::hold::Write;
use eksnodes_model::plan::drain::{Fault, Neighbours};
use eksnodes_model::value::TextMap;
use tokio::time::sleep;

use super::{Interruption, Machine, State, World};

const FARGATE: &str = "fargate-1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Kubernetes,
    Aws,
}

#[derive(Clone, Copy, Debug)]
pub struct Outage {
    pub of: Service,
    pub lasts: Duration,
    /// Calls are carried out, and only their answers are lost.
    pub loses_answers: bool,
    pub retry_after: Duration,
}

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Outage(Outage),
    Interruption(Interruption),
    /// Somebody deletes the budget of the workload at this position.
    BudgetDeleted(usize),
    /// Somebody takes a replica from it.
    ScaledDown(usize),
}

/// The backend of one group's operation.
#[derive(Clone)]
pub struct Client {
    pub world: World,
    pub group: String,
}

impl Outage {
    pub fn of(of: Service, lasts: Duration) -> Self {
        Self { of, lasts, loses_answers: false, retry_after: Duration::ZERO }
    }
}

impl State {
    pub fn strike(&mut self, mishap: Mishap) {
        self.note(format!("{mishap:?}"));
        match mishap {
            Mishap::Outage(outage) => self.outage = Some((outage, self.clock() + outage.lasts)),
            Mishap::Interruption(how) => drop(self.interruption.send_replace(Some(how))),
            Mishap::BudgetDeleted(position) => {
                let app = &mut self.apps[position];
                // An eviction that it has already allowed may still be on its way.
                (app.limit, app.floor) = (None, app.floor.min(app.ready().saturating_sub(1)));
            }
            Mishap::ScaledDown(position) => {
                let app = &mut self.apps[position];
                (app.replicas, app.floor) = (app.replicas.saturating_sub(1), app.floor.saturating_sub(1));
            }
        }
    }

    pub fn end_outage(&mut self) {
        self.outage = None;
    }

    fn latency(&mut self) -> Duration {
        let is_slow = self.setting.slow_calls.is_some_and(|odds| self.random.u32(0..odds) == 0);
        Duration::from_millis(self.random.u64(if is_slow { 1000..3000 } else { 2..40 }))
    }

    fn node(&self, machine: &Machine) -> Option<Node> {
        let has_volumes_in_use = self.now < machine.unmounts_at;
        (self.now >= machine.joins_at).then(|| Node { has_volumes_in_use, ..machine.node.clone() })
    }

    fn counted<T>(&mut self, objects: Vec<T>) -> Result<Vec<T>, Fault> {
        self.objects_read += objects.len();
        Ok(objects)
    }
}

fn apply(change: &MapChange, map: &mut TextMap) {
    change.remove.iter().for_each(|key| drop(map.remove(key)));
    map.extend(change.set.clone());
}

impl Client {
    /// The `effect` comes about even if the caller has gone by then.
    pub async fn call<T: Send + 'static>(
        &self,
        service: Service,
        effect: impl FnOnce(&mut State, &str) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let [there, back] = {
            let state = &mut *self.world.state();
            if let Some(mishap) = state.mishaps.remove(&state.calls.len()) {
                state.strike(mishap);
            }
            state.calls.push((state.clock(), service));
            [state.latency(), state.latency()]
        };
        let Self { world, group } = self.clone();
        let server = tokio::spawn(async move {
            sleep(there).await;
            let state = &mut *world.state();
            let outage = state.outage.filter(|(it, until)| it.of == service && state.clock() < *until);
            let Some((Outage { loses_answers, retry_after, .. }, _)) = outage else {
                return effect(state, &group);
            };
            if loses_answers {
                let _lost = effect(state, &group);
            }
            Err(Fault { retry_after, ..Fault::passing(format!("{service:?} is down.")) })
        });
        let answer = server.await.unwrap();
        sleep(back).await;
        answer
    }

    pub async fn delete_group(&self) -> Result<(), Fault> {
        self.call(Service::Aws, |state, name| {
            let group = state.groups.get_mut(name).unwrap();
            (group.is_deleting, group.size) = (true, Size { min: 0, max: 0, desired: 0 });
            state.scale(name);
            Ok(())
        })
        .await
    }
}

impl Backend for Client {
    fn now(&self) -> Duration {
        self.world.state().clock()
    }

    async fn tell(&self, level: Level, message: &str) {
        let state = &mut *self.world.state();
        state.note(format!("{} says: {message}", self.group));
        state.messages.push((state.clock(), level, message.into()));
    }

    async fn connect(&self) -> Result<(), Fault> {
        self.call(Service::Kubernetes, |_, _| Ok(())).await
    }

    async fn nodes(&self, scope: NodeScope<'_>) -> Result<Vec<Node>, Fault> {
        let (name, outside) = match scope {
            NodeScope::Cluster => (None, None),
            NodeScope::Named(name) => (Some(name.to_owned()), None),
            NodeScope::CordonedOutside(group) => (None, Some(group.to_owned())),
        };
        self.call(Service::Kubernetes, move |state, _| {
            let is_meant = |it: &&Machine| {
                name.as_ref().is_none_or(|name| *name == it.node.name)
                    && (outside.is_none() || (it.node.is_cordoned && it.group != outside))
            };
            let mut nodes =
                Vec::from_iter(state.machines.values().filter(is_meant).filter_map(|it| state.node(it)));
            if state.setting.has_karpenter_on_fargate && name.is_none() && outside.is_none() {
                let labels = [("eks.amazonaws.com/compute-type".into(), "fargate".into())].into();
                nodes.push(Node { name: FARGATE.into(), labels, is_ready: true, ..Node::default() });
            }
            state.counted(nodes)
        })
        .await
    }

    async fn pods(&self, scope: PodScope<'_>) -> Result<Vec<Pod>, Fault> {
        let (node, namespace, labels) = match scope {
            PodScope::Cluster => Default::default(),
            PodScope::Node(node) => (Some(node.to_owned()), None, TextMap::new()),
            PodScope::Labelled { namespace, labels } => (None, namespace.map(String::from), labels.clone()),
        };
        self.call(Service::Kubernetes, move |state, group| {
            if labels.contains_key("app.kubernetes.io/name") {
                let karpenter = Pod { node: Some(FARGATE.into()), ..Pod::default() };
                return Ok(Vec::from_iter(state.setting.has_karpenter_on_fargate.then_some(karpenter)));
            } else if node.is_some() {
                state.last_looks.insert(group.into(), state.now);
            }
            let apps = state.apps.iter().filter(|app| labels.get("app").is_none_or(|name| *name == app.name));
            let apps = apps.filter(|app| namespace.as_ref().is_none_or(|name| *name == app.namespace()));
            let pods = apps.flat_map(|app| {
                app.pods.iter().filter(|pod| node.is_none() || pod.node == node).map(|pod| app.describe(pod))
            });
            let pods =
                pods.filter(|pod| labels.iter().all(|(key, value)| pod.labels.get(key) == Some(value)));
            state.counted(pods.collect())
        })
        .await
    }

    async fn budgets(&self, scope: BudgetScope<'_>) -> Result<Vec<Budget>, Fault> {
        let name = if let BudgetScope::Named { name, .. } = scope { Some(name.to_owned()) } else { None };
        self.call(Service::Kubernetes, move |state, _| {
            let apps = state.apps.iter().filter(|app| name.as_ref().is_none_or(|name| *name == app.name));
            state.counted(apps.filter_map(|app| app.budget()).collect())
        })
        .await
    }

    async fn replicas(&self, workload: &Workload) -> Result<Replicas, Fault> {
        let name = workload.name.clone();
        self.call(Service::Kubernetes, move |state, _| {
            state.objects_read += 1;
            let may_read = state.setting.may_read_controllers;
            Ok(if may_read { Replicas::Wanted(state.app(&name).replicas) } else { Replicas::Unknown })
        })
        .await
    }

    async fn patch(&self, patch: &NodePatch) -> Result<(), Fault> {
        let NodePatch { node, is_cordoned, labels, annotations } = patch.clone();
        self.call(Service::Kubernetes, move |state, _| {
            if state.setting.forbids_labels && !labels.set.is_empty() {
                return Err(Fault::lasting("a policy forbids changes to the labels of nodes."));
            }
            state.note(format!(
                "patched {node}: {is_cordoned:?} {:?} -{:?}",
                annotations.set, annotations.remove
            ));
            let Some(machine) = state.machines.get_mut(&node) else { return Ok(()) };
            if is_cordoned == Some(true) && !machine.node.is_cordoned {
                machine.cordoned_at = state.now;
            }
            machine.node.is_cordoned = is_cordoned.unwrap_or(machine.node.is_cordoned);
            apply(&labels, &mut machine.node.labels);
            apply(&annotations, &mut machine.node.annotations);
            Ok(())
        })
        .await
    }

    async fn evict(&self, pod: &PodRef) -> Result<Eviction, Fault> {
        let uid = pod.uid.clone();
        self.call(Service::Kubernetes, move |state, _| Ok(state.evict(&uid))).await
    }

    /// The workloads here ask for nothing, so it finds no room only where no node is open and none can come.
    async fn forecast(&self, disturbance: &Disturbance) -> Result<Forecast, Fault> {
        let (nodes, pods) = (self.nodes(NodeScope::Cluster).await?, self.pods(PodScope::Cluster).await?);
        let census = Census::new(Objects {
            nodes,
            pods,
            daemon_sets: Some(vec![]),
            volumes: Some(vec![]),
            budgets: vec![],
        });
        let state = self.world.state();
        let may_grow = state.groups.iter().any(|(name, group)| *name != self.group && !group.is_deleting);
        let may_grow = may_grow || state.setting.has_auto_mode || state.setting.has_karpenter_on_fargate;
        let cluster = Some(Cluster { has_auto_mode: may_grow, ..Cluster::default() });
        let growth = Growth::of(
            &Surroundings { facts: Facts { cluster, ..Facts::default() }, ..<_>::default() },
            &census,
        );
        let disturbances = [(self.group.clone(), disturbance.clone())].into();
        Ok(Forecast::of(disturbance, &census, &Judgement::of(&disturbances, &census, &growth)))
    }

    async fn neighbours(&self) -> Result<Neighbours, Fault> {
        self.call(Service::Aws, |state, own| {
            let others = state.groups.iter().filter(|(name, group)| *name != own && !group.is_deleting);
            let groups = others.map(|(name, _)| name.clone()).collect();
            Ok(Neighbours { has_auto_mode: state.setting.has_auto_mode, groups })
        })
        .await
    }

    async fn auto_scaling_group(&self, name: &str) -> Result<Option<AutoScalingGroup>, Fault> {
        let name = name.to_owned();
        self.call(Service::Aws, move |state, _| {
            let instance = |it: &Machine| Instance {
                id: it.node.name.clone(),
                zone: it.zone.into(),
                is_protected: it.is_protected,
            };
            let instances = Vec::from_iter(state.machines_of(&name).map(instance));
            let ending =
                state.machines.values().filter(|it| it.group.as_ref() == Some(&name) && it.ends_at.is_some());
            Ok(state.groups.get(&name).map(|group| AutoScalingGroup {
                name: name.clone(),
                desired: group.size.desired,
                in_service: instances.len() as i32,
                instances,
                ending: ending.map(|machine| machine.node.name.clone()).collect(),
                tags: group.tags.clone(),
                propagated: group.propagated.clone(),
                suspended: group.suspended.clone(),
            }))
        })
        .await
    }

    async fn write(&self, to: &AutoScalingGroup, write: &Write) -> Result<(), Fault> {
        let (name, write) = (to.name.clone(), write.clone());
        self.call(Service::Aws, move |state, _| {
            state.note(format!("{name}: {write:?}"));
            let group = state.groups.get_mut(&name).ok_or(Fault::lasting("There is no such group."))?;
            match &write {
                Write::Tag(change) | Write::Propagate(change) => {
                    apply(change, &mut group.tags);
                    group
                        .propagated
                        .retain(|key| group.tags.contains_key(key) && !change.set.contains_key(key));
                    let propagates = matches!(write, Write::Propagate(_));
                    group.propagated.extend(change.set.keys().filter(|_| propagates).cloned());
                }
                Write::Suspend(process) => drop(group.suspended.insert(process.to_string())),
                Write::Resume(process) => drop(group.suspended.remove(*process)),
            }
            state.rebalance(&name);
            Ok(())
        })
        .await
    }

    async fn resize(&self, size: Size) -> Result<(), Fault> {
        self.call(Service::Aws, move |state, name| {
            state.note(format!("{name}: {size:?}"));
            state.groups.get_mut(name).unwrap().size = size;
            state.scale(name);
            Ok(())
        })
        .await
    }

    /// Asked again for an instance that is ending, it lowers the size again.
    async fn end_instance(&self, id: &str) -> Result<(), Fault> {
        let id = id.to_owned();
        self.call(Service::Aws, move |state, name| {
            let is_scaling =
                state.machines.values().any(|it| it.group.as_deref() == Some(name) && it.ends_at.is_some());
            let size = &mut state.groups.get_mut(name).unwrap().size;
            if !state.setting.may_end_instances {
                return Err(Fault::lasting("AccessDenied."));
            } else if is_scaling && state.random.bool() {
                return Err(Fault::passing("ScalingActivityInProgress."));
            } else if size.desired <= size.min || !state.machines.contains_key(&id) {
                return Err(Fault::lasting("ValidationError."));
            }
            size.desired -= 1;
            state.end(&id);
            state.scale(name);
            state.rebalance(name);
            Ok(())
        })
        .await
    }
}
