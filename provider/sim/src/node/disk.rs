//! A node's volumes: the image's own, overlaid by the template's mappings, within EBS's limits.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::catalog::{Family, Image};
use crate::ec2::{Ebs, Mapping};
use crate::error::code::INVALID_REQUEST;
use crate::error::{Result, ensure, refuse};
use crate::seed;

/// An EBS volume.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    pub device: String,
    /// In GiB.
    pub size: u32,
    pub volume_type: String,
    /// Absent for types on which it cannot be set.
    pub iops: Option<u32>,
    /// In MiB/s; absent for types on which it cannot be set.
    pub throughput: Option<u32>,
    pub encrypted: bool,
    pub kms_key_id: Option<String>,
    /// Unless it starts empty, or from the image.
    pub snapshot_id: Option<String>,
    pub delete_on_termination: bool,
}

const GP3_IOPS: u32 = 3000;
const GP3_THROUGHPUT: u32 = 125;

/// What a volume type allows. A setting without a range cannot be set.
struct Limits {
    size: RangeInclusive<u32>,
    iops: Option<RangeInclusive<u32>>,
    iops_per_gib: u32,
    throughput: Option<RangeInclusive<u32>>,
}

impl Limits {
    fn of(volume_type: &str) -> Option<Self> {
        let (size, iops, iops_per_gib, throughput) = match volume_type {
            "gp2" => (1..=16_384, None, 0, None),
            "gp3" => (1..=65_536, Some(3000..=80_000), 500, Some(125..=2000)),
            "gp3a" => (1..=65_536, Some(1000..=80_000), u32::MAX, Some(125..=2000)),
            "io1" => (4..=16_384, Some(100..=64_000), 50, None),
            "io2" => (4..=65_536, Some(100..=256_000), 1000, None),
            "io2a" => (4..=65_536, Some(100..=256_000), u32::MAX, None),
            "st1" | "sc1" => (125..=16_384, None, 0, None),
            "standard" => (1..=1024, None, 0, None),
            _ => return None,
        };
        Some(Self { size, iops, iops_per_gib, throughput })
    }
}

impl Disk {
    pub(crate) fn gp2(device: &str, size: u32) -> Self {
        Self {
            device: device.to_owned(),
            size,
            volume_type: "gp2".to_owned(),
            iops: None,
            throughput: None,
            encrypted: false,
            kms_key_id: None,
            snapshot_id: None,
            delete_on_termination: true,
        }
    }

    pub(crate) fn gp3(device: &str, size: u32) -> Self {
        let (iops, throughput) = (Some(GP3_IOPS), Some(GP3_THROUGHPUT));
        Self { volume_type: "gp3".to_owned(), iops, throughput, ..Self::gp2(device, size) }
    }

    /// The volume that `ebs` describes, on top of the image's volume for that device if it has one.
    pub(crate) fn from_ebs(device: &str, ebs: &Ebs, snapshot: Option<&Self>) -> Result<Self> {
        let named = Self::gp2(device, seed::SNAPSHOT_GIB);
        let snapshot = match ebs.snapshot_id.as_deref() {
            Some(seed::SNAPSHOT) => Some(&named),
            Some(id) => refuse!(INVALID_REQUEST, "The snapshot {id} does not exist"),
            None => snapshot,
        };
        let Some(size) = ebs.volume_size.or(snapshot.map(|disk| disk.size)) else {
            refuse!(INVALID_REQUEST, "{device} needs a size, as the image has no snapshot for it");
        };
        if let Some(snapshot) = snapshot {
            let least = snapshot.size;
            ensure!(
                size >= least,
                INVALID_REQUEST,
                "{device} has {size} GiB, less than its snapshot's {least}"
            );
        }
        let inherited_type = snapshot.map_or("gp2", |disk| &disk.volume_type);
        let volume_type = ebs.volume_type.as_deref().unwrap_or(inherited_type);
        let is_gp3 = volume_type.starts_with("gp3");
        let disk = Self {
            device: device.to_owned(),
            size,
            volume_type: volume_type.to_owned(),
            iops: ebs.iops.or(is_gp3.then_some(GP3_IOPS)),
            throughput: ebs.throughput.or(is_gp3.then_some(GP3_THROUGHPUT)),
            encrypted: ebs.encrypted.unwrap_or(false),
            kms_key_id: ebs.kms_key_id.clone(),
            snapshot_id: ebs.snapshot_id.clone(),
            delete_on_termination: ebs.delete_on_termination.unwrap_or(true),
        };
        disk.check()?;
        Ok(disk)
    }

