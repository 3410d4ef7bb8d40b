//! Look-ups that groups share. Each is made once a run, also when many ask at the same moment.

mod census;
mod facts;
mod kubernetes;
mod listing;
mod memo;
mod observe;
mod patience;
mod users;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eksnodes_aws::{Aws, Result, SourceData, TemplateKey};
use eksnodes_model::change::forecast::{Census, Growth};
use eksnodes_model::cloud::{
    Cluster, Group, InstanceType, MachineImage, Reservation, Routes, StockImage, Subnet, Template,
    TemplateRef, TemplateUser, TemplateVersion,
};
use eksnodes_model::config::Kubernetes;
use eksnodes_model::eks::ami::AmiType;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::{Minor, ownership};
use eksnodes_model::lifecycle::rollout;
use eksnodes_model::plan::drain::Fault;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use tokio::time::Instant;

pub use self::census::NoCensus;
use self::kubernetes::Access;
use self::listing::Listing;
use self::memo::{BatchMemo, Denials, Memo, RecentMemo};
pub use self::patience::{confirmed, once_listed, patiently, until_answered};
use crate::failure::{Failure, Trying};

pub const LOOKING_UP: &str = "look up what the inputs refer to";
pub const READING: &str = "reading the group";
pub const CONSULTING: &str = "consulting AWS";
const LISTING_CONCURRENCY: usize = 8;

pub struct Lookups {
    pub aws: Aws,
    kubernetes: Kubernetes,
    memos: Memos,
}

#[derive(Default)]
struct Memos {
    account: Memo<(), String>,
    images: Memo<String, Option<MachineImage>>,
    withdrawals: Memo<String, bool>,
    vpc_cidrs: Memo<String, Vec<String>>,
    routes: Memo<String, Routes>,
    clusters: Memo<String, Option<Cluster>>,
    caller: Memo<(), String>,
    kubernetes: Memo<String, Access, Fault>,
    auto_scaling_group_names: Memo<GroupId, Option<String>>,
    instance_types: BatchMemo<InstanceType>,
    sized_types: Memo<(i32, i64), Arc<BTreeMap<String, InstanceType>>>,
    offerings: BatchMemo<BTreeSet<String>>,
    subnets: BatchMemo<Subnet>,
    security_groups: BatchMemo<()>,
    snapshots: BatchMemo<i32>,
    denials: Denials,
    placement_strategies: Memo<String, Option<String>>,
    reservations: Memo<String, Option<(Reservation, String)>>,
    stock_images: Memo<(AmiType, Minor, Option<String>), Option<StockImage>>,
    user_templates: Memo<(TemplateKey, String), Option<TemplateVersion>>,
    sources: Memo<TemplateRef, Option<SourceData>>,
    censuses: RecentMemo<Census, NoCensus>,
    growths: RecentMemo<Growth, Fault>,
    self_managed_users: Memo<(), Arc<BTreeMap<String, Vec<TemplateUser>>>>,
    cluster_names: Memo<(), Vec<String>>,
    descriptions: Memo<GroupId, (Instant, Option<Group>)>,
    groups: Memo<String, Arc<Listing<Group>>>,
    fresh_groups: Memo<String, Arc<[Group]>>,
    rests: Memo<GroupId, ()>,
    built_templates: Memo<(), Arc<Listing<Template>>>,
}

impl Lookups {
    pub fn new(aws: Aws, kubernetes: Kubernetes) -> Self {
        Self { aws, kubernetes, memos: Memos::default() }
    }

    pub async fn subnets(&self, ids: BTreeSet<String>) -> Result<BTreeMap<String, Option<Subnet>>> {
        self.memos.subnets.get(Vec::from_iter(ids), |ids| async move { self.aws.subnets(&ids).await }).await
    }

