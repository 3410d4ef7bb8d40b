//! A group's outputs as the engine stores them. We accept secrets, so marking them is our job.

use eksnodes_model::change::outputs::{self, LIVE_INPUTS};
use eksnodes_model::state::{State, StateError};
use eksnodes_model::value::Object;
use eksnodes_rpc::{Error, Log, Properties, Resource, Value};
use serde_json::{Value as Json, json};

use super::secrecy;

/// The output that holds the state. The display hides keys that start with two underscores.
///
/// It is JSON in a string: the engine's work grows with the number of values, and as an object
/// this would be half of them.
pub(super) const BOOKKEEPING: &str = "__state";

/// The state among stored outputs. A group that is being imported has none.
pub fn state_in(outputs: &Properties) -> Result<Option<State>, StateError> {
    outputs.get(BOOKKEEPING).map(|stored| State::decode(&opened(stored))).transpose()
}

/// What the run that stored these `outputs` knew to be secret.
pub fn remembered_secrets(outputs: &Properties) -> Properties {
    match outputs.get(BOOKKEEPING).filter(|_| outputs.values().any(Value::has_secret)) {
        Some(stored) => secrecy::remembered(outputs, &opened(stored)),
        None => Properties::new(),
    }
}

fn opened(stored: &Value) -> Json {
    match stored.reveal() {
        Json::String(text) => text.parse().unwrap_or_default(),
        // As some stored states have it.
        object => object,
    }
}

/// The inputs, the live values and the state.
pub fn complete(inputs: &Properties, state: &State, log: &Log) -> Properties {
    echo(inputs).chain(without_echo(inputs, state, log)).collect()
}

/// The inputs and what can be foreseen of the live values.
pub fn foreseen(inputs: &Properties, live: Object, log: &Log) -> Properties {
    let secrets = secrecy::of_preview(inputs, &live, log);
    echo(inputs).chain(secrecy::marked(live, &secrets, log)).collect()
}

/// A failure that leaves `state` behind.
pub fn partial(reason: String, inputs: &Properties, state: &State, log: &Log) -> Error {
    Error::Partial { reason, resource: unfinished(inputs, state, log) }
}

/// What goes with an error. That travels in a gRPC trailer, which is small, so the outputs do not
/// repeat the inputs.
pub fn unfinished(inputs: &Properties, state: &State, log: &Log) -> Resource {
    let outputs = without_echo(inputs, &State { unfinished: true, ..state.clone() }, log).collect();
    Resource { id: state.retained.id().to_string(), outputs, inputs: None }
}

fn echo(inputs: &Properties) -> impl Iterator<Item = (String, Value)> {
    inputs
        .clone()
        .into_iter()
        .filter(|(name, _)| !name.starts_with("__") && !LIVE_INPUTS.contains(&name.as_str()))
}

fn without_echo(inputs: &Properties, state: &State, log: &Log) -> impl Iterator<Item = (String, Value)> {
    let secrets = secrecy::of_state(inputs, state, log);
    // It holds keys, names and a digest of the inputs.
    let is_secret = !secrets.0.is_empty()
        || state.retained.adoption.as_ref().is_some_and(|adoption| adoption.has_secrets)
        || outputs::held_by(state).0.iter().any(|text| log.holds_secret_of_config(text));
    let mut stored = state.encode();
    if is_secret {
        stored[secrecy::LIST] = json!(secrets.0);
    }
    let text = Value::String(stored.to_string()).concealed_if(is_secret);
    secrecy::marked(outputs::live(state), &secrets, log).into_iter().chain([(BOOKKEEPING.into(), text)])
}
