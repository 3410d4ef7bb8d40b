//! Which Kubernetes version and image release a group runs.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::cloud::StockImage;
use crate::eks::Minor;
use crate::eks::ami::{AmiType, Image, OperatingSystem};
use crate::inputs::hidden;
use crate::resolve::{Prior, Resolver};
use crate::value::{Known, Unknown, json};

/// The newest release as Check found it, for `followLatestRelease`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LatestRelease {
    ami_type: AmiType,
    version: Minor,
    release: String,
    image_id: String,
}

impl LatestRelease {
    /// The value of [`hidden::LATEST_RELEASE`].
    pub fn summarise(ami_type: AmiType, version: Minor, image: StockImage) -> Json {
        json::to_json(&Self { ami_type, version, release: image.release, image_id: image.id })
    }
}

impl Resolver<'_> {
    pub fn version(&self) -> Known<Minor> {
        if let Some(given) = self.draft.get("version")? {
            return Ok(given);
        }
        match (self.retained_in_cluster()?.and_then(|retained| retained.version), self.prior) {
            (Some(kept), Prior::Updating(_)) => Ok(kept),
            // EKS creates no group that trails its cluster by more than the skew.
            (Some(kept), _) if self.cluster()?.version.ahead_of(kept) <= Minor::MAX_SKEW => Ok(kept),
            _ => Ok(self.cluster()?.version),
        }
    }

    /// The release that is pinned, followed or kept. `None` stands for the newest.
    pub fn release(&self) -> Known<Option<String>> {
        if let Some(given) = self.draft.get("releaseVersion")? {
            return Ok(Some(given));
        }
        match self.followed_release()? {
            Some(newer) => Ok(Some(newer.release)),
            None => self.kept_release(),
        }
    }

    fn kept_release(&self) -> Known<Option<String>> {
        let Some(retained) = self.retained()? else { return Ok(None) };
        let unchanged =
            retained.version == Some(self.version()?) && retained.image.stock_type() == self.stock_type()?;
        Ok(retained.release.clone().filter(|_| unchanged && !self.facts.release_is_withdrawn))
    }

    /// The name of the image that new nodes would start from, if AWS may have withdrawn it.
    pub fn image_to_confirm(&self) -> Option<String> {
        let retained = self.retained().ok()??;
        let in_use = retained.template.as_ref().map(|template| template.version);
        let users_moves = self.user_template().ok()?.is_some_and(|users| users.version != in_use);
        let is_kept = self.kept_release().ok()?.is_some() && self.release().ok()? == retained.release;
        retained.withdrawable_image().filter(|_| is_kept && (users_moves || self.launches_afresh()))
    }

    /// The release that following moves to. AWS has taken releases back, and we never go backwards.
    pub(crate) fn followed_release(&self) -> Known<Option<LatestRelease>> {
        if !self.draft.get_or_default("followLatestRelease")? {
            return Ok(None);
        }
        let Some(latest) = self.draft.get::<LatestRelease>(hidden::LATEST_RELEASE)? else { return Ok(None) };
        let age = |release: &str| latest.ami_type.os().parse_release(release).map(|parsed| parsed.age);
        let is_for_us = Some(latest.ami_type) == self.stock_type()? && latest.version == self.version()?;
        let is_newer = self.kept_release()?.is_none_or(|kept| age(&latest.release) > age(&kept));
        Ok((is_for_us && is_newer).then_some(latest))
    }

    /// Whether the group's release is known to come before the one of this `age`.
    pub(crate) fn release_is_older_than(&self, age: &[u32]) -> Known<bool> {
        let Some(ami_type) = self.stock_type()? else { return Ok(false) };
        Ok(self
            .release()?
            .and_then(|name| ami_type.os().parse_release(&name))
            .is_some_and(|release| *release.age < *age))
    }

    /// The image for a template that names one of EKS's, if that takes no look-up. The group's own
    /// is never looked up again: AWS publishes only the newest Windows image.
    fn pinned_image_at_hand(&self) -> Known<Option<StockImage>> {
        if let Some(latest) = self.followed_release()? {
            return Ok(Some(StockImage { id: latest.image_id, release: latest.release }));
        }
        let (kept, id) =
            (self.kept_release()?, self.retained()?.and_then(|retained| retained.pinned_image.clone()));
        let is_wanted = kept == self.release()?;
        Ok(id.zip(kept).filter(|_| is_wanted).map(|(id, release)| StockImage { id, release }))
    }

    pub(crate) fn pinned_image(&self) -> Known<StockImage> {
        self.pinned_image_at_hand()?.or_else(|| self.facts.stock_image.clone()?).ok_or(Unknown)
    }

    /// The published image that must be looked up before the group can be planned: a template
    /// names its id, and a roll names its release even when that is the newest.
    pub fn image_wanted(&self) -> Option<(AmiType, Minor, Option<String>)> {
        let (version, release) = (self.version().ok()?, self.release().ok()?);
        match self.image().ok()? {
            Image::Pinned(ami_type) if self.pinned_image_at_hand().ok()?.is_none() => {
                Some((ami_type, version, release))
            }
            Image::Managed(ami_type) if matches!(self.prior, Prior::Updating(_)) && release.is_none() => {
                Some((ami_type, version, None))
            }
            // A mistyped pin should fail the preview. Old Windows releases are not published.
            Image::Managed(ami_type) if ami_type.os() != OperatingSystem::Windows => {
                let is_new_pin =
                    self.draft.is_set("releaseVersion") && release != self.kept_release().ok()?;
                let is_well_formed =
                    release.as_ref().is_some_and(|name| ami_type.os().parse_release(name).is_some());
                (is_new_pin && is_well_formed).then_some((ami_type, version, release))
            }
            _ => None,
        }
    }
}
