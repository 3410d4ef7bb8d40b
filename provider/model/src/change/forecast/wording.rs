//! Putting a forecast into words. Each clause names the first few, and counts the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Block, Blockers, Extent, Fit, Fits, Forecast};
use crate::cloud::kubernetes::Tally;
use crate::inputs::Finding;
use crate::value::words::{abridged, counted};

const MOST_NAMED: usize = 3;

/// Something that may go wrong for the pods.
#[derive(Clone, Debug)]
pub struct Risk {
    /// `None` for a workload that needs more nodes, which is no finding.
    pub finding: Option<Finding>,
    pub text: String,
    /// Whether it is trouble for a deployment.
    pub stops: bool,
}

impl Risk {
    fn new(finding: Finding, text: String) -> Self {
        Self { finding: Some(finding), text, stops: finding == Finding::Stranded }
    }

    /// The worst has the lowest.
    pub(super) fn rank(&self) -> (bool, bool, Option<Finding>) {
        (!self.stops, self.finding.is_none(), self.finding)
    }

    /// For the preview of another group than the one that the pods are on.
    pub(super) fn about(self, group: &str) -> Self {
        Self { text: format!("with this and the change to {group}, {}", self.text), ..self }
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}.", self.finding.map_or("Needs nodes", Finding::as_str), self.text)
    }
}

impl Forecast {
    /// "drains 84 pods of 19 workloads; 2 pods lose the data in an emptyDir"
    pub fn routine(&self, verb: &str) -> Option<String> {
        let is_assumed = self.fits.is_assumed && !self.fits.workloads.is_empty();
        let doubt = is_assumed.then(|| "whether they fit is checked only once all inputs are known".into());
        let clauses = [self.tainting(), self.movement(verb), self.mismatch(), doubt].into_iter().flatten();
        clauses.chain(self.cautions()).reduce(|first, second| format!("{first}; {second}"))
    }

    /// The worst first.
    pub fn risks(&self) -> Vec<Risk> {
        let blocks =
            self.blockers.clauses(false).chain(self.jobs()).map(|text| Risk::new(Finding::Blocked, text));
        let downtimes = self.downtimes().map(|text| Risk::new(Finding::Downtime, text));
        let mut risks = Vec::from_iter(
            self.fits.risks().into_iter().chain(self.broken_budgets()).chain(blocks).chain(downtimes),
        );
        risks.sort_by_key(Risk::rank);
        risks
    }

    /// All of it in one line.
    pub fn summary(&self) -> String {
        let risks = self.risks().into_iter().map(|risk| risk.text);
        Vec::from_iter(self.routine("drains").into_iter().chain(risks)).join("; ")
    }

    /// Why a deployment should not go ahead, in whole sentences.
    pub fn objection(&self) -> Option<String> {
        let reasons =
            self.risks().into_iter().filter(|risk| risk.stops).map(|risk| format!("{}.", risk.text));
        reasons.reduce(|first, second| format!("{first}\n{second}"))
    }

    fn taints(&self) -> String {
        let (noun, verb) = agreeing(self.new_taints.len(), ("taint", "evicts"), ("taints", "evict"));
        format!("the new {noun} {} {verb}", few(self.new_taints.iter().map(|taint| taint.in_kubelet_form())))
    }

    fn tainting(&self) -> Option<String> {
        (!self.tainted.is_empty())
            .then(|| format!("{} {} at once", self.taints(), pods_and_workloads(&self.tainted)))
    }

    fn broken_budgets(&self) -> Option<Risk> {
        let text = format!(
            "{} pods of {} without honouring their disruption budgets. Use NO_SCHEDULE, or move those pods first",
            self.taints(),
            few(self.tainted_under_budgets.keys())
        );
        (!self.tainted_under_budgets.is_empty())
            .then(|| Risk { stops: true, ..Risk::new(Finding::Blocked, text) })
    }

    fn movement(&self, verb: &str) -> Option<String> {
        match self.extent {
            Extent::NoNode => None,
            _ if self.moving.is_empty() => Some("no pod has to move".into()),
            Extent::SomeNodes { .. } => Some(format!("{verb} about {}", pods_and_workloads(&self.moving))),
            Extent::EveryNode => Some(format!("{verb} {}", pods_and_workloads(&self.moving))),
        }
    }

    fn mismatch(&self) -> Option<String> {
        let pods = pods_and_workloads(&self.unsuited);
        (!self.unsuited.is_empty()).then(|| {
            format!(
                "the nodes will no longer suit {pods}, which will run on but must start elsewhere next time"
            )
        })
    }

    fn jobs(&self) -> Option<String> {
        clause(
            &self.asking_to_finish,
            "asks to finish, and is waited for",
            "ask to finish, and are waited for",
        )
    }

    fn downtimes(&self) -> impl Iterator<Item = String> {
        let lost = self.fits.lost_daemon_sets.iter().map(|(name, (pods, reason))| {
            format!("DaemonSet {name} loses {}, since {reason}", counted(*pods, "node"))
        });
        [
            clause(
                &self.going_down,
                "has no other Ready pod while it moves",
                "have no other Ready pod while they move",
            ),
            clause(
                &self.without_controller,
                "has no controller, and will not come back",
                "have no controller, and will not come back",
            ),
        ]
        .into_iter()
        .flatten()
        .chain(first_few(lost, |rest| format!("the same goes for {}", counted(rest, "more DaemonSet"))))
    }

