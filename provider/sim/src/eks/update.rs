//! The record that EKS keeps of each update, and the rule of one at a time.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::Address;
use super::lifecycle::{self, Work};
use crate::error::code::IN_USE;
use crate::error::{Result, ensure};
use crate::region::Region;
use crate::{Failure, NodeGroup, Operation, Status, clock};

/// An update of a [`NodeGroup`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    pub id: String,
    /// [`Operation::ConfigUpdate`] or [`Operation::VersionUpdate`].
    pub operation: Operation,
    pub status: UpdateStatus,
    /// Values by EKS's parameter type, such as `LaunchTemplateVersion`.
    pub params: BTreeMap<String, String>,
    pub error: Option<Failure>,
    created_at: u64,
}

/// The status of an [`Update`]. Only this tells whether it worked: the group is `ACTIVE` either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum UpdateStatus {
    InProgress,
    Successful,
    Failed,
}

impl Update {
    pub(super) fn description(&self) -> Value {
        let params = self.params.iter().map(|(kind, value)| json!({ "type": kind, "value": value }));
        let errors = self.error.iter().map(|error| {
            json!({
                "errorCode": error.code,
                "errorMessage": error.message,
                "resourceIds": error.resource_ids,
            })
        });
        json!({
            "id": self.id,
            "type": self.operation,
            "status": self.status,
            "createdAt": self.created_at,
            "params": params.collect::<Vec<_>>(),
            "errors": errors.collect::<Vec<_>>(),
        })
    }
}

pub(super) fn check_idle(group: &NodeGroup) -> Result<()> {
    ensure!(
        matches!(group.status, Status::Active | Status::Degraded),
        IN_USE,
        "Node group {} cannot be updated while its status is {}",
        group.name,
        json!(group.status)
    );
    Ok(())
}

/// Starts an update that has passed its checks. Null parameters are left out of its record.
pub(super) fn start(
    region: &mut Region,
    address: &Address,
    work: Work,
    params: Vec<(&str, Value)>,
) -> Result<Value> {
    let params = params.into_iter().filter_map(|(kind, value)| match value {
        Value::Null => None,
        Value::String(text) => Some((kind.to_owned(), text)),
        other => Some((kind.to_owned(), other.to_string())),
    });
    let update = Update {
        id: region.ids.uuid(),
        operation: work.operation(),
        status: UpdateStatus::InProgress,
        params: params.collect(),
        error: None,
        created_at: clock::now(),
    };
    let reply = json!({ "update": update.description() });
    let pushes = region.options.pushes_stale_size
        && !matches!(&work, Work::Configure(change) if change.sets_the_size());
    let transition = lifecycle::begin(region, work);
    let group = address.find(region)?;
    if pushes {
        group.asg.size.desired_size = group.scaling.desired_size;
        group.scale();
    }
    group.status = Status::Updating;
    group.transition = Some(transition);
    group.updates.push(update);
    Ok(reply)
}
