//! One call of the engine, from the moment that it needs AWS.

use std::time::Duration;

use eksnodes_model::state::Sighting;
use eksnodes_rpc::Log;

use super::Session;
use super::clock::Clock;
use crate::failure::Failure;
use crate::lookups::{Lookups, READING};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// EKS can take a quarter of an hour for each node of a roll.
pub const DEFAULT_UPDATE_TIMEOUT: Duration = Duration::from_secs(12 * 60 * 60);

#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub session: &'a Session,
    pub lookups: &'a Lookups,
    pub log: &'a Log,
    pub clock: Clock<'a>,
}

impl<'a> Operation<'a> {
    pub async fn begin(session: &'a Session, log: &'a Log) -> Result<Self, Failure> {
        let clock = Clock::start(&session.cancellation, DEFAULT_TIMEOUT);
        Ok(Self { session, lookups: session.lookups().await?, log, clock })
    }

    /// With this much time from now.
    pub fn allowing(self, time: Duration) -> Self {
        Self { clock: Clock::start(&self.session.cancellation, time), ..self }
    }

    /// The group of `sighting` as it is now.
    pub async fn observe(self, mut sighting: Sighting) -> Result<Sighting, Failure> {
        self.clock.race(READING, self.lookups.observe(&mut sighting)).await??;
        Ok(sighting)
    }

    /// Fills in `imageId`, which EKS does not tell. It is not worth failing for.
    pub async fn identify_image(self, sighting: &mut Sighting) {
        let _left_out = self.clock.race(READING, self.lookups.identify_image(&mut sighting.state)).await;
    }
}
