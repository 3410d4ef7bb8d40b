//! A member's place in the rollout of its `NodeGroupSet`.

use serde::{Deserialize, Serialize};

use super::{Draft, hidden};

/// The value of [`hidden::ROLLOUT`]. It says when the member is disturbed, and never whether.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Place {
    /// The name of the set.
    pub set: String,
    /// How many members go before this one. All that are not in `first` share the last stage.
    pub stage: usize,
    /// Whether it is in `first`.
    pub is_canary: bool,
    /// The member of the stage before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent: Option<usize>,
    /// The group of the set that this member is one zone of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone_of: Option<String>,
    /// The set has `retainOnDelete`, so a group that is replaced is never deleted.
    pub may_be_retained: bool,
    /// The set has `deleteBeforeReplace`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deletes_first: bool,
}

impl Place {
    pub fn of(draft: &Draft) -> Option<Self> {
        draft.known_part(hidden::ROLLOUT)
    }

    /// Whether some other member may have to wait for this one, or this one for another.
    pub fn takes_turns(&self) -> bool {
        self.is_canary || self.stage > 0 || self.max_concurrent.is_some() || self.zone_of.is_some()
    }

    /// "goes after canary, with at most 2 groups at a time"
    pub fn told(&self) -> Option<String> {
        let pace = match self.max_concurrent {
            _ if self.is_canary => None,
            Some(1) => Some("one group at a time".into()),
            Some(most) => Some(format!("at most {most} groups at a time")),
            None => self.zone_of.as_ref().map(|group| format!("one zone of {group} at a time")),
        };
        Some(match (&self.after, pace) {
            (None, None) if self.is_canary => "goes first in the rollout".into(),
            (None, None) => return None,
            (None, Some(pace)) => format!("takes its turn in the rollout, {pace}"),
            (Some(before), None) => format!("goes after {before} in the rollout"),
            (Some(before), Some(pace)) => format!("goes after {before} in the rollout, {pace}"),
        })
    }
}
