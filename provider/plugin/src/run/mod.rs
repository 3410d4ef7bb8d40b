//! One operation on one group: observing it, waiting on it, and carrying out a plan.

mod auto_scaling;
mod clock;
mod observe;
mod polling;
mod removal;
mod steps;
mod waits;

use std::time::Duration;

use eksnodes_aws::Aws;
use eksnodes_model::cloud::{Group, Observed};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::state::State;
use eksnodes_rpc::Log;

use self::clock::Clock;
pub use self::clock::Elapsed;
use crate::failure::Failure;
use crate::lookups::Lookups;
use crate::memory::Memory;
use crate::session::Session;

pub const DEFAULT_CREATE_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// EKS can take a quarter of an hour for each node of a roll.
pub const DEFAULT_UPDATE_TIMEOUT: Duration = Duration::from_secs(12 * 60 * 60);
pub const DEFAULT_DELETE_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// After every step, `state` is fit to be handed to the engine, however the operation ends.
pub struct Run<'a> {
    pub lookups: &'a Lookups,
    pub id: GroupId,
    pub observed: Observed,
    pub state: State,
    /// Whether the group's launch template, if it has one, is ours.
    built: bool,
    /// Whether this run has asked EKS to roll the nodes.
    has_rolled: bool,
    has_written: bool,
    clock: Clock,
    memory: &'a Memory,
    log: &'a Log,
}

impl<'a> Run<'a> {
    /// For the group that `state` describes.
    pub async fn of(session: &'a Session, state: State, log: &'a Log) -> Result<Self, Failure> {
        Ok(Self {
            lookups: session.lookups().await?,
            id: state.retained.id(),
            observed: Observed::default(),
            built: state.retained.built_template().is_some(),
            state,
            has_rolled: false,
            has_written: false,
            clock: Clock::start(session.cancellation.clone(), DEFAULT_DELETE_TIMEOUT),
            memory: &session.memory,
            log,
        })
    }

    /// For a group that no state describes yet.
    pub async fn at(session: &'a Session, id: GroupId, built: bool, log: &'a Log) -> Result<Self, Failure> {
        Ok(Self { id, built, ..Self::of(session, State::default(), log).await? })
    }

    /// Starts the clock again. The engine does not enforce timeouts.
    pub fn allow(&mut self, time: Duration) {
        self.clock.restart(time);
    }

    pub fn group(&self) -> Result<&Group, Failure> {
        self.observed.group.as_ref().ok_or(Failure::Vanished)
    }

    /// Whether any write may have reached AWS.
    pub fn has_written(&self) -> bool {
        self.has_written
    }

    fn aws(&self) -> &'a Aws {
        &self.lookups.aws
    }

    fn record(&mut self) {
        self.state.record(&self.observed, self.built);
    }
}
