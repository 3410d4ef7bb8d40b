//! EC2's calls.

mod catalog;
mod instance_types;
mod placement;
mod template;

use aws_sdk_ec2::types as ec2;
use eksnodes_model::value::TextMap;
pub use template::{SourceData, TemplateKey, VersionMade};

use crate::unless_empty;

fn filter(name: &str, values: &[String]) -> ec2::Filter {
    ec2::Filter::builder().name(name).set_values(Some(values.into())).build()
}

fn tag_list(tags: &TextMap) -> Option<Vec<ec2::Tag>> {
    unless_empty(tags.iter().map(|(key, value)| ec2::Tag::builder().key(key).value(value).build()))
}

fn tag_map(tags: &[ec2::Tag]) -> TextMap {
    tags.iter().filter_map(|tag| Some((tag.key()?.into(), tag.value().unwrap_or_default().into()))).collect()
}

fn tags_on_creation(kind: ec2::ResourceType, tags: &TextMap) -> ec2::TagSpecification {
    ec2::TagSpecification::builder().resource_type(kind).set_tags(tag_list(tags)).build()
}
