//! Which image, Kubernetes version and release a group runs.

use crate::ami::{Accelerator, AmiType, Architecture, Image, OperatingSystem};
use crate::{Known, Minor, Prior, Subject, Unknown};

impl Subject<'_> {
    fn kept_ami_type(&self) -> Known<Option<AmiType>> {
        Ok(self.forebear()?.and_then(|shape| shape.image.stock_type()))
    }

    pub fn os(&self) -> Known<OperatingSystem> {
        if let Some(ami_type) = self.draft.get::<AmiType>("amiType")? {
            return Ok(ami_type.os());
        }
        match self.draft.get("operatingSystem")? {
            Some(os) => Ok(os),
            None => Ok(self.kept_ami_type()?.map_or(OperatingSystem::AL2023, AmiType::os)),
        }
    }

    /// Whether the image is the user's, and not one of EKS's.
    pub(crate) fn has_custom_image(&self) -> Known<bool> {
        Ok(self.borrowed_template()?.is_some_and(|template| template.image_id.is_some()))
    }

    /// Unknown also where no image fits, which Check reports.
    pub fn image(&self) -> Known<Image> {
        if self.has_custom_image()? {
            return Ok(Image::Custom);
        }
        Ok(Image::Managed(self.ami_type()?.ok_or(Unknown)?))
    }

    /// `None` if EKS has no image for this system and these machines.
    pub(crate) fn ami_type(&self) -> Known<Option<AmiType>> {
        if let Some(given) = self.draft.get("amiType")? {
            return Ok(Some(given));
        }
        let os = self.os()?;
        let kept = self.kept_ami_type()?.filter(|kept| kept.os() == os);
        if let Some(kept) = kept
            && self.can_stay_on(kept)?
        {
            return Ok(Some(kept));
        }
        let (architecture, accelerator) = (self.architecture()?, self.accelerator()?);
        let mut fitting = AmiType::ALL.iter().copied().filter(|candidate| {
            candidate.os() == os && candidate.architecture() == architecture && candidate.suits(accelerator)
        });
        Ok(fitting.find(|candidate| kept.is_none_or(|kept| candidate.edition() == kept.edition())))
    }

    /// A derived type stays until an input forces another, since a new one is a replacement.
    fn can_stay_on(&self, kept: AmiType) -> Known<bool> {
        let has_nvidia = kept.suits(Some(Accelerator::Nvidia));
        if self.draft.get::<bool>("gpu")?.is_some_and(|wanted| wanted != has_nvidia) {
            return Ok(false);
        }
        let mut types = self.instance_types()?;
        types.retain(|name| {
            !self.forebear().is_ok_and(|old| old.is_some_and(|old| old.instance_types.contains(name)))
        });
        Ok(types.is_empty()
            || (self.architecture()? == kept.architecture() && kept.suits(self.accelerator()?)))
    }

    /// That of the first instance type. Check sees to it that the others agree.
    pub(crate) fn architecture(&self) -> Known<Architecture> {
        self.machines()?.first().and_then(|(_, machine)| machine.architecture).ok_or(Unknown)
    }

    /// The accelerator that the image needs drivers for.
    pub(crate) fn accelerator(&self) -> Known<Option<Accelerator>> {
        let found = || Ok(self.machines()?.first().and_then(|(_, machine)| machine.accelerator()));
        match self.draft.get("gpu")? {
            Some(true) => Ok(Some(Accelerator::Nvidia)),
            Some(false) => Ok(found()?.filter(|found| *found != Accelerator::Nvidia)),
            // Windows has no variants: its users bring their own drivers.
            None if self.os()? == OperatingSystem::Windows => Ok(None),
            None => found(),
        }
    }

    pub fn version(&self) -> Known<Minor> {
        if let Some(given) = self.draft.get("version")? {
            return Ok(given);
        }
        match (self.forebear_in_cluster()?.and_then(|shape| shape.version), self.prior) {
            (Some(kept), Prior::Existing(_)) => Ok(kept),
            // EKS creates no group that trails its cluster by more than the skew.
            (Some(kept), _) if self.cluster()?.version.ahead_of(kept) <= Minor::MAX_SKEW => Ok(kept),
            _ => Ok(self.cluster()?.version),
        }
    }

    /// The release that is pinned or kept. `None` stands for the newest.
    pub fn release(&self) -> Known<Option<String>> {
        if let Some(given) = self.draft.get("releaseVersion")? {
            return Ok(Some(given));
        }
        let Some(shape) = self.forebear()? else { return Ok(None) };
        let unchanged =
            shape.version == Some(self.version()?) && shape.image.stock_type() == self.image()?.stock_type();
        Ok(shape.release.clone().filter(|_| unchanged))
    }

    /// The published image that must be looked up before the group can be planned: a roll names
    /// its release, even when that is the newest.
    pub fn image_wanted(&self) -> Option<(AmiType, Minor, Option<String>)> {
        let wanted = (self.image().ok()?.stock_type()?, self.version().ok()?, self.release().ok()?);
        (matches!(self.prior, Prior::Existing(_)) && wanted.2.is_none()).then_some(wanted)
    }
}
