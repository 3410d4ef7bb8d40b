//! A cluster's objects and its means to grow, each read once for all the groups that ask.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use eksnodes_aws::TemplateKey;
use eksnodes_drain::persist;
use eksnodes_model::change::forecast::{Census, Growth, Objects, Surroundings};
use eksnodes_model::cloud::kubernetes::{BudgetScope, NodeScope, PodScope};
use eksnodes_model::cloud::{Facts, Group};
use eksnodes_model::plan::drain::Fault;
use futures::TryFutureExt;
use futures::future::{OptionFuture, join_all};

use super::Lookups;
use crate::failure::{Trying, kube_fault};

/// A preview is not to be kept waiting.
const PATIENCE: Duration = Duration::from_secs(5);

/// Why there is no census. The message has whole sentences, and the fix.
#[derive(Clone)]
pub struct NoCensus {
    pub fault: Fault,
    /// A drain, which reads only its own nodes' pods, is then still possible.
    pub is_too_large: bool,
}

impl Lookups {
    /// No older than `max_age`.
    pub async fn census(&self, cluster: &str, max_age: Duration) -> Result<Arc<Census>, NoCensus> {
        let census = async { persist(PATIENCE, || self.take_census(cluster)).await.map_err(NoCensus::from)? };
        self.memos.censuses.get(cluster, max_age, census).await
    }

    async fn take_census(&self, cluster: &str) -> Result<Result<Census, NoCensus>, Fault> {
        let api = self.kubernetes(cluster).await?.api;
        let (nodes, pods, budgets) =
            (api.nodes(NodeScope::Cluster), api.pods(PodScope::Cluster), api.budgets(BudgetScope::Cluster));
        match tokio::try_join!(nodes, pods, budgets, api.daemon_sets(), api.volumes()) {
            Ok((nodes, pods, budgets, daemon_sets, volumes)) => {
                Ok(Ok(Census::new(Objects { nodes, pods, budgets, daemon_sets, volumes })))
            }
            Err(error @ eksnodes_kube::Error::TooMany { .. }) => {
                let fault = Fault::lasting(format!("It is too large for a forecast: {error}."));
                Ok(Err(NoCensus { fault, is_too_large: true }))
            }
            Err(error) => {
                let fault = kube_fault(error);
                let message = format!(
                    "It cannot be listed: {} Check the cluster's health, and run again.",
                    fault.message
                );
                Err(Fault { message, ..fault })
            }
        }
    }

    pub async fn growth(
        &self,
        cluster: &str,
        census: &Census,
        max_age: Duration,
    ) -> Result<Arc<Growth>, Fault> {
        let growth = async {
            let found =
                self.surroundings(cluster, census).await.trying("look for nodes that could be added")?;
            Ok(Growth::of(&found, census))
        };
        self.memos.growths.get(cluster, max_age, growth).await
    }

    async fn surroundings(&self, cluster: &str, census: &Census) -> eksnodes_aws::Result<Surroundings> {
        let (groups, auto_scaling_groups, fargate, cluster) = tokio::try_join!(
            self.list(cluster, |id| async move { self.aws.group(&id).await }),
            self.aws.auto_scaling_groups_of(cluster),
            self.memos
                .denials
                .unless_denied("Fargate profiles", self.aws.fargate_selectors(cluster).map_ok(Some)),
            self.cluster_afresh(cluster)
        )?;
        // A group whose template cannot be read is taken to suit any pod.
        let with_version = async |group: Group| {
            let in_use = group.template.clone().map(|it| (TemplateKey::Id(it.id), it.version.to_string()));
            let version = OptionFuture::from(
                in_use.as_ref().map(|(key, version)| self.user_template(key.clone(), version)),
            );
            (group, version.await.and_then(Result::ok).flatten())
        };
        let groups = join_all(groups.into_iter().map(with_version)).await;
        let types = groups.iter().flat_map(|(group, version)| group.instance_types_with(version.as_ref()));
        let types = Vec::from_iter(BTreeSet::from_iter(types.chain(census.instance_types().cloned())));
        let subnets = groups.iter().flat_map(|(group, _)| group.subnets.clone()).collect();
        let (instance_types, subnets) = tokio::try_join!(self.instance_types(types), self.subnets(subnets))?;
        Ok(Surroundings {
            groups,
            auto_scaling_groups,
            is_fargate_denied: fargate.is_none(),
            fargate: fargate.unwrap_or_default(),
            facts: Facts { cluster, instance_types, subnets, ..Facts::default() },
        })
    }
}

impl From<Fault> for NoCensus {
    fn from(fault: Fault) -> Self {
        Self { fault, is_too_large: false }
    }
}
