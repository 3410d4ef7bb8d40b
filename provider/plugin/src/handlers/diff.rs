//! Diff: says what a change does, and stops one that would do more than `maxDisruption` allows.
//!
//! Diff is not told who is calling, so it goes by the progress. After a Check it is a deployment, and enforces
//! `maxDisruption` even if a policy pack has changed the inputs since. With unknowns and no Check, the engine is asking whether
//! the group must go before something that it depends on. After a Read it is a refresh, which never fails.

use eksnodes_aws::TemplateKey;
use eksnodes_model::change::{Change, Changes, Comparison, limit};
use eksnodes_model::cloud::{TemplateRef, TemplateVersion};
use eksnodes_model::inputs::{Disruption, Draft, Place};
use eksnodes_model::lifecycle::{Caller, Event, Former, Progress, Shown, rollout};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::LiveGroup;
use eksnodes_model::{adoption, check};
use eksnodes_rpc::{ChangeKind, Diff, DiffRequest, Error, Log, PropertyChange, Urn, Value};

use super::create::Creating;
use super::{secrecy, stored};
use crate::failure::{Failure, Trying};
use crate::session::{Operation, Session, compute};

pub async fn diff(session: &Session, request: DiffRequest, log: &Log) -> Result<Diff, Error> {
    let (urn, progress) = (&request.old.urn, session.progress(&request.old.urn));
    let caller = progress.caller_of_diff(request.inputs.values().any(Value::has_unknown));
    let mut comparison = stored::comparison(&request)?;
    // What can be done by a roll need not go before the thing that it depends on.
    comparison.changes.is_blue_green &= caller != Caller::DeleteFirstProbe;
    if caller == Caller::Deployment {
        if let Some((from, to)) = session.region_move(&comparison.state) {
            comparison.changes = Changes::of_region(from, to);
        }
        if comparison.changes.reach_aws() || comparison.state.unfinished {
            Draft::parse(&Value::reveal_all(&request.inputs)).1.into_result().map_err(Error::Plain)?;
            Box::pin(vet(Operation::begin(session, log).await?, urn, &mut comparison)).await?;
        }
        let mut warnings = comparison.notice_of_ignored_size().warnings;
        if comparison.state.retained.adoption.is_some() {
            let described = described_version(session, &comparison).await?;
            warnings.extend(comparison.cautions(described.as_ref()).into_result().map_err(Error::Plain)?);
        }
        session.warn_once(urn, warnings, log).await;
    }
    let refusal = refusal_to_replace(session, &comparison, caller);
    if let (Caller::DeleteFirstProbe, Some(refusal)) = (caller, &refusal) {
        return Err(Error::Plain(refusal.clone()));
    }

    // Such an engine stores the program that it has imported with only if that leads to an update.
    let must_be_stored = matches!(progress, Progress::Checked { is_import: true, .. })
        && log.engine_updates_after_import()
        && adoption::says_more_than_an_import(&comparison.new);
    let reason_to_update = (comparison.state.reason_to_update(&session.owner(urn))).or(must_be_stored
        .then_some("stores the program's inputs with the imported group. That disturbs no node"));
    if caller == Caller::Deployment && !comparison.changes.replaces() {
        for notice in reason_to_update.into_iter().chain(comparison.notice_of_drift()) {
            log.info(notice).await;
        }
    }

    let changes = &comparison.changes;
    let untold = secrecy::changes(&request).chain(reason_to_update.map(|_| "status"));
    let untold = untold.filter(|property| !changes.touches(property)).map(in_place);
    let diff = Diff {
        changes: changes.list.iter().map(|change| property_change(change, changes)).chain(untold).collect(),
        delete_first: changes.disruption() == Disruption::Outage,
    };
    // Whatever the answer: under `replaceOnChanges`, the engine replaces a group that we would update.
    if caller != Caller::Refresh {
        session.record(urn, Event::Diff { current: Shown::compared(&comparison), refusal });
    }
    Ok(diff)
}

async fn described_version(
    session: &Session,
    comparison: &Comparison,
) -> Result<Option<TemplateVersion>, Failure> {
    let Some(TemplateRef { id, version }) = comparison.described_version() else { return Ok(None) };
    let found = session.lookups().await?.user_template(TemplateKey::Id(id), &version.to_string()).await;
    found.trying("read the imported launch template")
}

