//! The stages in which a change reaches the members of a set.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::Member;
use super::merge::Located;
use crate::inputs::Place;
use crate::value::words::nearest;
use crate::value::{Object, Problems, Segment, json};

/// Gives each of the `members` its place.
pub(super) fn assign_places(set: &Object, members: &mut BTreeMap<String, Member>, problems: &mut Problems) {
    let none = Json::from(Object::new());
    let json = set.get("rollout").unwrap_or(&none);
    if json::has_unknown(json) {
        let what = "is not known yet, but it decides in which order the groups are deployed";
        return problems.fail("rollout", what, "Write it out in the program");
    }
    let first = Located { path: "rollout".into(), json }.get("first");

    let mut last = Place {
        max_concurrent: json["maxConcurrent"].as_u64().and_then(|most| most.try_into().ok()),
        ..Place::default()
    };
    let groups = by_group(members);
    for item in first.iter().flat_map(Located::items) {
        let name = item.json.as_str().unwrap_or_default().to_owned();
        let keys =
            groups.get(&name).cloned().or_else(|| members.contains_key(&name).then(|| vec![name.clone()]));
        if keys.is_none() {
            let meant = nearest(&name, groups.keys().chain(members.keys()).map(String::as_str));
            let fix = meant.map_or("Use a key of groups".into(), |meant| format!("Did you mean {meant}?"));
            problems.fail(item.path, format!("there is no group named \"{name}\" in this set"), fix);
        }
        // A zone may be named before its whole group.
        for key in keys.into_iter().flatten() {
            if let Some(member) = members.get_mut(&key).filter(|member| member.place.is_none()) {
                member.place = Some(Place { is_canary: true, ..last.clone() });
                last = Place { stage: last.stage + 1, after: Some(key), ..last };
            }
        }
    }
    for (group, keys) in &groups {
        for key in keys {
            members.entry(key.clone()).and_modify(|member| {
                let place = member.place.get_or_insert_with(|| last.clone());
                place.zone_of = (key != group).then(|| group.clone());
            });
        }
    }
}

/// The keys of each group's members.
fn by_group(members: &BTreeMap<String, Member>) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, member) in members {
        if let Some(Segment::Key(name)) = member.group.segments().last() {
            groups.entry(name.clone()).or_default().push(key.clone());
        }
    }
    groups
}

impl Member {
    /// The value of its hidden input `__rollout`. `of_set` has the set's name and what its options say.
    pub fn place_in(&self, of_set: &Place) -> Json {
        let Place { set, may_be_retained, deletes_first, .. } = of_set.clone();
        let own = self.place.clone().unwrap_or_default();
        json::to_object(&Place { set, may_be_retained, deletes_first, ..own }).into()
    }

    /// Members are deployed stage by stage.
    pub fn stage(&self) -> usize {
        self.place.as_ref().map_or(0, |place| place.stage)
    }
}
