//! Trying the pods on the nodes that will surely be there, and ordering more nodes for those that are left over.
//!
//! The scheduler spreads pods as they come, and so leaves gaps that a large one does not fit. The packing is as unkind:
//! it deals them out in turn, the small and the easy ones first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::hosts::{Estimate, Host, Hosts};
use super::layout::{Layout, Movers, Pool};
use super::shape::Odds;
use crate::change::forecast::census::Cohort;
use crate::cloud::kubernetes::{CPU, MEMORY};

const AT_THE_MAXIMUM: &str = "the groups that suit cannot grow that far";
const TOO_SMALL: &str = "even a new node may not do";

/// The position of a pool and a shape of its nodes, or `None` where no group would do.
pub(super) type Supplier = Option<(usize, usize)>;

#[derive(Default)]
pub(super) struct Packing {
    /// The cohorts that have pods left over, each with where the nodes for those would come from.
    failed: BTreeMap<usize, Supplier>,
    /// The cohorts that have found places, but might lose them to those others.
    crowded: BTreeMap<usize, BTreeSet<Supplier>>,
    orders: BTreeMap<Supplier, Order>,
}

#[derive(Default)]
struct Order {
    /// The nodes that the pods would fill, and those that one cohort needs for its pods to keep apart.
    filled: f64,
    apart: usize,
    /// How many the groups that suit could add.
    spare: usize,
    is_too_small: bool,
}

/// The pods of one cohort, on their way through the packing.
struct Batch<'a> {
    position: usize,
    cohort: &'a Cohort,
    movers: &'a Movers<'a>,
    /// For each shape, whether it is likely to let them in.
    suits: Vec<bool>,
    /// The host that each has gone to.
    places: Vec<usize>,
}

impl Packing {
    pub fn of(layout: &Layout) -> Self {
        let (mut hosts, stayers) = Hosts::new(layout, Estimate::Cautious);
        let ready =
            stayers.into_iter().zip(&layout.stayers).filter(|(_, it)| it.node.is_ready).map(|(host, _)| host);
        let pods = layout.movers.values().map(Movers::count).sum();
        let empty =
            Vec::from_iter(ready.chain(layout.pools.iter().flat_map(|pool| coming(&hosts, pool, pods))));
        let pristine = hosts.clone();

        let (mut all, mut batches, mut turn) = (empty.clone(), batches(layout), 0);
        for Batch { cohort, movers, suits, places, .. } in &mut batches {
            for _ in 0..movers.count() {
                let mut in_turn = (turn..all.len()).chain(0..turn);
                let Some(found) =
                    in_turn.find(|&it| suits[all[it].shape] && hosts.room(cohort, &all[it]) > 0)
                else {
                    break;
                };
                hosts.place(cohort, &mut all[found]);
                places.push(found);
                turn = found + 1;
            }
        }

        let (mut packing, mut contested) = (Self::default(), BTreeMap::new());
        let samples = pristine.samples();
        for batch in batches.iter().filter(|batch| batch.places.len() < batch.movers.count()) {
            let supplier = packing.order(batch, layout, &pristine, &samples);
            let would_do = |host: &Host| batch.suits[host.shape] && pristine.room(batch.cohort, host) > 0;
            contested.extend(
                empty.iter().enumerate().filter(|(_, host)| would_do(host)).map(|(it, _)| (it, supplier)),
            );
        }
        for Batch { position, cohort, suits, places, .. } in &batches {
            let rivals = Vec::from_iter(places.iter().filter_map(|place| contested.get(place).copied()));
            let quiet =
                all.iter().enumerate().filter(|(it, host)| suits[host.shape] && !contested.contains_key(it));
            if !rivals.is_empty()
                && quiet.map(|(_, host)| hosts.room(cohort, host)).fold(0, usize::saturating_add)
                    < rivals.len()
            {
                packing.crowded.insert(*position, rivals.into_iter().collect());
            }
        }
        packing
    }

