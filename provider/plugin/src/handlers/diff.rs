//! Diff: says what a change does, and stops one that would do more than `maxDisruption` allows.

use eksnodes_model::change::{Change, Comparison, limit};
use eksnodes_model::eks::ownership::{Marks, Owner};
use eksnodes_model::inputs::{Disruption, Draft};
use eksnodes_model::plan::succession::Unstated;
use eksnodes_model::plan::{Desired, leftovers};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{Sighting, State, region_and_account};
use eksnodes_model::{adoption, check};
use eksnodes_rpc::{ChangeKind, Diff, DiffRequest, Error, Log, PropertyChange, Urn, Value};

use super::{secrecy, stored};
use crate::discover;
use crate::failure::Failure;
use crate::session::{LastCall, Operation, Request, Session, Successor, compute};

/// The request does not say who is asking, but the call before it gives that away.
#[derive(Clone, Copy, PartialEq)]
enum Caller {
    /// A preview or a deployment, after Check. A policy pack may have changed the inputs since.
    Deployment,
    /// The engine is about to delete something that the group depends on, and has made the inputs
    /// that come from it unknown. If we answer "replace", it deletes the group at once.
    DeleteFirstProbe,
    /// A refresh, comparing backwards for display. It must never fail.
    Refresh,
    /// It may be a refresh, so it does not fail either. Whatever writes next holds it to the limit.
    Unrecognised,
}

fn caller(session: &Session, request: &DiffRequest) -> Caller {
    session.handoff.with(&request.old.urn, |notes| {
        let caller = match notes.last_call {
            Some(LastCall::Check) => Caller::Deployment,
            _ if request.inputs.values().any(Value::has_unknown) => Caller::DeleteFirstProbe,
            Some(LastCall::CheckForCreation) => Caller::Deployment,
            Some(LastCall::Read) => Caller::Refresh,
            None => Caller::Unrecognised,
        };
        // A refresh reads and compares a replaced group too, under the same URN.
        notes.last_call.take_if(|call| *call != LastCall::Read);
        caller
    })
}

pub async fn diff(session: &Session, request: DiffRequest, log: &Log) -> Result<Diff, Error> {
    let (urn, caller) = (&request.old.urn, caller(session, &request));
    let mut comparison = stored::comparison(&request)?;
    session
        .handoff
        .with(urn, |notes| notes.former_drain = comparison.old.known_part("drain").unwrap_or_default());
    if caller == Caller::Deployment
        && let Some(regions) = region_move(session, urn, &comparison.state)
    {
        session.handoff.shared().region_move = Some(regions);
        // The second Check guards this replacement, and knows it by the Diff that still seems due.
        session.handoff.with(urn, |notes| notes.last_call = Some(LastCall::Check));
        let region = PropertyChange { replaces: true, ..in_place("region") };
        return Ok(Diff { changes: vec![region], delete_first: false });
    }
    let (mut obstacle, mut goes_back) = (None, false);
    if caller == Caller::Deployment && (comparison.changes.reach_aws() || comparison.state.unfinished) {
        Draft::parse(&Value::reveal_all(&request.inputs)).1.into_result().map_err(Error::Plain)?;
        Operation::begin(session, log).await?.inform(&mut comparison).await?;
        obstacle = vet(session, &request, &comparison, log).await?;
        goes_back = refusal_to_replace(session, &comparison, caller).is_some()
            && Box::pin(is_an_undoing(session, urn, &comparison, log)).await?;
        if !goes_back {
            enforce_limit(session, &comparison, log).await?;
        }
        // A Delete that comes first would go to the old provider's process, which sees no note of ours.
        let is_moving = |old: &Owner| old.has_another_provider_than(&session.owner(urn));
        if comparison.state.owner.as_ref().is_some_and(is_moving)
            && let Some(obstacle) = obstacle.take_if(|_| !session.is_surely_a_preview())
        {
            return Err(Error::Plain(obstacle));
        }
    }
    if caller == Caller::Deployment && comparison.changes.reach_aws() {
        note_live_size(session, &request, &mut comparison, log).await?;
    }
    if caller == Caller::Deployment && comparison.state.retained.adoption.is_some() {
        session.warn_once(urn, comparison.cautions().into_result().map_err(Error::Plain)?, log).await;
    }
    let refusal = refusal_to_replace(session, &comparison, caller).filter(|_| !goes_back);
    if let (Caller::DeleteFirstProbe, Some(refusal)) = (caller, &refusal) {
        return Err(Error::Plain(refusal.clone()));
    }

    // Such an engine stores the program that it has imported with only if that leads to an update.
    let must_be_stored = session.handoff.with(urn, |notes| notes.is_imported)
        && log.engine_updates_after_import()
        && adoption::says_more_than_an_import(&comparison.new);
    let reason_to_update = (comparison.state.reason_to_update(&session.owner(urn))).or(must_be_stored
        .then_some("stores the program's inputs with the imported group. That disturbs no node"));
    if caller == Caller::Deployment {
        session.warn_once(urn, comparison.notice_of_ignored_size().warnings, log).await;
    }
    if caller == Caller::Deployment && !comparison.changes.replaces() {
        for notice in reason_to_update.into_iter().chain(comparison.notice_of_drift()) {
            log.info(notice).await;
        }
    }

    let Comparison { state, changes, ignored, new, .. } = comparison;
    let mut diff = Diff {
        changes: changes.list.iter().map(property_change).collect(),
        delete_first: changes.disruption() == Disruption::Outage,
    };
    let untold = secrecy::changes(&request).chain(reason_to_update.map(|_| "status"));
    diff.changes.extend(untold.filter(|property| !changes.touches(property)).map(in_place));
    if caller != Caller::Refresh {
        session.handoff.account_for_group(&state);
        session.handoff.shared().urns.insert(state.arn.clone(), urn.clone());
        // Whatever the answer: under `replaceOnChanges`, the engine replaces a group that we would update.
        session.handoff.with(urn, |notes| {
            (notes.is_in_the_program, notes.ignored) = (true, ignored);
            notes.successor = Some(Successor { state: state.clone(), unstated: Unstated::of(&new) });
            notes.current = Some(state);
            notes.request =
                changes.replaces().then(|| Request { changes, log: log.clone(), refusal, obstacle });
        });
    }
    Ok(diff)
}

