//! Where in a `NodeGroupSet` each input of a member was written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Draft, hidden};
use crate::value::{Path, Problems};

/// The value of [`hidden::ORIGINS`], with which a member reports a problem where it was written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Origins {
    pub group: String,
    /// The member's paths that are not simply the same ones under `group`.
    #[serde(default)]
    pub elsewhere: BTreeMap<String, String>,
}

impl Origins {
    fn locate(&self, path: &Path) -> Path {
        if matches!(path.property(), "groups" | "defaults") {
            return path.clone();
        }
        let moved = |(own, in_set): (&String, &String)| {
            Some((Path::from(&**own).remainder(path)?, Path::from(&**in_set)))
        };
        let nearest = self.elsewhere.iter().filter_map(moved).min_by_key(|(rest, _)| rest.len());
        let (rest, base) = nearest.unwrap_or((path.segments(), self.group.as_str().into()));
        base.join(rest)
    }
}

impl Problems {
    /// With the paths at which the user wrote the inputs, which for a member are those in its set.
    pub fn located_in(self, draft: &Draft) -> Self {
        match draft.known_part::<Origins>(hidden::ORIGINS) {
            Some(origins) => self.relocated(|path| origins.locate(path)),
            None => self,
        }
    }
}
