//! The Auto Scaling group that EKS makes for a node group.

use std::collections::BTreeMap;

use aws_sdk_autoscaling::Client;
use aws_sdk_autoscaling::config::Builder;
use aws_sdk_autoscaling::config::retry::RetryConfig;
use aws_sdk_autoscaling::error::SdkError;
use aws_sdk_autoscaling::types::builders::TagBuilder;
use aws_sdk_autoscaling::types::{Filter, LifecycleState, Tag};
use eksnodes_model::cloud::{AutoScalingGroup, Instance, MapChange, TemplateUser};
use eksnodes_model::eks::ownership::EKS_GROUP;
use eksnodes_model::plan::drain::hold::Write;
use eksnodes_model::value::TextMap;

use crate::error::Result;
use crate::{Aws, unless_empty};

const MOST_TAGS_PER_CALL: usize = 25;

impl Aws {
    pub async fn auto_scaling_group(&self, name: &str) -> Result<Option<AutoScalingGroup>> {
        let send = |autoscaling: &Client| {
            autoscaling.describe_auto_scaling_groups().auto_scaling_group_names(name).send()
        };
        let answer = self.autoscaling.call("autoscaling:DescribeAutoScalingGroups", send).await?;
        Ok(answer.auto_scaling_groups().first().map(|group| {
            let in_service =
                group.instances().iter().filter(|i| i.lifecycle_state() == Some(&LifecycleState::InService));
            let propagated = group.tags().iter().filter(|tag| tag.propagate_at_launch == Some(true));
            AutoScalingGroup {
                name: name.into(),
                desired: group.desired_capacity().unwrap_or_default(),
                in_service: in_service.count().try_into().unwrap_or(i32::MAX),
                instances: group.instances().iter().filter_map(counted).collect(),
                ending: group.instances().iter().filter_map(ending).collect(),
                tags: tags(group),
                propagated: propagated.filter_map(|tag| tag.key.clone()).collect(),
                suspended: group
                    .suspended_processes()
                    .iter()
                    .filter_map(|process| process.process_name.clone())
                    .collect(),
            }
        }))
    }

