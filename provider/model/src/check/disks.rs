//! Rules for disks. EC2 accepts most bad volumes into a template, and fails only at launch.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{Rule, is_id};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{ExtraVolume, Volume, VolumeType};
use crate::resolve::Resolver;
use crate::value::{Known, Path, Problems};

pub(super) const RULES: &[Rule] =
    &[main_volume, holds_the_image, extra_volumes, extra_volumes_spare_the_system, keys, snapshots];

struct Limits {
    size: RangeInclusive<i32>,
    iops: Option<Iops>,
}

struct Iops {
    range: RangeInclusive<i32>,
    per_gib: i32,
    /// What a volume of any size has when none is asked for.
    baseline: Option<i32>,
}

fn limits(kind: VolumeType) -> Limits {
    let iops = |range, per_gib, baseline| Some(Iops { range, per_gib, baseline });
    match kind {
        VolumeType::Gp3 => Limits { size: 1..=65_536, iops: iops(3000..=80_000, 500, Some(3000)) },
        VolumeType::Io1 => Limits { size: 4..=16_384, iops: iops(100..=64_000, 50, None) },
        VolumeType::Io2 => Limits { size: 4..=65_536, iops: iops(100..=256_000, 1000, None) },
        VolumeType::Gp2 => Limits { size: 1..=16_384, iops: None },
        VolumeType::St1 | VolumeType::Sc1 => Limits { size: 125..=16_384, iops: None },
        VolumeType::Standard => Limits { size: 1..=1024, iops: None },
    }
}

fn main_volume(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.is_unset("diskSize") && resolver.pod_disk_size()?.is_none() {
        // An imported template's kind of volume is kept for when it gets a size.
        let is_inherited = resolver.adoption().is_some();
        if resolver.draft.is_set("volume") && resolver.template_needs().contains(&"volume") && !is_inherited {
            problems.fail("volume", "describes a disk whose size is not set", "Set diskSize as well");
        }
        return Ok(());
    }
    // What the inputs leave out of a base's volume is the base's, so the two are judged together.
    if resolver.draft.is_unset("baseLaunchTemplate") {
        is_within_the_limits(resolver, problems)?;
    }
    if let Some(kind @ (VolumeType::St1 | VolumeType::Sc1)) = resolver.draft.get("volume.type")?
        && resolver.image_disks().is_ok_and(|image| image.for_pods == image.root)
    {
        problems.fail("volume.type", format!("is {kind}, from which an instance cannot boot"), "Use gp3");
    }
    Ok(())
}

pub(super) fn is_within_the_limits(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    volume(resolver, &"volume".into(), &"diskSize".into(), problems)
}

fn holds_the_image(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(size) = resolver.draft.get::<i32>("diskSize")? else { return Ok(()) };
    let least = resolver.image_disks()?.size;
    // Bottlerocket's data volume starts from a far smaller snapshot.
    if size < least && resolver.evident_os()? != Some(OperatingSystem::Bottlerocket) {
        let what = format!("is {size} GiB, smaller than the image's own disk");
        problems.fail("diskSize", what, format!("Use {least} or more"));
    }
    Ok(())
}

fn extra_volumes(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let all_encrypted = resolver.draft.known_part::<Volume>("volume").is_some_and(|main| main.is_encrypted());
    let mut seen = BTreeSet::new();
    for (path, extra) in resolver.draft.items::<ExtraVolume>("extraVolumes") {
        let name = &extra.device_name;
        if !is_device(name) {
            problems.fail(
                path.key("deviceName"),
                format!("\"{name}\" is not a device name"),
                "Use one like /dev/xvdf",
            );
        } else if !seen.insert(slot(name).to_owned()) {
            problems.fail(
                path.key("deviceName"),
                format!("{name} is taken by an earlier volume"),
                "Use another device",
            );
        }
        if all_encrypted && extra.encrypted == Some(false) {
            problems.fail(
                path.key("encrypted"),
                "is false, but volume encrypts every disk of the node",
                "Remove it",
            );
        }
        let _skipped_if_unknown = volume(resolver, &path, &path.key("size"), problems);
    }
    Ok(())
}

fn extra_volumes_spare_the_system(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, extra) in resolver.draft.items::<ExtraVolume>("extraVolumes") {
        if resolver.image_disks()?.all.iter().any(|device| slot(device) == slot(&extra.device_name)) {
            let what = format!("{} is a disk of the image itself", extra.device_name);
            problems.fail(path.key("deviceName"), what, "Use another device, or size that one with diskSize");
        }
    }
    Ok(())
}

