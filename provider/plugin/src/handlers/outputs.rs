//! A group's outputs as the engine stores them. We accept secrets, so marking them is our job.

use eksnodes_model::change::outputs::{self, LIVE_INPUTS};
use eksnodes_model::resolve::Resolver;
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
    let decode = |stored: &Value| State::decode(stored.reveal().as_str().unwrap_or_default());
    outputs.get(BOOKKEEPING).map(decode).transpose()
}

/// What the run that stored these `outputs` knew to be secret.
pub fn remembered_secrets(outputs: &Properties) -> Properties {
    match outputs.get(BOOKKEEPING).filter(|_| outputs.values().any(Value::has_secret)) {
        Some(stored) => secrecy::remembered(outputs, &opened(stored)),
        None => Properties::new(),
    }
}

fn opened(stored: &Value) -> Json {
    stored.reveal().as_str().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// The inputs, the live values and the state.
pub fn complete(inputs: &Properties, state: &State, log: &Log) -> Properties {
    let fallbacks = secrecy::marked(outputs::fallbacks(state), &secrecy::of_state(inputs, state, log), log);
    echo(inputs, fallbacks).into_iter().chain(without_echo(inputs, state, log)).collect()
}

/// The inputs and what can be foreseen of the `live` values.
pub fn foreseen(inputs: &Properties, live: Object, resolver: &Resolver, log: &Log) -> Properties {
    let marked = |values: Object| {
        let secrets = secrecy::of_preview(inputs, &values, log);
        secrecy::marked(values, &secrets, log)
    };
    echo(inputs, marked(outputs::foreseen_fallbacks(resolver))).into_iter().chain(marked(live)).collect()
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

/// The `inputs`, laid over the `fallbacks`.
fn echo(inputs: &Properties, mut fallbacks: Properties) -> Properties {
    let is_echoed = |name: &str| !name.starts_with("__") && !LIVE_INPUTS.contains(&name);
    for (name, given) in inputs.iter().filter(|(name, _)| is_echoed(name)) {
        let value = match fallbacks.remove(name) {
            Some(fallback) => laid_over(given.clone(), fallback),
            None => given.clone(),
        };
        fallbacks.insert(name.clone(), value);
    }
    fallbacks
}

fn laid_over(given: Value, fallback: Value) -> Value {
    match (given, fallback) {
        (Value::Secret(given), fallback) => laid_over(*given, fallback).concealed(),
        (given @ Value::Map(_), Value::Secret(fallback)) => laid_over(given, *fallback).concealed(),
        (Value::Map(mut given), Value::Map(fallback)) => {
            given.retain(|_, value| value.reveal() != "");
            Value::Map(fallback.into_iter().chain(given).collect())
        }
        (Value::List(given), fallback) if given.is_empty() => fallback,
        (Value::String(given), fallback) if given.is_empty() => fallback,
        (given, _) => given,
    }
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
