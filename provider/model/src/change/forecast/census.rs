//! A cluster as it is, indexed once for the forecasts of all its groups.

use std::collections::{BTreeMap, BTreeSet};

use super::scheduling::{Rules, Shape, Ties};
use crate::cloud::kubernetes::{
    Budget, Budgets, GROUP_LABEL, KARPENTER_LABEL, Needs, Node, Pod, Selector, TYPE_LABEL, Tally, Volume,
    Workload,
};
use crate::value::words::listed;

/// What Kubernetes has listed. `None` is what it would not let us list.
#[derive(Default)]
pub struct Objects {
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    pub budgets: Vec<Budget>,
    /// Each as the pod that it would put on a new node.
    pub daemon_sets: Option<Vec<Pod>>,
    pub volumes: Option<Vec<Volume>>,
}

#[derive(Debug, Default)]
pub struct Census {
    pub(super) homes: Vec<Home>,
    /// The positions of each group's homes.
    groups: BTreeMap<String, Vec<usize>>,
    pub(super) cohorts: Vec<Cohort>,
    /// The position of each DaemonSet's cohort.
    pub(super) daemon_sets: BTreeMap<Workload, usize>,
    /// The cohorts that have a [stray](Resident::is_stray).
    pub(super) with_strays: BTreeSet<usize>,
    pub(super) rules: Rules,
    /// The keys of the node labels, and the names of the resources, that some pod cares about.
    pub(super) keys: BTreeSet<String>,
    pub(super) resources: BTreeSet<String>,
    /// How many Ready pods each workload has.
    pub(super) ready: Tally,
    pub(super) budgets: Budgets,
    /// For each budget that has pods which are not Ready, by namespace and name: one of those, in words.
    pub(super) awaited: BTreeMap<(String, String), String>,
    pub(super) has_karpenter: bool,
    /// What could not be read, with the fix.
    pub(super) gap: Option<String>,
}

/// A node, with the pods that run on it and are not terminating.
#[derive(Debug)]
pub(super) struct Home {
    pub node: Node,
    pub residents: Vec<Resident>,
}

#[derive(Debug)]
pub(super) struct Resident {
    pub pod: Pod,
    pub cohort: usize,
    /// Its node would not take it again, as after an earlier edit. So it depends on other nodes.
    pub is_stray: bool,
}

/// The pods of one workload that the scheduler cannot tell apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cohort {
    pub workload: Workload,
    pub needs: Needs,
    /// The node affinity of each of its volumes.
    pub volumes: Vec<Vec<Selector>>,
    pub ties: Ties,
}

impl Census {
    pub fn new(Objects { nodes, mut pods, budgets, daemon_sets, volumes }: Objects) -> Self {
        pods.retain(|pod| !pod.is_finished && pod.deletion_time.is_none());
        let unlisted = [("daemonsets", daemon_sets.is_none()), ("persistentvolumes", volumes.is_none())];
        let templates = with_priorities(daemon_sets.unwrap_or_default(), &pods);
        let mut census = Self {
            rules: Rules::of(pods.iter().chain(&templates)),
            budgets: budgets.into_iter().collect(),
            has_karpenter: has_karpenter(&nodes, &pods),
            gap: gap(Vec::from_iter(unlisted.into_iter().filter_map(|(kind, is_so)| is_so.then_some(kind)))),
            ..Self::default()
        };
        census.note_readiness(&pods);

        let volumes = volumes.into_iter().flatten().filter_map(|it| Some((it.claim?, it.node_affinity)));
        let (volumes, mut cohorts) = (BTreeMap::from_iter(volumes), BTreeMap::new());
        let mut cohort_of = |pod: &Pod| {
            let bound =
                pod.claims.iter().filter_map(|name| volumes.get(&(pod.namespace.clone(), name.clone())));
            let (workload, needs, ties) = (pod.workload(), pod.needs.clone(), census.rules.ties(pod));
            let next = cohorts.len();
            *cohorts
                .entry(Cohort { workload, needs, volumes: bound.cloned().collect(), ties })
                .or_insert(next)
        };
        census.daemon_sets = templates.iter().map(|pod| (pod.workload(), cohort_of(pod))).collect();
        let mut residents = BTreeMap::<String, Vec<Resident>>::new();
        for pod in pods {
            if let Some(node) = pod.node.clone() {
                residents.entry(node).or_default().push(Resident {
                    cohort: cohort_of(&pod),
                    pod,
                    is_stray: false,
                });
            }
        }
        let by_position =
            BTreeMap::from_iter(cohorts.into_iter().map(|(cohort, position)| (position, cohort)));
        by_position.into_values().for_each(|cohort| census.add_cohort(cohort));
        for node in nodes {
            census.add_home(Home { residents: residents.remove(&node.name).unwrap_or_default(), node });
        }
        census
    }

