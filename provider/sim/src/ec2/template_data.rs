//! What a launch template version holds.
//!
//! It is stored as it was sent, so that every field is echoed. [`TemplateData`] is a typed view of
//! the fields that have a rule or that shape a node.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tagging::{self, TagSpecification};
use crate::error::code::INVALID_VALUE;
use crate::error::{Result, ensure, refuse};
use crate::{AwsError, Disk, Tags};

const TAGGABLE: [&str; 4] = ["instance", "volume", "network-interface", "spot-instances-request"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct TemplateData {
    pub image_id: Option<String>,
    pub instance_type: Option<String>,
    pub key_name: Option<String>,
    user_data: Option<String>,
    pub block_device_mapping: Vec<Mapping>,
    pub network_interface: Vec<Interface>,
    pub security_group_id: Vec<String>,
    tag_specification: Vec<TagSpecification>,
    pub metadata_options: Metadata,
    pub cpu_options: CpuOptions,
    pub monitoring: Switch,
    pub enclave_options: Switch,
    pub placement: Placement,
    pub instance_market_options: Option<MarketOptions>,
    pub capacity_reservation_specification: Value,
    pub iam_instance_profile: Value,
    pub hibernation_options: Value,
    pub instance_initiated_shutdown_behavior: Value,
    pub instance_requirements: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Mapping {
    pub device_name: String,
    pub ebs: Option<Ebs>,
    pub no_device: Option<String>,
    pub virtual_name: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Ebs {
    pub volume_size: Option<u32>,
    pub volume_type: Option<String>,
    pub iops: Option<u32>,
    pub throughput: Option<u32>,
    pub encrypted: Option<bool>,
    pub kms_key_id: Option<String>,
    pub snapshot_id: Option<String>,
    pub delete_on_termination: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Interface {
    pub subnet_id: Option<String>,
    pub interface_type: Option<String>,
    pub network_card_index: u64,
    pub device_index: u64,
    pub security_group_id: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Metadata {
    pub http_endpoint: Option<String>,
    pub http_tokens: Option<String>,
    pub http_put_response_hop_limit: Option<u32>,
    pub instance_metadata_tags: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct CpuOptions {
    pub core_count: Option<u32>,
    pub threads_per_core: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Switch {
    pub enabled: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Placement {
    pub group_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct MarketOptions {
    pub market_type: Option<String>,
}

impl TemplateData {
    /// The most bytes of user data, before base64.
    pub const MAX_USER_DATA: usize = 16_384;

    /// Makes the few checks that EC2 makes when it stores a version. The rest wait for a launch.
    pub fn parse(data: &Value) -> Result<Self> {
        let data = Self::deserialize(data).map_err(|error| {
            AwsError::new(INVALID_VALUE, format!("LaunchTemplateData is malformed: {error}"))
        })?;
        data.user_data()?;
        for TagSpecification { resource_type, tag } in &data.tag_specification {
            ensure!(
                TAGGABLE.contains(&resource_type.as_str()),
                INVALID_VALUE,
                "A launch cannot tag a '{resource_type}'"
            );
            tagging::checked(tag)?;
        }
        data.metadata_options.check()?;
        Ok(data)
    }

    /// EC2 stores a version whose volumes could never be made, and only warns.
    pub(super) fn warning(&self) -> Option<Value> {
        let problem = self.block_device_mapping.iter().find_map(|mapping| {
            let ebs = mapping.ebs.as_ref().filter(|ebs| ebs.volume_size.is_some())?;
            Disk::from_ebs(&mapping.device_name, ebs, None).err()
        })?;
        Some(json!({ "errorSet": [{ "code": INVALID_VALUE, "message": problem.message }] }))
    }

    pub fn user_data(&self) -> Result<Vec<u8>> {
        const MALFORMED: &str = "InvalidUserData.Malformed";
        let Ok(bytes) = BASE64_STANDARD.decode(self.user_data.as_deref().unwrap_or_default()) else {
            refuse!(MALFORMED, "User data must be encoded as base64");
        };
        ensure!(bytes.len() <= Self::MAX_USER_DATA, MALFORMED, "User data is limited to 16384 bytes");
        Ok(bytes)
    }

    pub fn tags_for(&self, resource_type: &str) -> Tags {
        let specifications = self.tag_specification.iter().filter(|it| it.resource_type == resource_type);
        specifications.flat_map(|it| tagging::checked(&it.tag).unwrap_or_default()).collect()
    }

    /// The groups of the instance, or else of all its interfaces, without repeats.
    pub fn security_groups(&self) -> Vec<String> {
        let on_interfaces = self.network_interface.iter().flat_map(|it| &it.security_group_id);
        let mut groups = Vec::new();
        for group in self.security_group_id.iter().chain(on_interfaces) {
            if !groups.contains(group) {
                groups.push(group.clone());
            }
        }
        groups
    }

    pub fn reservation_id(&self) -> Option<&str> {
        self.capacity_reservation_specification["CapacityReservationTarget"]["CapacityReservationId"].as_str()
    }

    pub fn efa_interfaces(&self) -> u64 {
        self.network_interface.iter().filter(|it| it.is_efa()).count() as u64
    }
}

impl Interface {
    pub fn is_efa(&self) -> bool {
        matches!(self.interface_type.as_deref(), Some("efa" | "efa-only"))
    }
}

impl Metadata {
    fn check(&self) -> Result<()> {
        let settings = [
            ("HttpEndpoint", &self.http_endpoint, ["enabled", "disabled"]),
            ("HttpTokens", &self.http_tokens, ["required", "optional"]),
            ("InstanceMetadataTags", &self.instance_metadata_tags, ["enabled", "disabled"]),
        ];
        for (name, value, allowed) in settings {
            let is_valid = value.as_deref().is_none_or(|value| allowed.contains(&value));
            ensure!(is_valid, INVALID_VALUE, "{name} must be one of {allowed:?}");
        }
        let hops = self.http_put_response_hop_limit.unwrap_or(1);
        ensure!((1..=64).contains(&hops), INVALID_VALUE, "HttpPutResponseHopLimit must be from 1 to 64");
        Ok(())
    }
}

/// Renames the fields of a request's data to those of a reply.
pub(super) fn echo(data: &Value) -> Value {
    echo_within("", data)
}

fn echo_within(parent: &str, value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| echo_within(parent, item)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (reply_name(parent, name, field.is_array()), echo_within(name, field)))
            .collect(),
        scalar => scalar.clone(),
    }
}

fn reply_name(parent: &str, name: &str, is_list: bool) -> String {
    match (parent, name) {
        ("NetworkInterface", "SecurityGroupId") => "groupSet".to_owned(),
        (_, "LicenseSpecification") => "licenseSet".to_owned(),
        _ => {
            let mut letters = name.chars();
            let initial: String = letters.next().into_iter().flat_map(char::to_lowercase).collect();
            format!("{initial}{}{}", letters.as_str(), if is_list { "Set" } else { "" })
        }
    }
}
