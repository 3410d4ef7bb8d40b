//! Saying what a drain is waiting for, and what to do once it has stalled.

use std::collections::BTreeMap;
use std::time::Duration;

use super::policy::Trouble;
use super::view::{Leaving, Resident, View};
use super::{Fault, marks};
use crate::cloud::kubernetes::{Budget, Pod, Replicas, Workload};
use crate::inputs::Drain;
use crate::value::Elapsed;
use crate::value::words::{abridged, counted, listed};

const MOST_LINES: usize = 10;
const MOST_PODS: usize = 5;
const MAKE_ROOM: &str = "Make room for the workload's pods, or fix what keeps them from being Ready";

/// Why a pod is still on its node.
#[derive(Clone, Debug)]
pub(super) enum Obstacle<'a> {
    /// Its node cannot be patched, for this reason.
    Unmarkable(&'a str),
    Returning(&'a Workload),
    SeveralBudgets(Vec<&'a Budget>),
    ShutBudget(&'a Budget),
    Refused(&'a str),
    /// The budget also guards pods that are not Ready.
    UnreadyPod(&'a Budget),
    SpentBudget(&'a Budget),
    Pace(&'a Workload),
    /// Another drain has the lock.
    Rival,
    Terminating,
    Finishing,
}

/// The least likely to pass by itself comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Outage,
    Lasting,
    Refusal,
    Missing,
    Passing,
    Job,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    rank: Rank,
    pub cause: String,
    fix: String,
    pods: Vec<String>,
}

fn line(rank: Rank, cause: impl ToString, fix: impl ToString) -> Line {
    let cause = cause.to_string().trim_end_matches('.').into();
    Line { rank, cause, fix: fix.to_string(), pods: vec![] }
}

impl Line {
    pub fn is_of_jobs(&self) -> bool {
        self.rank == Rank::Job
    }
}

impl Obstacle<'_> {
    fn line(&self, view: &View, workload: &Workload) -> Line {
        let waiting = |who: String| {
            let (what, fix) = missing(view, workload);
            line(Rank::Missing, format!("{who} is waiting for {what}"), fix)
        };
        match self {
            Self::Unmarkable(message) => line(Rank::Refusal, message, "Fix what the message names"),
            Self::Returning(workload) => line(
                Rank::Lasting,
                format!("the pods of {workload} keep coming back to the cordoned nodes"),
                "Have them neither tolerate node.kubernetes.io/unschedulable nor name their node, or let them end \
                 with their nodes by setting drain.mode to BestEffort",
            ),
            Self::SeveralBudgets(budgets) => line(
                Rank::Lasting,
                format!(
                    "budgets {} cover the same pods, which Kubernetes never evicts",
                    listed(budgets, "and")
                ),
                "Narrow or delete all but one of them",
            ),
            Self::ShutBudget(budget) => line(
                Rank::Lasting,
                format!("budget {budget} allows no eviction"),
                "Loosen the budget, or add a replica",
            ),
            Self::Refused(message) => line(
                Rank::Refusal,
                format!("Kubernetes refuses an eviction: {message}"),
                "Fix what the message names",
            ),
            Self::UnreadyPod(budget) => line(
                Rank::Refusal,
                format!("budget {budget} is not met, and holds back pods that are not Ready"),
                "Fix the workload, delete those pods, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow",
            ),
            Self::SpentBudget(budget) => waiting(format!("budget {budget}")),
            Self::Pace(workload) => waiting(format!("{workload}, which has no budget,")),
            Self::Rival => {
                line(Rank::Passing, "another drain is evicting pods that have no budget", "Run again")
            }
            Self::Terminating => line(
                Rank::Passing,
                "waiting for pods to terminate",
                "Look at their finalizers, and at their node's kubelet",
            ),
            Self::Finishing => line(
                Rank::Job,
                "pods that ask to finish are still running",
                "Let them finish, delete them, or raise drain.jobTimeoutSeconds",
            ),
        }
    }
}

/// What a workload that is short of Ready pods is waiting for, and the fix.
fn missing(view: &View, workload: &Workload) -> (String, String) {
    let Some(peers) = view.workloads.get(workload).filter(|_| view.is_current(workload)) else {
        return ("more pods to be Ready".into(), MAKE_ROOM.into());
    };
    if let Some(pod) = Pod::most_telling(peers.live().filter(|pod| !pod.is_ready)) {
        let fix = if pod.why_failing.is_some() { "Look at that pod's events and logs" } else { MAKE_ROOM };
        return (pod.as_awaited(), fix.into());
    } else if view.workloads.is_whole(workload) {
        return ("more pods to be Ready".into(), MAKE_ROOM.into());
    }
    let Workload { namespace, name, kind } = workload;
    let look = format!("See why with `kubectl get events -n {namespace}`");
    let fix = match peers.replicas {
        Some(Replicas::Unknown) if view.departure.ends_nodes() => format!(
            "{look}. If it was scaled down, run `kubectl annotate nodes --all {}-`. eksnodes sees that only in a \
             Deployment, ReplicaSet or StatefulSet, and only if it may list those",
            marks::HEADCOUNTS
        ),
        _ => look,
    };
    (format!("a pod that {kind} {name} has not made"), fix)
}

/// `refusals` are those of patches. `is_overdue` once time has run out.
pub(super) fn lines<'a>(
    view: &View,
    fault: Option<&Fault>,
    refusals: impl Iterator<Item = &'a str>,
    held: Vec<(&Resident, Obstacle<'_>)>,
    is_overdue: bool,
    has_soaked: bool,
) -> Vec<Line> {
    let mut lines = BTreeMap::<Line, Vec<String>>::new();
    for (resident, obstacle) in &held {
        lines.entry(obstacle.line(view, &resident.workload)).or_default().push(resident.pod.to_string());
    }
    let outage =
        fault.map(|it| line(Rank::Outage, &it.message, "Check the cluster's health, and our access to it"));
    let refusals = refusals.map(|message| line(Rank::Refusal, message, "Fix what the message names"));
    let is_accounted_for = |workload: &Workload| held.iter().any(|(it, _)| it.workload == *workload);
    let short = view.not_back().filter(|it| view.is_current(it) && !is_accounted_for(it));
    let short =
        short.filter(|it| held.is_empty() || !view.workloads.is_whole(it)).map(|it| not_back(view, it));
    let lapses = view.newcomers.lapses.iter().filter(|_| is_overdue);
    let lapses = lapses.map(|(workload, (times, pod))| {
        let often = if *times > 1 { format!(", which has happened {times} times") } else { String::new() };
        let cause =
            format!("{workload} has not stayed back: pod {pod} stopped being Ready{}{often}", pod.failure());
        line(Rank::Missing, cause, format!("See why with `kubectl get events -n {}`", workload.namespace))
    });
    for line in outage.into_iter().chain(refusals).chain(short).chain(lapses) {
        lines.entry(line).or_default();
    }
    if lines.is_empty() && is_overdue && has_soaked {
        let fix = "See which pods keep failing with `kubectl get events -A`";
        lines.insert(
            line(Rank::Missing, "the moved workloads have not stayed back for the soak", fix),
            vec![],
        );
    }
    lines.into_iter().map(|(line, pods)| Line { pods, ..line }).collect()
}

fn not_back(view: &View, workload: &Workload) -> Line {
    let (ready, target) = (view.ready_elsewhere(workload).count(), view.workloads.target(workload));
    let (what, fix) = missing(view, workload);
    let place = if view.leaving.is_empty() { "" } else { " on other nodes" };
    let cause = format!("{workload} has {ready} of {target} pods Ready{place}, and is waiting for {what}");
    line(Rank::Missing, cause, fix)
}

/// "waiting for ci/runner-1, which asks to finish, for up to 59 more minutes"
pub(super) fn finishing(jobs: &[&Pod], left: Duration) -> String {
    let (names, verb) = (named(jobs), if jobs.len() == 1 { "asks" } else { "ask" });
    let minutes = left.as_secs().div_ceil(60).try_into().unwrap_or(usize::MAX);
    format!("waiting for {names}, which {verb} to finish, for up to {}", counted(minutes, "more minute"))
}

/// The first few, and how many more there are.
pub(super) fn named(all: &[impl ToString]) -> String {
    abridged(all.iter().map(ToString::to_string), MOST_PODS)
}

pub(super) fn draining<'a>(nodes: impl Iterator<Item = &'a Leaving>, now: Duration) -> String {
    let left = Vec::from_iter(nodes.filter(|node| !node.is_empty(now)));
    let pods = left.iter().map(|node| node.residents(now).count()).sum();
    let unmounting = left.iter().find(|node| node.is_unmounting(now));
    let volumes = unmounting.map(|it| format!("; waiting for the volumes of {} to unmount", it.node.name));
    let (nodes, pods) = (counted(left.len(), "node"), counted(pods, "pod"));
    format!("draining: {nodes} and {pods} left{}", volumes.unwrap_or_default())
}

pub(super) fn soaking(workloads: usize, soak: Duration) -> String {
    format!("soaking: {} must stay back for {}", counted(workloads, "moved workload"), Elapsed(soak))
}

/// A line for each obstacle, with its pods and its fix.
pub(super) fn report(trouble: Trouble, lines: &[Line], settings: Drain) -> String {
    let waited = Elapsed(settings.stall_timeout());
    let heading = match trouble {
        Trouble::NotBack => format!("the pods have left, but are not Ready elsewhere after {waited}."),
        Trouble::NotBackAfterRoll => {
            format!("the nodes were rolled, but their workloads are not back after {waited}.")
        }
        Trouble::Jobs => {
            format!(
                "the drain stalled: its jobs have not finished after {}.",
                Elapsed(settings.job_timeout())
            )
        }
        _ => format!("the drain stalled: nothing moved for {waited}."),
    };
    let told = |Line { cause, fix, pods, .. }: &Line| {
        let held = if pods.is_empty() { String::new() } else { format!(" Held back: {}.", named(pods)) };
        format!("\n  {cause}.{held} {fix}.")
    };
    let more =
        (lines.len() > MOST_LINES).then(|| format!("\n  There are {} more.", lines.len() - MOST_LINES));
    [heading].into_iter().chain(lines.iter().take(MOST_LINES).map(told)).chain(more).collect()
}
