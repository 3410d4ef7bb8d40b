//! Invoke: `getNodeImage` and `getInstanceTypes`.

use eksnodes_model::functions::{self, InstanceTypeQuery, NodeImageQuery};
use eksnodes_model::value::Object;
use eksnodes_model::{GET_INSTANCE_TYPES, GET_NODE_IMAGE};
use eksnodes_rpc::{Error, Properties, Value};

use crate::failure::{Failure, Trying};
use crate::session::Session;

pub async fn invoke(session: &Session, function: &str, arguments: &Properties) -> Result<Properties, Error> {
    let plain = &Value::reveal_all(arguments);
    let result = match function {
        GET_NODE_IMAGE => node_image(session, functions::arguments(plain).map_err(Error::Plain)?).await?,
        GET_INSTANCE_TYPES => {
            instance_types(session, functions::arguments(plain).map_err(Error::Plain)?).await?
        }
        _ => {
            let known = format!("Use {GET_NODE_IMAGE} or {GET_INSTANCE_TYPES}");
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
