//! Translating paths between a set and its members.

use super::{Member, Selection};
use crate::inputs::{Inputs, Origins};
use crate::value::{Path, Segment, json};

impl Member {
    /// The keys of a map that `is_secret` are left out, since the result is stored in the clear.
    pub fn origins(&self, is_secret: &impl Fn(&Path) -> bool) -> serde_json::Value {
        let mut origins = Origins { group: self.group.to_string(), ..Origins::default() };
        let inputs = self.inputs.iter().map(|(input, selection)| (Path::default().key(input), selection));
        let mut pending: Vec<(Path, &Selection)> = inputs.collect();
        while let Some((own, selection)) = pending.pop() {
            match selection {
                Selection::Taken(in_set) | Selection::Idle(in_set)
                    if *in_set != self.group.join(own.segments()) =>
                {
                    origins.elsewhere.insert(own.to_string(), in_set.to_string());
                }
                Selection::Map(places, entries) if !places.iter().any(is_secret) => {
                    pending.extend(entries.iter().map(|(key, entry)| (own.key(key), entry)));
                }
                Selection::List(_, items) => {
                    pending.extend(items.iter().enumerate().map(|(index, item)| (own.index(index), item)));
                }
                _ => {}
            }
        }
        json::to_json(&origins)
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
