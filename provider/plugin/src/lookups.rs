//! Look-ups that groups share. Each is made once a run, also when many ask at the same moment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eksnodes_aws::{Aws, Result, TemplateKey, TemplateSource};
use eksnodes_model::ami::AmiType;
use eksnodes_model::facts::{Cluster, Facts, InstanceType, MachineImage, Reservation, StockImage, Zone};
use eksnodes_model::naming::{self, GroupId};
use eksnodes_model::observed::{Group, Template, TemplateRef, TemplateVersion};
use eksnodes_model::{Draft, Minor, Prior, Subject, ownership};
use futures::{StreamExt, TryStreamExt};

use crate::failure::{Failure, Trying};
use crate::memo::{BatchMemo, Memo};
use crate::survey::Survey;

pub const LOOKING_UP: &str = "look up what the inputs refer to";
const SURVEY_CONCURRENCY: usize = 8;

pub struct Lookups {
    pub aws: Aws,
    memos: Memos,
}

#[derive(Default)]
struct Memos {
    account: Memo<(), String>,
    images: Memo<String, Option<MachineImage>>,
    vpc_cidrs: Memo<String, Vec<String>>,
    clusters: Memo<String, Option<Cluster>>,
    instance_types: BatchMemo<InstanceType>,
    sized_types: Memo<(i32, i64), Arc<BTreeMap<String, InstanceType>>>,
    offerings: BatchMemo<BTreeSet<String>>,
    subnets: BatchMemo<Zone>,
    placement_strategies: Memo<String, Option<String>>,
    reservations: Memo<String, Option<(Reservation, String)>>,
    stock_images: Memo<(AmiType, Minor, Option<String>), Option<StockImage>>,
    borrowed_templates: Memo<(TemplateKey, String), Option<TemplateVersion>>,
    sources: Memo<TemplateRef, Option<TemplateSource>>,
    groups: Memo<String, Arc<Survey<Group>>>,
    built_templates: Memo<(), Arc<Survey<Template>>>,
}

impl Lookups {
    pub fn new(aws: Aws) -> Self {
        Self { aws, memos: Memos::default() }
    }

    /// Everything that the known inputs refer to.
    pub async fn facts(&self, draft: &Draft, prior: Prior<'_>) -> std::result::Result<Facts, Failure> {
        Box::pin(self.gather(draft, prior)).await.trying(LOOKING_UP)
    }

