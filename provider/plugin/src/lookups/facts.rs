//! Gathering the facts that one group's inputs call for.

use eksnodes_aws::{Result, TemplateKey};
use eksnodes_model::cloud::{Cluster, Facts};
use eksnodes_model::eks::naming;
use eksnodes_model::inputs::Draft;
use eksnodes_model::resolve::{Prior, Resolver};

use super::{LOOKING_UP, Lookups, Memos, confirmed};
use crate::failure::{Failure, Trying};

impl Lookups {
    /// Everything that the known inputs refer to.
    pub async fn facts(&self, draft: &Draft, prior: Prior<'_>) -> std::result::Result<Facts, Failure> {
        Box::pin(self.gather(draft, prior)).await.trying(LOOKING_UP)
    }

    async fn gather(&self, draft: &Draft, prior: Prior<'_>) -> Result<Facts> {
        let mut facts = Facts { region: self.aws.region().into(), ..Facts::default() };
        let resolver = Resolver { draft, facts: &Facts::default(), prior };
        if let Some(name) = resolver.cluster_name().ok().filter(|name| naming::is_cluster(name)) {
            facts.cluster = self.cluster(&name).await?;
            facts.cluster_is_missing = facts.cluster.is_none();
        }
        if let Some(vpc) = facts.cluster.as_ref().and_then(|cluster| cluster.vpc.clone())
            && resolver.needs_routes()
        {
            let routes = self.memos.routes.get(vpc.clone(), self.aws.routes(&vpc));
            facts.routes = self.memos.denials.unless_denied("routes", routes).await?;
        }
        if let Some(vpc) = facts
            .cluster
            .as_ref()
            .and_then(|cluster| cluster.vpc.clone())
            .filter(|_| draft.is_set("egressProxy"))
        {
            facts.vpc_cidrs = self.memos.vpc_cidrs.get(vpc.clone(), self.aws.vpc_cidrs(&vpc)).await?;
        }
        let resolver = Resolver { draft, facts: &facts, prior };
        let types =
            resolver.instance_types().ok().or_else(|| draft.known_part("instanceTypes")).unwrap_or_default();
        let placed_types = if resolver.needs_offerings() { types.clone() } else { Vec::new() };
        let [groups, snapshots] = ["sg-", "snap-"]
            .map(|kind| Vec::from_iter(resolver.references(kind).into_iter().map(|(_, id)| id)));
        let (Memos { denials, .. }, base) = (&self.memos, resolver.base_version());
        (facts.security_groups, facts.snapshots, facts.instance_types, facts.offerings, facts.subnets) = tokio::try_join!(
            // The same deployment may have made these a moment ago.
            denials.unless_denied(
                "security groups",
                self.memos.security_groups.get(groups, |ids| async move {
                    confirmed(
                        || self.aws.security_groups(&ids),
                        |found| ids.iter().all(|id| found.contains_key(id)),
                    )
                    .await
                })
            ),
            denials.unless_denied(
                "snapshots",
                self.memos.snapshots.get(snapshots, |ids| async move {
                    confirmed(
                        || self.aws.snapshots(&ids),
                        |found| ids.iter().all(|id| found.contains_key(id)),
                    )
                    .await
                })
            ),
            self.instance_types(types),
            denials.unless_denied("offerings", self.offerings(placed_types)),
            self.subnets(resolver.subnets_in_question()),
        )?;
        if let Some(base) = base {
            facts.base_template =
                Some(self.user_template(TemplateKey::Id(base.id), &base.version.to_string()).await?);
        }
        if let Some(name) = draft.known_part::<String>("placementGroupName") {
            let strategy = self
                .memos
                .placement_strategies
                .get_if_found(name.clone(), self.aws.placement_strategy(&name));
            facts.placement_strategy = Some(strategy.await?);
        }
        if let Some(name) = (Resolver { draft, facts: &facts, prior }).image_to_confirm() {
            facts.release_is_withdrawn = self.is_withdrawn(&name).await?;
        }
        if let Some((ami_type, version, release)) = (Resolver { draft, facts: &facts, prior }).image_wanted()
        {
            let mut image = self.stock_image(ami_type, version, release.clone()).await?;
            // A replacement keeps its predecessor's release only while AWS still publishes it.
            if image.is_none() && release.is_some() && draft.is_unset("releaseVersion") {
                image = self.stock_image(ami_type, version, None).await?;
            }
            facts.stock_image = Some(image);
        }
        if let Some(id) = (Resolver { draft, facts: &facts, prior }).image_to_launch() {
            facts.image_is_missing = self.image(&id).await?.is_none();
        }
        if let Prior::Updating(retained) = prior
            && let Some(template) = retained.foreign_template()
        {
            facts.template_is_shared = !self.current_users(&template.id, &retained.id()).await?.is_empty();
        }
        Ok(facts)
    }

    /// [`Lookups::facts`], with a second look at a cluster that is missing, busy or behind the inputs.
    pub async fn facts_for_writing(
        &self,
        draft: &Draft,
        prior: Prior<'_>,
    ) -> std::result::Result<Facts, Failure> {
        let facts = self.facts(draft, prior).await?;
        let is_ready = |cluster: &Cluster| {
            cluster.status == "ACTIVE" && Some(cluster.version) >= draft.known_part("version")
        };
        match draft.known_part::<String>("clusterName").filter(|name| naming::is_cluster(name)) {
            Some(name) if !facts.cluster.as_ref().is_some_and(is_ready) => {
                self.cluster_afresh(&name).await.trying(LOOKING_UP)?;
                self.facts(draft, prior).await
            }
            _ => Ok(facts),
        }
    }
}
