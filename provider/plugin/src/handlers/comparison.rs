//! Old against new, worked out the same way for Diff and for Update.

use eksnodes_model::adoption;
use eksnodes_model::change::Changes;
use eksnodes_model::cloud::Facts;
use eksnodes_model::inputs::{Draft, Ignored};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{State, StateError};
use eksnodes_model::value::Problems;
use eksnodes_rpc::{DiffRequest, Stored, Value};

use crate::failure::Failure;
use crate::outputs;
use crate::session::Session;

/// The stored state, for the calls that are shown no new inputs. A group being imported has none.
pub(super) fn last_deployed(stored: &Stored) -> Result<Option<State>, StateError> {
    let mut state = outputs::state_in(&stored.outputs)?;
    if let Some(state) = state.as_mut().filter(|state| state.retained.adoption.is_some()) {
        let inputs = Draft::checked(&Value::reveal_all(&stored.inputs));
        if !inputs.is_imported() && !stored.inputs.is_empty() {
            adoption::reconcile(state, inputs.clone(), inputs);
        }
    }
    Ok(state)
}

pub(super) struct Comparison {
    pub state: State,
    pub ignored: Ignored,
    pub new: Draft,
    pub facts: Facts,
    pub changes: Changes,
    old: Draft,
}

impl Comparison {
    /// Without asking AWS. What would take a look-up to tell comes out as an unknown change.
    pub fn of(request: &DiffRequest) -> Result<Self, Failure> {
        let mut state = outputs::state_in(&request.old.outputs)?.ok_or(StateError::Damaged)?;
        let ignored = Ignored::new(&request.ignore_changes);
        let [old, new] =
            [&request.old.inputs, &request.inputs].map(|inputs| Draft::checked(&Value::reveal_all(inputs)));
        let (old, new) = adoption::reconcile(&mut state, old, new);
        let (old, new) = (ignored.left_to_the_live_group(&old), ignored.frozen(&new, &old));
        let facts = Facts::default();
        let changes = Changes::between(&old, &new, &state, &facts);
        Ok(Self { state, ignored, new, facts, changes, old })
    }

    /// Compares again, knowing what the new inputs refer to.
    pub async fn look_up(&mut self, session: &Session) -> Result<(), Failure> {
        self.facts = session.lookups().await?.facts(&self.new, Prior::Updating(&self.state.retained)).await?;
        self.changes = Changes::between(&self.old, &self.new, &self.state, &self.facts);
        Ok(())
    }

    /// The new inputs, as they apply to the existing group.
    pub fn resolver(&self) -> Resolver<'_> {
        Resolver { draft: &self.new, facts: &self.facts, prior: Prior::Updating(&self.state.retained) }
    }

    /// What the change means for that which an import found.
    pub fn cautions(&self) -> Problems {
        let (existing, retained) = (self.resolver(), &self.state.retained);
        let prior = if self.changes.replaces() { Prior::Replacing(retained) } else { existing.prior };
        adoption::cautions(&Resolver { draft: &self.old, ..existing }, &Resolver { prior, ..existing })
            .located_in(&self.new)
    }
}
