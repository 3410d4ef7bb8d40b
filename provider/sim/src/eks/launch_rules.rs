//! Turning a request and its launch template into a blueprint, with every conflict between them.
//! Creation and version updates both come through here.

use serde::Deserialize;

use super::{cluster_mut, machine_rules};
use crate::catalog::{AmiType, Family, Image, InstanceType, Minor};
use crate::ec2::{Ebs, Mapping, Subnet, TemplateData};
use crate::error::code::{INVALID_PARAMETER, INVALID_REQUEST};
use crate::error::{Result, ensure, refuse};
use crate::node::{Blueprint, lay_out_disks, require_volume_types};
use crate::region::Region;
use crate::{AwsError, TemplateRef};

/// How a request names a launch template version.
#[derive(Deserialize)]
pub(super) struct TemplateSpec {
    pub id: Option<String>,
    pub name: Option<String>,
    pub version: Option<String>,
}

pub(super) struct Template {
    pub source: TemplateRef,
    pub data: TemplateData,
}

impl TemplateSpec {
    pub fn resolve(&self, region: &mut Region) -> Result<Template> {
        let as_eks = |error: AwsError| AwsError::new(INVALID_PARAMETER, error.message);
        let template = match (&self.id, &self.name) {
            (Some(id), None) => region.templates.by_id(id).map_err(as_eks)?,
            (None, Some(name)) => region.templates.by_name(name).map_err(as_eks)?,
            _ => refuse!(INVALID_PARAMETER, "Give either the launch template's id or its name"),
        };
        let (version, found) =
            template.version(self.version.as_deref().unwrap_or("$Default")).map_err(as_eks)?;
        let source = TemplateRef { id: template.id.clone(), name: template.name.clone(), version };
        Ok(Template { source, data: TemplateData::parse(&found.data).map_err(as_eks)? })
    }
}

/// What the caller wants nodes to be.
pub(super) struct Launch<'a> {
    pub cluster: &'a str,
    pub template: Option<Template>,
    pub ami_type: Option<&'a str>,
    pub version: Option<Minor>,
    pub release: Option<&'a str>,
    /// The types on the group, as opposed to the one in the template.
    pub instance_types: &'a [String],
    pub capacity_type: &'a str,
    pub disk_size: Option<u32>,
    pub subnets: &'a [Subnet],
}