    async fn instance_types(&self, names: Vec<String>) -> Result<BTreeMap<String, Option<InstanceType>>> {
        self.memos
            .instance_types
            .get(names, |names| async move { self.aws.instance_types(&names).await })
            .await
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

    /// Whether AWS has taken back its image of this name. If IAM will not let us look, it has not.
    pub async fn is_withdrawn(&self, name: &str) -> Result<bool> {
        let is_there = confirmed(|| self.aws.publishes_image(name), |is_there| *is_there);
        let is_gone = self.memos.withdrawals.get(name.into(), is_there.map_ok(|is_there| !is_there));
        self.memos.denials.unless_denied("images", is_gone).await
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

    pub async fn user_template(&self, key: TemplateKey, version: &str) -> Result<Option<TemplateVersion>> {
        let fetch = self.aws.template_version(&key, version);
        self.memos.user_templates.get_if_found((key.clone(), version.into()), fetch).await
    }

    /// The version that another is to be derived from. Once read, it outlives its template, which a
    /// replacement may delete first.
    pub async fn source(
        &self,
        wanted: Option<TemplateRef>,
    ) -> std::result::Result<Option<SourceData>, Failure> {
        let Some(wanted) = wanted else { return Ok(None) };
        let found = self
            .memos
            .sources
            .get(wanted.clone(), confirmed(|| self.aws.template_source(&wanted), Option::is_some))
            .await;
        found.trying("read the imported template version")?.map(Some).ok_or(Failure::SourceVanished(wanted))
    }

    pub async fn auto_scaling_group_name(&self, id: &GroupId) -> Result<Option<String>> {
        let fetch = || async { Ok(self.aws.group(id).await?.and_then(|group| group.auto_scaling_group)) };
        self.memos.auto_scaling_group_names.get_if_found(id.clone(), confirmed(fetch, Option::is_some)).await
    }

    /// The group as this run first saw it, and when that was.
    async fn description(&self, id: &GroupId) -> Result<(Instant, Option<Group>)> {
        let fetch = confirmed(|| self.aws.group(id), Option::is_some).map_ok(|group| (Instant::now(), group));
        self.memos.descriptions.get(id.clone(), fetch).await
    }

    /// The cluster's groups as they were before this run made any. EKS cannot search by tag.
    pub async fn groups(&self, cluster: &str) -> Result<Arc<Listing<Group>>> {
        let describe = |id| async move { self.description(&id).await.map(|(_, group)| group) };
        let listing = self.list(cluster, describe).map_ok(|groups| Arc::new(Listing::from_iter(groups)));
        self.memos.groups.get(cluster.into(), listing).await
    }

    /// The same as they are now. Those who ask together share the answer.
    pub async fn groups_afresh(&self, cluster: &str) -> Result<Arc<[Group]>> {
        self.memos.fresh_groups.forget(&cluster.into());
        self.groups_at_the_end(cluster).await
    }

    /// One listing for all the removals of a run, which come after its updates.
    pub async fn groups_at_the_end(&self, cluster: &str) -> Result<Arc<[Group]>> {
        let listing = self.list(cluster, |id| async move { self.aws.group(&id).await });
        self.memos.fresh_groups.get(cluster.into(), listing.map_ok(Arc::from)).await
    }

    async fn list<F>(&self, cluster: &str, describe: impl Fn(GroupId) -> F) -> Result<Vec<Group>>
    where
        F: Future<Output = Result<Option<Group>>>,
    {
        let names = self.aws.group_names(cluster).await?;
        // A group that we may not read, or that has not even an ARN, is not one that we made.
        let described =
            Vec::from_iter(names.iter().map(|name| describe(GroupId::new(cluster, name)).map(if_readable)));
        let groups: Vec<_> =
            futures::stream::iter(described).buffered(LISTING_CONCURRENCY).try_collect().await?;
        Ok(groups.into_iter().flatten().collect())
    }

    /// Ends once EKS has finished what it is doing to the group's nodes.
    pub async fn rest(&self, id: GroupId) -> Result<()> {
        let is_at_rest = || async {
            Ok((!self.aws.group(&id).await?.is_some_and(|it| rollout::is_busy(&it))).then_some(()))
        };
        self.memos.rests.get(id.clone(), until_answered(is_at_rest)).await
    }

    /// Ends once the cluster is no longer being created or updated.
    pub async fn idle_cluster(&self, name: &str) -> std::result::Result<(), Failure> {
        let is_idle =
            || async { Ok((!self.cluster_afresh(name).await?.is_some_and(|it| it.is_busy())).then_some(())) };
        until_answered(is_idle).await.trying("follow EKS's progress")
    }

    /// The region's templates that earlier runs built.
    pub async fn built_templates(&self) -> Result<Arc<Listing<Template>>> {
        let listing =
            async { Ok(Arc::new(Listing::from_iter(self.aws.templates_tagged(ownership::OWNER).await?))) };
        self.memos.built_templates.get((), listing).await
    }
}

fn if_readable<T: Default>(result: Result<T>) -> Result<T> {
    result.or_else(
        |error| if error.is_denied() || error.is_incomplete() { Ok(T::default()) } else { Err(error) },
    )
}
