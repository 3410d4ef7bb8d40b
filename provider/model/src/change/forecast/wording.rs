//! Putting a forecast into words. Each clause names the first few, and counts the rest.

use std::collections::BTreeSet;

use super::{Block, Blockers, Extent, Forecast};
use crate::cloud::kubernetes::Tally;
use crate::value::words::{counted, listed};

const MOST_NAMED: usize = 3;

impl Forecast {
    /// "drains 84 pods of 19 workloads; budget shop/web allows no eviction; shop/ledger (2 pods) will fit…"
    pub fn told(&self, verb: &str) -> String {
        let clauses =
            self.tainting().into_iter().chain(self.movement(verb)).chain(self.blockers.clauses(false));
        clauses.chain(self.strandings()).chain(self.losses()).collect::<Vec<_>>().join("; ")
    }

    fn tainting(&self) -> Option<String> {
        let taints = few(self.new_taints.iter().map(|taint| taint.in_kubelet_form()));
        let (noun, verb) = agreeing(self.new_taints.len(), ("taint", "evicts"), ("taints", "evict"));
        let victims = pods_and_workloads(&self.tainted);
        (!self.tainted.is_empty())
            .then(|| format!("the new {noun} {taints} {verb} {victims} without honouring disruption budgets"))
    }

    fn movement(&self, verb: &str) -> Option<String> {
        match self.extent {
            Extent::NoNode => None,
            _ if self.moving.is_empty() => Some("no pod has to move".into()),
            Extent::SomeNodes => Some(format!("{verb} up to {}", pods_and_workloads(&self.moving))),
            Extent::EveryNode => Some(format!("{verb} {}", pods_and_workloads(&self.moving))),
        }
    }

    fn strandings(&self) -> impl Iterator<Item = String> {
        let named = self.stranded.iter().take(MOST_NAMED).map(|(workload, (pods, reason))| {
            format!("{workload} ({}) will fit no node, since {reason}", counted(*pods, "pod"))
        });
        let rest = self.stranded.len().saturating_sub(MOST_NAMED);
        named.chain((rest > 0).then(|| format!("{} will fit no node", counted(rest, "more workload"))))
    }

    fn losses(&self) -> impl Iterator<Item = String> {
        let (bare, scratch, staying) = (&self.without_controller, self.with_empty_dir, &self.asking_to_stay);
        let (has, loses) = (agreeing(bare.len(), "has", "have"), agreeing(scratch, "loses", "lose"));
        let (asks, is) = agreeing(staying.len(), ("asks", "is"), ("ask", "are"));
        let jobs = &self.asking_to_finish;
        let finishes = agreeing(jobs.len(), "asks to finish, and is", "ask to finish, and are");
        let clinging = &self.tolerating_cordons;
        let tolerates = agreeing(clinging.len(), "tolerates", "tolerate");
        [
            (
                clinging.len(),
                format!(
                    "{} {tolerates} cordons, and may block this by landing on the old nodes again",
                    few(clinging.keys())
                ),
            ),
            (bare.len(), format!("{} {has} no controller, and will not come back", few(bare.keys()))),
            (scratch, format!("{} {loses} the data in an emptyDir", counted(scratch, "pod"))),
            (jobs.len(), format!("{} {finishes} waited for", few(jobs.keys()))),
            (staying.len(), format!("{} {asks} not to be evicted, but {is}", few(staying.keys()))),
        ]
        .into_iter()
        .filter_map(|(count, clause)| (count > 0).then_some(clause))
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

fn pods_and_workloads(tally: &Tally) -> String {
    format!("{} of {}", counted(tally.values().sum(), "pod"), counted(tally.len(), "workload"))
}

fn agreeing<T>(count: usize, singular: T, plural: T) -> T {
    if count == 1 { singular } else { plural }
}

/// `a, b, c and 4 more`.
fn few(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let rest = items.len().saturating_sub(MOST_NAMED);
    let named = items.take(MOST_NAMED).map(|item| item.to_string());
    listed(named.chain((rest > 0).then(|| format!("{rest} more"))), "and")
}
