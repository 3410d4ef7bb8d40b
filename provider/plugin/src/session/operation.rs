//! One call of the engine, from the moment that it needs AWS.

use std::sync::Mutex;
use std::time::Duration;

use eksnodes_model::change::Comparison;
use eksnodes_model::inputs::Drain;
use eksnodes_model::plan::drain::policy::{self, Trouble, Verdict};
use eksnodes_model::resolve::Prior;
use eksnodes_model::state::{LiveGroup, State};
use eksnodes_rpc::Log;
use eksnodes_wait::{Pace, Status, retry};
use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::time::{Instant, sleep};

use super::clock::Clock;
use super::{Session, locked};
use crate::failure::Failure;
use crate::lookups::{CONSULTING, Lookups, READING};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// For an update or a deletion. A roll or a drain can take a quarter of an hour for each node.
pub const LONG_TIMEOUT: Duration = Duration::from_secs(12 * 60 * 60);
const UNLIMITED: Duration = LONG_TIMEOUT.saturating_mul(1000);
/// Many a wait is over before its news would be worth a call.
const FIRST_NEWS: Duration = Duration::from_secs(1);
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

    /// In the region of the group with this `state`.
    pub async fn beside(self, state: &State) -> Result<Self, Failure> {
        Ok(Self {
            lookups: self.clock.race("signing in to AWS", self.session.lookups_for(state)).await?,
            ..self
        })
    }

    /// For a group with these settings of its `own`.
    pub fn draining(self, own: Drain) -> Self {
        Self { drain: self.session.drain(own), ..self }
    }

    /// With its whole time still ahead.
    pub fn restarted(self) -> Self {
        Self { clock: self.clock.restarted(self.clock.allowed()), ..self }
    }

    /// For a drain that is done ahead of its Delete, with the time that one has.
    pub fn for_a_drain(self) -> Self {
        Self { clock: self.clock.restarted(LONG_TIMEOUT), ..self }
    }

    /// For a wait on other groups. Only Cancel ends it: `customTimeouts` is for the group's own work.
    pub(super) fn untimed(self) -> Self {
        Self { clock: self.clock.restarted(UNLIMITED), ..self }
    }

    /// Awaits the `outcome` for as long as the clock allows. Meanwhile it shows the `phase` with the `news` of it: at
    /// once, and then ever less often, but each minute. Those are fetched beside the outcome, and so do not delay it.
    pub async fn wait<T, N: Future<Output = Option<String>>>(
        self,
        phase: &'static str,
        news: impl Fn() -> N,
        outcome: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let (status, news) = (&Mutex::new(Status::default()), &news);
        let report = || async move {
            let text = news().await.map_or(phase.into(), |news| format!("{phase}: {news}"));
            let due = locked(status).news(Instant::now(), || Some(text));
            OptionFuture::from(due.as_ref().map(|text| self.log.status(text))).await
        };
        let reports = async {
            sleep(FIRST_NEWS).await;
            retry(Pace::REPORTING, report, |_| true).await;
            std::future::pending().await
        };
        self.log.status(phase).await;
        self.clock
            .race(phase, async {
                tokio::select! { outcome = outcome => outcome, never = reports => never }
            })
            .await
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

    /// The group of `live` as it is now.
    pub async fn observe(self, mut live: LiveGroup) -> Result<LiveGroup, Failure> {
        self.clock.race(READING, self.lookups.observe(&mut live)).await?;
        Ok(live)
    }

    /// Has `comparison` go over its inputs again, with their facts and with what is new of the group.
    pub async fn inform(self, comparison: &mut Comparison) -> Result<(), Failure> {
        self.lookups.require_the_region_of(&comparison.state)?;
        if comparison.needs_a_fresh_look() {
            comparison.catch_up(&self.observe(LiveGroup::of(comparison.state.clone())).await?.state);
        }
        let facts = self.lookups.facts(&comparison.new, Prior::Updating(&comparison.state.retained));
        comparison.learn(self.clock.race(CONSULTING, facts).await?);
        Ok(())
    }

    /// Fills in `imageId` and `latestReleaseVersion`, which EKS does not tell. They are not worth failing for.
    pub async fn identify_image(self, live: &mut LiveGroup) {
        let _left_out = self.clock.race(READING, self.lookups.identify_image(&mut live.state).map(Ok)).await;
    }
}
