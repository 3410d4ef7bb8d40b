//! What a run's new groups and nodes take of a cluster's quota and of the subnets' addresses.

use std::collections::{BTreeMap, BTreeSet};

use crate::eks::naming::GroupId;
use crate::resolve::Resolver;

/// AWS's default. Reading an account's own would take another service, and another permission.
const GROUPS_PER_CLUSTER: usize = 30;

/// Each method gives a warning only for the addition that goes over, so that a run is told once.
#[derive(Default)]
pub struct Supplies {
    /// The names of the new groups, by cluster.
    groups: BTreeMap<String, BTreeSet<String>>,
    /// How many each group takes, by subnet.
    addresses: BTreeMap<String, BTreeMap<GroupId, i64>>,
}

impl Supplies {
    /// For a new group in a cluster that has so many `existing` ones.
    pub fn add_group(&mut self, id: &GroupId, existing: usize) -> Option<String> {
        let added = self.groups.entry(id.cluster.clone()).or_default();
        let goes_over =
            added.insert(id.name.clone()) && existing + added.len() == GROUPS_PER_CLUSTER.max(existing) + 1;
        goes_over.then(|| {
            format!(
                "this run would take cluster {} past {GROUPS_PER_CLUSTER} node groups, which is AWS's default quota. It \
                 has {existing}, and a group that is replaced stays until the end of the run. Unless that quota has been \
                 raised, change fewer groups at a time.",
                id.cluster
            )
        })
    }

    /// For so many more `nodes` of a group. The VPC network plugin fills a node's first interface as soon as it starts.
    pub fn add_nodes(&mut self, id: &GroupId, nodes: i32, resolver: &Resolver) -> Vec<String> {
        let (Ok(subnets), Ok(machines), Ok(cluster)) =
            (resolver.subnets(), resolver.machines(), resolver.cluster())
        else {
            return vec![];
        };
        let each = machines
            .iter()
            .map(|(_, machine)| machine.addresses_per_interface)
            .min()
            .filter(|_| !cluster.ipv6);
        let share = i64::from(nodes) * i64::from(each.unwrap_or(1))
            / i64::try_from(subnets.len()).unwrap_or(1).max(1);
        let warning = |subnet: String| {
            let free = i64::from(resolver.facts.subnets.get(&subnet)?.as_ref()?.free_addresses?);
            let taken = self.addresses.entry(subnet.clone()).or_default();
            let before = taken.values().sum::<i64>();
            taken.insert(id.clone(), share);
            let needed = taken.values().sum::<i64>();
            (before <= free && free < needed).then(|| {
                format!(
                    "this run's new nodes need about {needed} addresses or more in {subnet}, which has {free} free. The \
                     nodes that they replace keep theirs meanwhile. Add a subnet, or change fewer groups at a time."
                )
            })
        };
        subnets.into_iter().filter_map(warning).collect()
    }
}
