//! The cluster as a run will leave it: the nodes that stay, those that can come, and the pods that need a place.

use std::collections::{BTreeMap, BTreeSet};

use super::shape::{Label, Odds, Shape};
use crate::change::forecast::census::{Census, Resident};
use crate::change::forecast::disturbance::{Fate, Site};
use crate::change::forecast::offer::{GPU, Seen};
use crate::change::forecast::prospect::Likeness;
use crate::change::forecast::{Disturbance, Growth, Prospect};
use crate::cloud::Zone;
use crate::cloud::kubernetes::{GROUP_LABEL, Node, Resources, TYPE_LABEL, Workload};
use crate::inputs::Taint;

/// Kubernetes, EKS or a driver may set a label under one of these, whatever the group asks for.
const BUILT_IN_DOMAINS: [&str; 5] =
    ["kubernetes.io/", "k8s.aws/", "eks.amazonaws.com/", "csi.aws.com/", "nvidia.com/"];
const ZONE_LABELS: [&str; 3] = [
    "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/zone",
    "topology.ebs.csi.aws.com/zone",
];
const ZONE_ID_LABEL: &str = "topology.k8s.aws/zone-id";

pub(super) struct Layout<'a> {
    pub census: &'a Census,
    pub shapes: Vec<Shape>,
    pub stayers: Vec<Stayer<'a>>,
    pub pools: Vec<Pool<'a>>,
    /// By cohort.
    pub movers: BTreeMap<usize, Movers<'a>>,
    /// By group.
    pub lost_daemon_sets: BTreeMap<&'a str, BTreeMap<Workload, (usize, String)>>,
    positions: BTreeMap<Shape, usize>,
    /// The keys of the labels that some group asks for. A node has those only if its own group does.
    declared: BTreeSet<&'a String>,
    /// By cohort, a group whose edit takes from its strays a node that they could have started on.
    turned_away: BTreeMap<usize, &'a str>,
}

/// A node that stays, with the pods that stay on it.
pub(super) struct Stayer<'a> {
    pub node: &'a Node,
    pub shape: usize,
    pub residents: Vec<&'a Resident>,
}

/// The nodes that one group will start, or could.
pub(super) struct Pool<'a> {
    pub group: &'a str,
    /// The shape of a node in each of its zones, and of one in whichever of them.
    pub zones: Vec<usize>,
    pub anywhere: usize,
    pub least: Resources,
    pub most: Resources,
    /// How many it will start, and how many more it could.
    pub coming: usize,
    spare: usize,
    /// Whether none can come for the group's own pods, as in a shrink.
    is_held: bool,
}

/// The pods of one cohort that need a place.
#[derive(Default)]
pub(super) struct Movers<'a> {
    pub by_group: BTreeMap<&'a str, usize>,
    /// The groups whose edit takes away a node that they could have gone to.
    turned_away_by: Vec<&'a str>,
}

impl<'a> Movers<'a> {
    /// The groups that have to answer for them, each for so many.
    pub fn concerned(&self) -> BTreeMap<&'a str, usize> {
        self.turned_away_by.iter().map(|group| (*group, self.count())).chain(self.by_group.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.by_group.values().sum()
    }
}

impl Pool<'_> {
    /// How many nodes an autoscaler could add for pods that come from these `groups`.
    pub fn spare_for<'b>(&self, mut groups: impl Iterator<Item = &'b str>) -> usize {
        if self.is_held && groups.all(|group| group == self.group) { 0 } else { self.spare }
    }
}

impl<'a> Layout<'a> {
    pub fn new(
        disturbances: &'a BTreeMap<String, Disturbance>,
        census: &'a Census,
        growth: &'a Growth,
    ) -> Self {
        let prospects =
            disturbances.values().filter_map(|it| it.prospect.as_ref()).chain(growth.groups.values());
        let former = disturbances.values().flat_map(|it| &it.own_labels);
        let declared =
            prospects.flat_map(|it| it.labels.keys()).chain(former).filter(|key| !is_built_in(key)).collect();
        let (shapes, stayers, pools, movers, lost_daemon_sets, positions) = Default::default();
        let mut turned_away = BTreeMap::new();
        for (name, disturbance) in disturbances {
            let cohorts = disturbance.turns_away(census.with_strays.iter().copied(), census);
            turned_away.extend(cohorts.into_iter().map(|cohort| (cohort, name.as_str())));
        }
        let mut layout = Self {
            census,
            shapes,
            stayers,
            pools,
            movers,
            lost_daemon_sets,
            positions,
            declared,
            turned_away,
        };

        for home in &census.homes {
            if home.node.labels.get(GROUP_LABEL).is_none_or(|group| !disturbances.contains_key(group)) {
                layout.add_stayer(&home.node, &home.node, home.residents.iter().collect());
            }
        }
        for (name, prospect) in growth.groups.iter().filter(|(name, _)| !disturbances.contains_key(*name)) {
            let nodes = Vec::from_iter(census.of_group(name).map(|home| &home.node));
            let open = nodes.iter().filter(|node| !node.is_cordoned).count();
            let pool = layout.pool(name, prospect, &nodes, &BTreeSet::new(), growth);
            layout.pools.push(Pool { spare: number(prospect.size.max).saturating_sub(open), ..pool });
        }
        disturbances.values().for_each(|disturbance| layout.add_disturbance(disturbance, growth));
        for (name, disturbance) in disturbances {
            for cohort in disturbance.turns_away(layout.movers.keys().copied(), census) {
                layout.movers.entry(cohort).or_default().turned_away_by.push(name);
            }
        }
        layout
    }

