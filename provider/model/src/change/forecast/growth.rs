//! The nodes that could be added to a cluster, beside those of the groups that a run changes.

use std::collections::{BTreeMap, BTreeSet};

use super::offer::GPU;
use super::{Census, Prospect};
use crate::cloud::kubernetes::{TYPE_LABEL, Workload};
use crate::cloud::{Facts, FargateSelector, Group, Status, TemplateVersion};
use crate::eks::ownership::EKS_GROUP;
use crate::value::TextMap;

/// What AWS says of a cluster's means to grow.
#[derive(Default)]
pub struct Surroundings {
    /// Each with the version of its template, if that could be read.
    pub groups: Vec<(Group, Option<TemplateVersion>)>,
    /// The tags of the Auto Scaling groups that name the cluster.
    pub auto_scaling_groups: Vec<TextMap>,
    pub fargate: Vec<FargateSelector>,
    pub is_fargate_denied: bool,
    /// With the cluster, the groups' subnets, and the instance types of the groups and of all nodes.
    pub facts: Facts,
}

#[derive(Debug, Default)]
pub struct Growth {
    pub(super) groups: BTreeMap<String, Prospect>,
    /// What can add nodes that we know nothing of. Nothing can then be proved.
    unforeseen: Option<&'static str>,
    /// Those whose next pods get nodes of their own.
    on_fargate: BTreeSet<Workload>,
    /// Whether a device plugin offers each GPU several times over.
    pub(super) shares_gpus: bool,
    pub(super) gap: Option<String>,
}

impl Growth {
    pub fn of(
        Surroundings { groups, auto_scaling_groups, fargate, is_fargate_denied, facts }: &Surroundings,
        census: &Census,
    ) -> Self {
        // Pods are not to be moved on the strength of a group that may yet fail to come up.
        let is_up = |group: &Group| group.status != Status::Creating && !group.status.is_beyond_repair();
        let prospects = groups.iter().filter(|(group, _)| is_up(group));
        let is_self_managed = |tags: &TextMap| {
            !tags.contains_key(EKS_GROUP)
                && tags.keys().any(|key| key.starts_with("k8s.io/cluster-autoscaler/"))
        };
        let sources = [
            ("Auto Mode", facts.cluster.as_ref().is_some_and(|cluster| cluster.has_auto_mode)),
            ("Karpenter", census.has_karpenter),
            ("a self-managed group", auto_scaling_groups.iter().any(is_self_managed)),
        ];
        let gpus = |name: &String| Some(i64::from(facts.instance_types.get(name)?.as_ref()?.nvidia_gpus));
        let pods = census.homes.iter().flat_map(|home| home.movable_pods());
        Self {
            groups: prospects
                .map(|(group, version)| {
                    (group.name.clone(), Prospect::of_group(group, version.as_ref(), facts))
                })
                .collect(),
            unforeseen: sources.into_iter().find_map(|(source, is_there)| is_there.then_some(source)),
            on_fargate: pods
                .filter(|pod| fargate.iter().any(|it| it.selects(pod)))
                .map(|pod| pod.workload())
                .collect(),
            shares_gpus: census.homes.iter().any(|home| {
                home.node.allocatable.of(GPU)
                    > home.node.labels.get(TYPE_LABEL).and_then(gpus).unwrap_or_default()
            }),
            gap: is_fargate_denied.then(|| "Its Fargate profiles were not checked. Allow eks:ListFargateProfiles and eks:DescribeFargateProfile in IAM.".into()),
        }
    }

    /// What could add a node for this `workload` that we know nothing of.
    pub(super) fn unforeseen_for(&self, workload: &Workload) -> Option<&'static str> {
        self.on_fargate.contains(workload).then_some("Fargate").or(self.unforeseen)
    }

    /// For when AWS would not tell. `reason` says why, and the fix.
    pub fn unread(reason: &str) -> Self {
        let gap = Some(format!("Its other groups were not checked, since eksnodes {reason}"));
        Self { unforeseen: Some("a group that could not be read"), gap, ..Self::default() }
    }
}
