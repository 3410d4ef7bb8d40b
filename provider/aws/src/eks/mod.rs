//! EKS's calls. The SDK gives each write an idempotency token, which covers its own retries.

mod answers;
mod requests;

use aws_sdk_eks::Client;
use aws_sdk_eks::error::SdkError;
use eksnodes_model::cloud::{
    Cluster, ConfigChange, FargateSelector, Group, GroupSpec, ManagedImage, MapChange, Progress, TemplateRef,
    Update,
};
use eksnodes_model::eks::naming::GroupId;

use crate::error::{During, Result, found};
use crate::{Aws, unless_empty};

impl Aws {
    pub async fn cluster(&self, name: &str) -> Result<Option<Cluster>> {
        const CALL: &str = "eks:DescribeCluster";
        let answer = found(self.eks.call(CALL, |eks| eks.describe_cluster().name(name).send()).await)?;
        answer.map(|answer| answers::cluster(answer.cluster, CALL)).transpose()
    }

    pub async fn cluster_names(&self) -> Result<Vec<String>> {
        let list = |eks: &Client| eks.list_clusters().into_paginator().items().send().try_collect();
        self.eks.call("eks:ListClusters", list).await
    }

    pub async fn group_names(&self, cluster: &str) -> Result<Vec<String>> {
        let list = |eks: &Client| {
            eks.list_nodegroups().cluster_name(cluster).into_paginator().items().send().try_collect()
        };
        Ok(found(self.eks.call("eks:ListNodegroups", list).await)?.unwrap_or_default())
    }

    /// Those of the cluster's active profiles.
    pub async fn fargate_selectors(&self, cluster: &str) -> Result<Vec<FargateSelector>> {
        let list = |eks: &Client| {
            eks.list_fargate_profiles().cluster_name(cluster).into_paginator().items().send().try_collect()
        };
        let mut selectors = Vec::new();
        for name in found(self.eks.call("eks:ListFargateProfiles", list).await)?.unwrap_or_default() {
            let send = |eks: &Client| {
                eks.describe_fargate_profile().cluster_name(cluster).fargate_profile_name(&name).send()
            };
            let answer = found(self.eks.call("eks:DescribeFargateProfile", send).await)?;
            selectors.extend(
                answer.and_then(|it| it.fargate_profile).into_iter().flat_map(answers::fargate_selectors),
            );
        }
        Ok(selectors)
    }

    pub async fn group(&self, id: &GroupId) -> Result<Option<Group>> {
        const CALL: &str = "eks:DescribeNodegroup";
        let send =
            |eks: &Client| eks.describe_nodegroup().cluster_name(&id.cluster).nodegroup_name(&id.name).send();
        let answer = self.eks.in_turn(send).await.map(|answer| answer.nodegroup);
        let unread =
            answer.as_ref().err().and_then(SdkError::raw_response).filter(|it| it.status().is_success());
        if let Some(group) = unread.and_then(|reply| answers::salvaged(reply.body().bytes()?)) {
            return answers::group(Some(group), id, CALL).map(Some);
        }
        found(answer.during(CALL))?.map(|group| answers::group(group, id, CALL)).transpose()
    }

    pub async fn create_group(&self, group: &GroupSpec, template: Option<&TemplateRef>) -> Result<Group> {
        const CALL: &str = "eks:CreateNodegroup";
        let image = group.image.as_ref();
        let send = |eks: &Client| {
            eks.create_nodegroup()
                .cluster_name(&group.id.cluster)
                .nodegroup_name(&group.id.name)
                .node_role(&group.role)
                .set_subnets(unless_empty(group.subnets.iter().cloned()))
                .capacity_type(group.capacity_type.as_str().into())
                .set_instance_types(unless_empty(group.instance_types.iter().cloned()))
                .set_ami_type(image.map(|image| image.ami_type.as_str().into()))
                .set_version(image.map(|image| image.version.to_string()))
                .set_release_version(image.and_then(|image| image.release.clone()))
                .set_disk_size(group.disk_size)
                .set_remote_access(group.remote_access.as_ref().map(requests::remote_access))
                .set_launch_template(template.map(requests::template))
                .scaling_config(requests::scaling(group.size.min, group.size.max, Some(group.size.desired)))
                .set_labels(unless_empty(group.labels.clone()))
                .set_taints(unless_empty(group.taints.iter().map(requests::taint)))
                .set_update_config(group.update_config.as_ref().map(requests::update_config))
                .set_node_repair_config(group.node_repair_config.as_ref().map(requests::node_repair))
                .set_warm_pool_config(group.warm_pool_config.as_ref().map(requests::warm_pool))
                .set_tags(unless_empty(group.tags.clone()))
                .send()
        };
        answers::group(self.eks.call(CALL, send).await?.nodegroup, &group.id, CALL)
    }