    async fn gather(&self, draft: &Draft, prior: Prior<'_>) -> Result<Facts> {
        let mut facts = Facts { region: self.aws.region().into(), ..Facts::default() };
        let subject = Subject { draft, facts: &Facts::default(), prior };
        if let Some(name) = subject.cluster_name().ok().filter(|name| naming::is_cluster(name)) {
            facts.cluster = self.cluster(&name).await?;
        }
        if let Some(vpc) = facts
            .cluster
            .as_ref()
            .and_then(|cluster| cluster.vpc.clone())
            .filter(|_| draft.is_set("egressProxy"))
        {
            facts.vpc_cidrs = self.memos.vpc_cidrs.get(vpc.clone(), self.aws.vpc_cidrs(&vpc)).await?;
        }
        let subject = Subject { draft, facts: &facts, prior };
        let types =
            subject.instance_types().ok().or_else(|| draft.known_part("instanceTypes")).unwrap_or_default();
        let placed_types = if subject.is_particular_about_zones() { types.clone() } else { Vec::new() };
        (facts.instance_types, facts.offerings, facts.subnets) = tokio::try_join!(
            self.memos
                .instance_types
                .get(types, |names| async move { self.aws.instance_types(&names).await }),
            self.offerings(placed_types),
            self.subnets(subject.subnets_in_question()),
        )?;
        if let Some(name) = draft.known_part::<String>("placementGroupName") {
            let strategy = self
                .memos
                .placement_strategies
                .get_if_found(name.clone(), self.aws.placement_strategy(&name));
            facts.placement_strategy = Some(strategy.await?);
        }
        if let Some((ami_type, version, release)) = (Subject { draft, facts: &facts, prior }).image_wanted() {
            let mut image = self.stock_image(ami_type, version, release.clone()).await?;
            // A replacement keeps its predecessor's release only while AWS still publishes it.
            if image.is_none() && release.is_some() && draft.is_unset("releaseVersion") {
                image = self.stock_image(ami_type, version, None).await?;
            }
            facts.stock_image = Some(image);
        }
        if let Prior::Existing(shape) = prior
            && let Some(template) = shape.foreign_template()
        {
            facts.template_is_shared = self.other_user(&template.id, &shape.id()).await?.is_some();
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

    pub async fn subnets(&self, ids: BTreeSet<String>) -> Result<BTreeMap<String, Option<Zone>>> {
        self.memos.subnets.get(Vec::from_iter(ids), |ids| async move { self.aws.subnets(&ids).await }).await
    }

    pub async fn offerings(&self, types: Vec<String>) -> Result<BTreeMap<String, Option<BTreeSet<String>>>> {
        self.memos.offerings.get(types, |names| async move { self.aws.offerings(&names).await }).await
    }

    pub async fn instance_types_of_size(
        &self,
        vcpus: i32,
        memory_mib: i64,
    ) -> Result<Arc<BTreeMap<String, InstanceType>>> {
        let fetch = async { self.aws.instance_types_of_size(vcpus, memory_mib).await.map(Arc::new) };
        self.memos.sized_types.get((vcpus, memory_mib), fetch).await
    }

    /// The reservation, and its state.
    pub async fn reservation(&self, id: &str) -> Result<Option<(Reservation, String)>> {
        self.memos.reservations.get(id.into(), self.aws.reservation(id)).await
    }

    pub async fn image(&self, id: &str) -> Result<Option<MachineImage>> {
        self.memos.images.get(id.into(), self.aws.image(id)).await
    }

    pub async fn account(&self) -> Result<String> {
        self.memos.account.get((), self.aws.account()).await
    }

    pub async fn cluster(&self, name: &str) -> Result<Option<Cluster>> {
        self.memos.clusters.get(name.into(), self.aws.cluster(name)).await
    }

    /// For a cluster that this very deployment may have created or upgraded since we looked.
    pub async fn cluster_afresh(&self, name: &str) -> Result<Option<Cluster>> {
        self.memos.clusters.forget(&name.into());
        self.cluster(name).await
    }

    pub async fn stock_image(
        &self,
        kind: AmiType,
        version: Minor,
        release: Option<String>,
    ) -> Result<Option<StockImage>> {
        self.memos
            .stock_images
            .get((kind, version, release.clone()), self.aws.stock_image(kind, version, release.as_deref()))
            .await
    }

    pub async fn borrowed_template(
        &self,
        key: TemplateKey,
        version: &str,
    ) -> Result<Option<TemplateVersion>> {
        let fetch = self.aws.template_version(&key, version);
        self.memos.borrowed_templates.get_if_found((key.clone(), version.into()), fetch).await
    }

    /// The version that another is to be derived from. Once read, it outlives its template, which a
    /// replacement may delete first.
    pub async fn source(
        &self,
        wanted: Option<TemplateRef>,
    ) -> std::result::Result<Option<TemplateSource>, Failure> {
        let Some(wanted) = wanted else { return Ok(None) };
        let found = self.memos.sources.get(wanted.clone(), self.aws.template_source(&wanted)).await;
        found.trying("read the imported template version")?.map(Some).ok_or(Failure::SourceVanished(wanted))
    }

    /// A group in the region, other than `own`, that uses the `template` right now.
    pub async fn other_user(&self, template: &str, own: &GroupId) -> Result<Option<GroupId>> {
        for cluster in self.aws.cluster_names().await? {
            let surveyed = self.groups(&cluster).await?;
            for name in self.aws.group_names(&cluster).await? {
                // A group never changes its template.
                let is_cleared = surveyed.get(&name).is_some_and(|group| !group.uses_template(template));
                let id = GroupId { cluster: cluster.clone(), name };
                if !is_cleared
                    && id != *own
                    && self.aws.group(&id).await?.is_some_and(|it| it.uses_template(template))
                {
                    return Ok(Some(id));
                }
            }
        }
        Ok(None)
    }

    /// The cluster's groups as they were before this run made any. EKS cannot search by tag.
    pub async fn groups(&self, cluster: &str) -> Result<Arc<Survey<Group>>> {
        let survey = async {
            let describe = |name: String| async move {
                match self.aws.group(&GroupId::new(cluster, &name)).await {
                    // A group that we may not read is not one that we made.
                    Err(error) if error.is_denied() => Ok(None),
                    other => other,
                }
            };
            let described = futures::stream::iter(self.aws.group_names(cluster).await?).map(describe);
            let groups: Vec<Option<Group>> = described.buffered(SURVEY_CONCURRENCY).try_collect().await?;
            Ok(Arc::new(groups.into_iter().flatten().collect()))
        };
        self.memos.groups.get(cluster.into(), survey).await
    }

    /// The region's templates that earlier runs built.
    pub async fn built_templates(&self) -> Result<Arc<Survey<Template>>> {
        let survey =
            async { Ok(Arc::new(Survey::from_iter(self.aws.templates_tagged(ownership::OWNER).await?))) };
        self.memos.built_templates.get((), survey).await
    }
}
