//! Reading a group that no state describes into inputs and a state of its own.

use eksnodes_model::adoption::{ImportFacts, ImportReader};
use eksnodes_model::cloud::MachineImage;
use eksnodes_model::eks::ami::{AmiType, Image};
use eksnodes_model::eks::ownership;
use eksnodes_model::inputs::Draft;
use eksnodes_model::resolve::hints::NodeProfile;
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{LiveGroup, State};
use eksnodes_model::value::Object;
use eksnodes_rpc::Value;

use crate::failure::{Failure, Trying};
use crate::lookups::{LOOKING_UP, Lookups};
use crate::session::Operation;

/// For a group that was observed with its template taken for ours. Notes the import in its state.
pub async fn read_inputs(operation: Operation<'_>, live: &mut LiveGroup) -> Result<Object, Failure> {
    let (Operation { session, lookups, .. }, LiveGroup { id, state, observed, .. }) = (operation, live);
    let group = observed.group.as_ref().ok_or(Failure::Vanished)?;
    state.additions = group.tags.get(ownership::ADDED).cloned();
    state.claim = group.tags.get(ownership::CLAIM).cloned().filter(|it| ownership::is_claim_on_an_import(it));
    if group.new_words.is_illegible {
        return Err(Failure::Refused(format!(
            "this version of eksnodes cannot read EKS's description of node group {id}. Upgrade the \
             plugin and the SDK."
        )));
    }
    let ami_type = &group.ami_type;
    if ami_type != "CUSTOM" && AmiType::from_word(ami_type).is_none() {
        return Err(Failure::Refused(format!(
            "node group {id} has the AMI type {ami_type}, which this version of eksnodes does not know. \
             Upgrade the plugin and the SDK."
        )));
    }
    if let Some(warning) = group.new_words.warning() {
        operation.log.warn(&warning).await;
    }
    let image = recognise_image(lookups, state).await?;
    let in_use = observed.version_in_use.as_ref();
    let reservation = match in_use.and_then(|version| version.data.reservation_id.as_ref()) {
        Some(id) => lookups.reservation(id).await.trying(LOOKING_UP)?.map(|(reservation, _)| reservation),
        None => None,
    };
    let default_tags = session.default_tags.as_ref().map(Value::reveal).unwrap_or_default();
    let import_facts = ImportFacts {
        cluster: lookups.cluster(&id.cluster).await.trying(LOOKING_UP)?,
        image,
        reservation,
        default_tags: serde_json::from_value(default_tags).unwrap_or_default(),
    };

    let reader = ImportReader::begin(&state.retained, group, in_use, &import_facts);
    let facts = &lookups.facts(reader.draft(), Prior::Updating(&state.retained)).await?;
    let inputs = reader.finish(&mut state.retained, facts);
    let resolver =
        Resolver { draft: &Draft::checked(&inputs), facts, prior: Prior::Updating(&state.retained) };
    state.derived_labels = NodeProfile::of(&resolver).unwrap_or_default().derived_labels();
    Ok(inputs)
}

/// EKS calls every image that a template names `CUSTOM`, its own ones too. Notes it if this is one
/// of those, and gives what EC2 knows of it.
pub async fn recognise_image(lookups: &Lookups, state: &mut State) -> Result<Option<MachineImage>, Failure> {
    let retained = &mut state.retained;
    let Some(id) = state.image_id.as_ref().filter(|_| retained.image == Image::Custom) else {
        return Ok(None);
    };
    let image = lookups.image(id).await.trying("look up the image")?;
    if let Some((ami_type, version, release)) =
        image.as_ref().and_then(MachineImage::claimed_release).filter(|_| retained.custom_os.is_none())
        && let Some(published) =
            lookups.stock_image(ami_type, version, Some(release)).await.trying(LOOKING_UP)?
        && published.id == *id
    {
        retained.pin(ami_type, version, published);
    }
    Ok(image)
}