    fn add_disturbance(&mut self, disturbance: &'a Disturbance, growth: &Growth) {
        let (group, sites) = (&*disturbance.group.name, Vec::from_iter(disturbance.sites(self.census)));
        // Its pods must find room before it is deleted, unless its nodes are the cluster's last.
        let mut others =
            self.census.homes.iter().filter(|home| !home.node.is_fargate() && !home.node.is_in(group));
        let comes_too_late = disturbance.goes_first && others.next().is_some();
        let pool = disturbance.prospect.as_ref().map(|prospect| {
            let nodes =
                Vec::from_iter(sites.iter().map(|it| it.afterwards.as_deref().unwrap_or(&it.home.node)));
            let kept = Vec::from_iter(sites.iter().filter_map(|site| site.afterwards.as_ref()));
            let coming =
                if comes_too_late { 0 } else { number(prospect.size.desired).saturating_sub(kept.len()) };
            let open = coming + kept.iter().filter(|node| !node.is_cordoned).count();
            let pool = self.pool(group, prospect, &nodes, &disturbance.own_labels, growth);
            Pool {
                coming,
                spare: number(prospect.size.max).saturating_sub(open),
                is_held: disturbance.shrinks || comes_too_late,
                ..pool
            }
        });
        let next = pool.as_ref().filter(|pool| pool.coming > 0).map(|pool| pool.anywhere);
        sites.iter().for_each(|site| self.add_site(group, site, next));
        self.pools.extend(pool);
    }

    /// `next` is the shape of the nodes that take the place of those that end.
    fn add_site(&mut self, group: &'a str, site: &Site<'a>, next: Option<usize>) {
        let mut staying = Vec::new();
        for (resident, fate) in site.fates(self.census) {
            let is_lost =
                resident.pod.is_of_a_daemon_set() && self.note_loss(group, resident, fate, site, next);
            match fate {
                Fate::Stays => staying.push(resident),
                _ if resident.pod.keeps_running() => self.add_mover(group, resident),
                Fate::Unsuited if !is_lost => staying.push(resident),
                Fate::Unsuited | Fate::Drained | Fate::Tainted => {}
            }
        }
        if let Some(afterwards) = &site.afterwards {
            self.add_stayer(&site.home.node, afterwards, staying);
        }
    }

    /// Says whether the pod of a DaemonSet will be missing from the node, or from the one that takes its place.
    fn note_loss(
        &mut self,
        group: &'a str,
        resident: &Resident,
        fate: Fate,
        site: &Site,
        next: Option<usize>,
    ) -> bool {
        if fate == Fate::Stays {
            return false;
        }
        let workload = resident.pod.workload();
        let cohort =
            &self.census.cohorts[*self.census.daemon_sets.get(&workload).unwrap_or(&resident.cohort)];
        let edited = site.afterwards.as_ref().map(|node| {
            let mut shape = Shape::of(node, &self.census.keys).uncordoned();
            // The others leave a pod that is running alone.
            shape.taints.retain(|taint| resident.pod.needs.is_evicted_by(taint));
            shape
        });
        let shape = edited.as_ref().or(next.map(|shape| &self.shapes[shape]));
        let Some(reason) = shape.and_then(|it| it.objection(cohort, Odds::Possible)).map(|it| it.in_words())
        else {
            return false;
        };
        self.lost_daemon_sets.entry(group).or_default().entry(workload).or_insert((0, reason)).0 += 1;
        true
    }

    fn add_mover(&mut self, group: &'a str, resident: &Resident) {
        *self.movers.entry(resident.cohort).or_default().by_group.entry(group).or_default() += 1;
    }

