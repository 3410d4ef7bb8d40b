//! Looking at a group and its companions.

use std::time::Duration;

use eksnodes_aws::TemplateKey;
use eksnodes_model::cloud::{Group, Observed};
use eksnodes_model::eks::ami::Image;
use eksnodes_model::state::region_and_account;

use super::Run;
use crate::failure::{Failure, Trying};

const TIME_FOR_A_GLANCE: Duration = Duration::from_secs(10);
const READING: &str = "reading the group";

impl Run<'_> {
    /// Looks at the group, the template version that it uses, and its Auto Scaling group.
    /// Afterwards `observed.group` is `None` only if the group is truly gone.
    pub async fn observe(&mut self) -> Result<(), Failure> {
        self.observed = self.clock.race(READING, self.look()).await??;
        self.record();
        Ok(())
    }

    /// After a failure, a timeout or Cancel: the state should say what the group is now, if AWS
    /// will tell at once.
    pub async fn glance(&mut self) {
        if let Ok(Ok(observed)) = tokio::time::timeout(TIME_FOR_A_GLANCE, self.look()).await {
            self.observed = observed;
            self.record();
        }
    }

    /// Adds our template with all its versions, which only a plan needs.
    pub async fn observe_template(&mut self) -> Result<(), Failure> {
        let Some(id) = self.state.retained.built_template().map(|in_use| &in_use.id) else { return Ok(()) };
        let both = async { tokio::try_join!(self.aws().template(id), self.aws().template_versions(id)) };
        let (mut template, versions) =
            self.clock.race(READING, both).await?.trying("read the launch template")?;
        if let Some(template) = &mut template {
            template.versions = versions;
        }
        self.observed.template = template;
        self.record();
        Ok(())
    }

    /// Fills in `imageId`, which EKS does not tell. It is not worth failing for.
    pub async fn identify_image(&mut self) {
        let retained = &self.state.retained;
        if let (None, Image::Managed(ami_type), Some(version)) =
            (&self.state.image_id, retained.image, retained.version)
            && retained.release.is_some()
        {
            let lookup = self.lookups.stock_image(ami_type, version, retained.release.clone());
            let image = self.clock.race(READING, lookup).await;
            self.state.image_id = image.ok().and_then(Result::ok).flatten().map(|image| image.id);
        }
    }

    async fn look(&self) -> Result<Observed, Failure> {
        let Some(group) = self.find_group().await? else { return Ok(Observed::default()) };
        let mut observed = Observed::default();
        if let Some(in_use) = &group.template {
            let version = self
                .aws()
                .template_version(&TemplateKey::Id(in_use.id.clone()), &in_use.version.to_string())
                .await;
            observed.version_in_use = version.trying("read the launch template")?;
            if observed.version_in_use.is_none() && self.built {
                observed.template =
                    self.aws().template(&in_use.id).await.trying("read the launch template")?;
            }
        }
        if let Some(name) = &group.auto_scaling_group {
            observed.auto_scaling_group =
                self.aws().auto_scaling_group(name).await.trying("read the Auto Scaling group")?;
        }
        Ok(Observed { group: Some(group), ..observed })
    }

    /// The group that the state describes, and not a namesake. "Not found" from another region
    /// or account must not pass for "gone": the engine would forget a running group.
    async fn find_group(&self) -> Result<Option<Group>, Failure> {
        let Some((region, account)) = region_and_account(&self.state.arn) else {
            return self.aws().group(&self.id).await.trying("read the group");
        };
        let elsewhere = |what: &str, home: &str, here: &str| {
            Failure::Refused(format!(
                "node group {} is in {what} {home}, but the provider is set up for {here}. \
                 Point the provider back at {home}.",
                self.id
            ))
        };
        if region != self.aws().region() {
            return Err(elsewhere("region", region, self.aws().region()));
        }
        let group = self.aws().group(&self.id).await.trying("read the group")?;
        let group = group.filter(|group| group.arn == self.state.arn);
        if group.is_none() {
            let here = self.lookups.account().await.trying("make sure that the group is gone")?;
            if here != account {
                return Err(elsewhere("account", account, &here));
            }
        }
        Ok(group)
    }
}
