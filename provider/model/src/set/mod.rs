//! `NodeGroupSet`: from shared defaults and a map of groups to the inputs of each member.
//!
//! The set checks only its own shape. Each member's rules run in that member's Check, which has
//! AWS's facts and the group's past, and which reports under the set's paths.

mod inputs;
mod merge;
mod options;
mod origins;
mod renames;
mod rollout;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

pub use self::inputs::SetInputs;
pub use self::merge::Selection;
use self::merge::{Layers, Located};
pub use self::options::check_option;
pub use self::origins::Markings;
use self::renames::PREVIOUS_NAMES;
pub use self::renames::{division, trace_renames};
use crate::inputs::{Place, hidden};
use crate::user_data::hooks::unit_name;
use crate::user_data::mime;
use crate::value::types::Type;
use crate::value::words::{listed, nearest};
use crate::value::{Object, Path, Problems, json, parse};

/// The set's one output.
pub const NODE_GROUPS: &str = "nodeGroups";

/// One `ManagedNodeGroup` of a set.
#[derive(Clone, Debug, Default)]
pub struct Member {
    /// The path of its settings in the set.
    group: Path,
    pub inputs: BTreeMap<String, Selection>,
    place: Option<Place>,
    /// What it may have been called in the last deployment.
    pub previous_urns: Vec<String>,
    undivided: Vec<String>,
}

/// The members by key, which is `GROUP` or `GROUP-ZONE`. There are none if there is a failure:
/// the engine deletes every member that is not registered.
pub fn members(set: &Object) -> (BTreeMap<String, Member>, Problems) {
    let mut problems = Problems::default();
    let empty = Json::from(Object::new());
    let shared = Located { path: "defaults".into(), json: set.get("defaults").unwrap_or(&empty) };
    let groups: Vec<(&String, Layers)> = (set.get("groups").and_then(Json::as_object).into_iter().flatten())
        .map(|(name, json)| {
            (
                name,
                Layers {
                    shared: shared.clone(),
                    own: Located { path: Path::from("groups").key(name), json },
                },
            )
        })
        .collect();

    let outline = check_outline(set, &mut problems);
    for settings in [&shared].into_iter().chain(groups.iter().map(|(_, layers)| &layers.own)) {
        check_settings(settings, &mut problems);
    }
    if shared.get("nodeGroupName").is_some_and(|name| name.json != "") {
        let fix = "Name each group by itself, or use nodeGroupNamePrefix";
        problems.fail("defaults.nodeGroupName", "would give every group the same name", fix);
    }
    if let Some(names) = shared.get(PREVIOUS_NAMES).filter(|names| !json::is_empty(names.json)) {
        problems.fail(
            names.path,
            "would make every group take over the same old group",
            "Move it to the group that was renamed",
        );
    }
    if !problems.failures.is_empty() {
        return (BTreeMap::new(), problems);
    }

    let mut members = BTreeMap::new();
    for (name, layers) in &groups {
        check_group(name, layers, &mut problems);
        warn_of_misspelt_disabling(layers, &mut problems);
        warn_of_dropped_parts(layers, &mut problems);
        for (key, member) in members_of(name, layers) {
            if let Some(other) =
                members.insert(key.clone(), member).filter(|other| other.group != layers.own.path)
            {
                let what = format!("makes a group named {key}, and so does {}", other.group);
                problems.fail(&layers.own.path, what, "Rename one of them");
            }
        }
    }
    warn_of_unmatched_roles(&shared, &groups, &mut problems);
    rollout::assign_places(&outline, &mut members, &mut problems);
    members.retain(|_, _| problems.failures.is_empty());
    (members, problems)
}

fn members_of(name: &str, layers: &Layers) -> Vec<(String, Member)> {
    let mut whole = Member { group: layers.own.path.clone(), inputs: layers.inputs(), ..Member::default() };
    whole.inputs.insert("clusterName".into(), Selection::Taken("clusterName".into()));
    let of_set = layers.shared.get("drain").map(|drain| Selection::Idle(drain.path));
    whole.inputs.extend(of_set.map(|drain| (hidden::SET_DRAIN.into(), drain)));
    let in_zone = |zone: Located| {
        let mut member = whole.clone();
        member.inputs.insert(hidden::ZONE.into(), Selection::Taken(zone.path));
        (format!("{name}-{}", zone.json.as_str().unwrap_or_default()), member)
    };
    let zonal: Vec<_> = layers.winner("zones").iter().flat_map(Located::items).map(in_zone).collect();
    if zonal.is_empty() { vec![(name.into(), whole)] } else { zonal }
}

fn refuse_unknown(path: &Path, problems: &mut Problems) {
    let what = "is not known yet, but it decides which groups exist";
    problems.fail(
        path,
        what,
        "Write it out in the program. The settings of a group may come from other resources",
    );
}

/// The top level alone: the limit on the size of an input is for each group, not for all of them.
fn check_outline(set: &Object, problems: &mut Problems) -> Object {
    let mut outline = set.clone();
    outline.entry("defaults").and_modify(|defaults| *defaults = Json::Null);
    match outline.get_mut("groups") {
        Some(Json::Null) => refuse_unknown(&"groups".into(), problems),
        Some(groups @ Json::Object(_)) => *groups = Json::Null,
        _ => {}
    }
    parse::parse(&outline, SetInputs::record(), problems)
}

