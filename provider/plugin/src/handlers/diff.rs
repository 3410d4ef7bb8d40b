//! Diff: says what a change does, and stops one that would do more than `maxDisruption` allows.

use eksnodes_model::change::{Change, Comparison, limit};
use eksnodes_model::inputs::Disruption;
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::Sighting;
use eksnodes_model::{adoption, check};
use eksnodes_rpc::{ChangeKind, Diff, DiffRequest, Error, Log, PropertyChange, Value};

use super::{secrecy, stored};
use crate::failure::Failure;
use crate::session::{Operation, Replacement, Session};

/// The request does not say who is asking, but its inputs give that away.
#[derive(PartialEq)]
enum Caller {
    /// A preview or a deployment, with inputs that Check has just passed.
    Deployment,
    /// The engine is about to delete something that the group depends on, and has made the inputs
    /// that come from it unknown. If we answer "replace", it deletes the group at once.
    DeleteFirstProbe,
    /// A refresh, comparing backwards for display. It must never fail.
    Refresh,
}

pub async fn diff(session: &Session, request: DiffRequest, log: &Log) -> Result<Diff, Error> {
    let urn = &request.old.urn;
    let caller = match session.handoff.take_checked(urn, &Value::reveal_all(&request.inputs)) {
        true => Caller::Deployment,
        false if request.inputs.values().any(Value::has_unknown) => Caller::DeleteFirstProbe,
        false => Caller::Refresh,
    };
    let mut comparison = stored::comparison(&request)?;
    if caller == Caller::Deployment && comparison.state.unfinished {
        catch_up(session, &mut comparison, log).await?;
    }
    let mut obstacle = None;
    if caller == Caller::Deployment && (comparison.changes.reach_aws() || comparison.state.unfinished) {
        session.lookups().await?.inform(&mut comparison).await?;
        obstacle = vet(session, &request, &comparison, log).await?;
    }
    if caller == Caller::Deployment && comparison.state.retained.adoption.is_some() {
        session.warn_once(urn, comparison.cautions().into_result().map_err(Error::Plain)?, log).await;
    }
    if caller == Caller::DeleteFirstProbe
        && comparison.changes.replaces()
        && let Ok(limit) = session.max_disruption(&comparison.new)
        && let Some(refusal) = limit::refusal(&comparison.changes, Disruption::Outage, limit)
    {
        return Err(Error::Plain(refusal));
    }

    // Such an engine stores the program that it has imported with only if that leads to an update.
    let must_be_stored = session.handoff.has_imported(urn)
        && log.engine_updates_after_import()
        && adoption::says_more_than_an_import(&comparison.new);
    let Comparison { state, changes, ignored, .. } = comparison;
    let mut diff = Diff {
        changes: changes.list.iter().map(property_change).collect(),
        delete_first: changes.disruption() == Disruption::Outage,
    };
    let is_renamed = state.is_renamed_to(urn.as_str());
    let untold = secrecy::changes(&request)
        .chain((state.unfinished || is_renamed || must_be_stored).then_some("status"));
    diff.changes.extend(untold.filter(|property| !changes.touches(property)).map(in_place));
    if caller != Caller::Refresh {
        // Under `replaceOnChanges`, the engine replaces a group that we would have updated.
        session.handoff.note_ignored(urn, ignored);
        // AWS alone cannot tell Create all that an adopted group has to hand down.
        if changes.replaces() || state.retained.adoption.is_some() {
            let reason = changes.replaces().then(|| (changes, log.clone()));
            session.handoff.note_replacement(urn, Replacement { state, reason, obstacle });
        }
    }
    Ok(diff)
}

/// A group that was left busy may since have ended up beyond repair.
async fn catch_up(session: &Session, comparison: &mut Comparison, log: &Log) -> Result<(), Failure> {
    let operation = Operation::begin(session, log).await?;
    comparison.state.status = operation.observe(Sighting::of(comparison.state.clone())).await?.state.status;
    Ok(())
}

/// Applies the rules that Check could not, for want of the state, and then the limit.
///
/// Gives what a preview must let pass, but that would make a replacement's Create fail right now.
async fn vet(
    session: &Session,
    request: &DiffRequest,
    comparison: &Comparison,
    log: &Log,
) -> Result<Option<String>, Failure> {
    let Comparison { state, new, changes, .. } = comparison;
    let lookups = session.lookups().await?;
    let (problems, obstacle) = if changes.replaces() {
        let prior = Prior::Replacing(&state.retained);
        let facts = &lookups.facts_for_writing(new, prior).await?;
        let successor = Resolver { draft: new, facts, prior };
        lookups.source(successor.source_version()).await?;
        (check::check(&successor), check::before_creating(&successor).into_result().err())
    } else {
        lookups.source(comparison.resolver().source_version().filter(|_| changes.touches_template())).await?;
        (check::check(&comparison.resolver()), None)
    };
    session.warn_once(&request.old.urn, problems.into_result().map_err(Failure::Refused)?, log).await;
    enforce_limit(session, comparison, log).await.map(|()| obstacle)
}

async fn enforce_limit(
    session: &Session,
    Comparison { new, changes, .. }: &Comparison,
    log: &Log,
) -> Result<(), Failure> {
    let Ok(limit) = session.max_disruption(new) else { return Ok(()) };
    let certain = changes.certain();
    if let Some(refusal) = limit::refusal(&certain, certain.disruption(), limit) {
        return Err(Failure::Refused(refusal));
    }
    if let Some(refusal) = limit::refusal(changes, changes.disruption(), limit) {
        log.warn(&format!("the deployment may be refused once all inputs are known: {refusal}")).await;
    }
    Ok(())
}

fn property_change(change: &Change) -> PropertyChange {
    PropertyChange {
        property: change.path.property().into(),
        path: change.path.to_string(),
        kind: ChangeKind::between(change.before.is_some(), change.after.is_some()),
        replaces: change.effect >= Disruption::Replace,
    }
}

fn in_place(property: &str) -> PropertyChange {
    PropertyChange {
        property: property.into(),
        path: property.into(),
        kind: ChangeKind::Updated,
        replaces: false,
    }
}
