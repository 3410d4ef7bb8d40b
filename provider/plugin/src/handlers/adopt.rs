//! Reading a group that no state describes into inputs and a state of its own.

use eksnodes_model::adoption::{ImportFacts, ImportReader};
use eksnodes_model::cloud::MachineImage;
use eksnodes_model::eks::ami::{AmiType, Image};
use eksnodes_model::inputs::Draft;
use eksnodes_model::resolve::hints::NodeProfile;
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::value::Object;
use eksnodes_rpc::Value;

use crate::failure::{Failure, Trying};
use crate::lookups::LOOKING_UP;
use crate::run::Run;
use crate::session::Session;

/// For a `run` that has observed its group, and takes the template for its own. Gives the inputs.
pub(super) async fn adopt(session: &Session, run: &mut Run<'_>) -> Result<Object, Failure> {
    let ami_type = &run.group()?.ami_type;
    if ami_type != "CUSTOM" && AmiType::from_word(ami_type).is_none() {
        return Err(Failure::Refused(format!(
            "node group {} has the AMI type {ami_type}, which takes a newer eksnodes.",
            run.id
        )));
    }
    let image = recognise_image(run).await?;
    let (lookups, in_use) = (run.lookups, run.observed.version_in_use.as_ref());
    let reservation = match in_use.and_then(|version| version.data.reservation_id.as_ref()) {
        Some(id) => lookups.reservation(id).await.trying(LOOKING_UP)?.map(|(reservation, _)| reservation),
        None => None,
    };
    let default_tags = session.default_tags.as_ref().map(Value::reveal).unwrap_or_default();
    let import_facts = ImportFacts {
        cluster: lookups.cluster(&run.id.cluster).await.trying(LOOKING_UP)?,
        image,
        reservation,
        default_tags: serde_json::from_value(default_tags).unwrap_or_default(),
    };

    let reader = ImportReader::begin(&run.state.retained, run.group()?, in_use, &import_facts);
    let facts = &lookups.facts(reader.draft(), Prior::Updating(&run.state.retained)).await?;
    let inputs = reader.finish(&mut run.state.retained, facts);
    let resolver =
        Resolver { draft: &Draft::checked(&inputs), facts, prior: Prior::Updating(&run.state.retained) };
    run.state.derived_labels = NodeProfile::of(&resolver).unwrap_or_default().derived_labels();
    Ok(inputs)
}

/// EKS calls every image that a template names `CUSTOM`, its own ones too. Notes it if this is one
/// of those, and gives what EC2 knows of it.
pub(super) async fn recognise_image(run: &mut Run<'_>) -> Result<Option<MachineImage>, Failure> {
    let (retained, lookups) = (&mut run.state.retained, run.lookups);
    let Some(id) = run.state.image_id.as_ref().filter(|_| retained.image == Image::Custom) else {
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
