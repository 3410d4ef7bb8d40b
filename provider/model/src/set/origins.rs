//! Translating paths between a set and its members.

use serde_json::Value as Json;

use super::{Member, Selection};
use crate::inputs::{Inputs, Origins};
use crate::value::{Object, Path, Segment};

/// What a set's inputs are, beyond their JSON.
pub trait Markings {
    fn is_secret(&self, path: &Path) -> bool;
    fn is_unknown(&self, path: &Path) -> bool;
}

impl Member {
    /// The value of its hidden input `__origins`.
    pub fn origins(&self, set: &impl Markings) -> Json {
        let paths = self.paths_within(self.inputs.iter(), &Path::default(), set);
        let origins = Origins { group: self.group.to_string(), paths, undivided: self.undivided.clone() };
        serde_json::to_value(origins).unwrap_or_default()
    }

    fn paths_within<'a>(
        &self,
        entries: impl Iterator<Item = (&'a String, &'a Selection)>,
        own: &Path,
        set: &impl Markings,
    ) -> Json {
        entries.filter_map(|(key, entry)| Some((key, self.paths(entry, &own.key(key), set)?))).collect()
    }

    /// Where the value at the member's path `own` was written, unless that goes without saying.
    fn paths(&self, selection: &Selection, own: &Path, set: &impl Markings) -> Option<Json> {
        match selection {
            Selection::Taken(path) | Selection::Idle(path) if set.is_unknown(path) => Some(Json::Null),
            Selection::Taken(path) | Selection::Idle(path) => {
                (*path != self.group.join(own.segments())).then(|| path.to_string().into())
            }
            Selection::Unknown(_) => Some(Json::Null),
            // Its keys are secret too, and the result is stored in the clear.
            Selection::Map(paths, _) if paths.iter().any(|path| set.is_secret(path)) => None,
            Selection::Map(_, entries) => Some(self.paths_within(entries.iter(), own, set)),
            Selection::List { items, .. } => {
                let path = |(index, item): (usize, _)| {
                    Some((index.to_string(), self.paths(item, &own.index(index), set)?))
                };
                Some(Object::from_iter(items.iter().enumerate().filter_map(path)).into())
            }
        }
    }

    /// What the paths of the set's `ignoreChanges` or `replaceOnChanges` mean to this member.
    pub fn own_paths(&self, paths: &[String]) -> Vec<String> {
        paths
            .iter()
            .filter_map(|path| self.own_path(&path.as_str().into()))
            .map(|path| path.to_string())
            .collect()
    }

    fn own_path(&self, path: &Path) -> Option<Path> {
        if path.covers(&self.group) {
            return Some("*".into());
        }
        let within = |rest| Path::default().join(rest);
        match path.segments() {
            [Segment::Key(root), name, rest @ ..] if root == "groups" => {
                let group = Path::from("groups").join(std::slice::from_ref(name));
                group.covers(&self.group).then(|| within(rest))
            }
            [Segment::Key(root), rest @ ..] if root == "defaults" => {
                Some(within(rest)).filter(|own| !self.sets_for_itself(own))
            }
            _ => Inputs::record().field(path.property()).map(|_| path.clone()),
        }
    }

    fn sets_for_itself(&self, own: &Path) -> bool {
        let mut selection = self.inputs.get(own.property());
        for key in own.steps().iter().skip(1) {
            if let Some(Selection::Map(_, entries)) = selection {
                selection = entries.get(key);
            }
        }
        matches!(selection, Some(Selection::Taken(in_set)) if self.group.covers(in_set))
    }
}
