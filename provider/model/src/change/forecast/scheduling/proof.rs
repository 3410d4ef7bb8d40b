//! Proving that pods will have no room, whatever order they come in and however far the groups grow.
//!
//! Each proof counts the places that could possibly be had, as if no other pod were looking for one.

use std::collections::{BTreeMap, BTreeSet};

use super::hosts::{Domain, Estimate, Host, Hosts};
use super::layout::Layout;
use super::shape::{Objection, Odds};
use crate::change::forecast::census::Cohort;
use crate::cloud::kubernetes::{CPU, MEMORY, PODS, STORAGE};
use crate::value::words::{counted, listed};

pub(super) struct Prover<'a> {
    layout: &'a Layout<'a>,
    /// By priority, of which a cluster has few.
    views: BTreeMap<i32, View<'a>>,
}

/// The most that pods of one priority could find.
struct View<'a> {
    layout: &'a Layout<'a>,
    hosts: Hosts<'a>,
    stayers: Vec<Host>,
    samples: Vec<(usize, Host)>,
}

/// So many `nodes`, each of which may be any one of the `hosts`.
struct Supply<'a> {
    nodes: usize,
    hosts: Vec<&'a Host>,
    /// Whether they are the next nodes of a group that the pods come from.
    is_own: bool,
}

impl<'a> Prover<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        Self { layout, views: BTreeMap::new() }
    }

    fn view(&mut self, priority: i32) -> &View<'a> {
        self.views.entry(priority).or_insert_with(|| {
            let (hosts, stayers) = Hosts::new(self.layout, Estimate::Generous { priority });
            View { layout: self.layout, samples: hosts.samples(), hosts, stayers }
        })
    }

    /// In words that follow "since".
    pub fn why_stranded(&mut self, position: usize) -> Option<String> {
        let layout = self.layout;
        let (cohort, movers) = (&layout.census.cohorts[position], layout.movers.get(&position)?);
        let view = self.view(cohort.needs.priority);
        let mut supplies = view.supplies(&Vec::from_iter(movers.by_group.keys().copied()));
        let objections =
            Vec::from_iter(layout.shapes.iter().map(|shape| shape.objection(cohort, Odds::Possible)));
        // The group's own next nodes are what the user has just edited.
        let telling = supplies
            .iter()
            .flat_map(|it| it.hosts.iter().map(|host| (it.is_own, &objections[host.shape])))
            .max();
        let telling =
            telling.and_then(|(_, objection)| objection.as_ref()).unwrap_or(&Objection::Cordon).in_words();

        supplies.iter_mut().for_each(|supply| supply.hosts.retain(|host| objections[host.shape].is_none()));
        let suitable = Vec::from_iter(supplies.iter().flat_map(|supply| &supply.hosts).copied());
        let on_nodes = total(&supplies, |host| view.hosts.room(cohort, host));
        let (room, pods) = (on_nodes.min(view.room_in_domains(cohort, &suitable)), movers.count());
        match room {
            _ if room >= pods => None,
            _ if suitable.is_empty() => Some(telling),
            0 => Some(view.lack(cohort, &suitable, false)),
            _ => {
                let is_of_size = total(&supplies, |host| host.free.holds(&cohort.needs.requests)) < pods;
                let lack = view.lack(cohort, &suitable, is_of_size);
                Some(format!("there will be room for only {room} of {}: {lack}", counted(pods, "pod")))
            }
        }
    }

    /// For a group whose pods together ask for more than there will be.
    pub fn shortfall(&mut self, group: &str) -> Option<String> {
        let Layout { census, movers, shapes, .. } = self.layout;
        let of_group = movers
            .iter()
            .filter_map(|(&it, movers)| Some((&census.cohorts[it], *movers.by_group.get(group)?)));
        let cohorts = Vec::from_iter(of_group);
        let view = self.view(cohorts.iter().map(|(cohort, _)| cohort.needs.priority).max()?);
        let supplies = view.supplies(&[group]);
        census.resources.iter().find_map(|name| {
            let asking = Vec::from_iter(cohorts.iter().filter(|(cohort, _)| cohort.needs.requests.of(name) > 0));
            let is_of_use = Vec::from_iter(shapes.iter().map(|shape| asking.iter().any(|(it, _)| shape.may_suit(it))));
            let amount = |resources: i64| usize::try_from(resources).unwrap_or_default();
            let free = total(&supplies, |host| if is_of_use[host.shape] { amount(host.free.of(name)) } else { 0 });
            let each = asking.iter().map(|(cohort, pods)| amount(cohort.needs.requests.of(name)).saturating_mul(*pods));
            let asked = each.fold(0, usize::saturating_add);
            (asked > free).then(|| {
                let (asked, free) = (quantity(name, asked as f64, f64::ceil), quantity(name, free as f64, f64::floor));
                format!("together they ask for {asked}, and all the nodes that suit them will have at most {free} free")
            })
        })
    }
}

