//! Making sure that the pods have room, before anything disturbs them.
//!
//! The forecast is taken again and again, since another group of the run may be on its way.

use std::time::Duration;

use eksnodes_model::change::forecast::Disturbance;
use eksnodes_model::plan::drain::policy::{self, Trouble, Verdict};
use eksnodes_model::plan::drain::{Fault, Goal, Outcome};
use eksnodes_wait::{Pace, Status};
use tokio::time::{Instant, sleep};

use crate::backend::{Backend, Level};
use crate::drain::{Drainer, Stop, TIME_TO_CONNECT};
use crate::patience::{persist_aloud, show};

/// Each look lists the whole cluster.
const LOOKS: Pace = Pace::growing(Duration::from_secs(2), 0.25, Duration::from_secs(30));

/// What to do between two looks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meanwhile {
    Rest,
    /// Only after [`Drainer::begin`].
    WatchForTheLastNodes,
}

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    /// Gives [`Outcome::LastNodes`] if there is no room because no node is left, and none can come.
    pub(crate) async fn await_room(
        &mut self,
        disturbance: &Disturbance,
        meanwhile: Meanwhile,
    ) -> Result<Outcome, Stop> {
        let waits = policy::on(self.settings.mode(), Trouble::Stranded) == Verdict::Stop;
        let pace = LOOKS.within(if waits { self.settings.stall_timeout() } else { Duration::ZERO });
        let (mut objection, began, mut status) =
            (self.first_objection(disturbance).await?, Instant::now(), Status::default());
        while let Some(report) = objection {
            let Some(pause) = pace.pause(0, began.elapsed(), Duration::ZERO) else {
                return self.meet(Trouble::Stranded, &report).await.map(|()| Outcome::Reached);
            };
            show(&self.backend, &mut status, || {
                report.lines().next().map(|it| format!("waiting for room: {it}"))
            })
            .await;
            let until = self.backend.now() + pause;
            if meanwhile == Meanwhile::WatchForTheLastNodes
                && self.outcome(Goal::Idle(until)).await == Outcome::LastNodes
            {
                return Ok(Outcome::LastNodes);
            }
            sleep(until.saturating_sub(self.backend.now())).await;
            // A look that fails takes nothing back.
            objection = self
                .backend
                .forecast(disturbance)
                .await
                .map_or(Some(report), |forecast| forecast.objection());
        }
        Ok(Outcome::Reached)
    }

    async fn first_objection(&mut self, disturbance: &Disturbance) -> Result<Option<String>, Stop> {
        if !self.may_look() {
            return Ok(None);
        }
        let patience = if self.is_connected() { self.settings.stall_timeout() } else { TIME_TO_CONNECT };
        match persist_aloud(&self.backend, patience, || self.backend.forecast(disturbance)).await {
            Ok(forecast) => {
                for gap in &forecast.gaps {
                    self.backend
                        .tell(Level::ClusterWarning, &policy::checked_in_part(&self.id.cluster, gap))
                        .await;
                }
                Ok(forecast.objection())
            }
            Err(fault) if fault.is_passing && self.is_connected() => self
                .meet(Trouble::Stalled, &format!("the drain stalled: {}", fault.message))
                .await
                .map(|()| None),
            Err(fault) => self.go_unchecked(&fault).await.map(|()| None),
        }
    }

    /// Whether a step that only lists is worth a try.
    pub(crate) fn may_look(&self) -> bool {
        policy::calls_kubernetes(self.settings.mode()) && !self.has_looked_in_vain
    }

    pub(crate) async fn go_unchecked(&mut self, fault: &Fault) -> Result<(), Stop> {
        self.has_looked_in_vain = fault.is_passing;
        self.meet(Trouble::Unchecked, &policy::unchecked(&self.id.cluster, &fault.message)).await
    }
}
