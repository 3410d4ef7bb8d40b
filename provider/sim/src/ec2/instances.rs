//! What EC2 shows of a running node: its volumes, and the user data that it booted with.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::{Entry, Listing};
use crate::Node;
use crate::catalog::Family;
use crate::error::code::INVALID_VALUE;
use crate::error::{Result, ensure, refuse};
use crate::region::Region;

pub(super) fn describe_volumes(region: &mut Region, listing: Listing) -> Result<Value> {
    let entries = region.groups().flat_map(|group| &group.nodes).flat_map(|node| {
        node.disks.iter().map(|disk| {
            let attachment = json!({ "instanceId": node.instance_id, "device": disk.device });
            let description =
                json!({ "size": disk.size, "volumeType": disk.volume_type, "attachmentSet": [attachment] });
            Entry::new(description, &[("attachment.instance-id", &node.instance_id)])
        })
    });
    listing.reply(region, "volumeSet", 5..=500, entries)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DescribeAttribute {
    instance_id: String,
    attribute: String,
}

pub(super) fn describe_attribute(region: &mut Region, request: DescribeAttribute) -> Result<Value> {
    let DescribeAttribute { instance_id: id, attribute } = request;
    ensure!(attribute == "userData", INVALID_VALUE, "The simulator does not have the attribute {attribute}");
    let mut nodes =
        region.groups().flat_map(|group| group.nodes.iter().map(move |node| (&group.blueprint, node)));
    let Some((blueprint, node)) = nodes.find(|(_, node)| node.instance_id == id) else {
        refuse!("InvalidInstanceID.NotFound", "The instance {id} does not exist");
    };
    ensure!(
        blueprint.image.family == Family::Al2023 && !blueprint.is_custom(),
        INVALID_VALUE,
        "The simulator shows user data only where EKS merges it for AL2023"
    );
    Ok(json!({ "instanceId": id, "userData": { "value": BASE64_STANDARD.encode(merged(node)) } }))
}

/// EKS's NodeConfig, and then the template's own parts.
fn merged(node: &Node) -> String {
    let taints =
        Vec::from_iter(node.taints.iter().map(|it| format!("{}={}:{}", it.key, it.value, it.effect)));
    let flags =
        Vec::from_iter((!taints.is_empty()).then(|| format!("--register-with-taints={}", taints.join(","))));
    let spec = json!({ "cluster": { "name": node.cluster }, "kubelet": { "flags": flags } });
    let config = json!({ "apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec });
    let own = mailparse::parse_mail(node.user_data.as_deref().unwrap_or_default().as_bytes());
    let own =
        own.iter().flat_map(|mail| &mail.subparts).map(|part| String::from_utf8_lossy(part.raw_bytes).into());
    let parts = [format!("Content-Type: application/node.eks.aws\n\n{config}")].into_iter().chain(own);
    let parts = String::from_iter(parts.map(|part| format!("--//\n{part}\n")));
    format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n{parts}--//--\n")
}
