//! The resource option `ignoreChanges`.
//!
//! The engine only copies the named values from the old inputs. Left at that, a stale value would
//! be written back over the live one.

use crate::inputs::{Draft, hidden};
use crate::value::Path;

/// Inputs that leave the live value alone when they are unset.
const KEPT_WHEN_UNSET: [&str; 5] = [
    "version",
    "releaseVersion",
    "scalingConfig.minSize",
    "scalingConfig.maxSize",
    "scalingConfig.desiredSize",
];

#[derive(Clone, Debug, Default)]
pub struct Ignored(Vec<Path>);

impl Ignored {
    pub fn new(paths: &[String]) -> Self {
        Self(paths.iter().map(|path| path.as_str().into()).collect())
    }

    /// `draft`, with the values of `source` wherever changes are ignored.
    pub fn frozen(&self, draft: &Draft, source: &Draft) -> Draft {
        let frozen = draft.clone().overlaid(source, &self.0).with_hidden_of(draft);
        let versions = [
            ("launchTemplate.version", hidden::LAUNCH_TEMPLATE),
            ("baseLaunchTemplate.version", hidden::BASE_TEMPLATE),
        ];
        let resolved =
            versions.into_iter().filter(|(version, _)| self.covers(version)).map(|(_, key)| key.into());
        self.left_to_the_live_group(frozen.overlaid(source, &Vec::from_iter(resolved)))
    }

    /// `draft` without the ignored inputs that the live group can supply.
    pub fn left_to_the_live_group(&self, draft: Draft) -> Draft {
        let unset: Vec<Path> =
            KEPT_WHEN_UNSET.into_iter().filter(|path| self.covers(path)).map(Path::from).collect();
        draft.overlaid(&Draft::default(), &unset)
    }

    fn covers(&self, path: &str) -> bool {
        self.0.iter().any(|ignored| ignored.covers(&path.into()))
    }
}
