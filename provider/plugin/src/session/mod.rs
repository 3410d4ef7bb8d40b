//! What one run of the engine shares between its resources.

mod calls;
mod clock;
mod compute;
pub mod config;
mod forecast;
mod locks;
mod operation;
mod project;
mod rollout;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use eksnodes_aws::Aws;
use eksnodes_model::change::forecast::Edits;
use eksnodes_model::change::supplies::Supplies;
use eksnodes_model::config::{AwsSettings, Config, Disagreements};
use eksnodes_model::eks::ownership::Owner;
use eksnodes_model::inputs::Drain;
use eksnodes_model::lifecycle::{Event, Progress, Resources};
use eksnodes_model::state::{State, region_and_account};
use eksnodes_model::value::Problem;
use eksnodes_rpc::{Error, Instance, Log, Urn, Value, wire};
use futures::FutureExt;
use tokio::sync::OnceCell;

use self::calls::Calls;
use self::clock::{Cancellation, Clock};
pub use self::compute::compute;
pub use self::forecast::judge;
pub use self::operation::{DEFAULT_TIMEOUT, LONG_TIMEOUT, Operation};
pub use self::rollout::RolloutPermit;
use self::rollout::Rollouts;
use crate::failure::{Failure, Trying};
use crate::lookups::{CONSULTING, Lookups};

#[derive(Default)]
pub struct Session {
    pub config: Config,
    pub default_tags: Option<Value>,
    pub cancellation: Cancellation,
    pub calls: Calls,
    pub rollouts: Rollouts,
    drain_variable: Drain,
    instance: Instance,
    stack: OnceLock<String>,
    aws_settings: OnceLock<AwsSettings>,
    lookups: OnceCell<Lookups>,
    /// For the groups in a region that the provider has left.
    former_lookups: OnceCell<Lookups>,
    resources: Mutex<Resources>,
    /// By cluster.
    edits: Mutex<BTreeMap<String, Arc<Mutex<Edits>>>>,
    supplies: Mutex<Supplies>,
    /// The ARNs of the groups that a Delete is about to take away.
    leaving: Mutex<BTreeSet<String>>,
    /// Hashes of what the user need hear only once.
    said: Mutex<BTreeSet<u64>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub fn new(
        config: Config,
        drain_variable: Drain,
        default_tags: Option<Value>,
        instance: Instance,
    ) -> Self {
        let stack = instance.urn.as_ref().map_or_else(OnceLock::new, |urn| urn.stack().to_owned().into());
        Self { config, drain_variable, default_tags, instance, stack, ..Self::default() }
    }

    pub fn resources(&self) -> MutexGuard<'_, Resources> {
        locked(&self.resources)
    }

    pub fn supplies(&self) -> MutexGuard<'_, Supplies> {
        locked(&self.supplies)
    }

    pub fn leaving(&self) -> MutexGuard<'_, BTreeSet<String>> {
        locked(&self.leaving)
    }

    pub fn progress(&self, urn: &Urn) -> Progress {
        self.resources().progress(urn.as_str())
    }

    pub fn record(&self, urn: &Urn, event: Event) {
        self.resources().record(urn.as_str(), event);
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
        self.lookups.get_or_try_init(|| self.sign_in(self.config.clone())).await
    }

    /// Those of the region that the group with this `state` is in, if the provider has been set to another.
    async fn lookups_for(&self, state: &State) -> Result<&Lookups, Failure> {
        let Some((region, _)) = self.region_move(state) else { return self.lookups().await };
        let config = Config { region: Some(region.into()), ..self.config.clone() };
        self.former_lookups.get_or_try_init(|| self.sign_in(config)).await
    }

    async fn sign_in(&self, config: Config) -> Result<Lookups, Failure> {
        let aws = Box::pin(Aws::new(&config, self.aws_settings().and_then(AwsSettings::region))).await;
        Ok(Lookups::new(aws.trying("set up the AWS clients")?, config.kubernetes.unwrap_or_default()))
    }

    /// From the group's region to the one that the provider's settings name, if those differ. One that comes from the
    /// shell is no order to move.
    pub fn region_move<'a>(&'a self, state: &'a State) -> Option<(&'a str, &'a str)> {
        let home = region_and_account(&state.arn).map(|(region, _)| region);
        home.zip(self.config.region.as_deref()).filter(|(home, stated)| home != stated)
    }

    /// Of the stack's settings for pulumi-aws with our own. There are none until the run has turned to AWS.
    pub fn disagreements(&self) -> Disagreements {
        let lookups = self.lookups.get().filter(|_| self.instance.is_default() == Some(true));
        let compare = |lookups: &Lookups| {
            Some(
                self.aws_settings()?
                    .compare(&self.config, lookups.aws.region(), |name| std::env::var(name).ok()),
            )
        };
        lookups.and_then(compare).unwrap_or_default()
    }

    pub async fn warn_of_aws_settings(&self, log: &Log) {
        if let Some(warning) = self.disagreements().warning().filter(|warning| self.is_news(warning)) {
            log.warn(&warning).await;
        }
    }

    pub fn owner(&self, urn: &Urn) -> Owner {
        Owner::new(urn.as_str(), self.instance.id.as_deref())
    }

    /// Only a preview gives a new provider no id yet. Nothing else tells Diff that it is in one.
    pub fn is_surely_a_preview(&self) -> bool {
        self.instance.id.as_deref().is_some_and(wire::is_unknown)
    }

    /// For a call that writes nothing, and so can stop anywhere.
    pub fn unless_cancelled<T>(
        &self,
        call: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        let (clock, counted) = (Clock::start(&self.cancellation, DEFAULT_TIMEOUT), self.calls.begin());
        clock.race(CONSULTING, call.map(Ok)).inspect(|_| drop(counted)).map(|outcome| outcome?)
    }

    /// A group's `own` settings over the provider's.
    pub fn chosen_drain(&self, own: Drain) -> Drain {
        own.or(self.config.drain.unwrap_or_default())
    }

    /// The same, under the environment's mode.
    pub fn drain(&self, own: Drain) -> Drain {
        self.drain_variable.or(self.chosen_drain(own))
    }

    /// Whether this is the first time in the run.
    pub fn is_news(&self, news: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        news.hash(&mut hasher);
        locked(&self.said).insert(hasher.finish())
    }

    /// Check, Diff and the preview go over the same inputs, and the user need hear it only once.
    pub async fn warn_once(&self, urn: &Urn, warnings: Vec<Problem>, log: &Log) {
        for warning in warnings.iter().map(Problem::to_string) {
            if self.is_news((urn.as_str(), &warning)) {
                log.warn(&warning).await;
            }
        }
    }
}
