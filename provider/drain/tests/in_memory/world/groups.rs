//! Auto Scaling groups, their machines, and the autoscalers that add to them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use eksnodes_model::cloud::Size;
use eksnodes_model::cloud::kubernetes::{GROUP_LABEL, Node};

use super::{State, seconds};

pub const ZONES: [&str; 3] = ["a", "b", "c"];
pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const DISCOVERY_TAGS: [(&str, &str); 2] =
    [("k8s.io/cluster-autoscaler/enabled", "true"), ("k8s.io/cluster-autoscaler/demo", "owned")];
/// From the call until the pods on an instance are gone.
const TIME_TO_END: Duration = seconds(5);
const TIME_TO_NOTICE_TAGS: Duration = seconds(30);

pub struct Group {
    pub size: Size,
    pub zones: Vec<&'static str>,
    pub tags: BTreeMap<String, String>,
    pub propagated: BTreeSet<String>,
    pub suspended: BTreeSet<String>,
    pub is_deleting: bool,
    /// When the autoscaler last saw its tags.
    discovered_at: Duration,
}

pub struct Machine {
    pub group: Option<String>,
    pub zone: &'static str,
    pub node: Node,
    pub joins_at: Duration,
    pub is_sick: bool,
    pub has_a_bad_image: bool,
    pub is_protected: bool,
    pub ends_at: Option<Duration>,
    /// The scheduler hears of a cordon a moment late.
    pub cordoned_at: Duration,
    pub has_foreign_cordon: bool,
    pub unmounts_at: Duration,
}

impl Group {
    /// What a drain has changed and not put back.
    pub fn marks(&self) -> Option<String> {
        let tags = BTreeMap::from(DISCOVERY_TAGS.map(|(key, value)| (key.to_owned(), value.to_owned())));
        (self.tags != tags || !self.propagated.iter().eq(tags.keys()) || !self.suspended.is_empty()).then(
            || format!("{:?}, propagating {:?}, suspending {:?}", self.tags, self.propagated, self.suspended),
        )
    }
}

impl Machine {
    pub fn marks(&self) -> Option<String> {
        let Node { annotations, labels, is_cordoned, .. } = &self.node;
        (*is_cordoned != self.has_foreign_cordon || labels.contains_key(EXCLUDED) || !annotations.is_empty())
            .then(|| format!("cordoned: {is_cordoned}, {labels:?}, {annotations:?}"))
    }
}

