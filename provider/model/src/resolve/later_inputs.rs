//! Inputs that are newer than a group's import.
//!
//! The record of the import says nothing of such an input, though the imported version may hold a
//! value. While the input is unset it is in no digest and the merge carries that value over, so an
//! upgrade rolls nothing. Any value that a program gives is an edit. Only the default needs help to
//! be one, because everywhere else it means the same as unset.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::inputs::{Draft, Inputs};
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::state::Adoption;
use crate::value::Object;
use crate::value::types::Type;

/// What a record without [`Adoption::known_defaults`] stands for. It is history: never add to it.
const KNOWN_TO_0_1_0: [&str; 9] = [
    "attachClusterSecurityGroup",
    "detailedMonitoring",
    "enableEfaSupport",
    "enableEnclaves",
    "metadataOptions.httpEndpoint",
    "volume.encrypted",
    "volume.iops",
    "volume.throughput",
    "volume.type",
];

/// The default of each machine input, and of each field of one, by path.
fn defaults() -> Vec<(String, &'static Json)> {
    let mut defaults = Vec::new();
    for input in Trait::Machine.inputs().filter_map(|input| Inputs::record().field(input)) {
        defaults.extend(input.default.as_ref().map(|default| (input.name.clone(), default)));
        if let Type::Record(record) = &input.kind {
            defaults.extend(record.fields.iter().filter_map(|field| {
                Some((format!("{}.{}", input.name, field.name), field.default.as_ref()?))
            }));
        }
    }
    defaults
}

impl Adoption {
    /// [`Adoption::known_defaults`] for an import that is made now.
    pub(crate) fn defaults_known_now() -> Option<BTreeSet<String>> {
        let known: BTreeSet<_> = defaults().into_iter().map(|(path, _)| path).collect();
        (known != KNOWN_TO_0_1_0.map(String::from).into()).then_some(known)
    }

    fn knows(&self, path: &str) -> bool {
        self.known_defaults.as_ref().map_or(KNOWN_TO_0_1_0.contains(&path), |known| known.contains(path))
    }
}

impl Resolver<'_> {
    /// The defaults that the program spells out, and that the imported version or the base may contradict.
    fn overriding_defaults(&self) -> Vec<(String, &'static Json)> {
        let mut all = defaults();
        match self.adoption().filter(|_| matches!(self.source(), Ok(Some(_)))) {
            Some(adoption) => all.retain(|(path, _)| !adoption.knows(path)),
            None if self.draft.is_unset("baseLaunchTemplate") => all.clear(),
            None => {}
        }
        all.retain(|(path, default)| self.draft.json(path.as_str()) == Some(default));
        all
    }

    /// The `value` of `input` with those put back, so that the diff and the digest see them.
    pub(super) fn with_overriding_defaults(&self, input: &str, value: Option<Json>) -> Option<Json> {
        let derives = self.adoption().is_some() || !self.draft.is_unset("baseLaunchTemplate");
        if !derives || !Trait::Machine.includes(input) {
            return value;
        }
        let mut inputs = Object::from_iter(value.map(|value| (input.into(), value)));
        for (path, default) in self.overriding_defaults() {
            put(&mut inputs, &path, default.clone());
        }
        inputs.remove(input)
    }

    /// The `imported` inputs, with each such switch the other way, so that the merge writes it. A
    /// default of another type is sent only when it is given, and so differs already.
    pub(super) fn contradicting_defaults(&self, imported: &Object) -> Draft {
        let mut inputs = imported.clone();
        for (path, default) in self.overriding_defaults() {
            if let Some(is_on) = default.as_bool() {
                put(&mut inputs, &path, (!is_on).into());
            }
        }
        Draft::checked(&inputs)
    }
}

/// `path` is an input, or a field of one.
fn put(inputs: &mut Object, path: &str, value: Json) {
    let Some((input, field)) = path.split_once('.') else { return drop(inputs.insert(path.into(), value)) };
    if let Json::Object(fields) = inputs.entry(input).or_insert_with(|| Object::new().into()) {
        fields.insert(field.into(), value);
    }
}

#[cfg(test)]
mod tests {
    /// A misspelt path would roll the imported groups that spell out its default.
    #[test]
    fn the_list_for_the_first_release_has_its_nine_paths() {
        let paths: Vec<_> = super::defaults().into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths.iter().filter(|path| super::KNOWN_TO_0_1_0.contains(&path.as_str())).count(), 9);
    }
}
