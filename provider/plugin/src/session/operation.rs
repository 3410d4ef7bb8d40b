//! One call of the engine, from the moment that it needs AWS.

use std::time::Duration;

use eksnodes_model::change::Comparison;
use eksnodes_model::inputs::{DRAIN_VARIABLE, Drain, DrainMode};
use eksnodes_model::resolve::Prior;
use eksnodes_model::state::Sighting;
use eksnodes_rpc::Log;
use futures::FutureExt;

use super::Session;
use super::clock::Clock;
use crate::failure::Failure;
use crate::lookups::{CONSULTING, Lookups, READING};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// For an update or a deletion. A roll or a drain can take a quarter of an hour for each node.
pub const LONG_TIMEOUT: Duration = Duration::from_secs(12 * 60 * 60);
const TIME_TO_TIDY_UP: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub session: &'a Session,
    pub lookups: &'a Lookups,
    pub log: &'a Log,
    pub clock: Clock<'a>,
    pub drain: Drain,
}

impl<'a> Operation<'a> {
    pub async fn begin(session: &'a Session, log: &'a Log) -> Result<Self, Failure> {
        Self::allowed(DEFAULT_TIMEOUT, session, log).await
    }

    pub async fn allowed(time: Duration, session: &'a Session, log: &'a Log) -> Result<Self, Failure> {
        let clock = Clock::start(&session.cancellation, time);
        let lookups = clock.race("signing in to AWS", session.lookups()).await?;
        session.warn_of_aws_settings(log).await;
        Ok(Self { session, lookups, log, clock, drain: session.drain(Drain::default()) })
    }

    /// For a group with these settings of its `own`.
    pub fn draining(self, own: Option<Drain>) -> Self {
        Self { drain: self.session.drain(own.unwrap_or_default()), ..self }
    }

    /// For a cluster whose Kubernetes API cannot be used. `reason` says why, and the fix, in whole sentences.
    pub async fn go_without_a_drain(self, cluster: &str, reason: &str) -> Result<(), Failure> {
        let problem = format!("The nodes of cluster {cluster} cannot be drained");
        match self.drain.mode() {
            DrainMode::Required => {
                return Err(Failure::Refused(format!(
                    "{problem}, and the drain mode is Required. {reason} To let EKS remove nodes whatever the \
                     disruption budgets say, run with {DRAIN_VARIABLE}=BestEffort."
                )));
            }
            DrainMode::BestEffort if self.session.note_undrained(cluster) => {
                let warning = format!(
                    "{problem}, so a replacement, a removal or a lower size ends them whatever the disruption \
                     budgets say. {reason} To do without drains and this warning, set drain.mode to Off."
                );
                self.log.warn(&warning).await;
            }
            DrainMode::BestEffort | DrainMode::Off => {}
        }
        Ok(())
    }

    /// For the last few calls, which leave things in order for the next run.
    pub fn tidying_up(self) -> Self {
        Self { clock: self.clock.with_grace(TIME_TO_TIDY_UP), ..self }
    }

    /// The group of `sighting` as it is now.
    pub async fn observe(self, mut sighting: Sighting) -> Result<Sighting, Failure> {
        self.clock.race(READING, self.lookups.observe(&mut sighting)).await?;
        Ok(sighting)
    }

    /// Has `comparison` go over its inputs again, with their facts and with what is new of the group.
    pub async fn inform(self, comparison: &mut Comparison) -> Result<(), Failure> {
        if comparison.needs_a_fresh_look() {
            comparison.catch_up(&self.observe(Sighting::of(comparison.state.clone())).await?.state);
        }
        let facts = self.lookups.facts(&comparison.new, Prior::Updating(&comparison.state.retained));
        comparison.learn(self.clock.race(CONSULTING, facts).await?);
        Ok(())
    }

    /// Fills in `imageId` and `latestReleaseVersion`, which EKS does not tell. They are not worth failing for.
    pub async fn identify_image(self, sighting: &mut Sighting) {
        let _left_out =
            self.clock.race(READING, self.lookups.identify_image(&mut sighting.state).map(Ok)).await;
    }
}
