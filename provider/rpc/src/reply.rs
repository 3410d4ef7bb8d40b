//! Turns what handlers return into what the engine reads.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use tonic::{Code, Status};

use crate::pb::diff_response::DiffChanges;
use crate::pb::property_diff::Kind;
use crate::provider::{ChangeKind, Checked, Diff, Error, Resource};
use crate::redact::Redactor;
use crate::{pb, wire};

pub(crate) fn checked(checked: Checked, redactor: &Redactor) -> pb::CheckResponse {
    // `property` stays empty: given one, the engine prints that input's value, secret or not.
    let failure =
        |reason: &String| pb::CheckFailure { property: String::new(), reason: redactor.redact(reason) };
    pb::CheckResponse {
        inputs: Some(wire::encode(&checked.inputs)),
        failures: checked.failures.iter().map(failure).collect(),
    }
}

pub(crate) fn diff(diff: Diff, redactor: &Redactor) -> pb::DiffResponse {
    let mut detailed_diff = BTreeMap::new();
    let (mut diffs, mut replaces) = (BTreeSet::new(), BTreeSet::new());
    for change in diff.changes {
        let (path, kind) = match redactor.finds_secret_in(&change.path) {
            true => (change.property.clone(), ChangeKind::Updated),
            false => (change.path, change.kind),
        };
        let kind = match (kind, change.replaces) {
            (ChangeKind::Added, false) => Kind::Add,
            (ChangeKind::Added, true) => Kind::AddReplace,
            (ChangeKind::Removed, false) => Kind::Delete,
            (ChangeKind::Removed, true) => Kind::DeleteReplace,
            (ChangeKind::Updated, false) => Kind::Update,
            (ChangeKind::Updated, true) => Kind::UpdateReplace,
        };
        if change.replaces || !detailed_diff.contains_key(&path) {
            detailed_diff.insert(path, pb::PropertyDiff { kind: kind.into(), input_diff: true });
        }
        replaces.extend(change.replaces.then(|| change.property.clone()));
        diffs.insert(change.property);
    }
    pb::DiffResponse {
        changes: if diffs.is_empty() { DiffChanges::DiffNone } else { DiffChanges::DiffSome }.into(),
        diffs: diffs.into_iter().collect(),
        replaces: replaces.into_iter().collect(),
        delete_before_replace: diff.delete_first,
        detailed_diff,
        has_detailed_diff: true,
    }
}

pub(crate) fn read(resource: Option<Resource>) -> pb::ReadResponse {
    resource.map_or_else(pb::ReadResponse::default, |resource| pb::ReadResponse {
        id: resource.id,
        properties: Some(wire::encode(&resource.outputs)),
        inputs: resource.inputs.as_ref().map(wire::encode),
    })
}

pub(crate) fn status(error: Error, redactor: &Redactor) -> Status {
    match error {
        Error::Plain(reason) => Status::unknown(redactor.redact(&reason)),
        Error::Partial { reason, resource } => partial(redactor.redact(&reason), resource),
    }
}

fn partial(reason: String, resource: Resource) -> Status {
    let detail = pb::ErrorResourceInitFailed {
        id: resource.id,
        properties: Some(wire::encode(&resource.outputs)),
        reasons: vec![reason.clone()],
        inputs: resource.inputs.as_ref().map(wire::encode),
    };
    let type_url = "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into();
    // grpc-go drops the details unless the inner and the outer code are equal.
    let code = Code::Unknown;
    let inner = tonic_types::Status {
        code: code.into(),
        message: reason.clone(),
        details: vec![prost_types::Any { type_url, value: detail.encode_to_vec() }],
    };
    Status::with_details(code, reason, inner.encode_to_vec().into())
}
