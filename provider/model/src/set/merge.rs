//! Which of a member's inputs come from the defaults, and which from its group.
//!
//! The result holds no values, only the paths to take them from. Their secret marks and their
//! dependencies can so be taken along.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::renames::PREVIOUS_NAMES;
use crate::inputs::Inputs;
use crate::resolve::{DEFAULT_ROLE, is_among};
use crate::user_data::hooks::unit_name;
use crate::value::types::Type;
use crate::value::words::fold;
use crate::value::{Known, Path, Unknown, json};

/// Two ways to say one thing. A group that sets either does not inherit the other.
const RIVALS: [(&str, &str); 9] = [
    ("instanceTypes", "instanceType"),
    ("nodeGroupName", "nodeGroupNamePrefix"),
    ("releaseVersion", "followLatestRelease"),
    ("amiType", "operatingSystem"),
    ("amiId", "amiType"),
    ("maxUnavailable", "maxUnavailablePercentage"),
    ("maxUnhealthyNodeThresholdCount", "maxUnhealthyNodeThresholdPercentage"),
    ("maxParallelNodesRepairedCount", "maxParallelNodesRepairedPercentage"),
    ("id", "name"),
];

/// The first settles the second. The other way round, a detail would silently cost a group its image.
const OUTRANKING: [(&str, &str); 4] =
    [("amiType", "gpu"), ("amiId", "gpu"), ("amiId", "releaseVersion"), ("amiId", "followLatestRelease")];

/// Where one of a member's values comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// From this path in the set, as it is.
    Taken(Path),
    /// The same, but the member does not depend on it, as when it is for another role.
    Idle(Path),
    /// Put together from the maps at these paths.
    Map(Vec<Path>, BTreeMap<String, Selection>),
    /// Put together from the lists at these paths.
    List {
        paths: Vec<Path>,
        items: Vec<Selection>,
        /// The other values that decide which items it has, and which of them are idle.
        deciders: Vec<Path>,
    },
    /// What is at these paths is not known well enough to be put together.
    Unknown(Vec<Path>),
}

/// A value in the set, with its path.
#[derive(Clone)]
pub(super) struct Located<'a> {
    pub path: Path,
    pub json: &'a Json,
}

impl<'a> Located<'a> {
    pub(super) fn get(&self, key: &str) -> Option<Self> {
        Some(Self { path: self.path.key(key), json: self.json.get(key)? })
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let (path, items) = (self.path.clone(), self.json.as_array().into_iter().flatten());
        items.enumerate().map(move |(index, json)| Self { path: path.index(index), json })
    }

    fn keys(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.json.as_object().into_iter().flat_map(|entries| entries.keys())
    }

    /// Whether this hook or file is surely not for `role`.
    pub(super) fn leaves_out(&self, role: &str) -> bool {
        let roles = self
            .json
            .get("roles")
            .and_then(|roles| serde_json::from_value::<Vec<String>>(roles.clone()).ok());
        roles.is_some_and(|roles| !roles.is_empty() && !is_among(role, &roles))
    }
}

/// The settings of one group over those of all.
pub(super) struct Layers<'a> {
    pub shared: Located<'a>,
    pub own: Located<'a>,
}

