//! Who else depends on a template or a placement group. That we made it proves nothing of the kind.

use std::sync::Arc;

use eksnodes_aws::{Result, TemplateKey};
use eksnodes_model::cloud::{Group, OtherUsers, Template, TemplateUser};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership;
use futures::TryFutureExt;

use super::{Lookups, confirmed, if_readable};
use crate::failure::{Failure, Trying};

impl Lookups {
    /// For the template that was built for the group `own`, or `is_imported` with it.
    pub async fn other_users(
        &self,
        template: &Template,
        own: &GroupId,
        is_imported: bool,
    ) -> std::result::Result<OtherUsers, Failure> {
        let search = async {
            let of_template = match is_imported {
                true => self.current_users(&template.id, own).await?,
                false => self.listed_users(&template.id, own).await?,
            };
            let of_placement_group = match template.tags.get(ownership::PLACEMENT_GROUP) {
                Some(name) => self.placed_in(name, own).await?,
                None => None,
            };
            Ok(OtherUsers { of_template, of_placement_group })
        };
        Box::pin(search).await.trying("see who else uses the launch template")
    }

    /// The region's groups that use a template which another tool made, and may well have shared.
    pub(super) async fn current_users(&self, template: &str, own: &GroupId) -> Result<Vec<TemplateUser>> {
        let mut suspects = Vec::new();
        for cluster in self.aws.cluster_names().await? {
            let listed = self.groups(&cluster).await?;
            let mut names = self.aws.group_names(&cluster).await?;
            // A group never changes its template.
            names.retain(|name| listed.get(name).is_none_or(|group| group.uses_template(template)));
            suspects.extend(names.iter().map(|name| GroupId::new(&cluster, name)));
        }
        Ok([self.users_among(suspects, template, own).await?, self.self_managed_users(template).await?]
            .concat())
    }

    /// The same for a template that we made, from the listings alone and as far as IAM lets us look.
    /// A group that this run has made since names the template in its inputs, which Check notes.
    async fn listed_users(&self, template: &str, own: &GroupId) -> Result<Vec<TemplateUser>> {
        let names = async { if_readable(self.aws.cluster_names().await) };
        let mut clusters = self.memos.cluster_names.get((), names).await?;
        clusters.retain(|cluster| *cluster != own.cluster);
        let mut suspects = Vec::new();
        for cluster in clusters.iter().chain([&own.cluster]) {
            let listed = self.groups(cluster).await.map(Some);
            // Listing its own cluster is a permission that every resource needs.
            let listed = if *cluster == own.cluster { listed } else { if_readable(listed) }?;
            suspects.extend(listed.iter().flat_map(|listed| listed.users_of(template)).map(Group::id));
        }
        let self_managed = if_readable(self.self_managed_users(template).await)?;
        Ok([self.users_among(suspects, template, own).await?, self_managed].concat())
    }

    async fn self_managed_users(&self, template: &str) -> Result<Vec<TemplateUser>> {
        let all =
            self.memos.self_managed_users.get((), self.aws.self_managed_users().map_ok(Arc::new)).await?;
        Ok(all.get(template).cloned().unwrap_or_default())
    }

    async fn users_among(
        &self,
        suspects: Vec<GroupId>,
        template: &str,
        own: &GroupId,
    ) -> Result<Vec<TemplateUser>> {
        let mut users = Vec::new();
        for id in suspects.into_iter().filter(|id| id != own) {
            let in_use =
                confirmed(|| self.aws.group(&id), Option::is_some).await?.and_then(|group| group.template);
            users.extend(
                in_use
                    .filter(|in_use| in_use.id == template)
                    .map(|in_use| TemplateUser { name: id.to_string(), version: Some(in_use.version) }),
            );
        }
        Ok(users)
    }

    /// The cluster's other groups that are there now, each as this run first saw it. A group never changes its role.
    pub async fn siblings(&self, own: &GroupId) -> Result<Vec<Group>> {
        let mut siblings = Vec::new();
        for name in self.aws.group_names(&own.cluster).await?.into_iter().filter(|name| *name != own.name) {
            siblings.extend(if_readable(
                self.description(&GroupId::new(&own.cluster, &name)).await.map(|(_, it)| it),
            )?);
        }
        Ok(siblings)
    }

    /// Another group of the cluster that launches into the placement group, such as a successor.
    async fn placed_in(&self, placement_group: &str, own: &GroupId) -> Result<Option<GroupId>> {
        for group in self.siblings(own).await? {
            let (id, Some(in_use)) = (group.id(), group.template) else { continue };
            let version = self.user_template(TemplateKey::Id(in_use.id), &in_use.version.to_string()).await?;
            if version.is_some_and(|version| version.data.placement_group.as_deref() == Some(placement_group))
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }
}
