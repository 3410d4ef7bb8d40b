//! Delete: by the stored id, since a group and its replacement share a URN. It starts from the
//! top every time, and what is already gone is no error.

use eksnodes_model::eks::ownership::Marks;
use eksnodes_model::inputs::hidden;
use eksnodes_model::plan::removal::{self, Occasion};
use eksnodes_model::state::{Sighting, StateError};
use eksnodes_rpc::{DeleteRequest, Error, Log, Stored};

use super::stored::last_deployed;
use crate::discover::leftovers;
use crate::execute::Executor;
use crate::failure::Failure;
use crate::session::{DEFAULT_TIMEOUT, Operation, Session};

pub async fn delete(session: &Session, request: DeleteRequest, log: &Log) -> Result<(), Error> {
    remove(session, &request, log).await.map_err(|failure| Error::Plain(failure.about(&request.old.id)))
}

async fn remove(session: &Session, request: &DeleteRequest, log: &Log) -> Result<(), Failure> {
    let urn = &request.old.urn;
    let state = last_deployed(&request.old)?.ok_or(StateError::Damaged)?;
    if let Some(obstacle) =
        session.handoff.replacement(urn).filter(|old| old.state.arn == state.arn).and_then(|old| old.obstacle)
    {
        let id = &request.old.id;
        return Err(Failure::Refused(format!(
            "kept node group {id}, since its replacement could not be created:\n{obstacle}"
        )));
    }
    if let Some(template) = state.retained.template.as_ref().filter(|template| !template.built) {
        session.handoff.note_named_template(&template.id);
    }
    let occasion = occasion(session, &request.old, log);
    let operation =
        Operation::begin(session, log).await?.allowing(request.timeout.unwrap_or(DEFAULT_TIMEOUT));
    let mut old = operation.observe(Sighting::of(state)).await?;
    // If this is a replacement that deletes first, the Create that follows starts from here.
    session.handoff.note_last_sight(urn, old.state.clone());
    // That Create also derives its template from this version, which must be read while it exists.
    if let Err(failure @ Failure::Aws { .. }) =
        operation.lookups.source(old.state.retained.source_version()).await
    {
        return Err(failure);
    }
    let spared = removal::spare_imported_template(&mut old.state, occasion);
    let mut executor = Executor::new(operation, old);
    executor.run(spared).await?;
    executor.remove().await?;

    // With the resource gone from the program, no Create will come to finish an interrupted
    // replacement. Only the provider's id tells ours from that of a stack with the same name.
    if session.provider_id.is_some() && matches!(occasion, Occasion::Removal { .. }) {
        let marks = Marks::for_create(urn.as_str(), session.provider_id.as_deref(), String::new());
        for left in leftovers::unfinished(operation, &executor.sighting().id.cluster, &marks).await? {
            Executor::new(operation.allowing(DEFAULT_TIMEOUT), left).remove().await?;
        }
        let sweep = leftovers::templates(operation.lookups, &marks, &executor.sighting().state).await?;
        executor.run(sweep).await?;
    }
    Ok(())
}

fn occasion(session: &Session, old: &Stored, log: &Log) -> Occasion {
    match session.handoff.is_in_the_program(&old.urn) {
        true => Occasion::Replacement { is_announced: session.handoff.replacement(&old.urn).is_some() },
        false => Occasion::Removal {
            has_program: !old.inputs.contains_key(hidden::IMPORTED) || log.engine_updates_after_import(),
        },
    }
}
