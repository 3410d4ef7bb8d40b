//! Decoding what the engine has stored of a group.

use eksnodes_model::adoption;
use eksnodes_model::change::Comparison;
use eksnodes_model::inputs::{Draft, Ignored};
use eksnodes_model::state::{State, StateError};
use eksnodes_rpc::{DiffRequest, Stored, Value};

use super::outputs;
use crate::failure::Failure;

/// The stored state, for the calls that are shown no new inputs. A group being imported has none.
/// The outputs are used up, since they hold nothing else that these calls need while they wait.
pub(super) fn take_last_deployed(stored: &mut Stored) -> Result<Option<State>, StateError> {
    let mut state = outputs::state_in(&std::mem::take(&mut stored.outputs))?;
    if let Some(state) = state.as_mut().filter(|state| state.retained.adoption.is_some()) {
        let inputs = Draft::checked(&Value::reveal_all(&stored.inputs));
        if !inputs.is_imported() && !stored.inputs.is_empty() {
            adoption::reconcile(state, inputs.clone(), inputs);
        }
    }
    Ok(state)
}

pub(super) fn comparison(request: &DiffRequest) -> Result<Comparison, Failure> {
    let state = outputs::state_in(&request.old.outputs)?.ok_or(StateError::Damaged)?;
    let old = Draft::checked(&Value::reveal_all(&request.old.inputs));
    let new = Draft::unchecked(&Value::reveal_all(&request.inputs));
    Ok(Comparison::of(state.into(), old, new, Ignored::new(&request.ignore_changes)))
}
