//! What comes before and after a roll, in which EKS moves the pods and looks at none that has no budget.
//!
//! The nodes that could carry the headcounts end, so those go in the state. A run that is killed stores none. The
//! group's tag [`ownership::UNCHECKED`] then tells the next run to check, and which workloads were short before.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::obstacles::{finishing, named};
use super::workloads::is_steady;
use crate::cloud::MapChange;
use crate::cloud::kubernetes::{Node, Pod, Tally, Workload};
use crate::eks::ownership;
use crate::state::{Retained, UncheckedRoll};
use crate::value::{Elapsed, json};

/// As many as a tag's value has room for.
const MOST_SHORT_WORKLOADS: usize = 35;
const BLUE_GREEN: &str =
    "With rollStrategy BlueGreen, such pods finish on their old nodes while the others move";

/// The pods of the workloads that run on a group.
#[derive(Debug, Default)]
pub struct Count(BTreeMap<Workload, Numbers>);

#[derive(Debug, Default)]
struct Numbers {
    ready: usize,
    all: usize,
}

fn is_counted(pod: &&Pod) -> bool {
    pod.keeps_running() && pod.deletion_time.is_none()
}

fn brief(workload: &Workload) -> String {
    json::short_hash(String::from(workload.clone())).chars().take(6).collect()
}

impl Count {
    /// For the workloads of these `pods`, with none of them counted yet.
    pub fn of(pods: &[Pod]) -> Self {
        Self(pods.iter().filter(is_counted).map(|pod| (pod.workload(), Numbers::default())).collect())
    }

    pub fn namespaces(&self) -> BTreeSet<String> {
        self.0.keys().map(|workload| workload.namespace.clone()).collect()
    }

    /// Takes in all the pods of one namespace.
    pub fn add(&mut self, pods: &[Pod], now: Duration) {
        for pod in pods.iter().filter(is_counted) {
            if let Some(Numbers { ready, all }) = self.0.get_mut(&pod.workload()) {
                *ready += usize::from(is_steady(pod, now));
                *all += 1;
            }
        }
    }

    /// Before a roll.
    pub fn headcounts(&self) -> Tally {
        self.tally(|_, numbers| numbers.ready)
    }

    /// After a roll whose run was killed, and has left this `tag`. A workload that was whole must be so again.
    pub fn headcounts_in_hindsight(&self, tag: &str) -> Tally {
        let was_short = |workload| tag.split(' ').any(|word| word == brief(workload));
        self.tally(|workload, numbers| if was_short(workload) { numbers.ready } else { numbers.all })
    }

    fn tally<'a>(&'a self, number: impl Fn(&'a Workload, &Numbers) -> usize) -> Tally {
        let all = self.0.iter().map(|(workload, numbers)| (workload.clone(), number(workload, numbers)));
        all.filter(|(_, count)| *count > 0).collect()
    }

    pub fn tagging(&self) -> MapChange {
        let short = self.0.iter().filter(|(_, numbers)| numbers.ready < numbers.all);
        let hashes = short.take(MOST_SHORT_WORKLOADS).map(|(workload, _)| format!(" {}", brief(workload)));
        MapChange::setting(ownership::UNCHECKED, format!("roll{}", String::from_iter(hashes)))
    }
}

/// Whether the roll that has brought these `nodes` may have left the pod with none.
pub fn may_be_displaced(pod: &Pod, nodes: &[Node]) -> bool {
    pod.node.is_none() && nodes.iter().any(|node| node.creation_time <= pod.creation_time)
}

pub fn waiting_for_jobs(jobs: &[&Pod], left: Duration) -> String {
    format!("before the roll, {}. {BLUE_GREEN}", finishing(jobs, left))
}

pub fn report_of_jobs(jobs: &[&Pod], waited: Duration) -> String {
    format!(
        "the roll has not begun, since pods that ask to finish are still running after {}: {}. Let them finish, or raise \
         drain.jobTimeoutSeconds. {BLUE_GREEN}.",
        Elapsed(waited),
        named(jobs)
    )
}

/// How to undo the `roll` that has left the group as it is `now`.
pub fn way_back(roll: &UncheckedRoll, now: &Retained) -> String {
    let how = match (roll.version, &roll.release) {
        (Some(version), _) if Some(version) < now.version => format!(
            "set version to \"{version}\" and rollStrategy to BlueGreen, since EKS rolls no group to an older version"
        ),
        (_, Some(release)) if roll.release != now.release => {
            format!("undo the edit and set releaseVersion to \"{release}\", without followLatestRelease")
        }
        _ => "undo the edit".into(),
    };
    format!(
        "Mend the workloads and run again, which checks them again. To roll back, {how}, and run `pulumi up`."
    )
}
