//! Keeping a value secret for as long as the group has it.
//!
//! Today's inputs do not tell: a failed update leaves the old ones in the stack, and a group keeps
//! its subnets, say, when that input is removed. So the state is stored with a list of its secrets.
//!
//! An output that follows from one or contains one is marked, and so is an input that Read takes from AWS.

use std::collections::BTreeSet;

use eksnodes_model::change::outputs::{self, LIVE_INPUTS};
use eksnodes_model::eks::ownership::Owner;
use eksnodes_model::inputs::hidden::{DEFAULT_TAGS, IMPORTED};
use eksnodes_model::inputs::{Draft, Place};
use eksnodes_model::lifecycle::rollout;
use eksnodes_model::state::{Retained, State};
use eksnodes_model::value::Object;
use eksnodes_rpc::{DiffRequest, Log, Properties, Redactor, Secrets, Urn, Value};
use serde_json::Value as Json;

use crate::session::Session;

/// The key of that list in the stored state.
pub(super) const LIST: &str = "secrets";
/// Where a refresh shows what an update of unseen inputs has written.
const READ_BACK: [&str; 4] = ["labels", "taints", "tags", DEFAULT_TAGS];
/// How much text the list takes beyond what the state holds anyway, since it may travel in a trailer.
const SPARE_BYTES: usize = 1024;

/// The secrets of earlier runs, from their `outputs` and the `state` among those.
pub(super) fn remembered(outputs: &Properties, state: &Json) -> Properties {
    let mut marked = outputs.clone();
    marked.retain(|name, value| value.has_secret() && !name.starts_with("__"));
    let nameless = || Value::List(vec![]).concealed();
    // A live value is secret for holding a secret, and the rest of its text is ordinary.
    let is_live = |name: &str| outputs::is_live(name) && !LIVE_INPUTS.contains(&name);
    if let Some(list) = state[LIST].as_object() {
        marked.retain(|name, _| !outputs::is_live(name));
        for (name, texts) in list {
            let texts = Value::from(texts.clone()).concealed();
            let echo = marked.remove(name);
            marked.insert(name.clone(), Value::List(echo.into_iter().chain([texts]).collect()));
        }
        return marked;
    }
    // Release 0.1.0 kept no list, so its marks are all there is to go by.
    marked.iter_mut().filter(|(name, _)| is_live(name)).for_each(|(_, value)| *value = nameless());
    if state["unfinished"] == true && outputs.get(super::outputs::BOOKKEEPING).is_some_and(Value::has_secret)
    {
        marked.extend(READ_BACK.map(|name| (name.into(), nameless())));
    }
    marked
}

/// What is secret of a group that has these `inputs`, and that holds the texts of `state`.
pub(super) fn of_state(inputs: &Properties, state: &State, log: &Log) -> Secrets {
    let (texts, sizes) = outputs::held_by(state);
    let mut secrets = among(&texts, inputs, log);
    // Any number may equal a size by chance.
    let mut of_sizes = among(&sizes, inputs, log);
    of_sizes.0.retain(|name, _| name == "scalingConfig");
    secrets.add(of_sizes);

    // What has been written may not have been seen yet, so nothing counts as gone.
    if state.unfinished {
        let mut room = SPARE_BYTES;
        for (name, texts) in &log.secrets().0 {
            let fits = |text: &&String| room.checked_sub(text.len()).map(|left| room = left).is_some();
            secrets.0.entry(name.clone()).or_default().extend(texts.iter().filter(fits).cloned());
        }
    }
    if state.has_unseen_inputs {
        secrets.add(Secrets(READ_BACK.map(|name| (name.into(), BTreeSet::new())).into()));
    }
    secrets
}

/// The owner tag for a group that has these `inputs`, and that keeps values from the `old` state.
pub(super) fn owner(
    session: &Session,
    log: &Log,
    urn: &Urn,
    draft: &Draft,
    inputs: &Properties,
    old: Option<&State>,
) -> Owner {
    let secrets = of_state(inputs, old.unwrap_or(&State::default()), log);
    let is_secret = |input: &String| inputs.get(input).map_or(secrets.covers(input), Value::has_secret);
    let mut owner = session.owner(urn);
    owner.secret_inputs =
        Retained::default().as_inputs().into_iter().map(|(input, _)| input).filter(is_secret).collect();
    owner.set = Place::of(draft).map(|place| rollout::set_id(urn.as_str(), &place));
    owner
}

