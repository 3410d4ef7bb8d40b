//! Putting pods back where they were, once a drain has given up on them.

use std::collections::BTreeSet;
use std::time::Duration;

use super::obstacles::named;
use super::policy::Trouble;
use super::view::View;
use super::{Outcome, marks, seconds};
use crate::cloud::kubernetes::{Node, Pod, Tally, Workload};
use crate::inputs::DRAIN_VARIABLE;

/// The workloads that a drain has moved, by how they fare. Each has its headcount.
#[derive(Debug, Default)]
pub struct Setback {
    /// What all its retreats have in common.
    base: Retreat,
    /// They have pods that fail where they have gone.
    failed: Tally,
    /// They have pods that have found no node.
    unscheduled: Tally,
    /// They do well on the successor, so far.
    others: Tally,
}

/// Some workloads' way back to the old nodes.
#[derive(Clone, Debug, Default)]
pub struct Retreat {
    pub headcounts: Tally,
    /// Their nodes are cordoned meanwhile, and none of them ends.
    pub(super) groups: BTreeSet<String>,
    successor: Option<String>,
    /// When the drain began that is being undone.
    since: Duration,
}

impl Retreat {
    /// Another group than the successor may have had pods of these workloads all along, and those stay.
    pub(super) fn takes(&self, node: &Node, pod: &Pod) -> bool {
        let has_moved = pod.creation_time >= seconds(self.since)
            || self.successor.as_ref().is_some_and(|it| node.is_in(it));
        pod.keeps_running() && (has_moved || !pod.is_ready) && self.headcounts.contains_key(&pod.workload())
    }
}

impl Setback {
    /// One lapse counts only if it has spoilt a soak.
    pub(super) fn of(view: &View, has_soaked: bool) -> Self {
        let View { departure, workloads, newcomers, leaving, began, .. } = view;
        let (groups, successor) = (newcomers.groups.clone(), departure.successor().map(String::from));
        // A pod that is well must not be sent to nodes which may not take it.
        let can_take_all = leaving.values().all(|it| it.node.is_ready && marks::is_our_cordon(&it.node));
        let returns_all = successor.is_some() && can_take_all;
        let base = Retreat { headcounts: Tally::new(), groups, successor, since: *began };
        let mut setback = Self { base, ..Self::default() };
        for workload in &workloads.moved {
            let Some(peers) = workloads.get(workload) else { continue };
            let unready = || peers.live().filter(|pod| !pod.is_ready && !workloads.is_whole(workload));
            let flapping = newcomers.lapses.get(workload).filter(|(times, _)| has_soaked || *times > 1);
            let failing = unready().chain(flapping.map(|(_, pod)| pod));
            let culprits = Vec::from_iter(failing.filter_map(|pod| newcomers.destination(pod, *began)));
            let tally = match culprits[..] {
                [_, ..] => &mut setback.failed,
                [] if unready().any(|pod| pod.node.is_none()) => &mut setback.unscheduled,
                [] if returns_all => &mut setback.others,
                [] => continue,
            };
            tally.insert(workload.clone(), workloads.headcount(workload));
            setback.base.groups.extend(culprits.into_iter().cloned());
        }
        setback
    }

    pub fn successor(&self) -> Option<&str> {
        self.base.successor.as_deref()
    }

    pub fn blames_the_new_nodes(&self) -> bool {
        !self.failed.is_empty()
    }

    fn has_unscheduled_pods(&self) -> bool {
        !self.unscheduled.is_empty()
    }

    /// In order. Those that are down get the room first, and the others move only once that has shown the old nodes
    /// to be the better ones.
    pub fn retreats(&self) -> Vec<Retreat> {
        let down = self.failed.clone().into_iter().chain(self.unscheduled.clone()).collect();
        let (base, others) = match self.blames_the_new_nodes() {
            true => (self.base.clone(), self.others.clone()),
            false => Default::default(),
        };
        let tallies = [down, others].into_iter().filter(|tally: &Tally| !tally.is_empty());
        tallies.map(|headcounts| Retreat { headcounts, ..base.clone() }).collect()
    }

    /// Whether the successor stays cordoned after the last retreat has come to this `outcome`, and left that `rest`.
    /// It does not if a pod needs its room, or fails on the old nodes too.
    pub fn keeps_the_cordons(&self, outcome: &Outcome, rest: &Self) -> bool {
        let is_held_back =
            matches!(outcome, Outcome::Trouble(Trouble::Stalled, _)) && !rest.has_unscheduled_pods();
        self.blames_the_new_nodes() && (*outcome == Outcome::Reached || is_held_back)
    }
}

/// What a drain that has met `trouble` says once it has brought these workloads `back`. `outcome` is that of the last
/// retreat, and `cordoned` is the successor if that stays so.
pub fn told(
    trouble: Trouble,
    report: &str,
    back: &[&Workload],
    outcome: &Outcome,
    cordoned: Option<&str>,
) -> String {
    let mut report = report.to_owned();
    if !back.is_empty() {
        report += &format!("\nThe pods of {} were put back, and are Ready again.", named(back));
    }
    match outcome {
        Outcome::Trouble(Trouble::NotBack, _) => {
            report += "\nThe old nodes were opened again, but the pods are not Ready on those either. So the change may \
                       not be the cause.";
        }
        Outcome::Trouble(_, rest) => {
            report += &format!("\nThe old nodes were opened again, but not every pod has returned: {rest}");
        }
        Outcome::Reached | Outcome::LastNodes => {}
    }
    let Some(successor) = cordoned else { return trouble.error(&report) };
    format!(
        "{report}\nNo node was ended, and those of {successor} stay cordoned. To keep the old group, undo the edit. If it \
         brought a new release, also name the earlier one in releaseVersion. To try the new nodes again, run again. To move \
         to them whatever comes of it, run again with {DRAIN_VARIABLE}=BestEffort in the environment."
    )
}
