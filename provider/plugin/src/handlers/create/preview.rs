//! The preview of a Create, which is also where a replacement tells its damage.

use eksnodes_model::change::preview;
use eksnodes_model::check;
use eksnodes_model::eks::ownership::Relation;
use eksnodes_model::plan::predecessor;
use eksnodes_model::resolve::Resolver;
use eksnodes_rpc::Resource;

use super::Creation;
use crate::discover;
use crate::failure::Failure;
use crate::handlers::outputs;
use crate::session::{Operation, Replacement};

impl Creation<'_> {
    pub(super) async fn preview(&self) -> Result<Resource, Failure> {
        let Operation { session, lookups, log, .. } = self.operation;
        let facts = lookups.facts(&self.draft, self.prior()).await?;
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };

        let mut problems = check::check(&resolver);
        if let (Ok(name), None) = (resolver.cluster_name(), &facts.cluster) {
            let what = format!("there is no cluster named {name} in {}", lookups.aws.region());
            problems.warn(
                "clusterName",
                what,
                "The deployment will fail unless it creates the cluster first",
            );
        }
        session.warn_once(&self.request.urn, problems.into_result().map_err(Failure::Refused)?, log).await;

        self.foresee_collision().await?;
        match &self.replacement {
            Some(Replacement { state, reason: Some((changes, log)), .. }) => {
                log.warn(&preview::replacement(changes, &state.retained, &resolver)).await;
            }
            Some(Replacement { state, .. }) if self.has_live_predecessor => {
                log.warn(&preview::ordered_replacement(&state.retained, &resolver)).await;
            }
            _ => {}
        }
        let live = eksnodes_model::change::outputs::before_create(&resolver);
        Ok(Resource { outputs: outputs::foreseen(&self.request.inputs, live, log), ..Resource::default() })
    }

    async fn foresee_collision(&self) -> Result<(), Failure> {
        let Ok(id) = self.id() else { return Ok(()) };
        let Some(holder) = discover::namesake(self.operation.lookups, &id).await? else { return Ok(()) };
        let taken = predecessor::name_is_taken(&holder, &self.marks);
        match self.replacement.as_ref().filter(|old| old.state.arn == holder.arn) {
            Some(Replacement { reason: Some(_), .. }) => {}
            // It may be deleted first, by an option that we are not told of.
            Some(_) => self.operation.log.warn(&taken).await,
            None if self.marks.relation(&holder.tags) == Relation::Unfinished => {}
            None => return Err(Failure::Refused(taken)),
        }
        Ok(())
    }
}
