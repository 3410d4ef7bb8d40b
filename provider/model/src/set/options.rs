//! The paths in a set's `ignoreChanges` and `replaceOnChanges`. One that reached no member would
//! leave the user believing in a guard that is not there.

use serde_json::Value as Json;

use crate::inputs::Inputs;
use crate::value::words::nearest;
use crate::value::{Object, Path, Problems, Segment};

const MERGED_LISTS: [&str; 3] = ["hooks", "fileAssets", "taints"];

pub fn check_option(set: &Object, path: &str, problems: &mut Problems) {
    let path = Path::from(path);
    let about = |what| format!("in the resource's options, {what}");
    let within = match path.segments() {
        [Segment::Key(root)] | [Segment::Key(root), Segment::Any] if root == "defaults" => {
            return problems.fail(
                &path,
                about("names all the defaults"),
                "Name each input, as in defaults.version",
            );
        }
        // It is no input of a member, and changing it disturbs nothing.
        [Segment::Key(root), ..] if root == "rollout" => {
            return problems.warn(&path, about("has no effect"), "Remove it");
        }
        [Segment::Key(root), rest @ ..] if root == "defaults" => rest,
        [Segment::Key(root), rest @ ..] if root == "groups" => {
            let names = || set.get("groups").and_then(Json::as_object).into_iter().flat_map(Object::keys);
            if let Some(Segment::Key(name)) = rest.first()
                && names().all(|known| known != name)
            {
                problems.warn(&path, about("names no group"), suggestion(name, names()));
            }
            rest.get(1..).unwrap_or_default()
        }
        whole => whole,
    };
    match within {
        [Segment::Key(input), ..] if input == "zones" => problems.fail(
            &path,
            about("names an input that decides which groups exist"),
            "Remove it. The option protect keeps a zone's group from being deleted",
        ),
        [Segment::Key(input), Segment::Index(_), ..] if MERGED_LISTS.contains(&input.as_str()) => {
            problems.fail(&path, about("names an item of a list that the set merges"), "Name the whole list");
        }
        [Segment::Key(input), ..] if Inputs::record().field(input).is_none() => {
            let inputs = Inputs::record().fields.iter().map(|field| &field.name);
            problems.fail(&path, about("names no input"), suggestion(input, inputs));
        }
        _ => {}
    }
}

fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a String>) -> String {
    nearest(word, known.map(String::as_str))
        .map_or("Remove it".into(), |meant| format!("Did you mean {meant}?"))
}