    fn cautions(&self) -> impl Iterator<Item = String> {
        let (scratch, clinging) =
            (self.with_empty_dir, "cordons, and may block this by landing on the old nodes again");
        let loses = agreeing(scratch, "loses", "lose");
        [
            clause(
                &self.tolerating_cordons,
                &format!("tolerates {clinging}"),
                &format!("tolerate {clinging}"),
            ),
            (scratch > 0).then(|| format!("{} {loses} the data in an emptyDir", counted(scratch, "pod"))),
            clause(&self.asking_to_stay, "asks not to be evicted, but is", "ask not to be evicted, but are"),
        ]
        .into_iter()
        .flatten()
    }
}

impl Fits {
    pub(super) fn risks(&self) -> Vec<Risk> {
        let stranded = self.stranded().map(|(workload, pods, reason)| {
            format!("{workload} ({}) will have no room, since {reason}", counted(pods, "pod"))
        });
        let stranded =
            first_few(stranded, |rest| format!("{} will have no room", counted(rest, "more workload")));
        let shortfall =
            self.shortfall.iter().map(|reason| format!("some of the pods will have no room, since {reason}"));

        let mut by_doubt = BTreeMap::<_, Tally>::new();
        for (workload, (pods, fit)) in self.workloads.iter().filter(|_| self.shortfall.is_none()) {
            if let Fit::NeedsNodes(doubt) = fit {
                by_doubt.entry(doubt).or_default().insert(workload.clone(), *pods);
            }
        }
        let needs = by_doubt.into_iter().filter_map(|(doubt, workloads)| {
            let doubt = doubt.as_ref().map(|doubt| format!(", but {doubt}")).unwrap_or_default();
            let condition =
                format!("if an autoscaler adds about {}{doubt}", counted(self.added_nodes, "node"));
            clause(&workloads, &format!("fits {condition}"), &format!("fit {condition}"))
        });
        let needs = first_few(needs, |_| "so do other workloads".into()).map(|text| Risk {
            finding: None,
            text,
            stops: false,
        });
        stranded.chain(shortfall).map(|text| Risk::new(Finding::Stranded, text)).chain(needs).collect()
    }

    /// A line for each workload, however many there are.
    pub fn verdicts(&self) -> String {
        let lines = self.workloads.iter().map(|(workload, (_, fit))| format!("\n{workload}: {}", fit.name()));
        format!("the forecast's verdicts:{}", String::from_iter(lines))
    }
}

impl Blockers {
    /// "budget shop/web allows no eviction of shop/web-5d9c7-x2x4z", if any blocks.
    pub fn told(&self) -> Option<String> {
        Some(self.clauses(true).collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
    }

    fn clauses(&self, names_pods: bool) -> impl Iterator<Item = String> {
        [Block::Never, Block::Overlap, Block::ForNow].into_iter().filter_map(move |block| {
            let blockers: Vec<_> = self.0.iter().filter(|(_, blocker)| blocker.block == block).collect();
            let budgets = few(blockers.iter().map(|((namespace, name), _)| format!("{namespace}/{name}")));
            let pods =
                few(BTreeSet::from_iter(blockers.iter().flat_map(|(_, blocker)| &blocker.pods)).iter());
            let (noun, allows) = agreeing(blockers.len(), ("budget", "allows"), ("budgets", "allow"));
            let of_pods = if names_pods { format!(" of {pods}") } else { String::new() };
            (!blockers.is_empty()).then(|| match block {
                Block::Never => format!("{noun} {budgets} {allows} no eviction{of_pods}"),
                Block::ForNow => match blockers.iter().find_map(|(_, blocker)| blocker.awaited.as_ref()) {
                    Some(pod) => {
                        format!("{noun} {budgets} {allows} no eviction{of_pods} while waiting for {pod}")
                    }
                    None => format!("{noun} {budgets} {allows} no eviction{of_pods} for now"),
                },
                Block::Overlap => {
                    format!("{noun} {budgets} overlap on {pods}, and no pod under two budgets can be evicted")
                }
            })
        })
    }
}

/// Some `workloads`, if there are any, with what is to be said of one or of several.
fn clause(workloads: &Tally, singular: &str, plural: &str) -> Option<String> {
    (!workloads.is_empty())
        .then(|| format!("{} {}", few(workloads.keys()), agreeing(workloads.len(), singular, plural)))
}

/// The first `clauses`, and then one for the `rest`.
fn first_few(
    mut clauses: impl Iterator<Item = String>,
    rest: fn(usize) -> String,
) -> impl Iterator<Item = String> {
    let first = Vec::from_iter(clauses.by_ref().take(MOST_NAMED));
    first.into_iter().chain(Some(clauses.count()).filter(|more| *more > 0).map(rest))
}

fn pods_and_workloads(tally: &Tally) -> String {
    format!("{} of {}", counted(tally.values().sum(), "pod"), counted(tally.len(), "workload"))
}

fn agreeing<T>(count: usize, singular: T, plural: T) -> T {
    if count == 1 { singular } else { plural }
}

fn few(items: impl Iterator<Item = impl ToString>) -> String {
    abridged(items, MOST_NAMED)
}
