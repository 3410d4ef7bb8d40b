//! The value of each aspect that is more than its input's canonical form.
//!
//! Those that go in a template feed its digest, so their form must never change.

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::ami::OperatingSystem;
use crate::inputs::{
    CapacityType, ExtraVolume, Inputs, MetadataOptions, NodeRepairConfig, NodeadmOptions, Volume,
    WarmPoolConfig,
};
use crate::json::{self, Object};
use crate::state::Shape;
use crate::{BorrowedTemplate, Known, Subject, Unknown, bootstrap, hidden};

pub(super) fn some(value: impl Serialize) -> Known<Option<Json>> {
    Ok(Some(json::to_json(&value)))
}

fn canonical(input: &str, value: &impl Serialize) -> Option<Json> {
    Inputs::record().field(input)?.canonical(&json::to_json(value))
}

pub(super) fn instance_types(subject: &Subject) -> Known<Option<Json>> {
    // A type inside the user's own template changes with that template's version.
    let borrowed = subject.borrowed_template()?.is_some_and(|template| template.instance_type.is_some());
    let types = match subject.existing()? {
        Some(shape) if borrowed => shape.instance_types.clone(),
        _ => subject.instance_types()?,
    };
    Ok(Some(ranked(types, subject.capacity_type())))
}

/// Spot pays no heed to the order of instance types.
pub(super) fn ranked(mut types: Vec<String>, capacity: Known<CapacityType>) -> Json {
    if capacity == Ok(CapacityType::Spot) {
        types.sort();
    }
    types.into()
}

/// EKS ties a group to a template, and to whether that names an image and an instance type.
pub(super) fn borrowed_identity(subject: &Subject) -> Known<Option<Json>> {
    let identity = |t: BorrowedTemplate| json!([t.id, t.image_id.is_some(), t.instance_type.is_some()]);
    Ok(subject.borrowed_template()?.map(identity))
}

pub(super) fn live_borrowed_identity(shape: &Shape) -> Option<Json> {
    let template = shape.template.as_ref().filter(|template| !template.built)?;
    Some(json!([template.id, shape.image.stock_type().is_none(), shape.type_in_template]))
}

pub(super) fn borrowed_version(subject: &Subject) -> Known<Option<Json>> {
    Ok(subject.borrowed_template()?.map(|template| template.version.into()))
}

pub(super) fn live_borrowed_version(shape: &Shape) -> Option<Json> {
    shape.template.as_ref().filter(|template| !template.built).map(|template| template.version.into())
}

/// A custom image brings its own Kubernetes version, whatever the input says.
pub(super) fn version(subject: &Subject) -> Known<Option<Json>> {
    match subject.existing()? {
        Some(shape) if subject.draft.is_unset("version") || subject.has_custom_image()? => {
            Ok(shape.version.map(|version| json!(version)))
        }
        _ => some(subject.version()?),
    }
}

/// An unset release is no change of its own, even when a new version brings a new one.
pub(super) fn release(subject: &Subject) -> Known<Option<Json>> {
    let kept = subject.existing()?.and_then(|shape| shape.release.clone());
    let moves = !subject.draft.is_unset("releaseVersion") || subject.followed_release()?.is_some();
    Ok(if moves { subject.release()? } else { kept }.map(Json::from))
}

/// Without a template, naming the size that EKS gives anyway is no change.
pub(super) fn disk_size(subject: &Subject) -> Known<Option<Json>> {
    let on_group = subject.existing()?.filter(|shape| shape.template.is_none());
    let stock = on_group.and_then(Shape::os).map(OperatingSystem::stock_disk_size);
    Ok(subject.draft.get::<i32>("diskSize")?.filter(|size| Some(*size) != stock).map(Json::from))
}