fn keys(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for path in resolver.volumes().into_iter().map(|(volume, _)| volume.key("kmsKeyId")) {
        let Some(key) = resolver.draft.known_part::<String>(&path) else { continue };
        let is_key_id = |id: &str| {
            id.len() == 36 && id.trim_start_matches("mrk-").chars().all(|c| c == '-' || c.is_ascii_hexdigit())
        };
        let here = &resolver.facts.region;
        match key.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", _, "kms", region, _, _]
                if !here.is_empty() && region != here && resolver.launches_afresh() =>
            {
                problems.fail(
                    path,
                    format!("is a key of another region than {here}"),
                    "Use a key in the cluster's region",
                );
            }
            ["arn", _, "kms", _, _, _] => {}
            [name] if is_key_id(name) || (name.starts_with("alias/") && !name.contains(' ')) => {}
            _ => problems.fail(
                path,
                "does not name a KMS key",
                "Pass the key's ARN, its id, or an alias such as alias/nodes",
            ),
        }
    }
    Ok(())
}

fn snapshots(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (volume, size_path) in resolver.volumes() {
        let path = volume.key("snapshotId");
        let Some(id) = resolver.draft.known_part::<String>(&path) else { continue };
        let size = resolver.draft.known_part::<i32>(&size_path);
        match resolver.facts.snapshots.get(&id) {
            _ if !is_id(&id, "snap-") => {
                problems.fail(path, format!("\"{id}\" is not an id"), "Pass the id, which starts with snap-")
            }
            _ if volume.property() == "volume"
                && resolver.image_disks().is_ok_and(|image| image.for_pods == image.root) =>
            {
                let what = "cannot be set for the root volume, which comes from the image";
                problems.fail(
                    path,
                    what,
                    "Put the snapshot in extraVolumes, or make an image of it and set amiId",
                );
            }
            Some(None) => problems.fail(
                path,
                format!("there is no snapshot {id} that this account can use in this region"),
                "Check the id and the region",
            ),
            Some(&Some(least)) if size.is_some_and(|size| size < least) => {
                problems.fail(
                    size_path,
                    "is smaller than the volume's snapshot",
                    format!("Use {least} or more"),
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Holds the volume described at `path`, whose size is at `size_path`, against EBS's limits.
fn volume(resolver: &Resolver, path: &Path, size_path: &Path, problems: &mut Problems) -> Known<()> {
    let draft = resolver.draft;
    if draft.is_set(path.key("kmsKeyId")) && draft.known_part(path.key("encrypted")) == Some(false) {
        problems.fail(path.key("encrypted"), "is false, but kmsKeyId is set", "Remove one of the two");
    }
    let kind = draft.get(path.key("type"))?.unwrap_or(VolumeType::Gp3);
    let Limits { size: sizes, iops: iops_limits } = limits(kind);
    let size = draft.known_part::<i32>(size_path);
    if let Some(size) = size.filter(|size| !sizes.contains(size)) {
        problems.fail(size_path, format!("is {size} GiB"), format!("For {kind}, use {}", span(&sizes)));
    }

    let iops: Option<i32> = draft.get(path.key("iops"))?;
    let mut refuse_iops = |what: String, fix: String| problems.fail(path.key("iops"), what, fix);
    match (iops, &iops_limits) {
        (Some(_), None) => refuse_iops(format!("cannot be set for {kind}"), "Remove it, or use gp3".into()),
        (None, Some(Iops { baseline: None, .. })) => {
            refuse_iops(format!("is required for {kind}"), "Set it".into())
        }
        (Some(iops), Some(limit)) if !limit.range.contains(&iops) => {
            refuse_iops(format!("is {iops}"), format!("For {kind}, use {}", span(&limit.range)));
        }
        (Some(iops), Some(limit))
            if Some(iops) > limit.baseline && size.is_some_and(|s| iops > s * limit.per_gib) =>
        {
            let what = format!("is {iops}, and {kind} gives at most {} per GiB", limit.per_gib);
            refuse_iops(what, "Lower it, or make the volume larger".into());
        }
        _ => {}
    }

    match draft.get::<i32>(path.key("throughput"))? {
        Some(_) if kind != VolumeType::Gp3 => {
            problems.fail(
                path.key("throughput"),
                format!("cannot be set for {kind}"),
                "Remove it, or use gp3",
            );
        }
        Some(throughput) if throughput * 4 > iops.unwrap_or(3000) => {
            let what = format!("is {throughput} MiB/s, and gp3 gives at most a quarter of its IOPS");
            problems.fail(
                path.key("throughput"),
                what,
                format!("Lower it, or set iops to {} or more", throughput * 4),
            );
        }
        _ => {}
    }
    Ok(())
}

fn span(range: &RangeInclusive<i32>) -> String {
    format!("{} to {}", range.start(), range.end())
}

fn is_device(name: &str) -> bool {
    let slot = slot(name);
    slot != name && (1..=2).contains(&slot.len()) && slot.chars().all(|c| c.is_ascii_lowercase())
}

/// `/dev/sdf`, `/dev/xvdf` and `xvdf` are all the same attachment point, `f`.
fn slot(device: &str) -> &str {
    let letters = ["/dev/xvd", "/dev/sd", "xvd"].iter().find_map(|prefix| device.strip_prefix(prefix));
    letters.map_or(device, |letters| letters.trim_end_matches('1'))
}
