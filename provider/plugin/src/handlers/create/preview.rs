//! The preview of a Create, which is also where a replacement tells its damage.

use eksnodes_model::change::notices;
use eksnodes_model::change::outlook::Outlook;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::{OwnerTags, Relation};
use eksnodes_model::inputs::Origins;
use eksnodes_model::resolve::Resolver;
use eksnodes_model::state::{LiveGroup, TemplateOwner};
use eksnodes_model::{change, check, set};
use eksnodes_rpc::{Properties, Resource, Urn};
use futures::future::OptionFuture;

use super::Creating;
use crate::discover::{self, SEARCHING};
use crate::failure::{Failure, Trying};
use crate::handlers::outputs;
use crate::session::{Operation, compute};

impl Creating<'_> {
    pub(super) async fn preview(&self, inputs: &Properties) -> Result<Resource, Failure> {
        let Operation { session, lookups, log, .. } = self.operation;
        let facts = lookups.facts(&self.draft, self.prior()).await?;
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };
        let problems = compute(&resolver, check::before_previewing_a_creation).await;
        session.warn_once(self.urn, problems.into_result().map_err(Failure::Refused)?, log).await;

        if let Ok(id) = self.id() {
            self.count_supplies(&resolver, &id).await?;
            self.foresee_the_neighbours(&resolver, id).await?;
        }
        let outlook = self.outlook(&resolver).await;
        let outlook = self.operation.tell(outlook, |outlook| self.known.notice(&resolver, outlook)).await?;
        self.spare_self_managed_nodes().await?;
        self.warn_of_other_groups(&resolver, &outlook).await?;
        session.warn_once(self.urn, notices::of_default_size(&resolver).warnings, log).await;
        if let Some(notice) = notices::of_default_subnets(&resolver) {
            log.info(&notice).await;
        }
        let live = change::outputs::before_create(&resolver);
        Ok(Resource { outputs: outputs::foreseen(inputs, live, &resolver, log), ..Resource::default() })
    }

    /// Where all the inputs are known, this is the deployment's own verdict.
    async fn foresee_the_neighbours(&self, resolver: &Resolver<'_>, id: GroupId) -> Result<(), Failure> {
        let mut neighbours = self.neighbours(resolver).await?;
        let mut news =
            Vec::from_iter(self.known.foresee_the_name(&mut neighbours).map_err(Failure::Refused)?);
        if neighbours.leave_a_blank() {
            self.known.check_the_inheritance(resolver).map_err(Failure::Refused)?;
        } else if let Ok(desired) = self.desired(resolver, |_| Default::default()).await
            && !self.draft.has_unknowns()
        {
            news.extend(self.plan(resolver, desired, neighbours)?.news);
        }
        for news in news {
            self.operation.log.warn(&news).await;
        }
        let new = LiveGroup::at(id, TemplateOwner::Provider);
        discover::leftovers::name_strays(self.operation, &new, &self.known.owner_tags).await;
        Ok(())
    }

    /// A group that takes another's name takes its place in the quota too.
    async fn count_supplies(&self, resolver: &Resolver<'_>, id: &GroupId) -> Result<(), Failure> {
        let Operation { session, lookups, log, .. } = self.operation;
        let existing = lookups.groups(&id.cluster).await.trying(SEARCHING)?;
        if existing.get(&id.name).is_none() {
            let warning = session.supplies().add_group(id, existing.all().len());
            OptionFuture::from(warning.as_ref().map(|warning| log.warn(warning))).await;
            self.operation
                .count_addresses(id, resolver.size().map_or(0, |size| size.desired), resolver)
                .await;
        }
        Ok(())
    }

    /// What becomes of the predecessor's pods, and of those that other groups of the run leave to this one.
    async fn outlook(&self, successor: &Resolver<'_>) -> Result<Outlook, Failure> {
        let mut outlook = self.operation.blind_outlook();
        for disturbance in self.known.disturbances(successor, self.id().ok()).iter().rev().flatten() {
            outlook = self.operation.outlook(disturbance).await?;
        }
        Ok(outlook)
    }

    /// Of those that go for this one's sake, and that the engine asks us nothing about: a predecessor that only its tags
    /// show, and the group that a set's members in several zones take the place of.
    pub(super) async fn warn_of_other_groups(
        &self,
        resolver: &Resolver<'_>,
        outlook: &Outlook,
    ) -> Result<(), Failure> {
        let Operation { session, lookups, log, .. } = self.operation;
        let mut warnings = Vec::from_iter(self.known.warning_of_a_guess(resolver, outlook));
        for urn in Origins::of(&self.draft).unwrap_or_default().undivided {
            let Ok(cluster) = resolver.cluster_name() else { break };
            let owner_tags = OwnerTags::of(session.owner(&Urn::new(urn)), None);
            let groups = lookups.groups(&cluster).await.trying(SEARCHING)?;
            let wholes = groups.concerning(&owner_tags).into_iter();
            warnings.extend(
                wholes.filter(|it| owner_tags.relation(&it.tags) == Relation::Finished).map(set::division),
            );
        }
        for warning in warnings {
            log.warn(&warning).await;
        }
        Ok(())
    }
}