/// What is secret of a preview's `live` values.
pub(super) fn of_preview(inputs: &Properties, live: &Object, log: &Log) -> Secrets {
    let mut texts = Vec::new();
    live.values().for_each(|json| plain_texts(&json.clone().into(), &mut texts));
    among(&texts, inputs, log)
}

/// The inputs that are secret, and the secrets past or present that are in `held`. One that the
/// program now gives in the clear is a secret no longer.
fn among(held: &[String], inputs: &Properties, log: &Log) -> Secrets {
    let mut secrets = log.secrets();
    let redactor = Redactor::of(secrets.texts());
    let mut found: BTreeSet<&String> = held.iter().flat_map(|text| redactor.found_in(text)).collect();
    let mut plain = Vec::new();
    let given = inputs.iter().filter(|(name, _)| is_given(name));
    given.for_each(|(_, value)| plain_texts(value, &mut plain));
    for text in &plain {
        found.remove(text);
    }

    secrets.0.retain(|name, texts| {
        texts.retain(|text| is_given(name) && found.contains(text));
        !texts.is_empty() || inputs.get(name).is_some_and(Value::has_secret)
    });
    secrets
}

/// The other hidden inputs are only what was looked up for those that are given.
fn is_given(input: &str) -> bool {
    !input.starts_with("__") || input == DEFAULT_TAGS
}

/// The keys, strings and numbers that are under no secret mark.
fn plain_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Number(_) => texts.push(value.reveal().to_string()),
        Value::List(items) => items.iter().for_each(|item| plain_texts(item, texts)),
        Value::Map(entries) => {
            texts.extend(entries.keys().cloned());
            entries.values().for_each(|entry| plain_texts(entry, texts));
        }
        Value::Bool(_) | Value::Unknown | Value::Secret(_) => {}
    }
}

/// The `inputs` that Read has found, as secret as the `stored` ones and as what has been written since.
pub(super) fn read_back(inputs: Object, stored: &Properties, state: &State, log: &Log) -> Properties {
    let secrets = of_state(stored, state, log);
    let redactor = Redactor::of(log.secrets().texts());
    let is_unsettled = state.unfinished || state.has_unseen_inputs;
    let is_tags = |name: &str| ["tags", DEFAULT_TAGS].contains(&name);
    let marked = |(name, json): (String, Json)| {
        let earlier = stored.get(&name);
        let is_new = earlier.is_none_or(|earlier| earlier.reveal() != json);
        let value = earlier.into_iter().fold(Value::from(json), Value::concealed_like);
        // A tag takes its value from either of two inputs.
        let is_covered = secrets.0.keys().any(|own| *own == name || (is_tags(own) && is_tags(&name)));
        let mut plain = Vec::new();
        plain_texts(&value, &mut plain);
        let leaks = |text: &String| {
            !redactor.found_in(text).is_empty() || (is_tags(&name) && log.holds_secret_of_config(text))
        };
        let is_secret = is_new && ((is_unsettled && is_covered) || plain.iter().any(leaks));
        (name, value.concealed_if(is_secret))
    };
    inputs.into_iter().map(marked).collect()
}

/// Marks each of the `live` values that follows from one of the `secrets`, or holds one.
pub(super) fn marked(live: Object, secrets: &Secrets, log: &Log) -> Properties {
    let redactor = Redactor::of(secrets.texts());
    let leaks = |text: &String| !redactor.found_in(text).is_empty() || log.holds_secret_of_config(text);
    let mark = |(name, json): (String, Json)| {
        let (value, mut texts) = (Value::from(json), Vec::new());
        plain_texts(&value, &mut texts);
        let is_secret = outputs::sources(&name).any(|input| secrets.covers(input)) || texts.iter().any(leaks);
        (name, value.concealed_if(is_secret))
    };
    live.into_iter().map(mark).collect()
}

/// Inputs that became secret or ceased to be. It takes an update to mark the outputs anew.
pub(super) fn changes(request: &DiffRequest) -> impl Iterator<Item = &str> {
    let olds = &request.old.inputs;
    let differs = move |(name, new): &(&String, &Value)| match olds.get(*name) {
        Some(old) => old.has_secret() != new.has_secret() || (old != *new && old.reveal() == new.reveal()),
        // It may name what the group has anyway. An import must show no change for that.
        None => new.has_secret() && !olds.contains_key(IMPORTED),
    };
    request.inputs.iter().filter(|(name, _)| is_given(name)).filter(differs).map(|(name, _)| name.as_str())
}
