//! Pods that ask to finish. They have a timeout of their own, which must not hide a stall of the others.

use std::time::Duration;

use super::Rounds;
use crate::cloud::kubernetes::Pod;
use crate::plan::drain::obstacles;
use crate::plan::drain::policy::{self, Trouble, Verdict};

impl Rounds {
    fn residents(&self, now: Duration) -> impl Iterator<Item = &Pod> {
        self.view.leaving.values().flat_map(move |node| node.residents(now)).map(|resident| &resident.pod)
    }

    fn jobs_deadline(&self) -> Duration {
        self.view.began + self.settings.job_timeout()
    }

    pub(super) fn are_only_jobs_left(&self, now: Duration) -> bool {
        self.residents(now).next().is_some() && self.residents(now).all(Pod::asks_to_finish)
    }

    fn awaits_only_jobs(&self, now: Duration) -> bool {
        self.are_only_jobs_left(now) && self.view.not_back().next().is_none()
    }

    /// Where a stall would end the nodes, it must not come before the jobs have had their time.
    pub(super) fn give_jobs_their_time(&mut self, now: Duration) {
        let ends_them = policy::on(self.settings.mode(), Trouble::Stalled) != Verdict::Stop;
        let is_waiting =
            self.awaits_only_jobs(now) || (ends_them && self.residents(now).any(Pod::asks_to_finish));
        if is_waiting && now < self.jobs_deadline() {
            self.view.progress(now);
        }
    }

    pub(super) fn have_jobs_overrun(&self, now: Duration) -> bool {
        now >= self.jobs_deadline() && self.awaits_only_jobs(now)
    }

    pub(super) fn status_of_jobs(&self, now: Duration) -> Option<String> {
        let jobs = Vec::from_iter(self.residents(now).filter(|pod| pod.asks_to_finish()));
        (!jobs.is_empty()).then(|| obstacles::finishing(&jobs, self.jobs_deadline().saturating_sub(now)))
    }
}
