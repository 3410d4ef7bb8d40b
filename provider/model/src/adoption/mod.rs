//! Taking over a group that another tool made, without disturbing a node.
//!
//! An import reads back what it can as inputs ([`ImportReader`]). Whatever the first program leaves
//! out of those stays as it was found, and whatever cannot be read back, that program is taken to
//! describe ([`reconcile`]). Each later template version is the imported one, changed only where
//! the inputs have changed since.
//!
//! Where Diff finds no change, the engine stores the first program's inputs but keeps the import's outputs. So the baseline
//! comes from the stored inputs until an update or a refresh writes it down. In the run of an `import` option, newer engines
//! do not even store those, and Diff asks for an update if they hold what an import cannot read back.

mod baseline;
mod cautions;
mod correction;
mod description;
mod reader;

use serde_json::Value as Json;

pub use self::baseline::{reconcile, says_more_than_an_import};
pub use self::cautions::cautions;
pub use self::description::check_an_unseen_replacement;
pub use self::reader::{ImportFacts, ImportReader};
use crate::cloud::{Observed, Stamp};
use crate::eks::ownership;
use crate::inputs::{Draft, hidden};
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::state::{Adoption, ImportedUserData, SourceVersion};
use crate::value::{Known, Object};

/// Setting the first to something new makes no sense of what was found for the others.
const SUPERSEDING: [(&str, &[&str]); 3] = [
    ("enableIMDSv2", &["metadataOptions.httpTokens", "metadataOptions.httpPutResponseHopLimit"]),
    ("volume.type", &["volume.iops", "volume.throughput"]),
    ("volume.encrypted", &["volume.kmsKeyId"]),
];

impl Adoption {
    /// `program`, with what was found wherever no program has had a say.
    pub fn complete(&mut self, program: &Draft) -> Draft {
        self.yield_to(program);
        filled(program, &self.unclaimed_inputs)
    }

    /// What the replacement that `resolver` describes keeps in its turn.
    pub fn of_successor(resolver: &Resolver, has_secrets: bool) -> Known<Option<Self>> {
        let Some(earlier) = resolver.retained()?.and_then(|retained| retained.adoption.as_ref()) else {
            return Ok(None);
        };
        let mut next = Self {
            unclaimed_inputs: earlier.unclaimed_inputs.clone(),
            has_baseline: true,
            has_secrets,
            known_defaults: earlier.known_defaults.clone(),
            ..Self::default()
        };
        if let Some((_, source)) = resolver.source()? {
            let user_data = match source.user_data.clone() {
                Some(kept) if resolver.keeps_user_data()? => {
                    Some(ImportedUserData { digest: Some(resolver.bootstrap_digest()?), ..kept })
                }
                _ => None,
            };
            next.source = Some(SourceVersion { version: 1, user_data, ..SourceVersion::default() });
            next.imported_inputs = resolver.draft.as_object().clone();
            next.imported_inputs.retain(|input, _| Trait::Machine.includes(input));
            next.imported_inputs.insert("instanceTypes".into(), resolver.instance_types()?.into());
        }
        Ok((next.source.is_some() || !next.unclaimed_inputs.is_empty()).then_some(next))
    }

    /// From now on, what `program` sets is like any other input: removing it brings its default back.
    fn yield_to(&mut self, program: &Draft) {
        let left = Draft::checked(&self.unclaimed_inputs);
        let superseded = SUPERSEDING
            .into_iter()
            .filter(|(path, _)| program.json(*path).is_some_and(|given| left.json(*path) != Some(given)));
        let superseded: Vec<_> = superseded.flat_map(|(_, paths)| paths).map(|path| (*path).into()).collect();
        self.unclaimed_inputs = left.overlaid(&Draft::default(), &superseded).as_object().clone();
        self.unclaimed_inputs.retain(|input, found| match (program.as_object().get(input), found) {
            (Some(Json::Object(given)), Json::Object(found)) if Trait::ClaimedByKey.includes(input) => {
                found.retain(|key, _| !given.contains_key(key));
                !found.is_empty()
            }
            (given, _) => given.is_none(),
        });
        if !program.is_unset("launchTemplate") {
            forget_the_template(&mut self.unclaimed_inputs);
        }
    }
}

/// Whether a group that bears our owner tags shows, without its state, that it descends from an import.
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
            (Json::Object(given), Json::Object(found)) if Trait::ClaimedByKey.includes(input) => {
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
        !Trait::Machine.inputs().chain(image_and_zone).any(|of_template| input == of_template)
    });
}
