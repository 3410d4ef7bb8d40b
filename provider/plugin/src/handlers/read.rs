//! Read: a refresh, an import, or `get`.

use eksnodes_model::change::refresh;
use eksnodes_model::cloud::Status;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::OwnerTags;
use eksnodes_model::lifecycle::Event;
use eksnodes_model::plan::additions;
use eksnodes_model::plan::drain::hold;
use eksnodes_model::state::{LiveGroup, State, TemplateOwner};
use eksnodes_model::value::Object;
use eksnodes_rpc::{Error, Log, Resource, Stored, Value};

use super::stored::take_last_deployed;
use super::{outputs, secrecy};
use crate::discover::{import, leftovers};
use crate::execute::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::confirmed;
use crate::session::{Operation, Session};

pub async fn read(session: &Session, mut stored: Stored, log: &Log) -> Result<Option<Resource>, Error> {
    let found = match take_last_deployed(&mut stored).map_err(Failure::from)? {
        Some(state) => refreshed(session, state, &stored, log).await,
        None => {
            session.record(&stored.urn, Event::Import);
            imported(session, &stored.id, log).await
        }
    };
    let Some((inputs, state)) = found.map_err(|failure| Error::Plain(failure.about(&stored.id)))? else {
        return Ok(None);
    };

    let inputs = secrecy::read_back(inputs, &stored.inputs, &state, log);
    if state.unfinished {
        // A plain success would clear the error that makes the engine call Update.
        let reason =
            format!("node group {}: its last deployment did not finish. Run `pulumi up`.", stored.id);
        let resource = Resource { inputs: Some(inputs.clone()), ..outputs::unfinished(&inputs, &state, log) };
        return Err(Error::Partial { reason, resource });
    }
    let outputs = outputs::complete(&inputs, &state, log);
    Ok(Some(Resource { id: state.retained.id().to_string(), outputs, inputs: Some(inputs) }))
}

async fn refreshed(
    session: &Session,
    state: State,
    stored: &Stored,
    log: &Log,
) -> Result<Option<(Object, State)>, Failure> {
    let operation = Operation::begin(session, log).await?.beside(&state).await?;
    let mut live = LiveGroup::of(state);
    operation.lookups.observe_for_refresh(&mut live).await?;
    let owner_tags = OwnerTags::of(session.owner(&stored.urn), live.state.owner.clone());
    if !additions::are_anothers(&live, &owner_tags) {
        // A drain was killed, and it takes an update to put back what it held.
        live.state.unfinished |= hold::is_on(&live.observed);
        let warning = additions::recover(&mut live, &Default::default());
        Executor::new(operation, live.clone()).run(warning).await?;
    }
    if live.group().is_some() {
        session.record(&stored.urn, Event::Refresh(live.state.clone()));
    }
    leftovers::name_strays(operation, &live, &owner_tags).await;

    let template = live.state.retained.built_template();
    let Some(group) = &live.observed.group else {
        if let Some(template) = template {
            let id = &template.id;
            log.warn(&format!(
                "the group is gone. Its launch template {id} is deleted when it is created again"
            ))
            .await;
        }
        return Ok(None);
    };
    if let Some(template) = template.filter(|template| template.missing) {
        log.warn(&format!(
            "launch template {} was deleted, so the next roll has to replace the group",
            template.id
        ))
        .await;
    }
    if !group.issues.is_empty() {
        log.warn(&Failure::unhealthy(group).about(&live.id)).await;
    }
    if let Some(id) = template
        .filter(|in_use| !in_use.missing && !live.state.owned.tags.is_empty())
        .filter(|_| live.state.retained.foreign_template().is_none())
        .map(|in_use| in_use.id.clone())
    {
        let all = operation.lookups.built_templates().await.trying("read the launch template")?;
        let tags = match all.get(&id) {
            Some(listed) => Some(listed.tags.clone()),
            // A list that lags would pass for a template without tags.
            None => {
                let found = confirmed(|| operation.lookups.aws.template(&id), Option::is_some).await;
                found.trying("read the launch template")?.map(|found| found.tags)
            }
        };
        live.state.record_template_tags(&tags.unwrap_or_default(), group);
    }
    if live.state.drifted {
        let news =
            "tags or suspended processes were changed on the Auto Scaling group or the launch template";
        log.warn(&format!("{news}; `pulumi up` restores them")).await;
    }
    if let Some(warning) = group.new_words.warning() {
        log.warn(&warning).await;
    }
    live.state.rolling &= matches!(group.status, Status::Updating | Status::Unrecognised);
    operation.identify_image(&mut live).await;
    warn_of_what_stops_new_nodes(operation, &live).await;
    Ok(Some((
        refresh::drifted(&Value::reveal_all(&stored.inputs), &live.state.retained, &live.observed),
        live.into_state(),
    )))
}

/// A refresh is not worth failing for these look-ups.
async fn warn_of_what_stops_new_nodes(Operation { lookups, log, .. }: Operation<'_>, live: &LiveGroup) {
    if let Some(name) = live.state.retained.withdrawable_image()
        && lookups.is_withdrawn(&name).await.unwrap_or_default()
    {
        log.warn(&refresh::warning_of_withdrawal(&live.state.retained)).await;
    }
    if let Some(in_use) = live.observed.version_in_use.as_ref().filter(|it| it.data.image_id.is_some())
        && let Ok(Some(cluster)) = lookups.cluster(&live.id.cluster).await
        && let Some(warning) = refresh::warning_of_rotation(in_use, &cluster)
    {
        log.warn(warning).await;
    }
}

async fn imported(session: &Session, id: &str, log: &Log) -> Result<Option<(Object, State)>, Failure> {
    let malformed =
        || Failure::Refused(format!("\"{id}\" is not the id of a node group. Write it as CLUSTER:GROUP."));
    let id = GroupId::parse(id).ok_or_else(malformed)?;
    let operation = Operation::begin(session, log).await?;
    let mut live = operation.observe(LiveGroup::at(id, TemplateOwner::Provider)).await?;
    if live.observed.group.is_none() {
        return Ok(None);
    }
    operation.identify_image(&mut live).await;
    Ok(Some((import::read_inputs(operation, &mut live).await?, live.into_state())))
}
