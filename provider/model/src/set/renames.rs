//! `previousNames`: which resources of the last deployment each member carries on.
//!
//! The engine shows a component nothing of the state. A name therefore becomes every URN that it can
//! stand for, and the engine takes the first of those that it has.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::Member;
use crate::MANAGED_NODE_GROUP;
use crate::change::wording::count;
use crate::cloud::Group;
use crate::value::{Object, Path, Problem, Problems, json};

pub(super) const PREVIOUS_NAMES: &str = "previousNames";

/// Gives the `members` their previous URNs. The URN of a member is `stem` followed by its key.
pub fn trace_renames(set: &Object, stem: &str, members: &mut BTreeMap<String, Member>) -> Problems {
    let mut problems = Problems::default();
    let mut claims = BTreeMap::<String, Claim>::new();
    let groups = groups(set, stem, members);
    for claim in groups.iter().flat_map(Renaming::claims) {
        match claim.and_then(|claim| uncontested(claim, &claims, stem, members)) {
            Ok(claim) => drop(claims.entry(claim.urn.clone()).or_insert(claim)),
            Err(problem) if problems.failures.contains(&problem) => {}
            Err(problem) => problems.failures.push(problem),
        }
    }

    let undivided = Vec::from_iter(groups.iter().filter_map(Renaming::undivided));
    for (key, mut urns) in undivided {
        urns.retain(|urn| !claims.contains_key(urn));
        members.entry(key).and_modify(|member| member.undivided = urns);
    }
    // In the program's order, for a state that has more than one of them.
    let mut claims = Vec::from_iter(claims.into_values());
    claims.sort_by(|a, b| a.path.cmp(&b.path));
    for Claim { urn, heir, .. } in claims {
        members.entry(heir).and_modify(|member| member.previous_urns.push(urn));
    }
    problems
}

/// The warning for a group that gains `zones`, where `whole` is what it has been so far.
pub fn division(whole: &Group) -> String {
    format!(
        "the groups of these zones take the place of node group {}, which is deleted with its {} once they are up. \
         They start at the size that the program gives for each zone, and maxDisruption does not cover this. To keep \
         that group meanwhile, give it another key with previousNames.",
        whole.id(),
        count(whole.size.desired)
    )
}

/// The member `heir` was once `urn`, as the program says at `path`.
struct Claim {
    urn: String,
    heir: String,
    path: Path,
}

/// One group of the set, with the names that it lists.
struct Renaming<'a> {
    stem: &'a str,
    name: &'a str,
    previous: Option<&'a Json>,
    /// The key of each member, with what its zone adds to the group's name: `-ZONE`, or nothing.
    members: Vec<(String, String)>,
}

fn groups<'a>(set: &'a Object, stem: &'a str, members: &BTreeMap<String, Member>) -> Vec<Renaming<'a>> {
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for (key, member) in members {
        by_group.entry(&member.group).or_default().push(key);
    }
    let group = |(name, settings): (&'a String, &'a Json)| {
        let keys = by_group.remove(&Path::from("groups").key(name))?.into_iter();
        let members = keys.filter_map(|key| Some((key.clone(), key.strip_prefix(name)?.into()))).collect();
        Some(Renaming { stem, name, previous: settings.get(PREVIOUS_NAMES), members })
    };
    set.get("groups").and_then(Json::as_object).into_iter().flatten().filter_map(group).collect()
}

