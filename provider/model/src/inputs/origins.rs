//! Where in a `NodeGroupSet` each input of a member was written.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Draft, hidden};
use crate::value::{Path, Problems};

/// The value of [`hidden::ORIGINS`], with which a member reports a problem where it was written.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origins {
    pub(crate) group: String,
    /// In the shape of the inputs: the path of each value that is not simply at the same path under `group`.
    /// Where a value is unknown so is its path, since an update plan allows no other change to an input.
    #[serde(rename = "places")]
    pub(crate) paths: Json,
    /// The URNs under which the member's group was a single resource, if it has only now gained `zones`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undivided: Vec<String>,
}

impl Origins {
    pub fn of(draft: &Draft) -> Option<Self> {
        draft.known_part(hidden::ORIGINS)
    }

    fn locate(&self, path: &Path) -> Path {
        if matches!(path.property(), "groups" | "defaults") {
            return path.clone();
        }
        let (mut paths, mut rest) = (&self.paths, path.segments());
        for step in path.steps() {
            (paths, rest) = (&paths[step], rest.get(1..).unwrap_or_default());
            if let Some(found) = paths.as_str() {
                return Path::from(found).join(rest);
            }
        }
        Path::from(self.group.as_str()).join(path.segments())
    }
}

impl Problems {
    /// With the paths at which the user wrote the inputs, which for a member are those in its set.
    pub fn located_in(self, draft: &Draft) -> Self {
        match Origins::of(draft) {
            Some(origins) => self.relocated(|path| origins.locate(path)),
            None => self,
        }
    }
}