impl Launch<'_> {
    pub fn blueprint(mut self, region: &mut Region) -> Result<Blueprint> {
        let cluster_version = cluster_mut(region, self.cluster)?.version;
        let (source, data) = self.template.take().map(|it| (it.source, it.data)).unzip();
        let data = data.unwrap_or_default();
        check_prohibited(&data, region)?;
        check_references(region, &data.security_groups(), data.key_name.as_deref())?;
        self.check_market(&data)?;

        let image = match &data.image_id {
            Some(id) => self.custom_image(region, id)?,
            None => self.stock_image(region, cluster_version)?,
        };
        let instance_types = self.instance_types(&data, &image)?;
        if region.options.refuses_untyped_volumes {
            require_volume_types(&image, &data.block_device_mapping)?;
        }
        let disks = match self.disk_size {
            Some(size) => lay_out_disks(&image, &[resize_data_disk(&image, size)])?,
            None => lay_out_disks(&image, &data.block_device_mapping)?,
        };
        let cluster = cluster_mut(region, self.cluster)?;
        ensure!(
            image.family != Family::Windows || !cluster.is_ipv6(),
            INVALID_PARAMETER,
            "Windows nodes cannot join an IPv6 cluster"
        );
        let blueprint = Blueprint::new(cluster, image, instance_types, disks, source, data);
        machine_rules::check(region, &blueprint, self.subnets)?;
        Ok(blueprint)
    }

    fn custom_image(&self, region: &Region, id: &str) -> Result<Image> {
        let conflicts = [
            ("an amiType other than CUSTOM", self.ami_type.is_some_and(|name| name != "CUSTOM")),
            ("a Kubernetes version", self.version.is_some()),
            ("a releaseVersion", self.release.is_some()),
        ];
        for (what, is_given) in conflicts {
            ensure!(
                !is_given,
                INVALID_PARAMETER,
                "You cannot give {what} when the launch template names an image"
            );
        }
        ensure!(!id.starts_with("resolve:ssm:"), INVALID_PARAMETER, "ImageId cannot be an SSM parameter");
        match region.images.get(id) {
            Some(image) => Ok(image.clone()),
            None => refuse!(INVALID_REQUEST, "The image {id} does not exist"),
        }
    }

    fn stock_image(&self, region: &Region, cluster_version: Minor) -> Result<Image> {
        let ami_type = AmiType::named(match self.ami_type {
            Some("CUSTOM") => {
                refuse!(INVALID_PARAMETER, "amiType CUSTOM needs a launch template with an image")
            }
            Some(name) => name,
            None if cluster_version >= Minor(30) => "AL2023_x86_64_STANDARD",
            None => "AL2_x86_64",
        })?;
        let (name, minor) = (ami_type.name, self.version.unwrap_or(cluster_version));
        ensure!(
            minor <= cluster_version,
            INVALID_PARAMETER,
            "{minor} is newer than the cluster's {cluster_version}"
        );
        ensure!(
            ami_type.exists_for(minor),
            INVALID_PARAMETER,
            "{name} does not exist for Kubernetes {minor}"
        );

        let releases = region.images.releases(ami_type, minor);
        match releases.filter(|image| self.release.is_none_or(|release| image.release() == release)).last() {
            Some(image) => Ok(image.clone()),
            None => {
                let release = self.release.unwrap_or("at all");
                refuse!(INVALID_PARAMETER, "{name} has no release {release} for Kubernetes {minor}")
            }
        }
    }

    fn instance_types(&self, data: &TemplateData, image: &Image) -> Result<Vec<&'static InstanceType>> {
        let names: Vec<&str> = match (&data.instance_type, self.instance_types) {
            (Some(name), []) => vec![name],
            (Some(_), _) => {
                refuse!(INVALID_REQUEST, "Instance types are in both template and group")
            }
            (None, []) => vec!["t3.medium"],
            (None, names) => names.iter().map(String::as_str).collect(),
        };
        ensure!(names.len() <= 20, INVALID_PARAMETER, "A node group can have at most 20 instance types");
        let mut types = Vec::new();
        for name in names {
            let Some(found) = InstanceType::named(name) else {
                refuse!(INVALID_PARAMETER, "The instance type {name} does not exist");
            };
            ensure!(!types.contains(&found), INVALID_PARAMETER, "The instance type {name} is given twice");
            ensure!(
                found.arch == image.arch && (found.is_current() || image.family != Family::Al2023),
                INVALID_PARAMETER,
                "{name} is not a valid instance type for {}",
                image.name
            );
            types.push(found);
        }
        Ok(types)
    }

    fn check_market(&self, data: &TemplateData) -> Result<()> {
        let market = data.instance_market_options.as_ref().map(|options| options.market_type.as_deref());
        if self.capacity_type == "CAPACITY_BLOCK" {
            ensure!(
                market == Some(Some("capacity-block"))
                    && data.reservation_id().is_some()
                    && data.instance_type.is_some(),
                INVALID_PARAMETER,
                "CAPACITY_BLOCK needs a launch template with that market type, a reservation and an instance type"
            );
        } else {
            ensure!(
                market.is_none(),
                INVALID_PARAMETER,
                "A launch template cannot have instance market options"
            );
        }
        ensure!(
            self.capacity_type == "SPOT" || data.tags_for("spot-instances-request").is_empty(),
            INVALID_REQUEST,
            "The launch template tags a Spot request, which this group does not make"
        );
        Ok(())
    }
}

fn check_prohibited(data: &TemplateData, region: &Region) -> Result<()> {
    let interfaces = &data.network_interface;
    let prohibited = [
        ("an instance profile", !data.iam_instance_profile.is_null()),
        ("a subnet", interfaces.iter().any(|interface| interface.subnet_id.is_some())),
        ("hibernation options", !data.hibernation_options.is_null()),
        ("a shutdown behavior", !data.instance_initiated_shutdown_behavior.is_null()),
        ("instance requirements", !data.instance_requirements.is_null()),
        (
            "security groups beside network interfaces",
            !data.security_group_id.is_empty() && !interfaces.is_empty(),
        ),
    ];
    for (what, is_present) in prohibited {
        ensure!(!is_present, INVALID_PARAMETER, "A node group's launch template cannot have {what}");
    }
    let shows_tags = data.metadata_options.instance_metadata_tags.as_deref().map(|word| word == "enabled");
    ensure!(
        !shows_tags.unwrap_or(region.options.shows_tags_in_metadata),
        INVALID_REQUEST,
        "'k8s.io/cluster-autoscaler/enabled' is not a valid tag key: instance metadata tags cannot have keys with '/'"
    );
    Ok(())
}

pub(super) fn check_references(
    region: &Region,
    security_groups: &[String],
    key_pair: Option<&str>,
) -> Result<()> {
    for id in security_groups {
        let exists = region.network.security_groups.contains(&id.as_str());
        ensure!(exists, INVALID_REQUEST, "The security group {id} does not exist");
    }
    if let Some(name) = key_pair {
        ensure!(region.key_pairs.contains(&name), INVALID_PARAMETER, "The key pair {name} does not exist");
    }
    Ok(())
}

/// What a group's own `diskSize` amounts to.
fn resize_data_disk(image: &Image, size: u32) -> Mapping {
    let volume_type = image.disks.last().map(|disk| disk.volume_type.clone());
    let ebs = Ebs { volume_size: Some(size), volume_type, ..Ebs::default() };
    Mapping { device_name: image.data_device().to_owned(), ebs: Some(ebs), ..Mapping::default() }
}