    fn note_readiness(&mut self, pods: &[Pod]) {
        let mut unready = BTreeMap::<_, Vec<_>>::new();
        for pod in pods.iter().filter(|pod| pod.must_move()) {
            if pod.is_ready && pod.keeps_running() {
                *self.ready.entry(pod.workload()).or_default() += 1;
            } else if !pod.is_ready {
                for budget in self.budgets.covering(pod) {
                    unready.entry((budget.namespace.clone(), budget.name.clone())).or_default().push(pod);
                }
            }
        }
        let telling =
            |(budget, pods): (_, Vec<_>)| Some((budget, Pod::most_telling(pods.into_iter())?.as_awaited()));
        self.awaited = unready.into_iter().filter_map(telling).collect();
    }

    fn add_cohort(&mut self, cohort: Cohort) {
        let Cohort { needs, volumes, .. } = &cohort;
        let terms = needs.node_affinity.iter().chain(volumes.iter().flatten());
        let required = terms.flat_map(|term| &term.0).map(|requirement| &requirement.key);
        self.keys.extend(needs.node_selector.keys().chain(required).cloned());
        self.keys.extend(cohort.ties.topologies(&self.rules).map(String::from));
        self.resources.extend(needs.requests.iter().map(|(name, _)| name.into()));
        self.cohorts.push(cohort);
    }

    fn add_home(&mut self, mut home: Home) {
        let shape = Shape::of(&home.node, &self.keys).uncordoned();
        for resident in home.residents.iter_mut().filter(|it| it.pod.keeps_running() && it.must_move()) {
            resident.is_stray = !home.node.is_fargate() && !shape.may_suit(&self.cohorts[resident.cohort]);
            self.with_strays.extend(resident.is_stray.then_some(resident.cohort));
        }
        if let Some(group) = home.node.labels.get(GROUP_LABEL) {
            self.groups.entry(group.clone()).or_default().push(self.homes.len());
        }
        self.homes.push(home);
    }

    pub(super) fn of_group(&self, name: &str) -> impl Iterator<Item = &Home> + use<'_> {
        self.groups.get(name).into_iter().flatten().map(|&position| &self.homes[position])
    }

    /// Those of the nodes.
    pub fn instance_types(&self) -> impl Iterator<Item = &String> {
        self.homes.iter().filter_map(|home| home.node.labels.get(TYPE_LABEL))
    }
}

impl Home {
    pub fn movable_pods(&self) -> impl Iterator<Item = &Pod> {
        self.residents.iter().filter(|it| it.must_move()).map(|it| &it.pod)
    }
}

impl Resident {
    pub fn must_move(&self) -> bool {
        self.pod.must_move()
    }
}

/// A template names only its priority class. The number is in the pods that were made from it.
fn with_priorities(mut templates: Vec<Pod>, pods: &[Pod]) -> Vec<Pod> {
    let made = pods.iter().filter(|pod| pod.is_of_a_daemon_set());
    let priorities = BTreeMap::from_iter(made.map(|pod| (pod.workload(), pod.needs.priority)));
    for template in &mut templates {
        template.needs.priority = priorities.get(&template.workload()).copied().unwrap_or_default();
    }
    templates
}

fn has_karpenter(nodes: &[Node], pods: &[Pod]) -> bool {
    let (key, name) = KARPENTER_LABEL;
    pods.iter().any(|pod| pod.labels.get(key).is_some_and(|own| own == name))
        || nodes.iter().any(|node| node.labels.contains_key("karpenter.sh/nodepool"))
}

fn gap(unlisted: Vec<&str>) -> Option<String> {
    (!unlisted.is_empty()).then(|| {
        format!(
            "Its {} were not checked, since Kubernetes does not let eksnodes list them. Add that to the ClusterRole.",
            listed(unlisted, "and")
        )
    })
}
