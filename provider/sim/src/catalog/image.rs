//! Machine images: the releases of the stock types, and a few private ones.

use super::{AmiType, Arch, Family, Minor, Variant};
use crate::ids::Ids;
use crate::{Disk, seed};

const MINORS: std::ops::RangeInclusive<u16> = 28..=36;

#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub id: String,
    pub name: String,
    pub family: Family,
    pub arch: Arch,
    /// The root volume comes first, and the one that pods use last.
    pub disks: Vec<Disk>,
    pub stock: Option<Stock>,
}

/// Which of AWS's releases an image is.
#[derive(Clone, Debug)]
pub(crate) struct Stock {
    pub ami_type: &'static AmiType,
    pub minor: Minor,
    pub release: String,
}

impl Image {
    pub fn stock(ami_type: &'static AmiType, minor: Minor, release: &str) -> Self {
        let name = ami_type.image_name(minor, release);
        let id = Ids::seeded_by(&name).ec2("ami");
        let stock = Stock { ami_type, minor, release: release.to_owned() };
        Self::new(id, name, ami_type.family, ami_type.arch, Some(stock))
    }

    fn new(id: String, name: String, family: Family, arch: Arch, stock: Option<Stock>) -> Self {
        let has_nvidia = stock.as_ref().is_some_and(|stock| is_nvidia(stock.ami_type.variant));
        let disks = match family {
            Family::Al2 => vec![Disk::gp2("/dev/xvda", 20)],
            Family::Al2023 => vec![Disk::gp3("/dev/xvda", 20)],
            Family::Bottlerocket => {
                vec![Disk::gp2("/dev/xvda", if has_nvidia { 4 } else { 2 }), Disk::gp2("/dev/xvdb", 20)]
            }
            Family::Windows => vec![Disk::gp2("/dev/sda1", 50)],
            Family::Other => vec![Disk::gp2("/dev/sda1", 30)],
        };
        Self { id, name, family, arch, disks, stock }
    }

    /// What EKS calls the release; for a private image that is its id.
    pub fn release(&self) -> &str {
        self.stock.as_ref().map_or(&self.id, |stock| &stock.release)
    }

    pub fn root_device(&self) -> &str {
        self.disks.first().map_or("", |disk| &disk.device)
    }

    /// The device that holds container images and ephemeral storage.
    pub fn data_device(&self) -> &str {
        self.disks.last().map_or("", |disk| &disk.device)
    }

    pub fn variant(&self) -> Option<Variant> {
        self.stock.as_ref().map(|stock| stock.ami_type.variant)
    }

    /// A private image is taken to have whatever drivers its instances need.
    pub fn drives_nvidia(&self) -> bool {
        self.variant().is_none_or(is_nvidia)
    }

    pub fn drives_neuron(&self) -> bool {
        matches!(
            (self.family, self.variant()),
            (_, None | Some(Variant::Neuron))
                | (Family::Al2, Some(Variant::Nvidia))
                | (Family::Bottlerocket, Some(Variant::Standard | Variant::Fips))
        )
    }

    pub fn requires_imds_v2(&self) -> bool {
        self.family == Family::Al2023
    }
}

fn is_nvidia(variant: Variant) -> bool {
    matches!(variant, Variant::Nvidia | Variant::NvidiaFips)
}

/// The images that a region can see, in the order of their publication.
pub(crate) struct Images(Vec<Image>);

impl Images {
    pub fn public() -> Self {
        let mut images = Vec::new();
        for ami_type in AmiType::ALL {
            for minor in MINORS.map(Minor).filter(|minor| ami_type.exists_for(*minor)) {
                let releases = seeded_releases(ami_type.family, minor);
                images.extend(releases.iter().map(|release| Image::stock(ami_type, minor, release)));
            }
        }
        Self(images)
    }

    pub fn add_private(&mut self) {
        let images = [
            (seed::CUSTOM_AL2023_IMAGE, "acme-hardened-node", Family::Al2023, Arch::X86),
            (seed::CUSTOM_AL2023_ARM_IMAGE, "acme-hardened-node-arm", Family::Al2023, Arch::Arm),
            (seed::CUSTOM_BOTTLEROCKET_IMAGE, "acme-minimal-node", Family::Bottlerocket, Arch::X86),
            (seed::CUSTOM_WINDOWS_IMAGE, "acme-windows-node", Family::Windows, Arch::X86),
            (
                seed::CANONICAL_UBUNTU_IMAGE,
                "ubuntu-eks/k8s_1.33/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20250920",
                Family::Other,
                Arch::X86,
            ),
            (seed::CUSTOM_UBUNTU_IMAGE, "acme-ubuntu-node", Family::Other, Arch::X86),
        ];
        self.0.extend(
            images.map(|(id, name, family, arch)| Image::new(id.into(), name.into(), family, arch, None)),
        );
    }

    pub fn publish(&mut self, image: Image) {
        self.0.retain(|known| known.id != image.id);
        self.0.push(image);
    }

    pub fn withdraw(&mut self, id: &str) {
        self.0.retain(|known| known.id != id);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Image> {
        self.0.iter()
    }

    pub fn get(&self, id: &str) -> Option<&Image> {
        self.iter().find(|image| image.id == id)
    }

    /// The last is the recommended one.
    pub fn releases(&self, ami_type: &AmiType, minor: Minor) -> impl Iterator<Item = &Image> {
        let is_wanted = move |stock: &Stock| stock.minor == minor && stock.ami_type == ami_type;
        self.iter().filter(move |image| image.stock.as_ref().is_some_and(is_wanted))
    }
}

fn seeded_releases(family: Family, minor: Minor) -> Vec<String> {
    match family {
        Family::Bottlerocket => {
            let releases = ["1.28.0-0ab4fab4", "1.34.0-18d04e52", "1.54.0-5043decc"];
            releases.into_iter().skip(usize::from(minor > Minor(31))).map(str::to_owned).collect()
        }
        Family::Windows => vec![format!("{minor}-2024.11.12"), format!("{minor}-2025.09.13")],
        _ if minor <= Minor(32) => vec![format!("{minor}.3-20250103"), format!("{minor}.9-20250920")],
        _ => vec![format!("{minor}.3-20260120"), format!("{minor}.9-20260520")],
    }
}
