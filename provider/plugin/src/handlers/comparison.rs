//! Old against new, worked out the same way for Diff and for Update.

use eksnodes_model::diff::Changes;
use eksnodes_model::facts::Facts;
use eksnodes_model::state::{State, StateError};
use eksnodes_model::{Draft, Ignored, Prior, Subject};
use eksnodes_rpc::{DiffRequest, Value};

use crate::failure::Failure;
use crate::outputs;
use crate::session::Session;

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
        let state = outputs::state_in(&request.old.outputs)?.ok_or(StateError::Damaged)?;
        let ignored = Ignored::new(&request.ignore_changes);
        let [old, new] =
            [&request.old.inputs, &request.inputs].map(|inputs| Draft::checked(&Value::reveal_all(inputs)));
        let (old, new) = (ignored.left_to_the_live_group(&old), ignored.frozen(&new, &old));
        let facts = Facts::default();
        let changes = Changes::between(&old, &new, &state, &facts);
        Ok(Self { state, ignored, new, facts, changes, old })
    }

    /// Compares again, knowing what the new inputs refer to.
    pub async fn look_up(&mut self, session: &Session) -> Result<(), Failure> {
        self.facts = session.lookups().await?.facts(&self.new, Prior::Existing(&self.state.shape)).await?;
        self.changes = Changes::between(&self.old, &self.new, &self.state, &self.facts);
        Ok(())
    }

    /// The new inputs, as they apply to the existing group.
    pub fn subject(&self) -> Subject<'_> {
        Subject { draft: &self.new, facts: &self.facts, prior: Prior::Existing(&self.state.shape) }
    }
}