    /// The tags of each Auto Scaling group that Kubernetes or its autoscaler would take for this cluster's.
    pub async fn auto_scaling_groups_of(&self, cluster: &str) -> Result<Vec<TextMap>> {
        let keys = ["kubernetes.io/cluster", "k8s.io/cluster-autoscaler"]
            .map(|prefix| format!("{prefix}/{cluster}"));
        let list = |autoscaling: &Client| {
            let filter = Filter::builder().name("tag-key").set_values(Some(keys.to_vec())).build();
            autoscaling
                .describe_auto_scaling_groups()
                .filters(filter)
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        Ok(self
            .autoscaling
            .call("autoscaling:DescribeAutoScalingGroups", list)
            .await?
            .iter()
            .map(tags)
            .collect())
    }

    /// The region's Auto Scaling groups that are not EKS's, by the id of each template that they launch from.
    pub async fn self_managed_users(&self) -> Result<BTreeMap<String, Vec<TemplateUser>>> {
        let list = |autoscaling: &Client| {
            let mut groups = autoscaling.describe_auto_scaling_groups().into_paginator().items().send();
            // There may be thousands, so only a page of them is held at a time.
            async move {
                let mut users = BTreeMap::<_, Vec<_>>::new();
                while let Some(group) = groups.try_next().await? {
                    for (template, user) in
                        template_users(&group).filter(|_| !tags(&group).contains_key(EKS_GROUP))
                    {
                        users.entry(template).or_default().push(user);
                    }
                }
                Ok::<_, SdkError<_, _>>(users)
            }
        };
        self.autoscaling.call("autoscaling:DescribeAutoScalingGroups", list).await
    }

    /// Removes first, to make room under the limit of 50. The tags do not spread to instances:
    /// only later ones would get them, and the nodes would differ.
    pub async fn tag_auto_scaling_group(&self, name: &str, change: &MapChange) -> Result<()> {
        self.write_tags(name, change, false).await
    }

    /// For a drain's hold, and its note.
    pub async fn write_hold(&self, name: &str, write: &Write) -> Result<()> {
        match write {
            Write::Tag(change) => self.write_tags(name, change, false).await,
            Write::Propagate(change) => self.write_tags(name, change, true).await,
            Write::Suspend(process) => self.suspend_and_resume(name, &[process.to_string()], &[]).await,
            Write::Resume(process) => self.suspend_and_resume(name, &[], &[process.to_string()]).await,
        }
    }

    async fn write_tags(&self, name: &str, change: &MapChange, propagates: bool) -> Result<()> {
        let tag =
            |key: &String| Tag::builder().resource_id(name).resource_type("auto-scaling-group").key(key);
        for keys in change.remove.chunks(MOST_TAGS_PER_CALL) {
            let send = |autoscaling: &Client| {
                autoscaling
                    .delete_tags()
                    .set_tags(unless_empty(keys.iter().map(tag).map(TagBuilder::build)))
                    .send()
            };
            self.autoscaling.call("autoscaling:DeleteTags", send).await?;
        }
        let set: Vec<Tag> = change
            .set
            .iter()
            .map(|(key, value)| tag(key).value(value).propagate_at_launch(propagates).build())
            .collect();
        for tags in set.chunks(MOST_TAGS_PER_CALL) {
            let send =
                |autoscaling: &Client| autoscaling.create_or_update_tags().set_tags(Some(tags.into())).send();
            self.autoscaling.call("autoscaling:CreateOrUpdateTags", send).await?;
        }
        Ok(())
    }

    /// An empty list makes no call, since to AWS it would mean every process.
    pub async fn suspend_and_resume(&self, name: &str, suspend: &[String], resume: &[String]) -> Result<()> {
        if let processes @ Some(_) = unless_empty(suspend.iter().cloned()) {
            let send = |autoscaling: &Client| {
                autoscaling
                    .suspend_processes()
                    .auto_scaling_group_name(name)
                    .set_scaling_processes(processes)
                    .send()
            };
            self.autoscaling.call("autoscaling:SuspendProcesses", send).await?;
        }
        if let processes @ Some(_) = unless_empty(resume.iter().cloned()) {
            let send = |autoscaling: &Client| {
                autoscaling
                    .resume_processes()
                    .auto_scaling_group_name(name)
                    .set_scaling_processes(processes)
                    .send()
            };
            self.autoscaling.call("autoscaling:ResumeProcesses", send).await?;
        }
        Ok(())
    }

    /// Also lowers its group's desired size by one. It is sent once: a repeat after a lost reply could lower it twice.
    pub async fn end_instance(&self, id: &str) -> Result<()> {
        let send = |autoscaling: &Client| {
            let request = autoscaling.terminate_instance_in_auto_scaling_group().instance_id(id);
            let once = Builder::default().retry_config(RetryConfig::disabled());
            request.should_decrement_desired_capacity(true).customize().config_override(once).send()
        };
        self.autoscaling.call("autoscaling:TerminateInstanceInAutoScalingGroup", send).await.map(drop)
    }
}

fn template_users(
    group: &aws_sdk_autoscaling::types::AutoScalingGroup,
) -> impl Iterator<Item = (String, TemplateUser)> {
    let mixed = group.mixed_instances_policy().and_then(|policy| policy.launch_template());
    let overrides =
        mixed.into_iter().flat_map(|it| it.overrides()).map(|it| it.launch_template_specification());
    let templates = [group.launch_template(), mixed.and_then(|it| it.launch_template_specification())];
    templates.into_iter().chain(overrides).flatten().filter_map(|template| {
        let name = format!("the Auto Scaling group {}", group.auto_scaling_group_name()?);
        let version = template.version().and_then(|number| number.parse().ok());
        Some((template.launch_template_id.clone()?, TemplateUser { name, version }))
    })
}

fn tags(group: &aws_sdk_autoscaling::types::AutoScalingGroup) -> TextMap {
    group
        .tags()
        .iter()
        .filter_map(|tag| Some((tag.key()?.into(), tag.value().unwrap_or_default().into())))
        .collect()
}

fn counted(instance: &aws_sdk_autoscaling::types::Instance) -> Option<Instance> {
    let state = instance.lifecycle_state()?.as_str();
    let (id, zone) =
        (instance.instance_id()?.into(), instance.availability_zone().unwrap_or_default().into());
    let is_protected = instance.protected_from_scale_in == Some(true);
    (state == "InService" || state.starts_with("Pending")).then_some(Instance { id, zone, is_protected })
}

fn ending(instance: &aws_sdk_autoscaling::types::Instance) -> Option<String> {
    instance
        .instance_id
        .clone()
        .filter(|_| instance.lifecycle_state().is_some_and(|it| it.as_str().starts_with("Terminat")))
}
