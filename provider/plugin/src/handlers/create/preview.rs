//! The preview of a Create, which is also where a replacement tells its damage.

use eksnodes_model::change::preview;
use eksnodes_model::check;
use eksnodes_model::eks::ownership::Relation;
use eksnodes_model::resolve::Resolver;
use eksnodes_rpc::Resource;

use super::Creation;
use crate::failure::Failure;
use crate::handlers::family;
use crate::lookups::Lookups;
use crate::memory::Predecessor;
use crate::outputs;

impl Creation<'_> {
    pub(super) async fn preview(&self) -> Result<Resource, Failure> {
        let lookups = self.session.lookups().await?;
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
        self.session
            .warn_once(&self.request.urn, problems.into_result().map_err(Failure::Refused)?, self.log)
            .await;

        self.foresee_collision(lookups).await?;
        match &self.predecessor {
            Some(Predecessor { state, reason: Some((changes, log)), .. }) => {
                log.warn(&preview::replacement(changes, &state.retained, &resolver)).await;
            }
            Some(Predecessor { state, .. }) if self.is_replacing => {
                self.log.warn(&preview::ordered_replacement(&state.retained, &resolver)).await;
            }
            _ => {}
        }
        let live = eksnodes_model::change::outputs::before_create(&resolver);
        Ok(Resource {
            outputs: outputs::foreseen(&self.request.inputs, live, self.log),
            ..Resource::default()
        })
    }

    async fn foresee_collision(&self, lookups: &Lookups) -> Result<(), Failure> {
        let Ok(id) = self.id() else { return Ok(()) };
        let Some(holder) = family::namesake(lookups, &id).await? else { return Ok(()) };
        match self.predecessor.as_ref().filter(|old| old.state.arn == holder.arn) {
            Some(Predecessor { reason: Some(_), .. }) => {}
            // It may be deleted first, by an option that we are not told of.
            Some(_) => self.log.warn(&self.name_is_taken(&holder).to_string()).await,
            None if self.marks.relation(&holder.tags) == Relation::Unfinished => {}
            None => return Err(self.name_is_taken(&holder)),
        }
        Ok(())
    }
}
