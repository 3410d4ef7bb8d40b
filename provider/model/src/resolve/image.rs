//! Which image a group runs, and who names it.

use crate::eks::ami::{Accelerator, AmiType, Architecture, Image, OperatingSystem};
use crate::resolve::Resolver;
use crate::resolve::effects::Setting;
use crate::state::Retained;
use crate::value::{Known, Unknown};

impl Resolver<'_> {
    fn kept_ami_type(&self) -> Known<Option<AmiType>> {
        Ok(self.retained()?.and_then(|retained| retained.image.stock_type()))
    }

    pub fn os(&self) -> Known<OperatingSystem> {
        if !self.draft.is_unset("amiId") {
            return self.custom_os()?.ok_or(Unknown);
        }
        if let Some(ami_type) = self.draft.get::<AmiType>("amiType")? {
            return Ok(ami_type.os());
        }
        match self.draft.get("operatingSystem")? {
            Some(os) => Ok(os),
            None => Ok(self.retained()?.and_then(Retained::os).unwrap_or(OperatingSystem::AL2023)),
        }
    }

    /// The system, unless the image is the user's and nothing says what it is.
    pub(crate) fn evident_os(&self) -> Known<Option<OperatingSystem>> {
        match self.has_custom_image()? {
            true if self.draft.is_unset("amiId") => self.draft.get("operatingSystem"),
            true => self.custom_os(),
            false => self.os().map(Some),
        }
    }

    /// Whether the image is the user's, and not one of EKS's. An unknown `amiId` counts as set.
    pub(crate) fn has_custom_image(&self) -> Known<bool> {
        Ok(!self.draft.is_unset("amiId")
            || self
                .user_template()?
                .or(self.base_template()?)
                .is_some_and(|template| template.image_id.is_some()))
    }

    /// The inputs that work only if the template names the image, unknown ones included.
    pub(crate) fn pin_needs(&self) -> Known<Vec<&'static str>> {
        let mut needs = Vec::new();
        for input in self.template_needs() {
            let systems = Setting::decided_by(input).map_or(&[][..], |setting| setting.pinning_systems);
            if input == "userData" || (!systems.is_empty() && systems.contains(&self.os()?)) {
                needs.push(input);
            }
        }
        Ok(needs)
    }

    /// Whether the launch template names the image. One that does goes on doing so.
    pub(crate) fn names_image(&self) -> Known<bool> {
        if self.has_custom_image()? || !self.draft.is_unset("launchTemplate") {
            return self.has_custom_image();
        }
        let needs = self.pin_needs()?;
        if needs.iter().any(|input| self.draft.is_set(*input)) || self.keeps_whole_user_data()? {
            return Ok(true);
        }
        match self.existing()?.is_some_and(|retained| matches!(retained.image, Image::Pinned(_))) {
            false if !needs.is_empty() => Err(Unknown),
            kept => Ok(kept),
        }
    }

    /// `None` for a custom image. Unknown also where no image fits, which Check reports.
    pub fn stock_type(&self) -> Known<Option<AmiType>> {
        if self.has_custom_image()? { Ok(None) } else { self.ami_type()?.map(Some).ok_or(Unknown) }
    }

    /// The AMI type as users know it.
    pub(crate) fn image_type_name(&self) -> Known<&'static str> {
        Ok(self.stock_type()?.map_or(Image::Custom, Image::Managed).type_name())
    }

    pub fn image(&self) -> Known<Image> {
        Ok(match self.stock_type()? {
            None => Image::Custom,
            Some(ami_type) if self.names_image()? => Image::Pinned(ami_type),
            Some(ami_type) => Image::Managed(ami_type),
        })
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
            !self.retained().is_ok_and(|old| old.is_some_and(|old| old.instance_types.contains(name)))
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
}
