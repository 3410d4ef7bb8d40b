//! The preview of a Create, which is also where a replacement tells its damage.

use eksnodes_model::ownership::Kinship;
use eksnodes_model::{Subject, check, preview};
use eksnodes_rpc::Resource;

use super::Creation;
use crate::failure::{Failure, Trying};
use crate::handlers::family;
use crate::memory::Predecessor;
use crate::outputs;

impl Creation<'_> {
    pub(super) async fn preview(&self) -> Result<Resource, Failure> {
        let lookups = self.session.lookups().await.trying("set up the AWS clients")?;
        let facts =
            lookups.facts(&self.draft, self.prior()).await.trying("look up what the inputs refer to")?;
        let subject = Subject { draft: &self.draft, facts: &facts, prior: self.prior() };

        let mut problems = check::check(&subject);
        if let (Ok(name), None) = (subject.cluster_name(), &facts.cluster) {
            let what = format!("there is no cluster named {name} in {}", lookups.aws.region());
            problems.warn(
                "clusterName",
                what,
                "The deployment will fail unless it creates the cluster first",
            );
        }
        self.session
            .warn_once(&self.request.urn, problems.into_result().map_err(Failure::Refused)?, self.log)
            .await;

        // Our own predecessor may be deleted first, by an option that we are not told of.
        if let Ok(id) = self.id()
            && let Some(holder) = family::namesake(lookups, &id).await?
            && self.marks.kinship(&holder.tags) == Kinship::Foreign
            && self.predecessor.as_ref().is_none_or(|old| old.state.arn != holder.arn)
        {
            return Err(self.name_is_taken(&holder));
        }
        if let Some(Predecessor { state, changes: Some(changes), .. }) = &self.predecessor {
            self.log.warn(&preview::replacement(changes, &state.shape, &subject)).await;
        }
        let live = eksnodes_model::outputs::before_create(&subject);
        Ok(Resource {
            outputs: outputs::foreseen(&self.request.inputs, live, self.log),
            ..Resource::default()
        })
    }
}
