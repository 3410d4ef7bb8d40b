//! What a group's nodes are launched from.

use super::bootstrap::Bootstrap;
use super::{Disk, MetadataOptions};
use crate::TemplateRef;
use crate::catalog::{Family, Image, InstanceType, Minor};
use crate::ec2::TemplateData;
use crate::eks::Cluster;

/// The counterpart of the private launch template that EKS derives from the caller's. Being a copy,
/// it keeps working when the caller's version is deleted.
#[derive(Clone, Debug)]
pub(crate) struct Blueprint {
    pub image: Image,
    pub version: Minor,
    pub instance_types: Vec<&'static InstanceType>,
    pub disks: Vec<Disk>,
    pub source: Option<TemplateRef>,
    /// Empty when the group has no template.
    pub data: TemplateData,
    pub(super) bootstrap: Bootstrap,
}

impl Blueprint {
    pub fn new(
        cluster: &Cluster,
        image: Image,
        instance_types: Vec<&'static InstanceType>,
        disks: Vec<Disk>,
        source: Option<TemplateRef>,
        data: TemplateData,
    ) -> Self {
        // EKS does not look inside an image that the template names.
        let chosen_by_eks = image.stock.as_ref().filter(|_| data.image_id.is_none());
        let version = chosen_by_eks.map_or(cluster.version, |stock| stock.minor);
        let bootstrap = Bootstrap::read(cluster, image.family, &data);
        Self { image, version, instance_types, disks, source, data, bootstrap }
    }

    /// Whether the template names the image, so that EKS adds no user data of its own.
    pub fn is_custom(&self) -> bool {
        self.data.image_id.is_some()
    }

    pub fn ami_type(&self) -> &'static str {
        match &self.image.stock {
            Some(stock) if !self.is_custom() => stock.ami_type.name,
            _ => "CUSTOM",
        }
    }

    pub fn release_version(&self) -> &str {
        if self.is_custom() { &self.image.id } else { self.image.release() }
    }

    pub fn kubelet_version(&self) -> Minor {
        self.image.stock.as_ref().map_or(self.version, |stock| stock.minor)
    }

    pub(super) fn metadata_options(&self) -> MetadataOptions {
        let is_al2023 = self.image.family == Family::Al2023;
        let hop_limit = match self.source {
            None if !is_al2023 => 2,
            Some(_) if is_al2023 && self.is_custom() => 2,
            _ => 1,
        };
        let tokens = if self.image.requires_imds_v2() { "required" } else { "optional" };
        let given = self.data.metadata_options.clone();
        MetadataOptions {
            http_endpoint: given.http_endpoint.unwrap_or_else(|| "enabled".to_owned()),
            http_tokens: given.http_tokens.unwrap_or_else(|| tokens.to_owned()),
            hop_limit: given.http_put_response_hop_limit.unwrap_or(hop_limit),
        }
    }
}