impl State {
    pub fn add_group(&mut self, name: &str, size: Size, zones: &[&'static str]) {
        let tags = BTreeMap::from(DISCOVERY_TAGS.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let (propagated, suspended) = (tags.keys().cloned().collect(), BTreeSet::new());
        let group = Group {
            size,
            zones: zones.into(),
            tags,
            propagated,
            suspended,
            is_deleting: false,
            discovered_at: self.now,
        };
        self.groups.insert(name.into(), group);
        self.scale(name);
    }

    /// Those that count towards its size.
    pub fn machines_of(&self, group: &str) -> impl Iterator<Item = &Machine> {
        self.machines.values().filter(move |it| it.group.as_deref() == Some(group) && it.ends_at.is_none())
    }

    /// Each of its zones, with how many machines it has.
    pub fn spread(&self, group: &str) -> Vec<(usize, &'static str)> {
        let count = |zone| self.machines_of(group).filter(|machine| machine.zone == zone).count();
        self.groups[group].zones.iter().map(|zone| (count(*zone), *zone)).collect()
    }

    fn launch(&mut self, group: Option<&str>, zone: &'static str) {
        let name = format!("{}-{zone}{:03}", group.unwrap_or("auto"), self.draw_serial());
        let has_a_bad_image =
            group.is_some_and(|it| it.ends_with('2')) || self.setting.is_every_new_image_bad;
        let image = ("eks.amazonaws.com/nodegroup-image", if has_a_bad_image { "ami-2" } else { "ami-1" });
        let labels = group.into_iter().flat_map(|group| [(GROUP_LABEL, group), image]);
        let labels = labels.map(|(key, value)| (key.into(), value.into())).collect();
        let machine = Machine {
            group: group.map(String::from),
            zone,
            node: Node { name: name.clone(), instance_id: Some(name.clone()), labels, ..Node::default() },
            joins_at: self.now + self.setting.time_to_join.mul_f64(0.5 + self.random.f64()),
            is_sick: self.setting.new_nodes_are_sick,
            has_a_bad_image,
            is_protected: false,
            ends_at: None,
            cordoned_at: Duration::ZERO,
            has_foreign_cordon: false,
            unmounts_at: Duration::ZERO,
        };
        self.note(format!("launched {name}"));
        self.machines.insert(name, machine);
    }

    pub fn end(&mut self, name: &str) {
        self.note(format!("ending {name}"));
        self.machines.get_mut(name).unwrap().ends_at.get_or_insert(self.now + TIME_TO_END);
    }

    /// Left to choose, it ends the machine with the most pods.
    fn end_one_of(&mut self, group: &str, zone: Option<&str>) -> bool {
        let (loads, is_deleting) = (self.loads(), self.groups[group].is_deleting);
        let may_end =
            |it: &&Machine| (is_deleting || !it.is_protected) && zone.is_none_or(|zone| it.zone == zone);
        let fullest = self.machines_of(group).filter(may_end).max_by_key(|it| loads.get(&it.node.name));
        fullest.map(|machine| machine.node.name.clone()).inspect(|name| self.end(name)).is_some()
    }

    pub fn scale(&mut self, group: &str) {
        let desired = self.groups[group].size.desired as usize;
        while self.machines_of(group).count() < desired {
            self.launch(Some(group), self.spread(group).into_iter().min().unwrap().1);
        }
        while self.machines_of(group).count() > desired && self.end_one_of(group, None) {}
    }

    pub fn rebalance(&mut self, group: &str) {
        let spread = self.spread(group);
        let (&(fewest, _), &(most, zone)) = (spread.iter().min().unwrap(), spread.iter().max().unwrap());
        let may = !self.groups[group].suspended.contains("AZRebalance");
        if may && most > fewest + 1 && self.end_one_of(group, Some(zone)) {
            self.note("that was AZRebalance");
            self.scale(group);
        }
    }

    pub(super) fn tend_groups(&mut self) {
        let now = self.now;
        for machine in self.machines.values_mut() {
            machine.node.is_ready = !machine.is_sick && now >= machine.joins_at + seconds(3);
        }
        let ended =
            self.machines.extract_if(.., |_, machine| machine.ends_at.is_some_and(|time| now >= time));
        for (_, machine) in Vec::from_iter(ended) {
            self.lose_pods_of(&machine);
        }
        for group in self.groups.values_mut() {
            if DISCOVERY_TAGS.iter().all(|(key, _)| group.tags.contains_key(*key)) {
                group.discovered_at = now;
            }
        }
        let has_machines = |name: &String| self.machines.values().any(|it| it.group.as_ref() == Some(name));
        self.groups.retain(|name, group| !group.is_deleting || has_machines(name));
    }

    /// For a pod that fits no node, unless one is on its way. Cordons hide no group from the autoscaler.
    pub(super) fn autoscale(&mut self, zone: Option<&'static str>) {
        if self.machines.values().any(|machine| self.now < machine.joins_at + seconds(5)) {
            return;
        }
        let can_grow = |(name, group): &(&String, &Group)| {
            let next_zone = self.spread(name).into_iter().min().unwrap().1;
            (self.setting.has_autoscaler && self.now < group.discovered_at + TIME_TO_NOTICE_TAGS)
                && (group.size.desired < group.size.max && zone.is_none_or(|zone| zone == next_zone))
        };
        if let Some(name) = self.groups.iter().find(can_grow).map(|(name, _)| name.clone()) {
            self.groups.get_mut(&name).unwrap().size.desired += 1;
            self.scale(&name);
        } else if (self.setting.has_auto_mode || self.setting.has_karpenter_on_fargate)
            && self.machines.len() < 40
        {
            self.launch(None, zone.unwrap_or(ZONES[0]));
        }
    }
}
