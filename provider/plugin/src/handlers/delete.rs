//! Delete: by the stored id, since a group and its replacement share a URN. It starts from the
//! top every time, and what is already gone is no error.

use eksnodes_model::eks::ownership::Marks;
use eksnodes_model::inputs::hidden;
use eksnodes_model::state::{State, StateError};
use eksnodes_rpc::{DeleteRequest, Error, Log, Stored};

use super::comparison::last_deployed;
use super::family;
use crate::failure::Failure;
use crate::run::{DEFAULT_DELETE_TIMEOUT, Run};
use crate::session::Session;

pub async fn delete(session: &Session, request: DeleteRequest, log: &Log) -> Result<(), Error> {
    remove(session, &request, log).await.map_err(|failure| Error::Plain(failure.about(&request.old.id)))
}

async fn remove(session: &Session, request: &DeleteRequest, log: &Log) -> Result<(), Failure> {
    let urn = &request.old.urn;
    let state = last_deployed(&request.old)?.ok_or(StateError::Damaged)?;
    if let Some(obstacle) =
        session.memory.predecessor(urn).filter(|old| old.state.arn == state.arn).and_then(|old| old.obstacle)
    {
        let id = &request.old.id;
        return Err(Failure::Refused(format!(
            "kept node group {id}, since its replacement could not be created:\n{obstacle}"
        )));
    }
    if let Some(template) = state.retained.template.as_ref().filter(|template| !template.built) {
        session.memory.note_named_template(&template.id);
    }
    let reason_to_keep = reason_to_keep_the_template(session, &request.old, &state, log);
    let mut run = Run::of(session, state, log).await?;
    run.allow(request.timeout.unwrap_or(DEFAULT_DELETE_TIMEOUT));
    run.observe().await?;
    // If this is a replacement that deletes first, the Create that follows starts from here.
    session.memory.note_last_sight(urn, run.state.clone());
    // That Create also derives its template from this version, which must be read while it exists.
    if let Err(failure @ Failure::Aws { .. }) = run.lookups.source(run.state.retained.source_version()).await
    {
        return Err(failure);
    }
    if let Some(reason) = reason_to_keep
        && let Some(template) = run.state.retained.template.as_mut()
    {
        template.built = false;
        log.warn(&format!("kept launch template {}: {reason}", template.id)).await;
    }
    run.remove().await?;

    // With the resource gone from the program, no Create will come to finish an interrupted
    // replacement. Only the provider's id tells ours from that of a stack with the same name.
    if session.provider_id.is_some() && !session.memory.is_in_the_program(urn) {
        let marks = Marks::for_create(urn.as_str(), session.provider_id.as_deref(), String::new());
        for mut left in family::unfinished(session, &run.id.cluster, &marks, log).await? {
            left.remove().await?;
        }
        family::sweep_templates(&run, &marks).await?;
    }
    Ok(())
}

/// Until its first update, little is known of whose an imported template is, or of who still needs it.
fn reason_to_keep_the_template(
    session: &Session,
    old: &Stored,
    state: &State,
    log: &Log,
) -> Option<&'static str> {
    state.retained.foreign_template().filter(|_| state.owner.is_none())?;
    if session.memory.is_in_the_program(&old.urn) {
        let is_unannounced = session.memory.predecessor(&old.urn).is_none();
        return is_unannounced
            .then_some("a replacement that Pulumi orders before the first update may not have copied it");
    }
    let may_be_named = old.inputs.contains_key(hidden::IMPORTED) && !log.engine_updates_after_import();
    may_be_named.then_some("the state holds no program yet, to say whose it is")
}