    fn add_stayer(&mut self, node: &'a Node, afterwards: &Node, mut residents: Vec<&'a Resident>) {
        residents.retain(|resident| {
            let culprit = self.turned_away.get(&resident.cohort).copied().filter(|_| resident.is_stray);
            culprit.inspect(|group| self.add_mover(group, resident)).is_none()
        });
        if !node.is_fargate() {
            let shape = self.position(Shape::of(afterwards, &self.census.keys));
            self.stayers.push(Stayer { node, shape, residents });
        }
    }

    fn position(&mut self, shape: Shape) -> usize {
        *self.positions.entry(shape).or_insert_with_key(|shape| {
            self.shapes.push(shape.clone());
            self.shapes.len() - 1
        })
    }

    /// With no node to start yet. `nodes` are those that the group has, and `former` the labels that it gave them.
    fn pool(
        &mut self,
        group: &'a str,
        prospect: &Prospect,
        nodes: &[&Node],
        former: &BTreeSet<String>,
        growth: &Growth,
    ) -> Pool<'a> {
        // The group has been asking for it and yet a node lacks it, so some agent lifts it.
        let is_lifted = |taint: &Taint| {
            let lacks = |node: &&Node| node.taints.iter().all(|it| it.identity() != taint.identity());
            prospect.former_taints.contains(&taint.identity()) && nodes.iter().any(lacks)
        };
        let labels =
            self.census.keys.iter().map(|key| (key.clone(), self.label(key, prospect, nodes, former)));
        let taints = prospect.taints.iter().filter(|taint| !taint.is_passing() && !is_lifted(taint));
        let shape = Shape { labels: labels.collect(), taints: taints.cloned().collect(), is_cordoned: false };
        let anywhere = self.position(located(&shape, &Vec::from_iter(&prospect.zones)));
        let zones = Vec::from_iter(prospect.zones.iter().map(|zone| self.position(located(&shape, &[zone]))));

        let is_running = |name: &String| nodes.iter().any(|node| node.labels.get(TYPE_LABEL) == Some(name));
        let has_every_type =
            prospect.labels.get(TYPE_LABEL).is_some_and(|types| types.iter().all(is_running));
        let (mut least, mut most) = (Resources::default(), Resources::default());
        for name in &self.census.resources {
            let amounts = || nodes.iter().map(|node| node.allocatable.of(name));
            let seen = amounts().min().zip(amounts().max()).map(|(least, most)| Seen {
                least,
                most,
                has_every_type,
            });
            let range =
                prospect.offer.range(name, seen, prospect.likeness, growth.shares_gpus && name == GPU);
            least.set(name, range.0);
            most.set(name, range.1);
        }
        let zones = if zones.is_empty() { vec![anywhere] } else { zones };
        Pool { group, zones, anywhere, least, most, coming: 0, spare: 0, is_held: false }
    }

    fn label(&self, key: &String, prospect: &Prospect, nodes: &[&Node], former: &BTreeSet<String>) -> Label {
        let is_declared = self.declared.contains(key);
        let seen = Label::one_of(nodes.iter().map(|node| node.labels.get(key).cloned()));
        match prospect.labels.get(key) {
            Some(values) => Label::one_of(values.iter().cloned().map(Some)),
            None if prospect.is_unforeseen() => Label { values: BTreeSet::new(), is_open: true },
            None if is_declared && (former.contains(key) || nodes.is_empty()) => {
                Label { is_open: prospect.is_opaque, ..Label::one_of([None]) }
            }
            None if prospect.likeness == Likeness::Same && !nodes.is_empty() => seen,
            None => Label { is_open: prospect.is_opaque || !is_declared, ..seen },
        }
    }
}

/// The `shape`, in one of these `zones` if there are any.
fn located(shape: &Shape, zones: &[&Zone]) -> Shape {
    let mut shape = shape.clone();
    for (key, label) in shape.labels.iter_mut().filter(|_| !zones.is_empty()) {
        if ZONE_LABELS.contains(&key.as_str()) {
            *label = Label::one_of(zones.iter().map(|zone| Some(zone.name.clone())));
        } else if key == ZONE_ID_LABEL && zones.iter().all(|zone| zone.id.is_some()) {
            *label = Label::one_of(zones.iter().map(|zone| zone.id.clone()));
        }
    }
    shape
}

fn is_built_in(key: &str) -> bool {
    BUILT_IN_DOMAINS.iter().any(|domain| key.contains(domain))
}

fn number(nodes: i32) -> usize {
    nodes.try_into().unwrap_or_default()
}