/// From the group's region to another, if its provider is moving there. After a run that was refused,
/// DiffConfig sees no move any more, but the group's provider is still not this one.
fn region_move(session: &Session, urn: &Urn, state: &State) -> Option<(String, String)> {
    let is_new_provider =
        state.owner.as_ref().is_some_and(|old| old.has_another_provider_than(&session.owner(urn)));
    let announced = session.handoff.shared().region_move.clone().map(|(_, to)| to);
    let to = announced.or(session.stated_region().filter(|_| is_new_provider).map(String::from))?;
    region_and_account(&state.arn).map(|(home, _)| (home.into(), to)).filter(|(home, to)| home != to)
}

/// If the group is deleted first by another provider's process, this is our last chance to see its size.
async fn note_live_size(
    session: &Session,
    request: &DiffRequest,
    comparison: &mut Comparison,
    log: &Log,
) -> Result<(), Failure> {
    let own = session.owner(&request.old.urn);
    let is_with_this_provider = |old: &Owner| old.is_unique() && !old.has_another_provider_than(&own);
    let stays = own.is_unique() && comparison.state.owner.as_ref().is_some_and(is_with_this_provider);
    // An engine that sends no id may be changing the provider in any run.
    if stays || !(own.is_unique() || comparison.changes.replaces()) {
        return Ok(());
    }
    match Operation::begin(session, log).await?.observe(Sighting::of(comparison.state.clone())).await {
        Ok(live) => comparison.state.retained.size = live.state.retained.size,
        // It is in an account that the provider is leaving.
        Err(Failure::Refused(_)) => {}
        Err(failure) => return Err(failure),
    }
    Ok(())
}

/// A limit that is unknown is taken to be the one that was last deployed.
fn refusal_to_replace(session: &Session, comparison: &Comparison, caller: Caller) -> Option<String> {
    let Comparison { old, new, changes, .. } = comparison;
    let limit = session.max_disruption(new).or(session.max_disruption(old)).unwrap_or(Disruption::InPlace);
    let needed = if caller == Caller::DeleteFirstProbe { Disruption::Outage } else { changes.disruption() };
    limit::refusal(changes, needed, limit).filter(|_| changes.replaces())
}

/// Applies the rules that Check could not, for want of the state.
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
        compute(&successor, |it| (check::check(it), check::before_creating(it).into_result().err())).await
    } else {
        lookups.source(comparison.resolver().source_version().filter(|_| changes.touches_template())).await?;
        (comparison.excuse(compute(&comparison.resolver(), check::check).await), None)
    };
    session.warn_once(&request.old.urn, problems.into_result().map_err(Failure::Refused)?, log).await;
    Ok(obstacle)
}

/// Whether the replacement would go back to the group that this one has yet to take over from. Undoing an edit
/// often restores a limit too, which must not keep the user from the original group.
async fn is_an_undoing(
    session: &Session,
    urn: &Urn,
    comparison: &Comparison,
    log: &Log,
) -> Result<bool, Failure> {
    let Comparison { state, new, changes, .. } = comparison;
    if state.replaces.is_none() || changes.disruption() != Disruption::Replace {
        return Ok(false);
    }
    let (operation, marks) =
        (Operation::begin(session, log).await?, Marks::of(session.owner(urn), state.owner.clone()));
    let Some(original) =
        discover::predecessor::original(operation, &state.retained.cluster, state, &marks).await?
    else {
        return Ok(false);
    };
    let prior = Prior::Replacing(&state.retained);
    let facts = &operation.lookups.facts_for_writing(new, prior).await?;
    let fits = move |it: &Resolver| {
        Desired::of(it, marks).is_ok_and(|desired| leftovers::fits(&original, it, &desired))
    };
    Ok(compute(&Resolver { draft: new, facts, prior }, fits).await)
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