/// Applies the rules that Check could not, for want of the state.
async fn vet(operation: Operation<'_>, urn: &Urn, comparison: &mut Comparison) -> Result<(), Failure> {
    let Operation { session, lookups, log, .. } = operation;
    let moves = session.region_move(&comparison.state).is_some();
    if !moves {
        operation.inform(comparison).await?;
    }
    // The edit that is being undone may also be the one that chose the strategy.
    if comparison.rolls() && comparison.old.is_blue_green() && comparison.state.replaces.is_some() {
        comparison.changes.is_blue_green = goes_back(operation, urn, comparison).await?;
    }
    let Comparison { state, new, changes, .. } = &*comparison;
    let mut is_an_undoing = false;
    let problems = if changes.replaces() {
        let prior = if moves { Prior::New } else { Prior::Replacing(&state.retained) };
        let successor = Resolver { draft: new, facts: &lookups.facts_for_writing(new, prior).await?, prior };
        lookups.source(successor.source_version()).await?;
        // Undoing an edit often restores a limit too, which must not keep the user from the original group.
        if state.replaces.is_some() && refusal_to_replace(session, comparison, Caller::Deployment).is_some() {
            is_an_undoing = goes_back(operation, urn, comparison).await?;
        }
        compute(&successor, check::check).await
    } else {
        lookups.source(comparison.resolver().source_version().filter(|_| changes.touches_template())).await?;
        comparison.excuse(compute(&comparison.resolver(), check::check).await)
    };
    session.warn_once(urn, problems.into_result().map_err(Failure::Refused)?, log).await;
    if let Some(limit) = session.config.max_disruption(new).ok().filter(|_| !is_an_undoing)
        && let Some(warning) = limit::verdict(changes, limit).map_err(Failure::Refused)?
    {
        log.warn(&warning).await;
    }
    guard_a_change_of_provider(operation, urn, comparison).await
}

/// A Delete that comes first would go to the old provider's process, which knows nothing of the new program and can
/// tell this one nothing. An engine that sends no id may be changing the provider in any run.
async fn guard_a_change_of_provider(
    operation: Operation<'_>,
    urn: &Urn,
    comparison: &mut Comparison,
) -> Result<(), Failure> {
    let (own, stored) = (operation.session.owner(urn), comparison.state.owner.clone().unwrap_or_default());
    let stays = own.is_unique() && own.provider() == stored.provider();
    // A new region brings a new provider, even where no id tells.
    let is_moving = own.has_another_provider_than(&stored)
        || (!stays && operation.session.region_move(&comparison.state).is_some());
    if is_moving && comparison.changes.replaces() {
        let place = Place::of(&comparison.new).unwrap_or_default();
        rollout::check_a_change_of_provider(&place, comparison.changes.disruption())
            .map_err(Failure::Refused)?;
        if !operation.session.is_surely_a_preview() && !comparison.new.has_unknowns() {
            creation(operation, urn, comparison).await?.foresee().await?;
        }
    }
    if !stays && comparison.changes.reach_aws() && (own.is_unique() || comparison.changes.replaces()) {
        match operation.observe(LiveGroup::of(comparison.state.clone())).await {
            Ok(live) => comparison.state.retained.size = live.state.retained.size,
            Err(Failure::Elsewhere { .. }) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

/// Whether a Create would go back to a group that is yet to be deleted.
async fn goes_back(operation: Operation<'_>, urn: &Urn, comparison: &Comparison) -> Result<bool, Failure> {
    let (draft, prior) = (&comparison.new, Prior::Replacing(&comparison.state.retained));
    let successor =
        Resolver { draft, facts: &operation.lookups.facts_for_writing(draft, prior).await?, prior };
    Ok(creation(operation, urn, comparison).await?.way_back(&successor).await?.is_some())
}

/// The Create that would follow.
async fn creation<'a>(
    operation: Operation<'a>,
    urn: &'a Urn,
    comparison: &Comparison,
) -> Result<Creating<'a>, Failure> {
    Creating::begin(operation, urn, comparison.new.clone(), Former::Shown(Shown::compared(comparison))).await
}

/// A limit that is unknown is taken to be the one that was last deployed.
fn refusal_to_replace(session: &Session, comparison: &Comparison, caller: Caller) -> Option<String> {
    let (Comparison { old, new, changes, .. }, config) = (comparison, &session.config);
    let limit = config.max_disruption(new).or(config.max_disruption(old)).unwrap_or(Disruption::InPlace);
    let needed = if caller == Caller::DeleteFirstProbe { Disruption::Outage } else { changes.disruption() };
    limit::refusal(changes, needed, limit).filter(|_| changes.replaces())
}

fn property_change(change: &Change, all: &Changes) -> PropertyChange {
    PropertyChange {
        property: change.path.property().into(),
        path: change.path.to_string(),
        kind: ChangeKind::between(change.before.is_some(), change.after.is_some()),
        replaces: all.replace_for(change),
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
