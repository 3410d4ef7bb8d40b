//! All that one run does to one cluster, and what its previews have said so far.
//!
//! Pulumi shows us the groups one by one, in any order. Each preview judges all of them again, and tells what has
//! changed for those that have had their say.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use super::{Census, Disturbance, Forecast, Growth, Judgement, Risk};
use crate::cloud::kubernetes::Workload;
use crate::inputs::{Finding, Findings};
use crate::value::words::listed;

/// By the name that each group has now, or is to get.
#[derive(Default)]
pub struct Edits {
    disturbances: BTreeMap<String, Disturbance>,
    /// In a deployment, those that wait for their turn in a rollout.
    queue: BTreeMap<String, Queued>,
    /// Of the groups whose pods are being watched.
    gates: BTreeMap<String, Gate>,
    /// The judgement that the user has last been given of each of those.
    told: BTreeMap<String, Arc<Judgement>>,
    /// It holds until there is another disturbance, census or growth.
    last: Option<(Weak<Census>, Weak<Growth>, Arc<Judgement>)>,
}

struct Queued {
    disturbance: Disturbance,
    /// Whether it lets the others go first, since its pods have no room yet.
    gives_way: bool,
}

/// What a group's settings make of a finding.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate {
    pub stops_the_deployment: bool,
    pub fails_the_preview: Findings,
}

/// What one preview has to say of the risks.
#[derive(Debug, Default)]
pub struct Review {
    /// The worst first.
    pub risks: Vec<Risk>,
    /// The workloads that an earlier preview called stranded, and that have room after all.
    pub relieved: BTreeSet<Workload>,
    failing: BTreeSet<Finding>,
}

impl Edits {
    /// There is a `gate` where a preview is to tell of the group's pods. Says whether the group is new to them.
    pub fn note(&mut self, disturbance: &Disturbance, gate: Option<Gate>) -> bool {
        let name = &disturbance.group.name;
        self.queue.remove(name);
        self.gates.extend(gate.map(|gate| (name.clone(), gate)));
        let earlier = self.disturbances.insert(name.clone(), disturbance.clone());
        if earlier.as_ref() != Some(disturbance) {
            self.last = None;
        }
        earlier.is_none()
    }

    /// For an edit that is yet to have its turn. No pod can count on the nodes that it brings, nor on those that it takes.
    pub fn enqueue(&mut self, disturbance: Disturbance, gives_way: bool) {
        self.queue.insert(disturbance.group.name.clone(), Queued { disturbance, gives_way });
    }

    pub fn dequeue(&mut self, group: &str) {
        self.queue.remove(group);
    }

    /// Whether some edit is in line for its turn, and gives way to none.
    pub fn has_one_in_line(&self) -> bool {
        self.queue.values().any(|queued| !queued.gives_way)
    }

    /// Those that are under way, if this `disturbance` joined them now.
    pub fn with(&self, disturbance: &Disturbance) -> Self {
        let mut edits = Self { disturbances: self.disturbances.clone(), ..Self::default() };
        edits.note(disturbance, None);
        edits
    }

    /// All of them once each has had its turn, unless they all have.
    pub fn eventually(&self) -> Option<Self> {
        let mut edits = Self { disturbances: self.disturbances.clone(), ..Self::default() };
        edits.disturbances.extend(self.queue.iter().map(|(name, it)| (name.clone(), it.disturbance.clone())));
        (!self.queue.is_empty()).then_some(edits)
    }

    /// For an edit that has failed. The cluster itself then shows how far it got.
    pub fn withdraw(&mut self, group: &str) {
        self.queue.remove(group);
        if self.disturbances.remove(group).is_some() {
            self.last = None;
        }
    }

    pub fn has_told_anything(&self) -> bool {
        !self.told.is_empty()
    }

    /// Without `growth`, it holds only if it finds that every pod fits.
    pub fn judge(&mut self, census: &Arc<Census>, growth: Option<&Arc<Growth>>) -> Arc<Judgement> {
        let (census_now, growth_now) = (Arc::downgrade(census), growth.map(Arc::downgrade));
        self.last.take_if(|(of_census, of_growth, _)| {
            !of_census.ptr_eq(&census_now) || growth_now.as_ref().is_some_and(|it| !it.ptr_eq(of_growth))
        });
        let judged = || {
            let growth = growth.cloned().unwrap_or_default();
            (
                census_now,
                growth_now.unwrap_or_default(),
                Arc::new(Judgement::of(&self.disturbances, census, &growth)),
            )
        };
        self.last.get_or_insert_with(judged).2.clone()
    }

    /// The gates of the groups that the preview of `own` would newly say are stranded.
    pub fn gates_of_new_strandings(&self, own: &str, judgement: &Arc<Judgement>) -> Vec<Gate> {
        let is_news = |group: &str| match self.told.get(group) {
            Some(told) if Arc::ptr_eq(told, judgement) => false,
            Some(told) => judgement.of_group(group).since(&told.of_group(group)).has_strandings(),
            None => group == own && judgement.of_group(group).has_strandings(),
        };
        self.gates.iter().filter(|(group, _)| is_news(group)).map(|(_, gate)| *gate).collect()
    }

    /// The review of the group `own`, which has a `forecast` if its pods are being watched.
    pub fn review(&mut self, own: &str, forecast: Option<&Forecast>, judgement: &Arc<Judgement>) -> Review {
        let mut review = Review::default();
        if let Some((forecast, &gate)) = forecast.zip(self.gates.get(own)) {
            review.add(forecast.risks(), gate);
            if !forecast.gaps.is_empty() {
                review.find(Finding::Unavailable, gate);
            }
            self.told.insert(own.into(), judgement.clone());
        }
        for (group, told) in self.told.iter_mut().filter(|(_, told)| !Arc::ptr_eq(told, judgement)) {
            let (before, now) = (told.of_group(group), judgement.of_group(group));
            let gate = self.gates.get(group).copied().unwrap_or_default();
            // What its own forecast has is not said twice.
            let news = forecast.iter().fold(now.since(&before), |news, own| news.since(&own.fits));
            review.add(news.risks().into_iter().map(|risk| risk.about(group)), gate);
            review.relieved.extend(before.since(&now).stranded().map(|(workload, ..)| workload.clone()));
            *told = judgement.clone();
        }
        review.risks.sort_by_key(Risk::rank);
        review
    }
}

impl Review {
    /// For a group whose cluster could not be read at all.
    pub fn unavailable(gate: Gate) -> Self {
        let mut review = Self::default();
        review.find(Finding::Unavailable, gate);
        review
    }

    pub fn add(&mut self, risks: impl IntoIterator<Item = Risk>, gate: Gate) {
        for mut risk in risks {
            risk.stops &= gate.stops_the_deployment;
            risk.finding.into_iter().for_each(|finding| self.find(finding, gate));
            self.risks.push(risk);
        }
    }

    fn find(&mut self, finding: Finding, gate: Gate) {
        self.failing.extend(gate.fails_the_preview.has(finding).then_some(finding));
    }

    /// Why the preview fails, if it does.
    pub fn refusal(&self) -> Option<String> {
        (!self.failing.is_empty()).then(|| {
            format!(
                "drain.failPreviewOn has {}, which the forecast has found. The warnings say where. Mend that, or take \
                 it out of the list.",
                listed(&self.failing, "and")
            )
        })
    }
}
