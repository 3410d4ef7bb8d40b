//! Carrying out a plan, one step at a time.

use std::time::Duration;

use eksnodes_aws::{Error, TemplateKey, VersionMade};
use eksnodes_model::cloud::{
    ConfigChange, Group, GroupSpec, NewVersion, Template, TemplateRef, TemplateVersion,
};
use eksnodes_model::eks::ownership;
use eksnodes_model::plan::{Step, TemplateChoice};
use eksnodes_wait::{Pace, retry};
use futures::FutureExt;

use super::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::{confirmed, patiently};

/// EKS takes a while to see a new role and its policies.
const FOR_A_ROLE: Pace =
    Pace::growing(Duration::from_secs(1), 1.0, Duration::from_secs(15)).within(Duration::from_secs(120));

impl Executor<'_> {
    /// Gives the steps that only this one could show to be needed next.
    pub(super) async fn take(&mut self, step: Step) -> Result<Vec<Step>, Failure> {
        let aws = self.aws();
        let outcome = match step {
            Step::DeleteGroup => {
                let sequel = self.delete_group().await;
                // The next group may have the same name.
                self.operation.session.withdraw_the_edit_of(&self.live.id);
                return sequel;
            }
            Step::RetireTemplate(retirement) => return self.plan_retirement(retirement).await,
            Step::PrepareRoll => return self.prepare_roll().boxed().await,
            Step::CheckRoll => return self.check_roll().boxed().await,
            Step::Await(wait) => self.wait(wait).await,
            Step::CreateTemplate { name, version, tags } => {
                let source = self.operation.lookups.source(version.source()).await?;
                let made = aws
                    .create_template(&name, &version, source, &tags)
                    .await
                    .trying("create the launch template")?;
                let (id, default_version) = (made.made.id.clone(), made.made.version);
                self.live.observed.template =
                    Some(Template { id, tags, default_version, ..Template::default() });
                self.live.observed.version_in_use = Some(self.note_version(made, version).await);
                Ok(())
            }
            Step::CreatePlacementGroup { name, tags } => {
                aws.create_placement_group(&name, &tags).await.trying("create the placement group")
            }
            Step::ResumeProcess(process) => aws
                .suspend_and_resume(&self.auto_scaling_group_name()?, &[], &[process.into()])
                .await
                .trying("set the scaling processes"),
            Step::Drain(step) => Ok(Box::pin(self.drainer().take(step)).await?),
            Step::DeletePlacementGroup(name) => self.delete_placement_group(&name).await,
            Step::DeleteTemplate(id) => aws.delete_template(&id).await.trying("delete the launch template"),
            Step::Warn(message) => {
                self.warn(&message).await;
                Ok(())
            }
            Step::CreateVersion(version) => {
                let source = self.operation.lookups.source(version.source()).await?;
                let made = aws
                    .create_version(&self.latest()?.id, &version, source)
                    .await
                    .trying("add a template version")?;
                self.note_version(made, version).await;
                Ok(())
            }
            Step::PruneVersions(versions) => {
                let id = self.latest()?.id;
                for (version, reason) in
                    aws.delete_versions(&id, &versions).await.trying("prune template versions")?
                {
                    let news =
                        format!("could not delete version {version} of launch template {id} ({reason})");
                    self.warn(&format!("{news}; the next update tries again")).await;
                }
                Ok(())
            }
            Step::FollowWithDefault(choice) => {
                let version = self.resolve(choice)?;
                patiently(|| aws.set_default_version(&version))
                    .await
                    .trying("set the template's default version")
            }
            Step::CreateGroup { group, template } => {
                let template = template.map(|choice| self.resolve(choice)).transpose()?;
                if let (Some(users), None) = (&template, &self.live.observed.version_in_use) {
                    let (key, version) = (TemplateKey::Id(users.id.clone()), users.version.to_string());
                    let found = self.operation.lookups.user_template(key, &version).await;
                    self.live.observed.version_in_use = found.trying("read the launch template")?;
                }
                self.operation.log.status(&format!("creating {}", group.id)).await;
                self.live.observed.group = Some(self.create_group(&group, template.as_ref()).await?);
                self.live.record();
                Ok(())
            }
            Step::AlignAutoScaling { goal, template } => {
                let template = template.map(|choice| self.resolve(choice)).transpose()?;
                self.align_auto_scaling(&goal, template).await
            }
            Step::TagGroup(change) => {
                let arn = &self.group()?.arn;
                patiently(|| aws.tag_group(arn, &change)).await.trying("tag the group")
            }
            Step::TagTemplate(change) => {
                let in_use = self.live.state.retained.built_template().ok_or(Failure::TemplateVanished)?;
                patiently(|| aws.tag_template(&in_use.id, &change)).await.trying("tag the template")
            }
            Step::Configure(change) => self.configure(&change).await,
            Step::Roll { image, template, force } => {
                let template = template.map(|choice| self.resolve(choice)).transpose()?;
                // Without an answer, EKS may have started all the same.
                self.live.state.rolling = true;
                let update =
                    patiently(|| aws.roll_group(&self.live.id, image.as_ref(), template.as_ref(), force))
                        .await;
                self.live.state.rolling = update.as_ref().is_err_and(Error::is_transient);
                let update = update.trying("start the roll")?;
                self.has_rolled = true;
                self.await_update(update).await
            }
        };
        outcome.map(|()| vec![])
    }

    pub(super) async fn configure(&mut self, change: &ConfigChange) -> Result<(), Failure> {
        let update = self.aws().configure_group(&self.live.id, change).await;
        self.await_update(update.trying("change the group's settings")?).await
    }

    async fn create_group(
        &self,
        group: &GroupSpec,
        template: Option<&TemplateRef>,
    ) -> Result<Group, Failure> {
        let attempt = || async {
            let answer = patiently(|| self.aws().create_group(group, template)).await;
            if answer.as_ref().is_err_and(Error::may_be_a_new_role) {
                self.operation.log.status("waiting for EKS to see the node role and its policies").await;
            }
            answer
        };
        let error =
            match retry(FOR_A_ROLE, attempt, |it| it.as_ref().is_err_and(Error::may_be_a_new_role)).await {
                Ok(created) => return Ok(created),
                Err(error) if error.is_over_quota() => return Err(Failure::OverQuota(error)),
                Err(error) => error,
            };
        // The call may have taken effect, and only its answer have been lost.
        match confirmed(|| self.aws().group(&group.id), |found| found.is_some() || !error.is_transient())
            .await
        {
            Ok(Some(found)) if found.tags.get(ownership::CLAIM) == group.tags.get(ownership::CLAIM) => {
                Ok(found)
            }
            _ => Err(error).trying("create the group"),
        }
    }

    async fn note_version(
        &mut self,
        VersionMade { made, warnings }: VersionMade,
        sent: NewVersion,
    ) -> TemplateVersion {
        for warning in warnings {
            self.warn(&format!(
                "EC2 warns that launch template {} may not be able to start instances: \
                {warning}",
                made.id
            ))
            .await;
        }
        if let Some(template) = &mut self.live.observed.template {
            template.latest_version = made.version;
        }
        let NewVersion { description, data, .. } = sent;
        TemplateVersion {
            template_id: made.id,
            number: made.version,
            description,
            data: *data,
            refused_by_eks: vec![],
        }
    }

    fn resolve(&self, choice: TemplateChoice) -> Result<TemplateRef, Failure> {
        match choice {
            TemplateChoice::Latest => self.latest(),
            TemplateChoice::Exactly(template) => Ok(template),
        }
    }

    /// The newest version of our template.
    fn latest(&self) -> Result<TemplateRef, Failure> {
        let template = self.live.observed.template.as_ref().ok_or(Failure::TemplateVanished)?;
        Ok(TemplateRef { id: template.id.clone(), version: template.latest_version })
    }
}
