//! Construct: a `NodeGroupSet`'s members, each with its own secrets and dependencies.

use eksnodes_model::set::{self, Member, Source};
use eksnodes_model::{MANAGED_NODE_GROUP, NODE_GROUP_SET, Path, hidden};
use eksnodes_rpc::{Child, Component, ConstructRequest, Dependencies, Error, PathOptions, Traced, Value};

pub fn construct(request: &ConstructRequest) -> Result<Component, Error> {
    if request.type_token != NODE_GROUP_SET {
        let token = &request.type_token;
        return Err(Error::Plain(format!("eksnodes has no component \"{token}\". Use {NODE_GROUP_SET}.")));
    }
    let PathOptions { ignore_changes, replace_on_changes } = &request.path_options;
    let inputs = Value::reveal_all(&request.inputs.properties);
    let (members, mut problems) = set::members(&inputs);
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

fn child(member: &Member, ConstructRequest { inputs: set, path_options, .. }: &ConstructRequest) -> Child {
    let origins = (hidden::ORIGINS.into(), member.origins(&|path| is_secret(set, path)).into());
    let sources = || member.inputs.iter().map(|(input, source)| (input.clone(), source));
    Child {
        type_token: MANAGED_NODE_GROUP,
        inputs: sources().map(|(input, source)| (input, value(set, source))).chain([origins]).collect(),
        dependencies: sources().map(|(input, source)| (input, dependencies(set, source))).collect(),
        path_options: PathOptions {
            ignore_changes: member.own_paths(&path_options.ignore_changes),
            replace_on_changes: member.own_paths(&path_options.replace_on_changes),
        },
    }
}

fn is_secret(set: &Traced, path: &Path) -> bool {
    matches!(set.value_at(&path.steps()), Some(Value::Secret(_)))
}

fn value(set: &Traced, source: &Source) -> Value {
    let (merged, places) = match source {
        Source::Taken(path) | Source::Idle(path) => {
            return set.value_at(&path.steps()).unwrap_or(Value::Unknown);
        }
        Source::Map(places, entries) => (
            Value::Map(entries.iter().map(|(key, entry)| (key.clone(), value(set, entry))).collect()),
            places,
        ),
        Source::List(places, items) => {
            (Value::List(items.iter().map(|item| value(set, item)).collect()), places)
        }
        Source::Unknown(places) => (Value::Unknown, places),
    };
    merged.concealed_if(places.iter().any(|path| is_secret(set, path)))
}

fn dependencies(set: &Traced, source: &Source) -> Dependencies {
    match source {
        Source::Taken(path) => set.dependencies_at(&path.steps()),
        Source::Idle(_) => Dependencies::new(),
        Source::Map(_, entries) => entries.values().flat_map(|entry| dependencies(set, entry)).collect(),
        Source::List(_, items) => items.iter().flat_map(|item| dependencies(set, item)).collect(),
        Source::Unknown(places) => {
            places.iter().flat_map(|path| set.dependencies_at(&path.steps())).collect()
        }
    }
}
