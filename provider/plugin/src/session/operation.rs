//! One call of the engine, from the moment that it needs AWS.

use std::time::Duration;

use eksnodes_model::change::Comparison;
use eksnodes_model::inputs::Drain;
use eksnodes_model::plan::drain::policy::{self, Trouble, Verdict};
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

    pub fn verdict(self, trouble: Trouble) -> Verdict {
        policy::on(self.drain.mode(), trouble)
    }

    /// For a cluster whose Kubernetes API cannot be used. Its groups all meet that, and the user need hear it once.
    pub async fn warn_of_cluster(self, warning: &str) {
        if self.session.is_news(warning) {
            self.log.warn(warning).await;
        }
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
