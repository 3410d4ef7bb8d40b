//! What a drain says while it waits, and when it gives up.

use std::time::Duration;

use super::{Action, Outcome, Rounds};
use crate::plan::drain::policy::Trouble;
use crate::plan::drain::{Extent, Topic, obstacles};

impl Rounds {
    pub(super) fn give_up(&self, now: Duration) -> Action {
        let is_empty = self.view.agenda.knows(&Topic::Nodes) && self.are_nodes_empty(now);
        let trouble = match self.view.departure.extent {
            Extent::Rolled => Trouble::NotBackAfterRoll,
            _ if self.fault.is_none() && self.have_jobs_overrun(now) => Trouble::Jobs,
            _ if is_empty && self.fault.is_none() => Trouble::NotBack,
            _ => Trouble::Stalled,
        };
        Action::Finish(Outcome::Trouble(
            trouble,
            obstacles::report(trouble, &self.obstacles(now), self.settings),
        ))
    }

    /// A line for each thing that is in the way, the least likely to pass by itself first.
    fn obstacles(&self, now: Duration) -> Vec<obstacles::Line> {
        let unmarked = self.view.leaving.values().filter(|node| self.due_patch(node, now).is_some());
        let refusals = unmarked.filter_map(|it| self.attempts.patches.get(&it.node.name)?.message.as_deref());
        let (fault, held) = (self.fault.as_ref(), self.walk(now).held);
        obstacles::lines(&self.view, fault, refusals, held, self.is_overdue(now), self.has_soaked)
    }

    /// "draining: 3 nodes and 41 pods left; budget shop/web allows no eviction". `None` until there is news.
    pub fn status(&self, now: Duration) -> Option<String> {
        let leaving = || self.view.leaving.values();
        let is_starting = !self.view.agenda.knows(&Topic::Nodes) || leaving().all(|node| node.pods.is_none());
        let stage = match (self.soaks_since, &self.view.departure.extent) {
            _ if self.view.awaits_a_node(now) && leaving().all(|node| node.is_empty(now)) => {
                return Some(
                    "waiting for instances that are still booting, so as to cordon their nodes".into(),
                );
            }
            (Some(_), _) if self.soak().is_zero() => return None,
            (Some(_), _) => return Some(obstacles::soaking(self.view.workloads.moved.len(), self.soak())),
            (None, Extent::Retreat(_)) => "moving the pods back to the old nodes".into(),
            (None, Extent::Rolled) => "checking that the workloads are back after the roll".into(),
            _ if is_starting => "draining".into(),
            _ if self.are_nodes_empty(now) => "checking that the moved workloads are back".into(),
            _ => obstacles::draining(leaving(), now),
        };
        let obstacle = self.obstacles(now).into_iter().find(|line| !line.is_of_jobs()).map(|line| line.cause);
        let causes = Vec::from_iter(obstacle.into_iter().chain(self.status_of_jobs(now)));
        let is_news = !causes.is_empty() || !is_starting;
        is_news.then(|| [vec![stage], causes].concat().join("; "))
    }
}
