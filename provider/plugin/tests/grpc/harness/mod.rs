//! A stand-in for the engine, small enough to run thousands of deployments.

mod calls;
pub mod construct;
mod engine;
mod fleet;
pub mod kubernetes;
pub mod mishaps;
mod outcome;
mod plugin;
mod set;
mod stack;

use eksnodes_sim::{Service, Simulator, seed};
pub use engine::Flags;
pub use fleet::Fleet;
pub use outcome::{Op, Outcome};
pub use plugin::{Plugin, decode, encode, encode_verbatim};
use serde_json::{Value as Json, json};
pub use set::{SetFlags, SetStack};
pub use stack::{Condemned, Provider, Stack, Stored};

pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

pub fn secret(value: impl Into<Json>) -> Json {
    json!({"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value.into()})
}

/// `base` with the top-level keys of `more`. A `null` there removes the key.
pub fn with(base: &Json, more: Json) -> Json {
    let mut merged = base.as_object().unwrap().clone();
    merged.extend(more.as_object().unwrap().clone());
    merged.retain(|_, value| !value.is_null());
    merged.into()
}

/// Makes a launch template as its user would, and gives its id.
pub fn make_template(aws: &Simulator, name: &str, data: Json) -> String {
    let request = json!({"LaunchTemplateName": name, "LaunchTemplateData": data});
    aws.call(Service::Ec2, "CreateLaunchTemplate", request).unwrap();
    aws.launch_template(name).unwrap().id
}

pub fn add_version(aws: &Simulator, id: &str, data: Json) {
    let request = json!({"LaunchTemplateId": id, "LaunchTemplateData": data});
    aws.call(Service::Ec2, "CreateLaunchTemplateVersion", request).unwrap();
}

/// Calls EKS on the stack's group as somebody else, and lets the result take effect.
pub fn by_hand(stack: &Stack, action: &str, request: Json) {
    let group = stack.group();
    let target = match action {
        "TagResource" | "UntagResource" => json!({"resourceArn": group.arn}),
        _ => json!({"clusterName": group.cluster, "nodegroupName": group.name}),
    };
    stack.aws.call(Service::Eks, action, with(&target, request)).unwrap();
    stack.aws.settle();
}

/// The inputs that every group needs.
pub fn required() -> Json {
    json!({"clusterName": seed::CLUSTER, "nodeRoleArn": seed::NODE_ROLE})
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
