//! Looking at a group, its launch template and its Auto Scaling group.

use std::time::Duration;

use eksnodes_aws::TemplateKey;
use eksnodes_model::cloud::{Group, Observed, Template, TemplateVersion};
use eksnodes_model::eks::ami::Image;
use eksnodes_model::state::{LiveGroup, State, TemplateOwner, region_and_account};

use super::{Lookups, confirmed};
use crate::failure::{Failure, Trying};

/// How long a description from the listing will do for a refresh.
const RECENT: Duration = Duration::from_secs(30);

impl Lookups {
    /// Afterwards `live` has no group only if the group is truly gone.
    pub async fn observe(&self, live: &mut LiveGroup) -> Result<(), Failure> {
        let look = || async {
            let group = self.find_group(live).await?;
            Box::pin(self.look(group, live.template_owner)).await
        };
        live.observed = confirmed(look, Observed::is_whole).await?.into();
        live.record();
        Ok(())
    }

    /// The same for a refresh, which lists the cluster's groups too and need not describe each twice.
    /// News that would make the next run disturb the nodes is read again.
    pub async fn observe_for_refresh(&self, live: &mut LiveGroup) -> Result<(), Failure> {
        let LiveGroup { id, state, template_owner, .. } = &*live;
        if region_and_account(&state.arn).is_some_and(|(region, _)| region == self.aws.region()) {
            let (when, group) = self.description(id).await.trying("read the group")?;
            let group = group.filter(|group| group.arn == state.arn && when.elapsed() < RECENT);
            let mut seen =
                LiveGroup { observed: self.look(group, *template_owner).await?.into(), ..live.clone() };
            seen.record();
            let nodes = |state: &State| {
                (state.retained.template.clone(), state.retained.release.clone(), state.status)
            };
            if seen.observed.is_whole() && nodes(&seen.state) == nodes(state) {
                *live = seen;
                return Ok(());
            }
        }
        self.observe(live).await
    }

    /// Adds our template with all its versions, which only a plan needs.
    pub async fn observe_template(&self, live: &mut LiveGroup) -> Result<(), Failure> {
        let Some(in_use) = live.state.retained.built_template() else { return Ok(()) };
        let both = || async {
            tokio::try_join!(self.aws.template(&in_use.id), self.aws.template_versions(&in_use.id))
        };
        let agree = |(template, versions): &(Option<Template>, Vec<TemplateVersion>)| match template {
            Some(template) => versions.last().is_some_and(|last| last.number == template.latest_version),
            None => in_use.missing,
        };
        let (template, versions) = confirmed(both, agree).await.trying("read the launch template")?;
        live.observed.template = template.map(|template| Template { versions, ..template });
        live.record();
        Ok(())
    }

    /// Notes the newest release of the group's image, and the id of the one in use. What AWS will not
    /// tell stays as it is.
    pub async fn identify_image(&self, state: &mut State) {
        let retained = &state.retained;
        let Some((ami_type, version)) = retained.image.stock_type().zip(retained.version) else { return };
        let latest = self.stock_image(ami_type, version, None).await.ok().flatten();
        state.latest_release =
            latest.as_ref().map(|image| image.release.clone()).or(state.latest_release.take());
        if state.image_id.is_none()
            && matches!(retained.image, Image::Managed(_))
            && retained.release.is_some()
        {
            let in_use = match latest {
                Some(latest) if Some(&latest.release) == retained.release.as_ref() => Some(latest),
                _ => self.stock_image(ami_type, version, retained.release.clone()).await.ok().flatten(),
            };
            state.image_id = in_use.map(|image| image.id);
        }
    }

    async fn look(&self, group: Option<Group>, template_owner: TemplateOwner) -> Result<Observed, Failure> {
        let Some(group) = group else { return Ok(Observed::default()) };
        let mut observed = Observed::default();
        if let Some(in_use) = &group.template {
            let version = self
                .aws
                .template_version(&TemplateKey::Id(in_use.id.clone()), &in_use.version.to_string())
                .await;
            observed.version_in_use = version.trying("read the launch template")?;
            if observed.version_in_use.is_none() && template_owner == TemplateOwner::Provider {
                observed.template = self.aws.template(&in_use.id).await.trying("read the launch template")?;
            }
        }
        if let Some(name) = &group.auto_scaling_group {
            observed.auto_scaling_group =
                self.aws.auto_scaling_group(name).await.trying("read the Auto Scaling group")?;
        }
        Ok(Observed { group: Some(group), ..observed })
    }

    /// The group that the state describes, and not a namesake. "Not found" from another region
    /// or account must not pass for "gone": the engine would forget a running group.
    async fn find_group(&self, LiveGroup { id, state, .. }: &LiveGroup) -> Result<Option<Group>, Failure> {
        self.require_the_region_of(state)?;
        let group = self.aws.group(id).await.trying("read the group")?;
        let Some((_, account)) = region_and_account(&state.arn) else { return Ok(group) };
        let group = group.filter(|group| group.arn == state.arn);
        if group.is_none() {
            let here = self.account().await.trying("make sure that the group is gone")?;
            if here != account {
                return Err(Failure::Elsewhere { home: format!("account {account}"), here });
            }
        }
        Ok(group)
    }

    pub fn require_the_region_of(&self, state: &State) -> Result<(), Failure> {
        match (region_and_account(&state.arn), self.aws.region()) {
            (Some((home, _)), here) if home != here => {
                Err(Failure::Elsewhere { home: format!("region {home}"), here: here.into() })
            }
            _ => Ok(()),
        }
    }
}