    fn order(
        &mut self,
        batch: &Batch,
        layout: &Layout,
        hosts: &Hosts,
        samples: &[(usize, Host)],
    ) -> Supplier {
        let Batch { cohort, movers, .. } = batch;
        let spare = |pool: usize| layout.pools[pool].spare_for(movers.by_group.keys().copied());
        let is_possible = |(pool, host): &&(usize, Host)| {
            layout.shapes[host.shape].may_suit(cohort)
                && layout.pools[*pool].most.holds(&cohort.needs.requests) > 0
        };
        let possible = Vec::from_iter(samples.iter().filter(is_possible));
        let takes_one = |host: &Host| batch.suits[host.shape] && hosts.room(cohort, host) > 0;
        let best = possible.iter().max_by_key(|(pool, host)| {
            (takes_one(host), spare(*pool) > 0, movers.by_group.contains_key(layout.pools[*pool].group))
        });
        let pools = BTreeSet::from_iter(possible.iter().map(|(pool, _)| *pool));
        let (supplier, left) =
            (best.map(|(pool, host)| (*pool, host.shape)), movers.count() - batch.places.len());

        let order = self.orders.entry(supplier).or_default();
        let each = |room: &dyn Fn(&Host) -> usize| best.map_or(1, |(_, host)| room(host).max(1));
        order.filled += left as f64 / each(&|host| host.free.holds(&cohort.needs.requests)) as f64;
        order.apart = order.apart.max(left.div_ceil(each(&|host| hosts.room(cohort, host))));
        order.spare = order.spare.max(pools.into_iter().map(spare).sum());
        order.is_too_small |= best.is_some_and(|(_, host)| !takes_one(host));
        self.failed.insert(batch.position, supplier);
        supplier
    }

    pub fn has_failed(&self, cohort: usize) -> bool {
        self.failed.contains_key(&cohort)
    }

    /// The orders that must be met for the cohort to be sure of a place.
    pub fn orders_for(&self, cohort: usize) -> BTreeSet<Supplier> {
        self.failed
            .get(&cohort)
            .into_iter()
            .chain(self.crowded.get(&cohort).into_iter().flatten())
            .copied()
            .collect()
    }

    pub fn nodes(&self, suppliers: &BTreeSet<Supplier>) -> usize {
        suppliers.iter().filter_map(|it| self.orders.get(it)).map(Order::nodes).sum()
    }

    /// What speaks against those orders being met.
    pub fn doubt(&self, suppliers: &BTreeSet<Supplier>) -> Option<&'static str> {
        let orders = || suppliers.iter().filter_map(|it| self.orders.get(it));
        let is_too_small = orders().any(|order| order.is_too_small).then_some(TOO_SMALL);
        is_too_small.or(orders().any(|order| order.nodes() > order.spare).then_some(AT_THE_MAXIMUM))
    }
}

impl Order {
    fn nodes(&self) -> usize {
        self.apart.max(self.filled.ceil() as usize)
    }
}

fn batches<'a>(layout: &'a Layout) -> Vec<Batch<'a>> {
    let mut batches = Vec::from_iter(layout.movers.iter().map(|(&position, movers)| {
        let cohort = &layout.census.cohorts[position];
        let suits =
            layout.shapes.iter().map(|shape| shape.objection(cohort, Odds::Likely).is_none()).collect();
        Batch { position, cohort, movers, suits, places: Vec::new() }
    }));
    batches.sort_by_cached_key(|Batch { cohort, suits, .. }| {
        let (choice, requests) = (suits.iter().filter(|it| **it).count(), &cohort.needs.requests);
        (Reverse(choice), cohort.ties.0.len(), requests.of(MEMORY), requests.of(CPU))
    });
    batches
}

/// The nodes that the pool will start, but no more of a kind than there are `pods`. Auto Scaling keeps the zones level,
/// and may put the odd ones in any.
fn coming(hosts: &Hosts, pool: &Pool, pods: usize) -> Vec<Host> {
    let (each, odd) = (pool.coming / pool.zones.len(), pool.coming % pool.zones.len());
    let kinds = pool
        .zones
        .iter()
        .map(|&shape| (shape, each))
        .chain([(pool.anywhere, odd)])
        .filter(|(_, nodes)| *nodes > 0);
    kinds
        .flat_map(|(shape, nodes)| std::iter::repeat_n(hosts.newcomer(pool, shape), nodes.min(pods)))
        .collect()
}
