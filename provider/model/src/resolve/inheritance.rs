//! What a template that we write takes over from one that was imported.

use crate::adoption::{Adoption, FoundUserData, MACHINE_INPUTS, Source};
use crate::ami::Image;
use crate::effects::Aspect;
use crate::observed::TemplateRef;
use crate::state::Shape;
use crate::template::TemplateData;
use crate::{Draft, Known, Prior, Subject, Unknown, json};

use super::RENDERED_INPUTS;

/// A version that is the `source`, changed only where it is to differ from `as_found`.
#[derive(Clone, Debug, PartialEq)]
pub struct Inheritance {
    pub source: TemplateRef,
    /// What the inputs that describe the source come to.
    pub as_found: TemplateData,
    pub keeps_user_data: bool,
}

impl<'a> Subject<'a> {
    /// What the group or its predecessor keeps of an import, where that is in sight.
    pub(crate) fn adoption(&self) -> Option<&'a Adoption> {
        self.forebear().ok()??.adoption.as_ref()
    }

    /// The version to derive from, and the group that it belongs to. Its user data, disks and
    /// security groups are of no use on another system or in another cluster.
    pub(crate) fn source(&self) -> Known<Option<(&'a Shape, &'a Source)>> {
        let Ok(Some(shape)) = self.forebear() else { return Ok(None) };
        let Some(source) = shape.source().filter(|_| self.draft.is_unset("launchTemplate")) else {
            return Ok(None);
        };
        let moves_on = matches!(self.prior, Prior::Predecessor(_))
            && (shape.cluster != self.cluster_name()?
                || shape.os().zip(self.evident_os()?).is_some_and(|(old, new)| old != new));
        Ok((!moves_on).then_some((shape, source)))
    }

    /// The template version that a new one would be derived from, as far as that is known.
    pub fn source_version(&self) -> Option<TemplateRef> {
        self.source().ok()??.0.source_version()
    }

    fn found_user_data(&self) -> Known<Option<&'a FoundUserData>> {
        let Some((shape, source)) = self.source()? else { return Ok(None) };
        // What EKS merged with its own would not make a node join by itself.
        let is_partial = matches!(shape.image, Image::Managed(_)) && self.has_custom_image()?;
        Ok(source.user_data.as_ref().filter(|_| !is_partial))
    }

    /// Whether the nodes boot from the imported user data, and not from ours.
    pub(crate) fn keeps_user_data(&self) -> Known<bool> {
        match self.found_user_data()? {
            Some(FoundUserData { digest: Some(baseline), .. }) => Ok(*baseline == self.bootstrap_digest()?),
            found => Ok(found.is_some()),
        }
    }

    /// Whether it does, and leaves the taints to EKS.
    pub(crate) fn keeps_user_data_without_taints(&self) -> Known<bool> {
        Ok(self.keeps_user_data()? && self.found_user_data()?.is_some_and(|found| !found.holds_taints))
    }

    /// Whether it does, and is the whole bootstrap, which EKS must add nothing to.
    pub(crate) fn keeps_whole_user_data(&self) -> Known<bool> {
        let was_named = self.source()?.is_some_and(|(shape, _)| !matches!(shape.image, Image::Managed(_)));
        Ok(was_named && self.keeps_user_data()?)
    }

    /// A hash of the inputs that the imported user data stands for.
    pub(crate) fn bootstrap_digest(&self) -> Known<String> {
        let holds_taints = self.found_user_data()?.is_some_and(|found| found.holds_taints);
        let taints = (holds_taints && self.draft.is_unset("userData")).then_some("taints");
        let inputs = RENDERED_INPUTS.into_iter().chain(["userData"]).chain(taints);
        crate::effects::digest_of(self, inputs.filter_map(Aspect::decided_by))
    }

    /// For the version that the inputs come to as `wanted`.
    pub(crate) fn inheritance(&self, wanted: &TemplateData) -> Known<Option<Inheritance>> {
        let Some((shape, _)) = self.source()? else { return Ok(None) };
        let (source, adoption) = shape.source_version().zip(shape.adoption.as_ref()).ok_or(Unknown)?;
        let found = Draft::checked(&adoption.found);
        let draft = &self.draft.overlaid(&found, &MACHINE_INPUTS.map(Into::into));
        let mut as_found = TemplateData::render(&Subject { draft, ..*self }, &draft.inputs()?)?;
        // Other instance types have other network cards, so the interfaces are laid out afresh.
        if wanted.efa_interfaces > 0
            && found.json("instanceTypes") != Some(&json::to_json(&self.instance_types()?))
        {
            as_found.efa_interfaces = 0;
        }
        Ok(Some(Inheritance { source, as_found, keeps_user_data: self.keeps_user_data()? }))
    }
}
