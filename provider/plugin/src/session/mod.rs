//! What one run of the engine shares between its resources.

mod clock;
pub mod config;
mod handoff;
mod operation;

use eksnodes_aws::Aws;
use eksnodes_model::config::Config;
use eksnodes_model::inputs::{Disruption, Draft};
use eksnodes_model::value::{Known, Problem};
use eksnodes_rpc::{Log, Urn, Value};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use self::handoff::Handoff;
pub use self::handoff::Replacement;
pub use self::operation::{DEFAULT_TIMEOUT, DEFAULT_UPDATE_TIMEOUT, Operation};
use crate::failure::{Failure, Trying};
use crate::lookups::Lookups;

pub struct Session {
    config: Config,
    pub default_tags: Option<Value>,
    pub provider_id: Option<String>,
    pub cancellation: CancellationToken,
    pub handoff: Handoff,
    lookups: OnceCell<Lookups>,
}

impl Session {
    pub fn new(config: Config, default_tags: Option<Value>, provider_id: Option<String>) -> Self {
        let (cancellation, handoff, lookups) = Default::default();
        Self { config, default_tags, provider_id, cancellation, handoff, lookups }
    }

    /// Set up on first use, so that a run with nothing to do needs no credentials.
    pub async fn lookups(&self) -> Result<&Lookups, Failure> {
        let set_up = async || Aws::new(&self.config).await.map(Lookups::new);
        self.lookups.get_or_try_init(set_up).await.trying("set up the AWS clients")
    }

    pub fn max_disruption(&self, draft: &Draft) -> Known<Disruption> {
        Ok(draft.get("maxDisruption")?.or(self.config.max_disruption).unwrap_or(Disruption::Replace))
    }

    /// Check, Diff and the preview go over the same inputs, and the user need hear it only once.
    pub async fn warn_once(&self, urn: &Urn, warnings: Vec<Problem>, log: &Log) {
        for warning in warnings.iter().map(Problem::to_string) {
            if self.handoff.is_news(urn, &warning) {
                log.warn(&warning).await;
            }
        }
    }
}
