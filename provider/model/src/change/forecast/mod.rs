//! What will become of the pods when a group changes: which move, what blocks them, and whether they will fit.
//!
//! A [`Census`] has the cluster as it is, and a [`Disturbance`] what is done to one group. A [`Judgement`] schedules
//! the pods of all a run's [`Edits`] at once, and a [`Forecast`] is one group's share of that.

mod blockers;
mod census;
mod disturbance;
mod edits;
mod growth;
mod offer;
mod prospect;
mod scheduling;
mod wording;

pub use self::blockers::{Block, Blocker, Blockers};
pub use self::census::{Census, Objects};
use self::disturbance::Fate;
pub use self::disturbance::{Disturbance, Extent, NodeEdit, NodeLoss};
pub use self::edits::{Edits, Gate, Review};
pub use self::growth::{Growth, Surroundings};
pub use self::prospect::Prospect;
pub use self::scheduling::{Fit, Fits, Judgement};
pub use self::wording::Risk;
use crate::cloud::kubernetes::{Pod, Tally};
use crate::inputs::Taint;

#[derive(Debug, Default)]
pub struct Forecast {
    pub nodes: Vec<String>,
    pub moving: Tally,
    pub blockers: Blockers,
    pub fits: Fits,
    /// What could not be read, each in a whole sentence with the fix.
    pub gaps: Vec<String>,
    extent: Extent,
    /// The pods that go on running on nodes which would not take them again.
    unsuited: Tally,
    new_taints: Vec<Taint>,
    /// What `new_taints` evict, and those of that which have a budget.
    tainted: Tally,
    tainted_under_budgets: Tally,
    /// The workloads that will be left with no Ready pod for a while.
    going_down: Tally,
    without_controller: Tally,
    with_empty_dir: usize,
    asking_to_stay: Tally,
    asking_to_finish: Tally,
    tolerating_cordons: Tally,
}

impl Forecast {
    pub fn of(disturbance: &Disturbance, census: &Census, judgement: &Judgement) -> Self {
        let mut forecast = Self {
            fits: judgement.of_group(&disturbance.group.name),
            gaps: judgement.gaps.clone(),
            extent: disturbance.extent.clone(),
            new_taints: disturbance.edit.evicting_taints().cloned().collect(),
            ..Self::default()
        };
        let mut evicted_at_once = Tally::new();
        for site in disturbance.sites(census) {
            forecast.nodes.push(site.home.node.name.clone());
            for (resident, fate) in site.fates(census).filter(|(it, _)| it.must_move()) {
                forecast.count(&resident.pod, fate, census);
                if fate == Fate::Tainted && resident.pod.is_ready {
                    add(&mut evicted_at_once, &resident.pod);
                }
            }
        }
        evicted_at_once.retain(|workload, pods| census.ready.get(workload) == Some(pods));
        forecast.going_down.extend(evicted_at_once);
        forecast.nodes.sort();
        forecast
    }

    fn count(&mut self, pod: &Pod, fate: Fate, census: &Census) {
        match fate {
            Fate::Unsuited if pod.keeps_running() => return add(&mut self.unsuited, pod),
            Fate::Stays | Fate::Unsuited => return,
            Fate::Tainted => self.count_tainted(pod, census),
            Fate::Drained => self.count_drained(pod, census),
        }
        add(&mut self.moving, pod);
        self.with_empty_dir += usize::from(pod.has_empty_dir);
        let is_waited_for = fate == Fate::Drained && pod.asks_to_finish();
        if is_waited_for {
            add(&mut self.asking_to_finish, pod);
        } else if pod.asks_to_stay {
            add(&mut self.asking_to_stay, pod);
        }
        if pod.controller.is_none() && !is_waited_for {
            add(&mut self.without_controller, pod);
        }
    }

    fn count_tainted(&mut self, pod: &Pod, census: &Census) {
        add(&mut self.tainted, pod);
        if !census.budgets.covering(pod).is_empty() {
            add(&mut self.tainted_under_budgets, pod);
        }
    }

    fn count_drained(&mut self, pod: &Pod, census: &Census) {
        self.blockers.consider(pod, census);
        if pod.controller.is_some() && pod.needs.tolerates_cordons() {
            add(&mut self.tolerating_cordons, pod);
        }
        if pod.is_ready && census.ready.get(&pod.workload()) == Some(&1) {
            add(&mut self.going_down, pod);
        }
    }
}

fn add(tally: &mut Tally, pod: &Pod) {
    *tally.entry(pod.workload()).or_default() += 1;
}
