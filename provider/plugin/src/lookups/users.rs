//! Who else depends on a template or a placement group. That we made it proves nothing of the kind.

use eksnodes_aws::{Result, TemplateKey};
use eksnodes_model::cloud::{Group, OtherUsers, Template};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership;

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
    pub(super) async fn current_users(&self, template: &str, own: &GroupId) -> Result<Vec<(GroupId, i64)>> {
        let mut suspects = Vec::new();
        for cluster in self.aws.cluster_names().await? {
            let listed = self.groups(&cluster).await?;
            let mut names = self.aws.group_names(&cluster).await?;
            // A group never changes its template.
            names.retain(|name| listed.get(name).is_none_or(|group| group.uses_template(template)));
            suspects.extend(names.iter().map(|name| GroupId::new(&cluster, name)));
        }
        self.users_among(suspects, template, own).await
    }

    /// The same for a template that we made, from the listings alone and as far as IAM lets us look.
    /// A group that this run has made since names the template in its inputs, which Check notes.
    async fn listed_users(&self, template: &str, own: &GroupId) -> Result<Vec<(GroupId, i64)>> {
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
        self.users_among(suspects, template, own).await
    }

    async fn users_among(
        &self,
        suspects: Vec<GroupId>,
        template: &str,
        own: &GroupId,
    ) -> Result<Vec<(GroupId, i64)>> {
        let mut users = Vec::new();
        for id in suspects.into_iter().filter(|id| id != own) {
            let in_use =
                confirmed(|| self.aws.group(&id), Option::is_some).await?.and_then(|group| group.template);
            users.extend(in_use.filter(|in_use| in_use.id == template).map(|in_use| (id, in_use.version)));
        }
        Ok(users)
    }

    /// Whether the cluster uses a config map, and no group is left to keep the role of the `deleted` one in it.
    pub async fn has_left_the_config_map(&self, deleted: &Group) -> Result<bool> {
        if !self.cluster(&deleted.cluster).await?.is_some_and(|cluster| cluster.uses_config_map) {
            return Ok(false);
        }
        for name in
            self.aws.group_names(&deleted.cluster).await?.into_iter().filter(|name| *name != deleted.name)
        {
            let (_, other) = self.description(&GroupId::new(&deleted.cluster, &name)).await?;
            if other.is_some_and(|other| other.role == deleted.role) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Another group of the cluster that launches into the placement group, such as a successor.
    async fn placed_in(&self, placement_group: &str, own: &GroupId) -> Result<Option<GroupId>> {
        for name in self.aws.group_names(&own.cluster).await?.into_iter().filter(|name| *name != own.name) {
            let id = GroupId::new(&own.cluster, &name);
            let group = if_readable(self.description(&id).await.map(|(_, group)| group))?;
            let Some(in_use) = group.and_then(|group| group.template) else { continue };
            let version = self.user_template(TemplateKey::Id(in_use.id), &in_use.version.to_string()).await?;
            if version.is_some_and(|version| version.data.placement_group.as_deref() == Some(placement_group))
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }
}
