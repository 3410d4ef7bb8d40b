//! What a template that we write takes over from one that was imported.

use crate::cloud::{Inheritance, TemplateData, TemplateRef};
use crate::eks::ami::Image;
use crate::resolve::effects::{Setting, Trait};
use crate::resolve::{Prior, Resolver};
use crate::state::{Adoption, ImportedUserData, Retained, SourceVersion};
use crate::value::{Known, Unknown, json};

impl<'a> Resolver<'a> {
    /// What the group or its predecessor keeps of an import, where that is in sight.
    pub(crate) fn adoption(&self) -> Option<&'a Adoption> {
        self.retained().ok()??.adoption.as_ref()
    }

    /// The version to derive from, and the group that it belongs to. Its user data, disks and
    /// security groups are of no use on another system or in another cluster.
    pub(crate) fn source(&self) -> Known<Option<(&'a Retained, &'a SourceVersion)>> {
        let Ok(Some(retained)) = self.retained() else { return Ok(None) };
        let names_another =
            ["launchTemplate", "baseLaunchTemplate"].into_iter().any(|input| !self.draft.is_unset(input));
        let Some(source) = retained.source().filter(|_| !names_another) else {
            return Ok(None);
        };
        let moves_on = matches!(self.prior, Prior::Replacing(_))
            && (retained.cluster != self.cluster_name()?
                || retained.os().zip(self.evident_os()?).is_some_and(|(old, new)| old != new));
        Ok((!moves_on).then_some((retained, source)))
    }

    /// The template version that a new one would be derived from, as far as that is known.
    pub fn source_version(&self) -> Option<TemplateRef> {
        self.source().ok()??.0.source_version()
    }

    pub(crate) fn imported_user_data(&self) -> Known<Option<&'a ImportedUserData>> {
        let Some((retained, source)) = self.source()? else { return Ok(None) };
        // What EKS merged with its own would not make a node join by itself.
        let is_partial = matches!(retained.image, Image::Managed(_)) && self.has_custom_image()?;
        Ok(source.user_data.as_ref().filter(|_| !is_partial))
    }

    /// Whether the nodes boot from the imported user data or the base's, and not from ours.
    pub(crate) fn keeps_user_data(&self) -> Known<bool> {
        if let Some(base) = self.base_template()? {
            return self.keeps_user_data_of(&base);
        }
        match self.imported_user_data()? {
            Some(ImportedUserData { digest: Some(baseline), .. }) => {
                Ok(*baseline == self.bootstrap_digest()?)
            }
            found => Ok(found.is_some()),
        }
    }

    /// Whether it does, and leaves the taints to EKS.
    pub(crate) fn keeps_user_data_without_taints(&self) -> Known<bool> {
        Ok(self.keeps_user_data()? && self.imported_user_data()?.is_none_or(|found| !found.holds_taints))
    }

    /// Whether it does, and is the whole bootstrap, which EKS must add nothing to.
    pub(crate) fn keeps_whole_user_data(&self) -> Known<bool> {
        let was_named =
            self.source()?.is_some_and(|(retained, _)| !matches!(retained.image, Image::Managed(_)));
        Ok(was_named && self.keeps_user_data()?)
    }

    /// A hash of the inputs that the imported user data stands for.
    pub(crate) fn bootstrap_digest(&self) -> Known<String> {
        let holds_taints = self.imported_user_data()?.is_some_and(|found| found.holds_taints);
        let taints = (holds_taints && self.draft.is_unset("userData")).then_some("taints");
        let inputs = Trait::Bootstrap.inputs().chain(taints);
        crate::resolve::effects::digest_of(self, inputs.filter_map(Setting::decided_by))
    }

    /// For the version that the inputs come to as `wanted`.
    pub(crate) fn inheritance(&self, wanted: &TemplateData) -> Known<Option<Inheritance>> {
        let Some((retained, _)) = self.source()? else { return self.inheritance_from_the_base() };
        let (source, adoption) = retained.source_version().zip(retained.adoption.as_ref()).ok_or(Unknown)?;
        let found = self.contradicting_defaults(&adoption.imported_inputs);
        let draft =
            &self.draft.clone().overlaid(&found, &Vec::from_iter(Trait::Machine.inputs().map(Into::into)));
        let mut as_found = TemplateData::render(&Resolver { draft, ..*self }, &draft.inputs()?)?;
        // Other instance types have other network cards, so the interfaces are laid out afresh.
        if !wanted.efa_cards.is_empty()
            && found.json("instanceTypes") != Some(&json::to_json(&self.instance_types()?))
        {
            as_found.efa_cards.clear();
        }
        Ok(Some(Inheritance { source, as_found, keeps_user_data: self.keeps_user_data()? }))
    }
}