/// With the encryption that each volume ends up with, wherever that was asked for.
pub(super) fn extra_volumes(subject: &Subject) -> Known<Option<Json>> {
    let mut extras: Vec<ExtraVolume> = subject.draft.get_or_default("extraVolumes")?;
    for extra in &mut extras {
        let main: Volume = subject.draft.get_or_default("volume")?;
        extra.kms_key_id.take_if(|key| Some(&*key) == main.kms_key_id.as_ref());
        extra.encrypted.take_if(|_| main.is_encrypted() || extra.kms_key_id.is_some());
    }
    Ok(canonical("extraVolumes", &extras))
}

/// A key implies encryption, so saying both is no change.
pub(super) fn volume(subject: &Subject) -> Known<Option<Json>> {
    let mut volume = subject.draft.canonical("volume");
    if let Some(Json::Object(fields)) = &mut volume
        && fields.contains_key("kmsKeyId")
    {
        fields.remove("encrypted");
    }
    Ok(volume)
}

pub(super) fn metadata_options(subject: &Subject) -> Known<Option<Json>> {
    if subject.draft.is_unset("metadataOptions") && subject.draft.is_unset("enableIMDSv2") {
        return Ok(None);
    }
    let options = subject.metadata_options()?;
    let stock = subject.default_hop_limit()?;
    let http_put_response_hop_limit = options.http_put_response_hop_limit.filter(|hops| *hops != stock);
    Ok(canonical("metadataOptions", &MetadataOptions { http_put_response_hop_limit, ..options }))
}

pub(super) fn warm_pool(subject: &Subject) -> Known<Option<Json>> {
    Ok(canonical(
        "warmPoolConfig",
        &subject.draft.get_or_default::<WarmPoolConfig>("warmPoolConfig")?.spelt_out(),
    ))
}

pub(super) fn node_repair(subject: &Subject) -> Known<Option<Json>> {
    let config: NodeRepairConfig = subject.draft.get_or_default("nodeRepairConfig")?;
    Ok(canonical("nodeRepairConfig", &config.spelt_out()))
}

/// Key by key, so that one unknown value leaves the others as they are in the diff.
pub(super) fn tags(subject: &Subject) -> Known<Option<Json>> {
    let mut tags = Object::new();
    for layer in [hidden::DEFAULT_TAGS, "tags"].into_iter().filter_map(|input| subject.draft.json(input)) {
        tags.extend(layer.as_object().ok_or(Unknown)?.clone());
    }
    Ok(Some(tags.into()))
}

/// In a form that the preview never quotes: a part of a secret could not be masked.
pub(super) fn unquotable<T: Serialize>(parts: impl IntoIterator<Item = T>) -> Known<Option<Json>> {
    let parts: Vec<Json> = parts.into_iter().map(|part| json!(part)).collect();
    Ok((!parts.is_empty()).then(|| json!([parts])))
}

/// The system decides the user data and the disk, so it is as much a part of this as the id.
pub(super) fn custom_image(subject: &Subject) -> Known<Option<Json>> {
    let Some(id) = subject.draft.get::<String>("amiId")? else { return Ok(None) };
    some(subject.custom_os()?.map_or(id.clone(), |os| format!("{id} ({os})")))
}

pub(super) fn nodeadm_parts(subject: &Subject) -> Known<Option<Json>> {
    let parts: Vec<NodeadmOptions> = subject.draft.get_or_default("nodeadmExtraOptions")?;
    unquotable(parts.iter().map(|part| [part.content_type.clone(), bootstrap::text::tidy(&part.content)]))
}

pub(super) fn bottlerocket_settings(subject: &Subject) -> Known<Option<Json>> {
    unquotable(bootstrap::leaves(&subject.draft.get_or_default("bottlerocketSettings")?))
}

pub(super) fn hooks(subject: &Subject) -> Known<Option<Json>> {
    Ok(canonical("hooks", &subject.hooks()?))
}

pub(super) fn files(subject: &Subject) -> Known<Option<Json>> {
    unquotable(
        subject.files()?.into_iter().map(|file| (file.path, file.mode, json::short_hash(file.content))),
    )
}
