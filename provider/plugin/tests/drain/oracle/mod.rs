//! The forecast against kube-scheduler, on random clusters and edits. `make test-oracle` plays a thousand.

mod case;
mod trial;

use std::ops::Range;
use std::thread;

use self::case::Case;
use self::trial::{Stage, Trial};
use crate::bed::Bed;

/// With their replacements, their groups stay under the cluster's quota.
const CASES_AT_ONCE: usize = 7;
const CLASSES: &str = "
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: heavy}
handler: heavy
overhead: {podFixed: {cpu: 250m, memory: 600Mi}}
";

/// Of workloads.
#[derive(Debug, Default)]
struct Score {
    placed: usize,
    placed_and_said_to_fit: usize,
    pending: usize,
    pending_and_called_stranded: usize,
    /// These two by the seeds of their cases.
    pending_and_said_to_fit: Vec<u64>,
    false_alarms: Vec<u64>,
}

impl Score {
    fn add(&mut self, seed: u64, case: &Case, trial: &Trial) {
        let before = self.false_alarms.len() + self.pending_and_said_to_fit.len();
        self.false_alarms.extend((trial.has_shortfall && trial.pending_for_good.is_empty()).then_some(seed));
        for (workload, verdict) in &trial.verdicts {
            let (is_stranded, fits) = (verdict == "Stranded", verdict == "Fits");
            if trial.pending.contains(workload) {
                self.pending += 1;
                self.pending_and_called_stranded += usize::from(is_stranded);
                self.pending_and_said_to_fit.extend(fits.then_some(seed));
            } else {
                self.placed += 1;
                self.placed_and_said_to_fit += usize::from(fits);
            }
            let stays_pending = trial.pending.contains(workload) && trial.pending_for_good.contains(workload);
            self.false_alarms.extend((is_stranded && !stays_pending).then_some(seed));
        }
        if self.false_alarms.len() + self.pending_and_said_to_fit.len() > before {
            println!("seed {seed}: {trial:?}\n{case:?}\n");
        }
    }
}

fn at_once<T: Send, U: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(items.into_iter().map(|item| scope.spawn(|| work(item))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn play(seeds: Range<u64>) -> Score {
    let mut score = Score::default();
    for seeds in Vec::from_iter(seeds).chunks(CASES_AT_ONCE) {
        let (bed, aws) = Bed::with_simulator();
        bed.set_kubelets(Default::default());
        bed.apply_yaml(CLASSES).unwrap();
        let cases =
            Vec::from_iter(seeds.iter().enumerate().map(|(slot, &seed)| (seed, Case::draw(seed, slot))));
        let stages = at_once(&cases, |(_, case)| Stage::set(&bed, &aws, case));
        let previewed = at_once(stages, |mut stage| (stage.preview(), stage));
        let trials = at_once(previewed, |(preview, stage)| stage.edit(preview));
        cases.iter().zip(trials).for_each(|((seed, case), trial)| score.add(*seed, case, &trial));
    }
    println!("{score:?}");
    assert_eq!(score.false_alarms, [0; 0], "workloads that the scheduler placed were called stranded");
    score
}

#[test]
fn no_workload_that_the_scheduler_places_is_called_stranded() {
    let score = play(0..28);
    assert!(score.pending_and_called_stranded > 0 && score.placed_and_said_to_fit > 0, "{score:?}");
}

#[test]
#[ignore = "it takes half an hour"]
fn few_workloads_that_it_leaves_pending_are_said_to_fit() {
    let number = |name| std::env::var(name).ok().and_then(|text| text.parse::<u64>().ok());
    let first = number("EKSNODES_SEED").unwrap_or_default();
    let score = play(first..first + number("EKSNODES_CASES").unwrap_or(1000));
    assert!(score.pending_and_said_to_fit.len() * 100 <= score.pending * 5);
}
