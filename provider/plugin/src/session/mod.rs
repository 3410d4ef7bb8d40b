//! What one run of the engine shares between its resources.

mod clock;
mod compute;
pub mod config;
mod forecast;
mod handoff;
mod operation;
mod project;
mod rollout;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use eksnodes_aws::Aws;
use eksnodes_model::config::{AwsSettings, Config};
use eksnodes_model::eks::ownership::Owner;
use eksnodes_model::inputs::{Disruption, Draft, Drain};
use eksnodes_model::value::{Known, Problem};
use eksnodes_rpc::{Error, Instance, Log, Urn, Value, wire};
use futures::FutureExt;
use tokio::sync::OnceCell;

use self::clock::{Cancellation, Clock};
pub use self::compute::compute;
use self::handoff::Handoff;
pub use self::handoff::{LastCall, Notes, Request, Successor};
pub use self::operation::{DEFAULT_TIMEOUT, LONG_TIMEOUT, Operation};
use self::rollout::Rollouts;
pub use self::rollout::{Handover, Seat};
use crate::failure::{Failure, Trying};
use crate::lookups::{CONSULTING, Lookups};

pub struct Session {
    config: Config,
    drain_variable: Drain,
    pub default_tags: Option<Value>,
    instance: Instance,
    stack: OnceLock<String>,
    aws_settings: OnceLock<AwsSettings>,
    has_compared_aws_settings: AtomicBool,
    pub cancellation: Cancellation,
    pub handoff: Handoff,
    pub rollouts: Rollouts,
    lookups: OnceCell<Lookups>,
    cluster_warnings: Mutex<BTreeSet<String>>,
}

impl Session {
    pub fn new(
        config: Config,
        drain_variable: Drain,
        default_tags: Option<Value>,
        instance: Instance,
    ) -> Self {
        let stack = instance.urn.as_ref().map_or_else(OnceLock::new, |urn| urn.stack().to_owned().into());
        let (cancellation, handoff, rollouts, lookups, cluster_warnings) = Default::default();
        Self {
            config,
            drain_variable,
            default_tags,
            instance,
            stack,
            aws_settings: OnceLock::new(),
            has_compared_aws_settings: false.into(),
            cancellation,
            handoff,
            rollouts,
            lookups,
            cluster_warnings,
        }
    }

    /// An older engine names the stack only in its resources' URNs.
    pub fn learn_stack(&self, urn: &Urn) {
        self.stack.get_or_init(|| urn.stack().into());
    }

    /// Nor does such an engine say whether the provider of a refresh or a destroy is the default one.
    fn aws_settings(&self) -> Option<&AwsSettings> {
        let stack = self.stack.get().filter(|_| self.instance.is_default() != Some(false))?;
        Some(self.aws_settings.get_or_init(|| project::aws_settings(stack)))
    }

    /// Set up on first use, so that a run with nothing to do needs no credentials.
    pub async fn lookups(&self) -> Result<&Lookups, Failure> {
        let with = |aws| Lookups::new(aws, self.config.kubernetes.clone().unwrap_or_default());
        let set_up = async || {
            let spare_region = self.aws_settings().and_then(AwsSettings::region);
            Box::pin(Aws::new(&self.config, spare_region)).await.map(with)
        };
        self.lookups.get_or_try_init(set_up).await.trying("set up the AWS clients")
    }

    /// Once a run, as soon as it has turned to AWS.
    pub async fn warn_of_aws_settings(&self, log: &Log) {
        if let Some(lookups) = self.lookups.get().filter(|_| self.instance.is_default() == Some(true))
            && !self.has_compared_aws_settings.swap(true, Ordering::Relaxed)
            && let Some(settings) = self.aws_settings()
            && let Some(warning) =
                settings.warning(&self.config, lookups.aws.region(), |name| std::env::var(name).ok())
        {
            log.warn(&warning).await;
        }
    }

    pub fn stated_region(&self) -> Option<&str> {
        self.config.region.as_deref()
    }

    pub fn owner(&self, urn: &Urn) -> Owner {
        Owner::new(urn.as_str(), self.instance.id.as_deref())
    }

    /// Only a preview gives a new provider no id yet. Nothing else tells Check that it is in one.
    pub fn is_surely_a_preview(&self) -> bool {
        self.instance.id.as_deref().is_some_and(wire::is_unknown)
    }

    /// For a call that writes nothing, and so can stop anywhere.
    pub fn unless_cancelled<T>(
        &self,
        call: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        let clock = Clock::start(&self.cancellation, DEFAULT_TIMEOUT);
        clock.race(CONSULTING, call.map(Ok)).map(|outcome| outcome?)
    }

    pub fn drain(&self, own: Drain) -> Drain {
        self.drain_variable.or(own).or(self.config.drain.unwrap_or_default())
    }

    /// Whether this is the first time in the run.
    fn is_news(&self, warning: &str) -> bool {
        self.cluster_warnings.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.into())
    }

    pub fn max_disruption(&self, draft: &Draft) -> Known<Disruption> {
        Ok(draft.get("maxDisruption")?.or(self.config.max_disruption).unwrap_or(Disruption::Replace))
    }

    /// Check, Diff and the preview go over the same inputs, and the user need hear it only once.
    pub async fn warn_once(&self, urn: &Urn, warnings: Vec<Problem>, log: &Log) {
        for warning in warnings.iter().map(Problem::to_string) {
            if self.handoff.with(urn, |notes| notes.is_news(&warning)) {
                log.warn(&warning).await;
            }
        }
    }
}
