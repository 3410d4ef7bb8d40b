//! Translating paths between a set and its members.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Member, Source};
use crate::inputs::Inputs;
use crate::path::Segment;
use crate::{Path, json};

/// The value of [`crate::hidden::ORIGINS`], with which a member reports a problem where it was written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Origins {
    group: String,
    /// The member's paths that are not simply the same ones under `group`.
    #[serde(default)]
    elsewhere: BTreeMap<String, String>,
}

impl Origins {
    pub(crate) fn locate(&self, path: &Path) -> Path {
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

impl Member {
    /// The keys of a map that `is_secret` are left out, since the result is stored in the clear.
    pub fn origins(&self, is_secret: &impl Fn(&Path) -> bool) -> serde_json::Value {
        let mut origins = Origins { group: self.group.to_string(), ..Origins::default() };
        let inputs = self.inputs.iter().map(|(input, source)| (Path::default().key(input), source));
        let mut pending: Vec<(Path, &Source)> = inputs.collect();
        while let Some((own, source)) = pending.pop() {
            match source {
                Source::Taken(in_set) | Source::Idle(in_set)
                    if *in_set != self.group.join(own.segments()) =>
                {
                    origins.elsewhere.insert(own.to_string(), in_set.to_string());
                }
                Source::Map(places, entries) if !places.iter().any(is_secret) => {
                    pending.extend(entries.iter().map(|(key, entry)| (own.key(key), entry)));
                }
                Source::List(_, items) => {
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
        let mut source = self.inputs.get(own.property());
        for key in own.steps().iter().skip(1) {
            if let Some(Source::Map(_, entries)) = source {
                source = entries.get(key);
            }
        }
        matches!(source, Some(Source::Taken(in_set)) if self.group.covers(in_set))
    }
}
