//! Look-ups that groups share. Each is made once a run, also when many ask at the same moment.

use std::sync::Arc;

use eksnodes_aws::{Aws, Result, TemplateKey};
use eksnodes_model::ami::AmiType;
use eksnodes_model::facts::{Cluster, Facts, InstanceType, MachineImage, StockImage, Zone};
use eksnodes_model::naming::{self, GroupId};
use eksnodes_model::observed::{Group, Template, TemplateVersion};
use eksnodes_model::{Draft, Minor, Prior, Subject, ownership};
use futures::{StreamExt, TryStreamExt};

use crate::failure::{Failure, Trying};
use crate::memo::{BatchMemo, Memo};

const SURVEY_CONCURRENCY: usize = 8;

pub struct Lookups {
    pub aws: Aws,
    account: Memo<(), String>,
    images: Memo<String, Option<MachineImage>>,
    vpc_cidrs: Memo<String, Vec<String>>,
    clusters: Memo<String, Option<Cluster>>,
    instance_types: BatchMemo<InstanceType>,
    subnets: BatchMemo<Zone>,
    stock_images: Memo<(AmiType, Minor, Option<String>), Option<StockImage>>,
    borrowed_templates: Memo<(TemplateKey, String), Option<TemplateVersion>>,
    groups: Memo<String, Arc<[Group]>>,
    built_templates: Memo<(), Arc<[Template]>>,
}

impl Lookups {
    pub fn new(aws: Aws) -> Self {
        Self {
            aws,
            account: Memo::default(),
            images: Memo::default(),
            vpc_cidrs: Memo::default(),
            clusters: Memo::default(),
            instance_types: BatchMemo::default(),
            subnets: BatchMemo::default(),
            stock_images: Memo::default(),
            borrowed_templates: Memo::default(),
            groups: Memo::default(),
            built_templates: Memo::default(),
        }
    }

    /// Everything that the known inputs refer to.
    pub async fn facts(&self, draft: &Draft, prior: Prior<'_>) -> std::result::Result<Facts, Failure> {
        self.gather(draft, prior).await.trying("look up what the inputs refer to")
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
            facts.vpc_cidrs = self.vpc_cidrs.get(vpc.clone(), self.aws.vpc_cidrs(&vpc)).await?;
        }
        let subject = Subject { draft, facts: &facts, prior };
        let known_so_far = |input| draft.known_part::<Vec<String>>(input).unwrap_or_default();
        let types = subject.instance_types().unwrap_or_else(|_| known_so_far("instanceTypes"));
        let subnets = subject.subnets().map_or_else(|_| known_so_far("subnetIds"), Vec::from_iter);
        (facts.instance_types, facts.subnets) = tokio::try_join!(
            self.instance_types.get(types, |names| async move { self.aws.instance_types(&names).await }),
            self.subnets.get(subnets, |ids| async move { self.aws.subnets(&ids).await }),
        )?;
        if let Some((ami_type, version, release)) = (Subject { draft, facts: &facts, prior }).image_wanted() {
            let mut image = self.stock_image(ami_type, version, release.clone()).await?;
            // A replacement keeps its predecessor's release only while AWS still publishes it.
            if image.is_none() && release.is_some() && draft.is_unset("releaseVersion") {
                image = self.stock_image(ami_type, version, None).await?;
            }
            facts.stock_image = Some(image);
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
        match draft.known_part("clusterName").filter(|_| !facts.cluster.as_ref().is_some_and(is_ready)) {
            Some(name) => {
                self.clusters.forget(&name);
                self.facts(draft, prior).await
            }
            None => Ok(facts),
        }
    }

    pub async fn image(&self, id: &str) -> Result<Option<MachineImage>> {
        self.images.get(id.into(), self.aws.image(id)).await
    }

    pub async fn account(&self) -> Result<String> {
        self.account.get((), self.aws.account()).await
    }

    pub async fn cluster(&self, name: &str) -> Result<Option<Cluster>> {
        self.clusters.get(name.into(), self.aws.cluster(name)).await
    }

    /// For a cluster that this very deployment may have created or upgraded since we looked.
    pub async fn cluster_afresh(&self, name: &str) -> Result<Option<Cluster>> {
        self.clusters.forget(&name.into());
        self.cluster(name).await
    }

    pub async fn stock_image(
        &self,
        kind: AmiType,
        version: Minor,
        release: Option<String>,
    ) -> Result<Option<StockImage>> {
        self.stock_images
            .get((kind, version, release.clone()), self.aws.stock_image(kind, version, release.as_deref()))
            .await
    }

    /// A template that is missing may yet be made by this deployment, so that answer is not kept.
    pub async fn borrowed_template(
        &self,
        key: TemplateKey,
        version: &str,
    ) -> Result<Option<TemplateVersion>> {
        let memo_key = (key.clone(), version.to_owned());
        let found =
            self.borrowed_templates.get(memo_key.clone(), self.aws.template_version(&key, version)).await?;
        if found.is_none() {
            self.borrowed_templates.forget(&memo_key);
        }
        Ok(found)
    }

    /// The cluster's groups as they were before this run made any. EKS cannot search by tag.
    pub async fn groups(&self, cluster: &str) -> Result<Arc<[Group]>> {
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
            Ok(groups.into_iter().flatten().collect())
        };
        self.groups.get(cluster.into(), survey).await
    }

    /// The region's templates that earlier runs built.
    pub async fn built_templates(&self) -> Result<Arc<[Template]>> {
        self.built_templates
            .get((), async { Ok(self.aws.templates_tagged(ownership::OWNER).await?.into()) })
            .await
    }
}