impl<'a> Layers<'a> {
    /// The default for `key`, unless the group sets a rival of it.
    fn inherited(&self, key: &str) -> Option<Located<'a>> {
        let asks_for =
            |rival| self.own.json.get(rival).is_some_and(|value| value != false && !json::is_empty(value));
        let mut pairs = RIVALS.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).chain(OUTRANKING);
        let is_displaced = pairs.any(|(own, shared)| shared == key && asks_for(own));
        self.shared.get(key).filter(|_| !is_displaced)
    }

    pub(super) fn winner(&self, key: &str) -> Option<Located<'a>> {
        self.own.get(key).or_else(|| self.inherited(key))
    }

    /// `None` while it is unknown.
    pub(super) fn role(&self) -> Option<&'a str> {
        match self.winner("groupRole") {
            Some(role) if role.json != "" => role.json.as_str(),
            _ => Some(DEFAULT_ROLE),
        }
    }

    pub(super) fn inputs(&self) -> BTreeMap<String, Selection> {
        let mut inputs = self.entries(
            |key| self.inherited(key),
            |key, shared, own| {
                let kind = Inputs::record().field(key).map_or(&Type::Any, |field| &field.kind);
                match key {
                    "hooks" | "fileAssets" | "taints" => Some(self.list(key, shared, own)),
                    "updateConfig" | "nodeRepairConfig" | "launchTemplate" | "baseLaunchTemplate" => {
                        combine(shared, own, kind, true)
                    }
                    _ => combine(shared, own, kind, false),
                }
            },
        );
        inputs.retain(|key, _| key != "zones" && key != PREVIOUS_NAMES && !key.starts_with("__"));
        inputs
    }

    fn entries(
        &self,
        shared: impl Fn(&str) -> Option<Located<'a>>,
        merge: impl Fn(&str, Option<Located<'a>>, Option<Located<'a>>) -> Option<Selection>,
    ) -> BTreeMap<String, Selection> {
        let keys = self.shared.keys().chain(self.own.keys());
        keys.filter_map(|key| Some((key.clone(), merge(key, shared(key), self.own.get(key))?))).collect()
    }

    /// The shared items in their order, each giving way to the group's own of the same identity,
    /// and then the rest of the group's.
    fn list(&self, input: &str, shared: Option<Located<'a>>, own: Option<Located<'a>>) -> Selection {
        let sides: Vec<&Located> = shared.iter().chain(&own).collect();
        let paths = sides.iter().map(|side| side.path.clone()).collect();
        let identity = |item: &Located| identity(input, item.json);
        let is_obscure =
            |side: &&Located| side.json.is_null() || side.items().any(|item| identity(&item).is_err());
        match sides[..] {
            [only] if only.json.is_null() => return Selection::Taken(only.path.clone()),
            [_, _] if sides.iter().any(is_obscure) => return Selection::Unknown(paths),
            _ => {}
        }

        let is_idle = |item: &Located| self.role().is_some_and(|role| item.leaves_out(role));
        let is_off = |item: &Located| item.json.get("disabled").is_some_and(|flag| flag == true);
        let overrides = |mine: &Located, theirs: &Located| {
            !is_idle(mine) && identity(mine).is_ok_and(|mine| mine.is_some() && identity(theirs) == Ok(mine))
        };
        let mut rest: Vec<Option<Located>> = own.iter().flat_map(Located::items).map(Some).collect();
        let mut items = Vec::new();
        for theirs in shared.iter().flat_map(Located::items) {
            if !own.iter().flat_map(Located::items).any(|mine| overrides(&mine, &theirs)) {
                items.push(theirs);
                continue;
            }
            // Disabling a shared hook leaves no trace, or it would take a launch template to say so.
            let mine = rest.iter_mut().find_map(|mine| mine.take_if(|mine| overrides(mine, &theirs)));
            items.extend(mine.filter(|mine| !is_off(mine) || is_off(&theirs)));
        }
        items.extend(rest.into_iter().flatten());
        let selection = |item: Located| {
            if is_idle(&item) { Selection::Idle(item.path) } else { Selection::Taken(item.path) }
        };
        let items = items.into_iter().map(selection).collect();
        Selection::List { paths, items, deciders: self.deciders(&sides) }
    }

    fn deciders(&self, sides: &[&Located]) -> Vec<Path> {
        let fields: &[&str] = match sides {
            [_] => &["roles"],
            _ => &["roles", "disabled", "name", "path", "key", "effect"],
        };
        let items = || sides.iter().flat_map(|side| side.items());
        let role = self.winner("groupRole").filter(|_| items().any(|item| item.get("roles").is_some()));
        let within = |item: Located| fields.iter().map(move |field| item.path.key(field));
        items().flat_map(within).chain(role.map(|role| role.path)).collect()
    }
}

/// Maps merge by key at every depth. Of anything else, the group's value wins.
fn combine(
    shared: Option<Located>,
    own: Option<Located>,
    kind: &Type,
    has_rivals: bool,
) -> Option<Selection> {
    let takes_a_map = matches!(kind, Type::Map(_) | Type::Record(_) | Type::Any);
    let may_be_a_map = |side: &Located| side.json.is_object() || (side.json.is_null() && takes_a_map);
    let kind_of = |key: &str| match kind {
        Type::Map(entry) => &**entry,
        Type::Record(record) => record.field(key).map_or(&Type::Any, |field| &field.kind),
        _ => &Type::Any,
    };
    Some(match (shared, own) {
        (Some(shared), Some(own)) if shared.json.is_object() && own.json.is_object() => {
            let paths = vec![shared.path.clone(), own.path.clone()];
            let layers = Layers { shared, own };
            let inherited =
                |key: &str| if has_rivals { layers.inherited(key) } else { layers.shared.get(key) };
            let merge = |key: &str, shared, own| combine(shared, own, kind_of(key), false);
            Selection::Map(paths, layers.entries(inherited, merge))
        }
        (Some(shared), Some(own)) if may_be_a_map(&shared) && may_be_a_map(&own) => {
            Selection::Unknown(vec![shared.path, own.path])
        }
        (shared, own) => Selection::Taken(own.or(shared)?.path),
    })
}

/// What an item of the list `input` is told apart by. A hook without a name is like no other.
fn identity(input: &str, item: &Json) -> Known<Option<String>> {
    let text = |key: &str| match item.as_object().ok_or(Unknown)?.get(key) {
        Some(Json::Number(number)) => Ok(Some(number.to_string())),
        Some(value) => Ok(Some(value.as_str().ok_or(Unknown)?.to_owned()).filter(|text| !text.is_empty())),
        None => Ok(None),
    };
    Ok(match input {
        "hooks" => text("name")?.as_deref().map(unit_name),
        "fileAssets" => text("path")?,
        _ => text("key")?.zip(text("effect")?).map(|(key, effect)| format!("{key}:{}", fold(&effect))),
    })
}