impl View<'_> {
    /// All the nodes that pods from these `groups` could hope for.
    fn supplies(&self, groups: &[&str]) -> Vec<Supply<'_>> {
        let stayers = self.stayers.iter().map(|host| Supply { nodes: 1, hosts: vec![host], is_own: false });
        let pools = self.samples.chunk_by(|a, b| a.0 == b.0).filter_map(|samples| {
            let pool = &self.layout.pools[samples.first()?.0];
            let nodes = pool.coming + pool.spare_for(groups.iter().copied());
            let hosts = samples.iter().map(|(_, host)| host).collect();
            (nodes > 0).then(|| Supply { nodes, hosts, is_own: groups.contains(&pool.group) })
        });
        stayers.chain(pools).collect()
    }

    /// Pods that keep out of one another's zones can be no more than the zones.
    fn room_in_domains(&self, cohort: &Cohort, suitable: &[&Host]) -> usize {
        let usable = || suitable.iter().filter(|host| self.hosts.room(cohort, host) > 0);
        let domains = |tie| {
            let all = BTreeSet::from_iter(usable().map(|host| self.hosts.domain(tie, host)));
            all.iter().all(|domain| matches!(domain, Domain::Shared(_))).then_some(all.len())
        };
        cohort.ties.mutual().filter_map(domains).min().unwrap_or(usize::MAX)
    }

    /// What the `suitable` hosts are short of. Unless it `is_of_size`, a clash on one that is large enough tells more.
    fn lack(&self, cohort: &Cohort, suitable: &[&Host], is_of_size: bool) -> String {
        let requests = &cohort.needs.requests;
        let mut large_enough = suitable.iter().filter(|host| !is_of_size && host.free.holds(requests) > 0);
        let clash =
            large_enough.find_map(|host| self.hosts.clash(cohort, host).or(cohort.ties.mutual().next()));
        if let Some(tie) = clash {
            return self.layout.census.rules.in_words(tie);
        }
        let most =
            |name: &str| suitable.iter().map(|host| host.free.of(name)).max().unwrap_or_default().max(0);
        // Each host is bound by the resource that it has the least of, for what a pod asks.
        let scarcest = |host: &&Host| requests.iter().min_by_key(|(name, asked)| host.free.of(name) / asked);
        let lacking_everywhere = requests.iter().find(|(name, asked)| most(name) < *asked);
        let scarce = lacking_everywhere
            .map_or_else(|| BTreeSet::from_iter(suitable.iter().filter_map(scarcest)), |it| [it].into());
        if scarce.iter().all(|(name, _)| *name == PODS) {
            return "the nodes that suit it will reach their limit of pods".into();
        }
        let amounts = |amount: &dyn Fn(&str, i64) -> String| {
            listed(scarce.iter().map(|(name, it)| amount(name, *it)), "and")
        };
        format!(
            "each pod asks for {}, and the most that any node which suits it will have free is {}{}",
            amounts(&|name, asked| quantity(name, asked as f64, f64::ceil)),
            amounts(&|name, _| quantity(name, most(name) as f64, f64::floor)),
            if scarce.len() > 1 { ", though not on the same node" } else { "" }
        )
    }
}

fn total(supplies: &[Supply], amount: impl Fn(&Host) -> usize) -> usize {
    let best = |supply: &Supply| supply.hosts.iter().map(|host| amount(host)).max().unwrap_or_default();
    supplies.iter().map(|supply| supply.nodes.saturating_mul(best(supply))).fold(0, usize::saturating_add)
}

/// "1.5 CPUs", "10Gi of memory" or "2 nvidia.com/gpu". Requests are rounded up and what is free down, so that the two
/// never look the same.
fn quantity(name: &str, amount: f64, round: fn(f64) -> f64) -> String {
    const MIB: f64 = 1_048_576.0;
    match name {
        CPU if amount == 1000.0 => "1 CPU".into(),
        CPU => format!("{} CPUs", amount / 1000.0),
        MEMORY | STORAGE if amount < 1024.0 * MIB => format!("{}Mi of {name}", round(amount / MIB)),
        MEMORY | STORAGE => format!("{}Gi of {name}", round(amount * 100.0 / (1024.0 * MIB)) / 100.0),
        PODS => format!("{amount} places for pods"),
        _ => format!("{amount} {name}"),
    }
}