impl Renaming<'_> {
    fn path(&self) -> Path {
        Path::from("groups").key(self.name).key(PREVIOUS_NAMES)
    }

    /// A whole number is taken for text, as it is in a key.
    fn names(&self) -> impl Iterator<Item = String> {
        let items = self.previous.and_then(Json::as_array).into_iter().flatten();
        items.map(|item| item.as_str().map_or_else(|| item.to_string(), String::from))
    }

    fn claims(&self) -> Vec<Result<Claim, Problem>> {
        if self.previous.is_some_and(json::has_unknown) {
            let what = "is not known yet, but it decides which groups are kept";
            return vec![Err(Problem::new(self.path(), what, "Write it out in the program"))];
        }
        let mut claims = Vec::new();
        for (index, name) in self.names().enumerate() {
            let path = self.path().index(index);
            match self.heirs(&name) {
                Ok(heirs) => claims
                    .extend(heirs.into_iter().map(|(urn, heir)| Ok(Claim { urn, heir, path: path.clone() }))),
                Err((what, fix)) => claims.push(Err(Problem::new(path, what, fix))),
            }
        }
        claims
    }

    /// Each URN that `name` can stand for, with the member that it goes to. Or what is wrong, and the fix.
    fn heirs(&self, name: &str) -> Result<Vec<(String, String)>, (String, String)> {
        if name.is_empty() {
            return Err(("is empty".into(), "Give an earlier key of this group, or a URN".into()));
        }
        let urn = if is_urn(name) { self.vetted(name)? } else { format!("{}{name}", self.stem) };
        let in_its_zone = self.members.iter().find(|(_, zone)| urn.ends_with(zone));
        let zone_by_zone = self.members.iter().map(|(key, zone)| (format!("{urn}{zone}"), key.clone()));
        match (in_its_zone, &self.members[..]) {
            (Some((key, _)), _) => Ok(vec![(urn, key.clone())]),
            (None, [(key, _)]) if is_urn(name) || name == self.name => Ok(vec![(urn, key.clone())]),
            // The earlier group may have had this one zone, or none.
            (None, [(key, _)]) => Ok(zone_by_zone.chain([(urn.clone(), key.clone())]).collect()),
            (None, _) if is_urn(name) || name == self.name => Err((
                "names one node group, which cannot be divided among several zones".into(),
                format!(
                    "Keep it under a key of its own. If it lies in one zone, deploy it as {}-ZONE first, and add \
                     zones afterwards",
                    self.name
                ),
            )),
            (None, _) => Ok(zone_by_zone.collect()),
        }
    }

    /// A URN that can match nothing would cost the group its nodes without a word.
    fn vetted(&self, urn: &str) -> Result<String, (String, String)> {
        let home = |urn: &'_ str| urn.splitn(3, "::").take(2).collect::<Vec<_>>().join("::");
        let (what, fix) = match urn.splitn(4, "::").collect::<Vec<_>>()[..] {
            [_, _, types, name]
                if types.rsplit('$').next() == Some(MANAGED_NODE_GROUP) && !name.is_empty() =>
            {
                if home(urn) == home(self.stem) {
                    return Ok(urn.into());
                }
                (
                    format!(
                        "is a URN of another stack or project, as this one's start with {}",
                        home(self.stem)
                    ),
                    "Build it from the names of the current stack and project",
                )
            }
            [_, _, _, name] if !name.is_empty() => (
                format!("is not the URN of an {MANAGED_NODE_GROUP}"),
                "Import another provider's group as one first, and move that into the set",
            ),
            _ => ("is not a whole URN".into(), "Copy it from `pulumi stack --show-urns`"),
        };
        Err((what, fix.into()))
    }

    /// For a group with zones: its first member, and the URNs that it had if it was ever without them.
    fn undivided(&self) -> Option<(String, Vec<String>)> {
        let (first, _) = self.members.first().filter(|(_, zone)| !zone.is_empty())?;
        let keys = self.names().filter(|name| !is_urn(name)).chain([self.name.into()]);
        Some((first.clone(), keys.map(|key| format!("{}{key}", self.stem)).collect()))
    }
}

fn is_urn(name: &str) -> bool {
    name.starts_with("urn:")
}

fn uncontested(
    claim: Claim,
    earlier: &BTreeMap<String, Claim>,
    stem: &str,
    members: &BTreeMap<String, Member>,
) -> Result<Claim, Problem> {
    if let Some((key, holder)) = claim.urn.strip_prefix(stem).and_then(|key| members.get_key_value(key)) {
        let fix = match holder.group.covers(&claim.path) {
            true => "Remove it".into(),
            false => {
                format!("Remove it or {}. A name can be used again from the next deployment", holder.group)
            }
        };
        return Err(Problem::new(
            claim.path,
            format!("names {key}, which is still a group of this set"),
            fix,
        ));
    }
    match earlier.get(&claim.urn).filter(|rival| rival.heir != claim.heir) {
        Some(rival) => {
            let what = format!("names the same group as {}", rival.path);
            Err(Problem::new(claim.path, what, "Only one can keep its nodes, so remove the other"))
        }
        None => Ok(claim),
    }
}
