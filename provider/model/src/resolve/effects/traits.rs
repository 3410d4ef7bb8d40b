//! The kinds of input that other code treats alike. Only the table says which inputs those are.

use super::{HeldIn, Mode, SETTINGS, Setting};
use crate::inputs::{Disruption, Draft};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trait {
    /// An import reads it back from a launch template. The image is dealt with apart.
    Machine,
    /// It decides the user data, so an import cannot read it back.
    Bootstrap,
    /// We render user data from it.
    Rendered,
    /// A program takes it over from an import a key at a time, and not whole.
    ClaimedByKey,
    /// An import leaves out the keys that Check would refuse, and not the whole.
    ImportedByKey,
    /// The output `placementGroupName` follows from it.
    Places,
    /// The output `nodeLabels` follows from it.
    SetsLabels,
}

impl Trait {
    pub(crate) fn inputs(self) -> impl Iterator<Item = &'static str> + Clone {
        let mut settings: Vec<_> = SETTINGS.iter().filter(|setting| setting.has(self)).collect();
        settings.sort_by_key(|setting| setting.rank.unwrap_or(u8::MAX));
        // The other inputs of a setting are shorthands, which have no keys.
        let count = if matches!(self, Self::ClaimedByKey | Self::ImportedByKey) { 1 } else { usize::MAX };
        settings.into_iter().flat_map(move |setting| setting.inputs.iter().copied().take(count))
    }

    pub(crate) fn includes(self, input: &str) -> bool {
        self.inputs().any(|own| own == input)
    }

    /// Whether any of its inputs is set, or may turn out to be.
    pub(crate) fn may_be_in(self, draft: &Draft) -> bool {
        self.inputs().any(|input| !draft.is_unset(input))
    }
}

impl Setting {
    pub(super) fn has(&self, wanted: Trait) -> bool {
        self.traits.iter().any(|traits| traits.contains(&wanted))
    }
}

pub(crate) fn inputs_held_in(place: HeldIn) -> impl Iterator<Item = &'static str> {
    SETTINGS
        .iter()
        .filter(move |setting| setting.held_in == place)
        .flat_map(|setting| setting.inputs)
        .copied()
}

/// Whether two programs differ at most in inputs that no launch template has a part in.
pub fn stays_in_place(old: &Draft, new: &Draft) -> bool {
    let may_start_nodes = |setting: &&Setting| setting.held_in.effect(Mode::default()) != Disruption::InPlace;
    let mut inputs = SETTINGS.iter().filter(may_start_nodes).flat_map(|setting| setting.inputs);
    inputs.all(|input| old.canonical(input) == new.canonical(input))
}
