//! Invoke: `getNodeImage`, `getInstanceTypes` and `getDrainForecast`.

use std::time::Duration;

use eksnodes_model::change::forecast::{Disturbance, Edits, Forecast};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::functions::{self, DrainForecast, DrainForecastQuery, InstanceTypeQuery, NodeImageQuery};
use eksnodes_model::inputs::{DRAIN_VARIABLE, Drain};
use eksnodes_model::plan::drain::policy;
use eksnodes_model::state::{LiveGroup, TemplateOwner};
use eksnodes_model::value::Object;
use eksnodes_model::{GET_DRAIN_FORECAST, GET_INSTANCE_TYPES, GET_NODE_IMAGE};
use eksnodes_rpc::{Error, Properties, Value};

use crate::failure::{Failure, Trying};
use crate::session::{Session, judge};

/// Calls that a program makes together share a census.
const AGE_OF_A_CENSUS: Duration = Duration::from_secs(30);

pub async fn invoke(session: &Session, function: &str, arguments: &Properties) -> Result<Properties, Error> {
    let plain = &Value::reveal_all(arguments);
    let result = match function {
        GET_NODE_IMAGE => node_image(session, functions::arguments(plain).map_err(Error::Plain)?).await?,
        GET_INSTANCE_TYPES => {
            instance_types(session, functions::arguments(plain).map_err(Error::Plain)?).await?
        }
        GET_DRAIN_FORECAST => {
            drain_forecast(session, functions::arguments(plain).map_err(Error::Plain)?).await?
        }
        _ => {
            let known = format!("Use {GET_NODE_IMAGE}, {GET_INSTANCE_TYPES} or {GET_DRAIN_FORECAST}");
            return Err(Error::Plain(format!("eksnodes has no function \"{function}\". {known}.")));
        }
    };
    let is_secret = arguments.values().any(Value::has_secret);
    Ok(result.into_iter().map(|(name, json)| (name, Value::from(json).concealed_if(is_secret))).collect())
}

async fn node_image(session: &Session, query: NodeImageQuery) -> Result<Object, Failure> {
    let version = query.checked_version()?;
    let lookup = session.lookups().await?.stock_image(query.ami_type, version, query.release_version.clone());
    Ok(query.result(lookup.await.trying("look up the image")?)?)
}

async fn instance_types(session: &Session, query: InstanceTypeQuery) -> Result<Object, Failure> {
    const STEP: &str = "look up the instance types";
    let lookups = session.lookups().await?;
    let sized = lookups.instance_types_of_size(query.vcpus, query.memory_mib()).await.trying(STEP)?;
    let candidates = query.candidates(&sized);
    let to_locate = if query.zones.is_some() { candidates.clone() } else { Vec::new() };
    Ok(query.result(candidates, &lookups.offerings(to_locate).await.trying(STEP)?)?)
}

async fn drain_forecast(session: &Session, query: DrainForecastQuery) -> Result<Object, Failure> {
    let (lookups, id) = (session.lookups().await?, GroupId::new(&query.cluster_name, &query.node_group_name));
    let refusal =
        |why: &str| Failure::Refused(format!("The drain of node group {id} cannot be forecast. {why}"));
    let mut group = LiveGroup::at(id.clone(), TemplateOwner::User);
    lookups.observe(&mut group).await?;
    if group.group().is_none() {
        return Err(refusal(
            "EKS has no group of that name. Check clusterName, nodeGroupName and the region.",
        ));
    }
    if group.observed.auto_scaling_group.as_ref().is_none_or(|nodes| nodes.instances.is_empty()) {
        return Ok(DrainForecast::result(Forecast::default()));
    }
    if !policy::calls_kubernetes(session.drain(Drain::default()).mode()) {
        return Err(refusal(&format!(
            "The drain mode is Off, which forbids any call to Kubernetes. Change {DRAIN_VARIABLE} or the provider's \
             drain.mode, or remove the call."
        )));
    }
    let census =
        lookups.census(&id.cluster, AGE_OF_A_CENSUS).await.map_err(|why| refusal(&why.fault.message))?;
    let removal = Disturbance::removal(id.clone());
    let edits = Edits::default().with(&removal);
    let (judgement, _) = judge(lookups, &edits.into(), (&id.cluster, &census), AGE_OF_A_CENSUS).await;
    Ok(DrainForecast::result(Forecast::of(&removal, &census, &judgement)))
}
