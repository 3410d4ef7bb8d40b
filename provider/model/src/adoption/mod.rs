//! Taking over a group that another tool made, without disturbing a node.
//!
//! An import reads back what it can as inputs ([`Recovery`]). Whatever the first program leaves
//! out of those stays as it was found, and whatever cannot be read back, that program is taken to
//! describe ([`reconcile`]). Each later template version is the imported one, changed only where
//! the inputs have changed since.

mod baseline;
mod cautions;
mod recover;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use self::baseline::{reconcile, says_more_than_an_import};
pub use self::cautions::cautions;
pub use self::recover::{Recovery, Surroundings};
use crate::observed::Observed;
use crate::template::Stamp;
use crate::{Draft, Known, Object, Subject, hidden, ownership};

/// The inputs that an import reads back from a launch template, the image aside.
pub(crate) const MACHINE_INPUTS: [&str; 15] = [
    "capacityReservationId",
    "placementGroupName",
    "enableEfaSupport",
    "diskSize",
    "volume",
    "extraVolumes",
    "metadataOptions",
    "enableIMDSv2",
    "securityGroupIds",
    "attachClusterSecurityGroup",
    "remoteAccess",
    "instanceTags",
    "detailedMonitoring",
    "cpuOptions",
    "enableEnclaves",
];

/// A program takes these over a key at a time, and any other input whole.
const KEYED_INPUTS: [&str; 3] = ["volume", "metadataOptions", "instanceTags"];

/// Setting the first to something new makes no sense of what was found for the others.
const SUPERSEDING: [(&str, &[&str]); 3] = [
    ("enableIMDSv2", &["metadataOptions.httpTokens", "metadataOptions.httpPutResponseHopLimit"]),
    ("volume.type", &["volume.iops", "volume.throughput"]),
    ("volume.encrypted", &["volume.kmsKeyId"]),
];

const NO_BASELINE: &str = "true";

/// What an imported group, or one that has replaced it, keeps of how it was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Adoption {
    /// The inputs that describe the group's machines as they were found.
    pub found: Object,
    /// The part of those that no program has set, and that stays in force.
    pub left: Object,
    pub source: Option<Source>,
    /// The first program has been taken in.
    pub has_baseline: bool,
    /// `found` was copied from inputs that may be secret, and may outlast them.
    pub has_secrets: bool,
}

/// The template version that later ones are derived from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub version: i64,
    /// We did not make its template, so other groups may use that too.
    pub is_foreign: bool,
    /// Of the inputs that the version stands for, where its description does not say.
    pub digest: Option<String>,
    pub user_data: Option<FoundUserData>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FoundUserData {
    /// Of the bootstrap inputs that it stands for. It is carried over while they stay the same.
    pub digest: Option<String>,
    /// It registers the nodes with their taints, and so cannot outlast a change of those.
    pub holds_taints: bool,
}

impl Adoption {
    /// The value of [`ownership::IMPORTED`].
    pub fn mark(&self) -> String {
        let baseline = self.source.as_ref().and_then(|source| source.user_data.as_ref()?.digest.clone());
        baseline.unwrap_or_else(|| NO_BASELINE.into())
    }

    /// `program`, with what was found wherever no program has had a say.
    pub fn complete(&mut self, program: &Draft) -> Draft {
        self.yield_to(program);
        filled(program, &self.left)
    }

    /// What the replacement that `subject` describes keeps in its turn.
    pub fn of_successor(subject: &Subject, has_secrets: bool) -> Known<Option<Self>> {
        let Some(earlier) = subject.forebear()?.and_then(|shape| shape.adoption.as_ref()) else {
            return Ok(None);
        };
        let mut next =
            Self { left: earlier.left.clone(), has_baseline: true, has_secrets, ..Self::default() };
        if let Some((_, source)) = subject.source()? {
            let user_data = match source.user_data.clone() {
                Some(kept) if subject.keeps_user_data()? => {
                    Some(FoundUserData { digest: Some(subject.bootstrap_digest()?), ..kept })
                }
                _ => None,
            };
            next.source = Some(Source { version: 1, user_data, ..Source::default() });
            next.found = subject.draft.as_object().clone();
            next.found.retain(|input, _| MACHINE_INPUTS.contains(&input.as_str()));
            next.found.insert("instanceTypes".into(), subject.instance_types()?.into());
        }
        Ok((next.source.is_some() || !next.left.is_empty()).then_some(next))
    }

    /// From now on, what `program` sets is like any other input: removing it brings its default back.
    fn yield_to(&mut self, program: &Draft) {
        let left = Draft::checked(&self.left);
        let superseded = SUPERSEDING
            .into_iter()
            .filter(|(path, _)| program.json(*path).is_some_and(|given| left.json(*path) != Some(given)));
        let superseded: Vec<_> = superseded.flat_map(|(_, paths)| paths).map(|path| (*path).into()).collect();
        self.left = left.overlaid(&Draft::default(), &superseded).as_object().clone();
        self.left.retain(|input, found| match (program.as_object().get(input), found) {
            (Some(Json::Object(given)), Json::Object(found)) if KEYED_INPUTS.contains(&input.as_str()) => {
                found.retain(|key, _| !given.contains_key(key));
                !found.is_empty()
            }
            (given, _) => given.is_none(),
        });
        if !program.is_unset("launchTemplate") {
            forget_the_template(&mut self.left);
        }
    }
}

/// Whether a group that bears our marks shows, without its state, that it descends from an import.
pub fn is_evident(observed: &Observed) -> bool {
    let stamp = observed.version_in_use.as_ref().and_then(|version| Stamp::parse(&version.description));
    stamp.is_some_and(|stamp| stamp.bootstrap.is_some())
        || observed.group.as_ref().is_some_and(|group| group.tags.contains_key(ownership::IMPORTED))
}

/// `draft`, with what it does not say taken from `found`.
fn filled(draft: &Draft, found: &Object) -> Draft {
    let mut inputs = draft.as_object().clone();
    for (input, found) in found {
        match (inputs.entry(input).or_insert_with(|| found.clone()), found) {
            (Json::Object(given), Json::Object(found)) if KEYED_INPUTS.contains(&input.as_str()) => {
                *given = found.clone().into_iter().chain(given.clone()).collect();
            }
            _ => {}
        }
    }
    Draft::checked(&inputs)
}

fn forget_the_template(inputs: &mut Object) {
    let image_and_zone = ["amiId", hidden::IMAGE, hidden::RESERVATION, hidden::SUBNET_ZONES];
    inputs.retain(|input, _| {
        !MACHINE_INPUTS.iter().chain(&image_and_zone).any(|of_template| input == of_template)
    });
}
