//! The value of each setting that is more than its input's canonical form.
//!
//! Those that go in a template feed its digest, so their form must never change.

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::eks::ami::OperatingSystem;
use crate::inputs::{
    CapacityType, ExtraVolume, Inputs, MetadataOptions, NodeRepairConfig, NodeadmOptions, Volume,
    WarmPoolConfig, hidden,
};
use crate::resolve::{Resolver, UserTemplate};
use crate::state::Retained;
use crate::user_data;
use crate::value::{Known, Object, Unknown, json};

pub(super) fn some(value: impl Serialize) -> Known<Option<Json>> {
    Ok(Some(json::to_json(&value)))
}

fn canonical(input: &str, value: &impl Serialize) -> Option<Json> {
    Inputs::record().field(input)?.canonical(&json::to_json(value))
}

pub(super) fn instance_types(resolver: &Resolver) -> Known<Option<Json>> {
    // A type inside the user's own template changes with that template's version.
    let users = resolver.user_template()?.is_some_and(|template| template.instance_type.is_some());
    let types = match resolver.existing()? {
        Some(retained) if users => retained.instance_types.clone(),
        _ => resolver.instance_types()?,
    };
    Ok(Some(ranked(types, resolver.capacity_type())))
}

/// Spot pays no heed to the order of instance types.
pub(super) fn ranked(mut types: Vec<String>, capacity: Known<CapacityType>) -> Json {
    if capacity == Ok(CapacityType::Spot) {
        types.sort();
    }
    types.into()
}

/// EKS ties a group to a template, and to whether that names an image and an instance type.
pub(super) fn user_template_identity(resolver: &Resolver) -> Known<Option<Json>> {
    let identity = |t: UserTemplate| json!([t.id, t.image_id.is_some(), t.instance_type.is_some()]);
    Ok(resolver.user_template()?.map(identity))
}

pub(super) fn live_user_template_identity(retained: &Retained) -> Option<Json> {
    let template = retained.template.as_ref().filter(|template| !template.built)?;
    Some(json!([template.id, retained.image.stock_type().is_none(), retained.type_in_template]))
}

pub(super) fn user_template_version(resolver: &Resolver) -> Known<Option<Json>> {
    Ok(resolver.user_template()?.map(|template| template.version.into()))
}

pub(super) fn live_user_template_version(retained: &Retained) -> Option<Json> {
    retained.template.as_ref().filter(|template| !template.built).map(|template| template.version.into())
}

pub(super) fn base_template(resolver: &Resolver) -> Known<Option<Json>> {
    Ok(resolver.base_template()?.map(|base| json!({"id": base.id, "version": base.version})))
}

/// A custom image brings its own Kubernetes version, whatever the input says.
pub(super) fn version(resolver: &Resolver) -> Known<Option<Json>> {
    match resolver.existing()? {
        Some(retained) if resolver.draft.is_unset("version") || resolver.has_custom_image()? => {
            Ok(retained.version.map(|version| json!(version)))
        }
        _ => some(resolver.version()?),
    }
}

/// An unset release is no change of its own, even when a new version brings a new one.
pub(super) fn release(resolver: &Resolver) -> Known<Option<Json>> {
    let kept = resolver.existing()?.and_then(|retained| retained.release.clone());
    let moves = !resolver.draft.is_unset("releaseVersion") || resolver.followed_release()?.is_some();
    Ok(if moves { resolver.release()? } else { kept }.map(Json::from))
}

/// Without a template, naming the size that EKS gives anyway is no change.
pub(super) fn disk_size(resolver: &Resolver) -> Known<Option<Json>> {
    let on_group = resolver.existing()?.filter(|retained| retained.template.is_none());
    let stock = on_group.and_then(Retained::os).map(OperatingSystem::stock_disk_size);
    Ok(resolver.draft.get::<i32>("diskSize")?.filter(|size| Some(*size) != stock).map(Json::from))
}

/// With the encryption that each volume ends up with, wherever that was asked for.
pub(super) fn extra_volumes(resolver: &Resolver) -> Known<Option<Json>> {
    let mut extras: Vec<ExtraVolume> = resolver.draft.get_or_default("extraVolumes")?;
    for extra in &mut extras {
        let main: Volume = resolver.draft.get_or_default("volume")?;
        extra.kms_key_id.take_if(|key| Some(&*key) == main.kms_key_id.as_ref());
        extra.encrypted.take_if(|_| main.is_encrypted() || extra.kms_key_id.is_some());
    }
    Ok(canonical("extraVolumes", &extras))
}

/// A key implies encryption, so saying both is no change.
pub(super) fn volume(resolver: &Resolver) -> Known<Option<Json>> {
    let mut volume = resolver.draft.canonical("volume");
    if let Some(Json::Object(fields)) = &mut volume
        && fields.contains_key("kmsKeyId")
    {
        fields.remove("encrypted");
    }
    Ok(volume)
}

pub(super) fn metadata_options(resolver: &Resolver) -> Known<Option<Json>> {
    if resolver.draft.is_unset("metadataOptions") && resolver.draft.is_unset("enableIMDSv2") {
        return Ok(None);
    }
    let options = resolver.metadata_options()?;
    let stock = resolver.default_hop_limit()?;
    let http_put_response_hop_limit = options.http_put_response_hop_limit.filter(|hops| *hops != stock);
    Ok(canonical("metadataOptions", &MetadataOptions { http_put_response_hop_limit, ..options }))
}

pub(super) fn warm_pool(resolver: &Resolver) -> Known<Option<Json>> {
    Ok(canonical(
        "warmPoolConfig",
        &resolver.draft.get_or_default::<WarmPoolConfig>("warmPoolConfig")?.spelt_out(),
    ))
}

pub(super) fn node_repair(resolver: &Resolver) -> Known<Option<Json>> {
    let config: NodeRepairConfig = resolver.draft.get_or_default("nodeRepairConfig")?;
    Ok(canonical("nodeRepairConfig", &config.spelt_out()))
}

/// Key by key, so that one unknown value leaves the others as they are in the diff.
pub(super) fn tags(resolver: &Resolver) -> Known<Option<Json>> {
    let mut tags = Object::new();
    for layer in [hidden::DEFAULT_TAGS, "tags"].into_iter().filter_map(|input| resolver.draft.json(input)) {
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
pub(super) fn custom_image(resolver: &Resolver) -> Known<Option<Json>> {
    let Some(id) = resolver.draft.get::<String>("amiId")? else { return Ok(None) };
    some(resolver.custom_os()?.map_or(id.clone(), |os| format!("{id} ({os})")))
}

pub(super) fn nodeadm_parts(resolver: &Resolver) -> Known<Option<Json>> {
    let parts: Vec<NodeadmOptions> = resolver.draft.get_or_default("nodeadmExtraOptions")?;
    unquotable(parts.iter().map(|part| [part.content_type.clone(), user_data::text::tidy(&part.content)]))
}

pub(super) fn bottlerocket_settings(resolver: &Resolver) -> Known<Option<Json>> {
    unquotable(user_data::leaves(&resolver.draft.get_or_default("bottlerocketSettings")?))
}

pub(super) fn hooks(resolver: &Resolver) -> Known<Option<Json>> {
    Ok(canonical("hooks", &resolver.hooks()?))
}

pub(super) fn files(resolver: &Resolver) -> Known<Option<Json>> {
    unquotable(
        resolver.files()?.into_iter().map(|file| (file.path, file.mode, json::short_hash(file.content))),
    )
}