    fn check(&self) -> Result<()> {
        let Self { device, size, volume_type, .. } = self;
        let Some(limits) = Limits::of(volume_type) else {
            refuse!(INVALID_REQUEST, "{device}: '{volume_type}' is not a volume type");
        };
        let settings = [
            ("size", Some(*size), Some(limits.size)),
            ("iops", self.iops, limits.iops),
            ("throughput", self.throughput, limits.throughput),
        ];
        for (name, value, range) in settings {
            match (value, range) {
                (Some(_), None) => refuse!(INVALID_REQUEST, "{device}: {volume_type} does not take {name}"),
                (_, Some(range)) if !value.is_some_and(|value| range.contains(&value)) => {
                    refuse!(INVALID_REQUEST, "{device}: {volume_type} needs {name} in {range:?}")
                }
                _ => {}
            }
        }

        let iops = self.iops.unwrap_or(0);
        let free_iops = if volume_type == "gp3" { GP3_IOPS } else { 0 };
        let most = size.saturating_mul(limits.iops_per_gib).max(free_iops);
        ensure!(iops <= most, INVALID_REQUEST, "{device}: {size} GiB of {volume_type} allow {most} iops");
        let throughput = self.throughput.unwrap_or(0);
        ensure!(
            throughput * 4 <= iops,
            INVALID_REQUEST,
            "{device}: throughput can be at most a quarter of iops"
        );
        ensure!(
            self.encrypted || self.kms_key_id.is_none(),
            INVALID_REQUEST,
            "{device}: a KMS key needs Encrypted"
        );
        Ok(())
    }
}

/// Reported of EKS: the type falls back to gp2 while the image's IOPS stay.
pub(crate) fn require_types(image: &Image, mappings: &[Mapping]) -> Result<()> {
    for Mapping { device_name: device, ebs, .. } in mappings {
        let is_untyped =
            ebs.as_ref().is_some_and(|ebs| ebs.volume_size.is_some() && ebs.volume_type.is_none());
        let has_iops = image.disks.iter().any(|disk| disk.device == *device && disk.iops.is_some());
        ensure!(
            !(is_untyped && has_iops),
            INVALID_REQUEST,
            "{device} has a size but no type, and gp2 does not take iops"
        );
    }
    Ok(())
}

/// EKS tries the launch before it accepts a template, so EC2's objections come back as its own.
pub(crate) fn lay_out(image: &Image, mappings: &[Mapping]) -> Result<Vec<Disk>> {
    let mut disks = image.disks.clone();
    let mut seen = BTreeSet::new();
    for mapping in mappings {
        let device = mapping.device_name.as_str();
        ensure!(!device.is_empty(), INVALID_REQUEST, "A block device mapping needs a device name");
        ensure!(seen.insert(device), INVALID_REQUEST, "{device} is mapped twice");
        match (&mapping.ebs, disks.iter_mut().find(|disk| disk.device == device)) {
            (Some(ebs), Some(disk)) => {
                ensure!(
                    ebs.snapshot_id.is_none() || device != image.root_device(),
                    INVALID_REQUEST,
                    "The snapshot of the root device cannot be changed"
                );
                // Bottlerocket's data volume is far larger than its snapshot.
                if image.family == Family::Bottlerocket
                    && device == image.data_device()
                    && ebs.volume_size.is_some()
                {
                    disk.size = 1;
                }
                *disk = Disk::from_ebs(device, ebs, Some(disk))?;
            }
            (Some(ebs), None) => disks.push(Disk::from_ebs(device, ebs, None)?),
            _ if mapping.no_device.is_some() || mapping.virtual_name.is_some() => {
                disks.retain(|disk| disk.device != device);
            }
            _ => refuse!(INVALID_REQUEST, "The mapping for {device} must contain the parameter ebs"),
        }
    }
    let can_boot =
        |disk: &Disk| disk.device == image.root_device() && !["st1", "sc1"].contains(&&*disk.volume_type);
    ensure!(
        disks.iter().any(can_boot),
        INVALID_REQUEST,
        "{} must be a volume that can boot",
        image.root_device()
    );
    Ok(disks)
}