    pub async fn configure_group(&self, id: &GroupId, change: &ConfigChange) -> Result<Update> {
        const CALL: &str = "eks:UpdateNodegroupConfig";
        let send = |eks: &Client| {
            eks.update_nodegroup_config()
                .cluster_name(&id.cluster)
                .nodegroup_name(&id.name)
                .set_scaling_config(
                    change.scaling.map(|size| requests::scaling(size.min, size.max, size.desired)),
                )
                .set_labels(change.labels.as_ref().map(requests::labels))
                .set_taints(requests::taints(&change.taints_to_set, &change.taints_to_remove))
                .set_update_config(change.update_config.as_ref().map(requests::update_config))
                .set_node_repair_config(change.node_repair_config.as_ref().map(requests::node_repair))
                .set_warm_pool_config(change.warm_pool_config.as_ref().map(requests::warm_pool))
                .send()
        };
        answers::update(self.eks.call(CALL, send).await?.update, CALL)
    }

    pub async fn roll_group(
        &self,
        id: &GroupId,
        image: Option<&ManagedImage>,
        template: Option<&TemplateRef>,
        force: bool,
    ) -> Result<Update> {
        const CALL: &str = "eks:UpdateNodegroupVersion";
        let send = |eks: &Client| {
            eks.update_nodegroup_version()
                .cluster_name(&id.cluster)
                .nodegroup_name(&id.name)
                .set_version(image.map(|image| image.version.to_string()))
                .set_release_version(image.and_then(|image| image.release.clone()))
                .set_launch_template(template.map(requests::template))
                .force(force)
                .send()
        };
        answers::update(self.eks.call(CALL, send).await?.update, CALL)
    }

    pub async fn update(&self, id: &GroupId, update_id: &str) -> Result<Update> {
        const CALL: &str = "eks:DescribeUpdate";
        let send = |eks: &Client| {
            eks.describe_update().name(&id.cluster).nodegroup_name(&id.name).update_id(update_id).send()
        };
        answers::update(self.eks.call(CALL, send).await?.update, CALL)
    }

    /// EKS lists only ids, in no stated order, so this can take a call for every past update.
    pub async fn running_update(&self, id: &GroupId) -> Result<Option<Update>> {
        let list = |eks: &Client| {
            let request = eks.list_updates().name(&id.cluster).nodegroup_name(&id.name);
            request.into_paginator().items().send().try_collect()
        };
        let ids = self.eks.call("eks:ListUpdates", list).await?;
        // The newest is likely at one end or the other.
        let mut ids = std::collections::VecDeque::from(ids);
        while let Some(next) = if ids.len() % 2 == 0 { ids.pop_front() } else { ids.pop_back() } {
            let update = self.update(id, &next).await?;
            // A new status may be how an update ended long ago, and a wait for that would never end.
            if update.progress == Progress::Running && update.new_status.is_none() {
                return Ok(Some(update));
            }
        }
        Ok(None)
    }

    /// Removes first, to make room under the limit of 50.
    pub async fn tag_group(&self, arn: &str, change: &MapChange) -> Result<()> {
        if let Some(keys) = unless_empty(change.remove.clone()) {
            let send = |eks: &Client| eks.untag_resource().resource_arn(arn).set_tag_keys(Some(keys)).send();
            self.eks.call("eks:UntagResource", send).await?;
        }
        if let Some(tags) = unless_empty(change.set.clone()) {
            let send = |eks: &Client| eks.tag_resource().resource_arn(arn).set_tags(Some(tags)).send();
            self.eks.call("eks:TagResource", send).await?;
        }
        Ok(())
    }

    /// Starts the deletion. A group that is already gone is no error.
    pub async fn delete_group(&self, id: &GroupId) -> Result<()> {
        let send =
            |eks: &Client| eks.delete_nodegroup().cluster_name(&id.cluster).nodegroup_name(&id.name).send();
        match self.eks.in_turn(send).await {
            // It was accepted, in a whole reply whose description of the group we have no need of.
            Err(SdkError::ServiceError(unread)) if unread.raw().status().is_success() => Ok(()),
            answer => found(answer.during("eks:DeleteNodegroup")).map(drop),
        }
    }
}
