//! The preview of a Create, which is also where a replacement tells its damage.

use eksnodes_model::change::forecast::{Disturbance, Ending, Prospect};
use eksnodes_model::change::notices;
use eksnodes_model::change::preview::{self, Outlook};
use eksnodes_model::check;
use eksnodes_model::eks::ownership::Relation;
use eksnodes_model::plan::Desired;
use eksnodes_model::plan::predecessor::{self, Predecessor, Presence};
use eksnodes_model::resolve::Resolver;
use eksnodes_model::state::{Sighting, State, region_and_account};
use eksnodes_rpc::{Log, Resource};

use super::Creation;
use crate::discover;
use crate::failure::Failure;
use crate::handlers::outputs;
use crate::session::{Operation, Request, compute};

impl Creation<'_> {
    pub(super) async fn preview(&self) -> Result<Resource, Failure> {
        let Operation { session, lookups, log, .. } = self.operation;
        let facts = lookups.facts(&self.draft, self.prior()).await?;
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };

        let mut problems = compute(&resolver, check::check).await;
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
        let (outlook, blind) = (self.outlook(&resolver).await, self.operation.blind_outlook());
        // Before a refusal too, which does not say what the drain is for.
        if let Some((log, news)) = self.news_of_replacement(&resolver, outlook.as_ref().unwrap_or(&blind)) {
            log.warn(&news).await;
        }
        self.tell_of_a_takeover(&resolver, &outlook?).await;
        session.warn_once(&self.request.urn, notices::of_default_size(&resolver).warnings, log).await;
        if let Some(notice) = notices::of_default_subnets(&resolver) {
            log.info(&notice).await;
        }
        if let Ok(id) = self.id() {
            discover::division::announce(self.operation, &self.draft, &id.cluster).await?;
            self.foresee_leftovers(&resolver, &id.cluster).await?;
            discover::leftovers::name_strays(self.operation, &self.marks, &Sighting::at(id, true)).await?;
        }
        let live = eksnodes_model::change::outputs::before_create(&resolver);
        Ok(Resource {
            outputs: outputs::foreseen(&self.request.inputs, live, &resolver, log),
            ..Resource::default()
        })
    }

    /// With the log to tell it by, which must know the old inputs' secrets.
    pub(super) fn news_of_replacement(
        &self,
        successor: &Resolver<'_>,
        outlook: &Outlook,
    ) -> Option<(&Log, String)> {
        let own = self.operation.log;
        match (&self.asked, &self.predecessor) {
            (Some(Request { changes, log, .. }), Some(old)) => {
                Some((log, preview::replacement(changes, &old.state.retained, successor, outlook)))
            }
            (Some(Request { changes, .. }), None) => {
                Some((own, preview::replacement_elsewhere(changes, outlook)))
            }
            (None, Some(Predecessor { state, presence: Presence::Running, is_inferred: false })) => {
                Some((own, preview::ordered_replacement(&state.retained, successor, outlook)))
            }
            (None, _) => None,
        }
    }

    /// Where all the inputs are known, this is the deployment's own verdict.
    async fn foresee_leftovers(&self, resolver: &Resolver<'_>, cluster: &str) -> Result<(), Failure> {
        if self.unfinished(cluster).await?.is_empty() && self.original(cluster).await?.is_none() {
            return Ok(());
        }
        let marks = self.marks.clone();
        if let Ok(mut desired) = compute(resolver, |resolver| Desired::of(resolver, marks)).await {
            for news in self.sort_leftovers(resolver, &mut desired).await?.preview() {
                self.operation.log.warn(&news).await;
            }
        }
        Ok(())
    }

    /// What becomes of the predecessor's pods.
    async fn outlook(&self, successor: &Resolver<'_>) -> Result<Outlook, Failure> {
        let operation = self.operation;
        if !operation.may_call_kubernetes() {
            return Ok(Outlook::default());
        }
        let prospect = Prospect::of(successor, self.predecessor.as_ref().map(|old| &old.state));
        if let Ok(id) = self.id() {
            operation.note_prospect(id, Some(prospect.clone()));
        }
        let Some(Predecessor { state, presence, is_inferred }) = &self.predecessor else {
            return Ok(operation.blind_outlook());
        };
        if *presence == Presence::Gone || state.retained.size.desired == 0 || self.is_elsewhere(state).await {
            return Ok(operation.blind_outlook());
        }
        let stays_in_the_cluster =
            successor.cluster_name().ok().is_none_or(|name| name == state.retained.cluster);
        let mut disturbance = Disturbance::of(state, stays_in_the_cluster.then_some(prospect));
        let is_uncertain = self.asked.as_ref().is_some_and(|asked| preview::is_uncertain(&asked.changes));
        // A group that is beyond repair may have no node at all.
        if is_uncertain || *is_inferred || *presence == Presence::BeyondRepair {
            disturbance.ending = Ending::Perhaps;
        }
        operation.outlook(&disturbance).await
    }

    /// In a region or an account that the provider is leaving, where its cluster's name means another.
    pub(super) async fn is_elsewhere(&self, old: &State) -> bool {
        let (Some((region, account)), lookups) = (region_and_account(&old.arn), self.operation.lookups)
        else {
            return false;
        };
        region != lookups.aws.region() || lookups.account().await.is_ok_and(|here| here != account)
    }

    async fn foresee_collision(&self) -> Result<(), Failure> {
        let Ok(id) = self.id() else { return Ok(()) };
        let Some(holder) = discover::namesake(self.operation.lookups, &id).await? else { return Ok(()) };
        let taken = predecessor::name_is_taken(&holder, &self.marks);
        match self.predecessor.as_ref().filter(|old| old.state.arn == holder.arn) {
            Some(_) if self.asked.is_some() => {}
            // It may be deleted first, by an option that we are not told of.
            Some(_) => self.operation.log.warn(&taken).await,
            None if self.marks.relation(&holder.tags) == Relation::Unfinished => {}
            None if self.predecessor.as_ref().is_some_and(|old| old.replaces(&holder.arn)) => {}
            None => return Err(Failure::Refused(taken)),
        }
        Ok(())
    }
}