fn check_settings(settings: &Located, problems: &mut Problems) {
    let record = SetInputs::record().field("defaults").map(|field| &field.kind);
    let (Json::Object(entries), Some(Type::Record(record))) = (settings.json, record) else {
        return match settings.json {
            Json::Null => refuse_unknown(&settings.path, problems),
            _ => problems.fail(&settings.path, "is not an object", "Pass a group's settings"),
        };
    };
    let mut found = Problems::default();
    parse::parse(entries, record, &mut found);
    problems.append(found.relocated(|path| settings.path.join(path.segments())));

    let Some(zones) = settings.get("zones") else { return };
    if json::has_unknown(zones.json) {
        refuse_unknown(&zones.path, problems);
    }
    for blank in zones.items().filter(|zone| zone.json == "") {
        problems.fail(blank.path, "is empty", "Name a zone, such as us-west-2a");
    }
}

fn check_group(name: &str, layers: &Layers, problems: &mut Problems) {
    let group = &layers.own.path;
    let is_set = |input| layers.winner(input).is_some_and(|found| !json::is_empty(found.json));
    if name.is_empty() {
        problems.fail(group, "has an empty name", "Give it one");
    }
    if !is_set("nodeRoleArn") {
        problems.fail(group.key("nodeRoleArn"), "is required", "Set it here or in defaults");
    }
    if is_set("nodeGroupName") && layers.winner("zones").is_some_and(|zones| zones.items().count() > 1) {
        problems.fail(
            group.key("nodeGroupName"),
            "would be the name of the group of every zone",
            "Use nodeGroupNamePrefix",
        );
    }
}

/// A disabled hook that matches no shared one is taken for a unit of the image, and the shared one runs.
fn warn_of_misspelt_disabling(layers: &Layers, problems: &mut Problems) {
    let shared: Vec<_> = named_hooks(&layers.shared).map(|(name, _)| name).collect();
    for (name, hook) in named_hooks(&layers.own).filter(|(_, hook)| hook.json["disabled"] == true) {
        if shared.iter().all(|known| unit_name(known) != unit_name(name))
            && let Some(meant) = nearest(name, shared.iter().copied())
        {
            problems.warn(hook.path.key("name"), "matches no shared hook", format!("Did you mean {meant}?"));
        }
    }
}

/// Unlike hooks, these parts have no names to merge by. `[]` says plainly that none is wanted.
fn warn_of_dropped_parts(layers: &Layers, problems: &mut Problems) {
    const INPUT: &str = "nodeadmExtraOptions";
    let Some((shared, own)) = layers.shared.get(INPUT).zip(layers.own.get(INPUT)) else { return };
    let Some(kept) = own.json.as_array().filter(|kept| !kept.is_empty() && !kept.contains(&Json::Null))
    else {
        return;
    };
    // In our own words, since any text of a part may be secret.
    let named = |part: Located| match part.json["contentType"].as_str().map(mime::base_type).as_deref() {
        Some(mime::NODE_CONFIG) => format!("{} (a NodeConfig)", part.path),
        Some(mime::SHELL_SCRIPT) => format!("{} (a shell script)", part.path),
        _ => part.path.to_string(),
    };
    let parts = if shared.json.is_null() { vec![shared] } else { shared.items().collect() };
    let dropped = Vec::from_iter(parts.into_iter().filter(|part| !kept.contains(part.json)).map(named));
    if !dropped.is_empty() {
        let what =
            format!("takes the place of the default, so this group goes without {}", listed(dropped, "and"));
        problems.warn(
            own.path,
            what,
            "Repeat here the parts that this group needs, or move them out of defaults",
        );
    }
}

fn named_hooks<'a>(settings: &Located<'a>) -> impl Iterator<Item = (&'a str, Located<'a>)> + use<'a> {
    let hooks = settings.get("hooks").into_iter().flat_map(|list| list.items());
    hooks.filter_map(|hook| Some((hook.json.get("name")?.as_str()?, hook)))
}

/// Such a hook or file is most likely meant for a role that is misspelt.
fn warn_of_unmatched_roles(shared: &Located, groups: &[(&String, Layers)], problems: &mut Problems) {
    let mut warn = |settings: &Located, roles: Option<BTreeSet<&str>>| {
        let Some(roles) = roles.filter(|roles| !roles.is_empty()) else { return };
        let lists = ["hooks", "fileAssets"].into_iter().filter_map(|input| settings.get(input));
        for item in
            lists.flat_map(|list| list.items()).filter(|item| roles.iter().all(|role| item.leaves_out(role)))
        {
            let fix =
                format!("The groups that it could apply to have the groupRole {}", listed(&roles, "or"));
            problems.warn(item.path.key("roles"), "match no group, so it is used nowhere", fix);
        }
    };
    warn(shared, groups.iter().map(|(_, layers)| layers.role()).collect());
    for (_, layers) in groups {
        warn(&layers.own, layers.role().map(|role| [role].into()));
    }
}
