//! Delete: by the stored id, since a group and its replacement share a URN. It starts from the
//! top every time, and what is already gone is no error.

use eksnodes_model::state::StateError;
use eksnodes_rpc::{DeleteRequest, Error, Log};

use crate::failure::Failure;
use crate::outputs;
use crate::run::{DEFAULT_DELETE_TIMEOUT, Run};
use crate::session::Session;

pub async fn delete(session: &Session, request: DeleteRequest, log: &Log) -> Result<(), Error> {
    let delete = async {
        let state = outputs::state_in(&request.old.outputs)?.ok_or(StateError::Damaged)?;
        let mut run = Run::of(session, state, log).await?;
        run.allow(request.timeout.unwrap_or(DEFAULT_DELETE_TIMEOUT));
        run.observe().await?;
        // If this is a replacement that deletes first, the Create that follows starts from here.
        session.memory.note_last_sight(&request.old.urn, run.state.clone());
        run.remove().await
    };
    delete.await.map_err(|failure: Failure| Error::Plain(failure.about(&request.old.id)))
}
