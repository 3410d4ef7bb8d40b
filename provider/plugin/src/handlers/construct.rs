//! Construct: a `NodeGroupSet`'s members, each with its own secrets and dependencies.

use eksnodes_model::inputs::{Place, hidden};
use eksnodes_model::set::{self, Markings, Member, Selection};
use eksnodes_model::value::Path;
use eksnodes_model::{MANAGED_NODE_GROUP, NODE_GROUP_SET};
use eksnodes_rpc::{Child, Component, ConstructRequest, Dependencies, Error, PathOptions, Traced, Value};

pub fn construct(request: &ConstructRequest) -> Result<Component, Error> {
    if request.type_token != NODE_GROUP_SET {
        let token = &request.type_token;
        return Err(Error::Plain(format!("eksnodes has no component \"{token}\". Use {NODE_GROUP_SET}.")));
    }
    let PathOptions { ignore_changes, replace_on_changes } = &request.path_options;
    let inputs = Value::reveal_all(&request.inputs.properties);
    let (mut members, mut problems) = set::members(&inputs);
    let stem = request.urn.of_child(MANAGED_NODE_GROUP, "");
    problems.append(set::trace_renames(&inputs, stem.as_str(), &mut members));
    for path in ignore_changes.iter().chain(replace_on_changes) {
        set::check_option(&inputs, path, &mut problems);
    }
    // It would pass for a group that was removed.
    for name in request.inputs.null_keys_in(&["groups".into()]) {
        let fix = "Write {} for a group that has only the defaults, or remove it";
        problems.fail(Path::from("groups").key(name), "is null", fix);
    }
    Ok(Component {
        warnings: problems.into_result().map_err(Error::Plain)?.iter().map(ToString::to_string).collect(),
        children: members.into_iter().map(|(key, member)| (key, child(&member, request))).collect(),
        output: set::NODE_GROUPS,
    })
}

fn child(member: &Member, request: &ConstructRequest) -> Child {
    let ConstructRequest { urn, inputs: set, path_options, .. } = request;
    let of_set = Place {
        set: urn.name().into(),
        may_be_retained: request.retain_on_delete,
        deletes_first: request.delete_before_replace,
        ..Place::default()
    };
    let place = (hidden::ROLLOUT.into(), member.place_in(&of_set).into());
    let origins = (hidden::ORIGINS.into(), member.origins(&Marked(set)).into());
    let selections = || member.inputs.iter().map(|(input, selection)| (input.clone(), selection));
    Child {
        type_token: MANAGED_NODE_GROUP,
        stage: member.stage(),
        aliases: member.previous_urns.clone(),
        inputs: selections()
            .map(|(input, selection)| (input, value(set, selection)))
            .chain([origins, place])
            .collect(),
        dependencies: selections().map(|(input, selection)| (input, dependencies(set, selection))).collect(),
        path_options: PathOptions {
            ignore_changes: member.own_paths(&path_options.ignore_changes),
            replace_on_changes: member.own_paths(&path_options.replace_on_changes),
        },
    }
}

struct Marked<'a>(&'a Traced);

impl Markings for Marked<'_> {
    fn is_secret(&self, path: &Path) -> bool {
        matches!(self.0.value_at(&path.steps()), Some(Value::Secret(_)))
    }

    fn is_unknown(&self, path: &Path) -> bool {
        self.0.value_at(&path.steps()).is_none_or(|value| value.reveal().is_null())
    }
}

fn value(set: &Traced, selection: &Selection) -> Value {
    let (merged, paths) = match selection {
        Selection::Taken(path) | Selection::Idle(path) => {
            return set.value_at(&path.steps()).unwrap_or(Value::Unknown);
        }
        Selection::Map(paths, entries) => {
            (Value::Map(entries.iter().map(|(key, entry)| (key.clone(), value(set, entry))).collect()), paths)
        }
        Selection::List { paths, items, .. } => {
            (Value::List(items.iter().map(|item| value(set, item)).collect()), paths)
        }
        Selection::Unknown(paths) => (Value::Unknown, paths),
    };
    merged.concealed_if(paths.iter().any(|path| Marked(set).is_secret(path)))
}

/// An update plan needs the same answer from a preview and from its deployment. So a merge that another
/// resource has a say in depends on both of its sides, as it must while that say is unknown.
fn dependencies(set: &Traced, selection: &Selection) -> Dependencies {
    let is_computed = |path: &Path| set.is_computed(&path.steps());
    let behind = |path: &Path| set.dependencies_at(&path.steps());
    match selection {
        Selection::Taken(path) => behind(path),
        Selection::Idle(_) => Dependencies::new(),
        Selection::Map(paths, entries) if !paths.iter().any(is_computed) => {
            entries.values().flat_map(|entry| dependencies(set, entry)).collect()
        }
        Selection::List { paths, items, deciders }
            if !paths.iter().any(is_computed) && deciders.iter().all(|path| behind(path).is_empty()) =>
        {
            items.iter().flat_map(|item| dependencies(set, item)).collect()
        }
        Selection::Map(paths, _) | Selection::List { paths, .. } | Selection::Unknown(paths) => {
            paths.iter().flat_map(behind).collect()
        }
    }
}
