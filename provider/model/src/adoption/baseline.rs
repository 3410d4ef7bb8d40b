//! The first program after an import.
//!
//! Where Diff finds no change, the engine stores that program's inputs and keeps the import's
//! outputs. So until an update writes the baseline down, it is worked out afresh from the inputs.

use serde_json::Value as Json;

use super::{correction, filled, forget_the_template};
use crate::cloud::Facts;
use crate::eks::ami::Image;
use crate::inputs::{Draft, ScalingConfig, Taint, hidden};
use crate::resolve::effects::{self, HeldIn, Trait, inputs_held_in};
use crate::resolve::{Prior, Resolver, UserTemplate};
use crate::state::{Adoption, Owned, Retained, State};
use crate::value::{Object, TextMap, json};

/// Takes the `stored` inputs and the `program` into the state of an adopted group, and gives the
/// two as they are to be compared. For any other group they come back as they are.
pub fn reconcile(state: &mut State, stored: Draft, program: Draft) -> (Draft, Draft) {
    let Some(mut adoption) = state.retained.adoption.take() else { return (stored, program) };
    let retained = &mut state.retained;
    let first = if stored.is_imported() { &program } else { &stored };
    if !adoption.has_baseline && !first.is_unset("amiId") {
        take_the_image_for_custom(retained, &mut adoption);
    }
    let mut old = match stored.is_imported() {
        true => as_found(&stored, &program, retained, &adoption),
        false => adoption.complete(&stored),
    };
    if [&stored, &program].into_iter().any(|draft| names_the_template(draft, retained)) {
        old = hand_back(retained, &mut adoption, &old);
    }
    let new = adoption.complete(&program);

    let has_baseline = std::mem::replace(&mut adoption.has_baseline, true);
    retained.adoption = Some(adoption);
    if !has_baseline {
        state.owned = state.owned.union(&Owned::set_by(&old));
        note_digests(&mut state.retained, &old);
    }
    let _left_as_an_edit_if_unknown = correction::accept(&mut state.retained, &old, &new);
    (old, new)
}

/// One of EKS's images stays under our care only for a program that does not name it by its id.
fn take_the_image_for_custom(retained: &mut Retained, adoption: &mut Adoption) {
    if let Some(id) = retained.unpin() {
        adoption.imported_inputs.insert("amiId".into(), id.into());
    }
}

/// The group as `program` would describe it if it asked for no change.
fn as_found(imported: &Draft, program: &Draft, retained: &Retained, adoption: &Adoption) -> Draft {
    let mut inputs = filled(imported, &adoption.imported_inputs).as_object().clone();

    // What AWS cannot tell, the program has the last word on.
    let has_user_data = adoption.source.as_ref().is_some_and(|source| source.user_data.is_some());
    let bootstrap = Trait::Bootstrap.inputs().filter(|_| has_user_data);
    let local = inputs_held_in(HeldIn::Provider).chain(["rollTrigger"]);
    let system = (retained.image == Image::Custom).then_some("operatingSystem");
    inputs.extend(retained.custom_os.map(|os| ("operatingSystem".into(), json::to_json(&os))));
    for input in bootstrap.chain(local).chain(system) {
        inputs.extend(program.json(input).map(|given| (input.into(), given.clone())));
    }
    if imported.is_unset(hidden::IMAGE) {
        inputs.extend(program.json(hidden::IMAGE).map(|image| (hidden::IMAGE.into(), image.clone())));
    }

    // Of the settings, the program answers only for those that it gives.
    for setting in ["updateConfig", "nodeRepairConfig", "warmPoolConfig"] {
        inputs.retain(|input, _| input != setting || !program.is_unset(setting));
    }
    inputs.remove(hidden::DEFAULT_TAGS);
    inputs.insert("labels".into(), shared_entries(&["labels"], imported, program));
    inputs.insert("tags".into(), shared_entries(&["tags", hidden::DEFAULT_TAGS], imported, program));
    inputs.insert("taints".into(), shared_taints(imported, program));
    let given: ScalingConfig = program.known_part("scalingConfig").unwrap_or_default();
    inputs.insert("scalingConfig".into(), json::to_json(&retained.size.narrowed_to(given)));
    Draft::checked(&inputs)
}

/// Whether `program` has inputs that an import cannot read back, and that later runs must know of.
pub fn says_more_than_an_import(program: &Draft) -> bool {
    Trait::Bootstrap.inputs().chain(["launchTemplate", "rollTrigger"]).any(|input| !program.is_unset(input))
}

/// The `imported` entries of these maps whose keys the `program` has in any of them.
fn shared_entries(maps: &[&str], imported: &Draft, program: &Draft) -> Json {
    let mut entries: TextMap =
        maps.iter().filter_map(|map| imported.known_part::<TextMap>(*map)).flatten().collect();
    entries.retain(|key, _| maps.iter().flat_map(|map| program.entries(*map)).any(|(given, _)| given == key));
    json::to_json(&entries)
}

fn shared_taints(imported: &Draft, program: &Draft) -> Json {
    let given = Owned::set_by(program).taints;
    let mut taints: Vec<Taint> = imported.known_part("taints").unwrap_or_default();
    taints.retain(|taint| given.contains(&taint.identity()));
    json::to_json(&taints)
}

fn names_the_template(draft: &Draft, retained: &Retained) -> bool {
    let named = draft.known_part::<UserTemplate>(hidden::LAUNCH_TEMPLATE);
    named.zip(retained.template.as_ref()).is_some_and(|(named, in_use)| named.id == in_use.id)
}

/// A template that the program names is the user's own, to be read and never changed.
fn hand_back(retained: &mut Retained, adoption: &mut Adoption, old: &Draft) -> Draft {
    let mut inputs: Object = old.as_object().clone();
    if adoption.source.take_if(|source| source.is_foreign).is_some() {
        retained.unpin();
        retained.template.iter_mut().for_each(|template| template.built = false);
        [&mut inputs, &mut adoption.imported_inputs, &mut adoption.unclaimed_inputs]
            .into_iter()
            .for_each(forget_the_template);
    }
    Draft::checked(&inputs)
}

/// From here on, the source version counts as made from the inputs in `baseline`.
pub(super) fn note_digests(retained: &mut Retained, baseline: &Draft) {
    let resolver = Resolver { draft: baseline, facts: &Facts::default(), prior: Prior::Updating(retained) };
    let (whole, bootstrap) = (effects::digest(&resolver).ok(), resolver.bootstrap_digest().ok());
    let source = retained.adoption.as_mut().and_then(|adoption| adoption.source.as_mut());
    // A version that had been deleted before the import is no source, but the nodes run it still.
    let is_imported = |version| source.as_ref().is_none_or(|source| source.version == version);
    if let Some(in_use) =
        retained.template.as_mut().filter(|in_use| in_use.built && is_imported(in_use.version))
    {
        in_use.digest = whole.clone();
    }
    let Some(source) = source else { return };
    if let Some(user_data) = &mut source.user_data {
        user_data.digest = user_data.digest.take().or(bootstrap);
    }
    source.digest = whole;
}
