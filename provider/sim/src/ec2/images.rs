//! `DescribeImages` and `DescribeSnapshots`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::{Entry, Listing, select};
use crate::catalog::{Family, Image};
use crate::error::{Result, ensure};
use crate::ids::{self, Ids};
use crate::region::Region;
use crate::seed;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Describe {
    #[serde(default)]
    image_id: Vec<String>,
    #[serde(default)]
    owner: Vec<String>,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe(region: &mut Region, request: Describe) -> Result<Value> {
    for id in &request.image_id {
        ensure!(ids::is_well_formed(id, "ami"), "InvalidAMIID.Malformed", "'{id}' is not an image id");
    }
    let mut images = select(region.images.iter(), &request.image_id, |it| &it.id, "InvalidAMIID.NotFound")?;
    images.retain(|image| {
        let (account, alias) = owner(region, image);
        request.owner.is_empty() || request.owner.iter().any(|owner| owner == account || owner == alias)
    });
    request.listing.reply(region, "imagesSet", 5..=1000, images.into_iter().map(|image| entry(region, image)))
}

pub(super) fn describe_snapshots(region: &mut Region, listing: Listing) -> Result<Value> {
    let description =
        json!({ "snapshotId": seed::SNAPSHOT, "volumeSize": seed::SNAPSHOT_GIB, "status": "completed" });
    let own = (region.account == seed::ACCOUNT && region.name == seed::REGION)
        .then(|| Entry::new(description, &[("snapshot-id", seed::SNAPSHOT)]));
    listing.reply(region, "snapshotSet", 5..=1000, own)
}

fn owner<'a>(region: &'a Region, image: &Image) -> (&'a str, &'static str) {
    match image.family {
        _ if image.stock.is_none() => (&region.account, "self"),
        Family::Bottlerocket => ("651937483462", "amazon"),
        Family::Windows => ("801119661308", "amazon"),
        _ => ("602401143452", "amazon"),
    }
}

fn entry(region: &Region, image: &Image) -> Entry {
    let (account, alias) = owner(region, image);
    let (is_public, is_windows) = (image.stock.is_some(), image.family == Family::Windows);
    let mut snapshots = Ids::seeded_by(&image.id);
    let mappings = image.disks.iter().map(|disk| {
        let ebs = json!({
            "snapshotId": snapshots.ec2("snap"),
            "volumeSize": disk.size,
            "volumeType": disk.volume_type,
            "iops": disk.iops,
            "throughput": disk.throughput,
            "encrypted": disk.encrypted,
            "deleteOnTermination": disk.delete_on_termination,
        });
        json!({ "deviceName": disk.device, "ebs": ebs })
    });
    let description = json!({
        "imageId": image.id,
        "name": image.name,
        "description": summary(image),
        "imageState": "available",
        "imageType": "machine",
        "imageOwnerId": account,
        "imageOwnerAlias": is_public.then_some(alias),
        "isPublic": is_public,
        "creationDate": "2025-01-01T00:00:00.000Z",
        "architecture": image.arch.ec2_name(),
        // Lower case, as EC2 sends it, although the SDKs' enumeration says `Windows`.
        "platform": is_windows.then_some("windows"),
        "platformDetails": if is_windows { "Windows" } else { "Linux/UNIX" },
        "imdsSupport": image.requires_imds_v2().then_some("v2.0"),
        "virtualizationType": "hvm",
        "rootDeviceType": "ebs",
        "rootDeviceName": image.root_device(),
        "blockDeviceMapping": mappings.collect::<Vec<_>>(),
    });
    let attributes = [
        ("image-id", image.id.as_str()),
        ("name", &image.name),
        ("architecture", image.arch.ec2_name()),
        ("owner-id", account),
        ("owner-alias", alias),
        ("state", "available"),
    ];
    Entry::new(description, &attributes)
}

/// An Amazon Linux image's name lacks the kubelet's patch version; only its description has it.
fn summary(image: &Image) -> String {
    let kubelet = image.release().split('-').next().unwrap_or_default();
    match image.family {
        _ if image.stock.is_none() => image.name.clone(),
        Family::Al2023 => format!("EKS node on Amazon Linux 2023, (k8s: {kubelet}, containerd: 2.*)"),
        Family::Al2 => format!("EKS node on Amazon Linux 2, (k8s: {kubelet}, containerd: 1.7.*)"),
        _ => image.name.clone(),
    }
}
