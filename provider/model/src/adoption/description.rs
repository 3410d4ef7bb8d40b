//! Whether a program's bootstrap inputs can be a description of the user data that a group was imported with.
//!
//! Every tool lays the same settings out in its own way, so only the words are compared. That can show that an input
//! is not in the user data, and never that it is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::cloud::{Stamp, TemplateVersion};
use crate::resolve::Resolver;
use crate::user_data::reading;
use crate::value::{Path, Problems};

/// Reports the inputs that ask for something which the `imported` version's user data lacks, if the `program` keeps that.
pub(super) fn check(imported: &TemplateVersion, program: &Resolver, problems: &mut Problems) {
    // Our own user data packs its scripts, so their words do not show.
    let is_foreign = Stamp::parse(&imported.description).is_none();
    let kept =
        imported.data.user_data.as_ref().filter(|_| is_foreign && program.keeps_user_data() != Ok(false));
    let Some(text) = kept.and_then(reading::unpacked) else { return };
    let held = BTreeSet::from_iter(words(&text));
    for (path, asked) in asked_for(program) {
        if reading::code(&asked).flat_map(words).any(|word| !held.contains(&word)) {
            problems.fail(
                path,
                "has words that the imported user data lacks. The group keeps that user data, so they would never reach the nodes",
                "Deploy the program without this input first. Adding it then writes the user data from the inputs alone",
            );
        }
    }
}

/// What Diff would have said of the user data in the version `in_use`, for a replacement that comes without one. It
/// cannot tell a removed input, which leaves that user data alone, from an edited one, which loses it.
pub fn check_an_unseen_replacement(in_use: &TemplateVersion, program: &Resolver) -> Result<(), String> {
    let Ok(Some(imported)) = program.imported_user_data() else { return Ok(()) };
    let is_in_use = Stamp::parse(&in_use.description).is_none_or(|stamp| stamp.bootstrap == imported.digest);
    if is_in_use && program.keeps_user_data() == Ok(false) {
        return Err("the bootstrap inputs or the taints have changed, and the replacement would lose the imported user \
            data. Deploy that edit first, in a run that forces no replacement.".into());
    }
    let mut problems = Problems::default();
    if imported.digest.is_none() {
        check(in_use, program, &mut problems);
    }
    problems.located_in(program.draft).into_result().map(drop)
}

fn asked_for(program: &Resolver) -> BTreeMap<Path, String> {
    let mut all = BTreeMap::from_iter(program.programs());
    for (path, hook) in program.each_hook().flatten() {
        let image = hook.exec_container.as_ref().map(|run| run.image.as_str());
        all.extend(hook.is_disabled().then(|| hook.short_name()).or(image).map(|name| (path, name.into())));
    }
    for (path, file) in program.each_file().into_iter().flatten() {
        all.extend(
            file.content.filter(|_| file.is_base64 != Some(true)).map(|text| (path.key("content"), text)),
        );
        all.insert(path.key("path"), file.path);
    }
    for input in ["maxPods", "kubelet", "instanceStore", "bottlerocketSettings", "egressProxy.url"] {
        all.extend(program.draft.known_part::<Json>(input).map(|given| (input.into(), spelt(&given))));
    }
    all
}

/// A switch has no word that every tool would use.
fn spelt(json: &Json) -> String {
    match json {
        Json::String(text) => format!("{text} "),
        Json::Number(number) => format!("{number} "),
        Json::Array(items) => items.iter().map(spelt).collect(),
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| format!("{key} {}", spelt(value))).collect()
        }
        Json::Bool(_) | Json::Null => String::new(),
    }
}

/// `maxPods` and `--max-pods` have the same two.
fn words(text: &str) -> Vec<String> {
    let letters = Vec::from_iter(text.chars());
    let is_one_word = |a: &char, b: &char| {
        a.is_alphanumeric() && b.is_alphanumeric() && !(a.is_lowercase() && b.is_uppercase())
    };
    let words =
        letters.chunk_by(is_one_word).filter(|word| word.iter().all(|letter| letter.is_alphanumeric()));
    words.map(|word| String::from_iter(word).to_lowercase()).collect()
}
