//! Guarding the replacement that a new region brings.
//!
//! Diff only says that the group is elsewhere, and its Delete goes to the old provider's process, which knows
//! nothing of the new program. So the second Check is the last chance to stop one that deletes first.

use eksnodes_model::change::{Changes, limit};
use eksnodes_model::eks::naming;
use eksnodes_rpc::Log;

use super::Checking;
use crate::failure::{Failure, Trying};
use crate::lookups::LOOKING_UP;
use crate::session::Request;

impl Checking<'_> {
    pub(super) async fn guard_a_move(&mut self, log: &Log) -> Result<(), Failure> {
        let Some((from, to)) = self.session.handoff.shared().region_move.clone() else { return Ok(()) };
        let changes = Changes::of_region(&from, &to);
        let limit = self.session.max_disruption(&self.draft).ok();
        if let Some(refusal) = limit.and_then(|limit| limit::refusal(&changes, changes.disruption(), limit)) {
            return Err(Failure::Refused(refusal));
        }
        // A preview may be about to create the cluster there, and its Create warns.
        if let Some(name) =
            self.draft.known_part::<String>("clusterName").filter(|name| naming::is_cluster(name))
            && !self.session.is_surely_a_preview()
            && self.session.lookups().await?.cluster_afresh(&name).await.trying(LOOKING_UP)?.is_none()
        {
            self.problems.fail(
                "clusterName",
                format!("there is no cluster named {name} in {to}, where the provider is moving from {from}"),
                "Check the provider's region, or create the cluster there first",
            );
        }
        self.session.handoff.with(&self.request.urn, |notes| {
            notes.request = Some(Request { changes, log: log.clone(), refusal: None, obstacle: None });
            // A group of that name in the new region is not the one being replaced.
            notes.named_by_old_inputs = None;
        });
        Ok(())
    }
}
