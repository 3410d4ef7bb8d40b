//! A group's outputs as the engine stores them. We accept secrets, so marking them is our job.

use eksnodes_model::change::outputs::{self, LIVE_INPUTS};
use eksnodes_model::state::{State, StateError};
use eksnodes_model::value::Object;
use eksnodes_rpc::{Error, Log, Properties, Resource, Value};
use serde_json::Value as Json;

/// The output that holds the state. The display hides keys that start with two underscores.
///
/// It is JSON in a string: the engine's work grows with the number of values, and as an object
/// this would be half of them.
const BOOKKEEPING: &str = "__state";

/// The state among stored outputs. A group that is being imported has none.
pub fn state_in(outputs: &Properties) -> Result<Option<State>, StateError> {
    let decode = |stored: &Value| match stored.reveal() {
        Json::String(text) => State::decode(&text.parse().map_err(|_| StateError::Damaged)?),
        // As some stored states have it.
        object => State::decode(&object),
    };
    outputs.get(BOOKKEEPING).map(decode).transpose()
}

/// The inputs, the live values and the state.
pub fn complete(inputs: &Properties, state: &State, log: &Log) -> Properties {
    echo(inputs).chain(without_echo(inputs, state, log)).collect()
}

/// The inputs and what can be foreseen of the live values.
pub fn foreseen(inputs: &Properties, live: Object, log: &Log) -> Properties {
    echo(inputs).chain(marked(live, inputs, log)).collect()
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
    // It holds keys, names and a digest of the inputs.
    let stored = state.encode();
    let text = Value::String(stored.to_string());
    let is_secret = inputs.values().any(Value::has_secret)
        || state.retained.adoption.as_ref().is_some_and(|adoption| adoption.has_secrets)
        || log.would_leak(&stored.into());
    marked(outputs::live(state), inputs, log).chain([(BOOKKEEPING.into(), text.concealed_if(is_secret))])
}

fn marked(live: Object, inputs: &Properties, log: &Log) -> impl Iterator<Item = (String, Value)> {
    live.into_iter().map(|(name, json)| {
        let value = Value::from(json);
        let is_secret = outputs::sources(&name).any(|input| inputs.get(input).is_some_and(Value::has_secret))
            || log.would_leak(&value);
        (name, value.concealed_if(is_secret))
    })
}
