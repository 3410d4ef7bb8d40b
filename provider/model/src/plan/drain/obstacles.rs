//! Saying what a drain is waiting for, and what to do once it has stalled.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::{Rounds, View};
use crate::cloud::kubernetes::{Allowance, Pod};
use crate::inputs::DRAIN_VARIABLE;
use crate::value::words::listed;

const MOST_OBSTACLES: usize = 10;
const MOST_PODS: usize = 5;

/// The least likely to pass by itself comes first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    SeveralBudgets(String),
    ShutBudget(String),
    Refused(String),
    /// The budget, which also guards pods that are not Ready.
    UnreadyPod(String),
    /// What is waiting, and for which pod if that is known.
    NoReplacement(String, Option<String>),
    Terminating,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SeveralBudgets(budgets) => {
                write!(f, "budgets {budgets} cover the same pods, which Kubernetes never evicts")
            }
            Self::ShutBudget(budget) => write!(f, "budget {budget} allows no eviction"),
            Self::Refused(message) => write!(f, "Kubernetes refuses an eviction: {message}"),
            Self::UnreadyPod(budget) => {
                write!(f, "budget {budget} is not met, and holds back pods that are not Ready")
            }
            Self::NoReplacement(waiting, Some(pod)) => write!(f, "{waiting} is waiting for {pod}"),
            Self::NoReplacement(waiting, None) => write!(f, "{waiting} is waiting for more pods to be Ready"),
            Self::Terminating => f.write_str("waiting for pods to terminate"),
        }
    }
}

impl Obstacle {
    fn fix(&self) -> &'static str {
        match self {
            Self::SeveralBudgets(_) => "Narrow or delete all but one of them",
            Self::ShutBudget(_) => "Loosen the budget, or add a replica",
            Self::Refused(_) => "Fix what the message names",
            Self::UnreadyPod(_) => {
                "Fix the workload, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow"
            }
            Self::NoReplacement(..) => {
                "Make room for the workload's pods, or fix what keeps them from being Ready"
            }
            Self::Terminating => "Look at their finalizers, and at their node's kubelet",
        }
    }
}

impl Rounds {
    /// Each with the pods that it holds back.
    pub(super) fn obstacles<'a>(&self, view: &'a View, now: Duration) -> BTreeMap<Obstacle, Vec<&'a Pod>> {
        let workloads = view.workloads();
        let missing = |pod: &Pod| {
            let peers = workloads.get(&pod.workload())?.iter();
            let unready = peers.filter(|peer| !peer.is_ready && peer.deletion_time.is_none());
            unready.max_by_key(|peer| peer.why_unscheduled.is_some()).map(|peer| {
                match &peer.why_unscheduled {
                    Some(why) => format!("pod {peer}, which fits no node ({})", why.trim_end_matches('.')),
                    None => format!("pod {peer} to be Ready"),
                }
            })
        };
        let mut obstacles = BTreeMap::<_, Vec<_>>::new();
        for pod in self.due(&view.pods, now) {
            let message = self.refusals.get(&pod.uid).and_then(|refusal| refusal.message.clone());
            let obstacle = match (&view.budgets.covering(pod)[..], message) {
                _ if pod.deletion_time.is_some() || self.evicted.contains(&pod.uid) => Obstacle::Terminating,
                (several @ [_, _, ..], _) => Obstacle::SeveralBudgets(listed(several, "and")),
                (_, Some(message)) => Obstacle::Refused(message),
                ([budget], _) => match budget.allowance() {
                    Allowance::Now(_) => continue,
                    _ if !pod.is_ready && !budget.lets_unready_pods_go => {
                        Obstacle::UnreadyPod(budget.to_string())
                    }
                    Allowance::Never => Obstacle::ShutBudget(budget.to_string()),
                    Allowance::Later => Obstacle::NoReplacement(format!("budget {budget}"), missing(pod)),
                },
                // It is only waiting for the node's other pods.
                ([], _) if pod.is_critical && missing(pod).is_none() => continue,
                ([], _) => {
                    Obstacle::NoReplacement(format!("{}, which has no budget,", pod.workload()), missing(pod))
                }
            };
            obstacles.entry(obstacle).or_default().push(pod);
        }
        obstacles
    }

    /// A line for each obstacle, with its pods and its fix.
    pub fn stall_report(&self, view: &View, now: Duration) -> String {
        let obstacles = self.obstacles(view, now);
        let line = |(obstacle, pods): (&Obstacle, &Vec<&Pod>)| {
            let more = (pods.len() > MOST_PODS).then(|| format!("{} more", pods.len() - MOST_PODS));
            let pods = listed(pods.iter().take(MOST_PODS).map(ToString::to_string).chain(more), "and");
            format!("\n  {obstacle}. Held back: {pods}. {}.", obstacle.fix())
        };
        let more = (obstacles.len() > MOST_OBSTACLES)
            .then(|| format!("\n  There are {} more.", obstacles.len() - MOST_OBSTACLES));
        obstacles.iter().take(MOST_OBSTACLES).map(line).chain(more).collect()
    }
}

/// For the end of an error under the mode `Required`.
pub fn ways_out() -> String {
    format!(
        "No node has been ended with pods on it. Fix that and run again, raise drain.stallTimeoutSeconds, or undo the edit. To let EKS \
         remove the nodes with their pods, run again with {DRAIN_VARIABLE}=Off in the environment."
    )
}
