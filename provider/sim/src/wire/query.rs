//! The Query protocol of EC2, Auto Scaling and STS: a form whose dotted names spell out a tree.

use std::collections::BTreeMap;

use serde_json::Value;

/// Well above any real request; it keeps the recursion below shallow.
const MAX_DEPTH: usize = 16;

// The form carries only text, so these lists stand in for the services' models.
const NUMBERS: &str = "CoreCount DesiredCapacity DeviceIndex DurationSeconds HttpPutResponseHopLimit Iops \
    Ipv6AddressCount MaxRecords MaxResults NetworkCardIndex ThreadsPerCore Throughput \
    VolumeInitializationRate VolumeSize";
const BOOLEANS: &str = "AssociatePublicIpAddress Configured DeleteOnTermination DisableApiStop \
    DisableApiTermination DryRun EbsOptimized Enabled Encrypted HonorCooldown PropagateAtLaunch \
    ProtectedFromScaleIn ShouldDecrementDesiredCapacity";
/// These arrive as an empty string when they have no members.
const LISTS: &str = "AutoScalingGroupNames Filters ScalingProcesses Tags Values";

#[derive(Default)]
struct Tree {
    text: Option<String>,
    children: BTreeMap<String, Tree>,
}

/// The action and its parameters.
pub(super) fn decode(body: &[u8]) -> Result<(String, Value), &'static str> {
    let mut root = Tree::default();
    for (name, text) in form_urlencoded::parse(body) {
        if name.split('.').count() > MAX_DEPTH {
            return Err("a parameter is nested too deeply");
        }
        let steps = name.split('.').filter(|step| *step != "member");
        let leaf = steps.fold(&mut root, |tree, step| tree.children.entry(step.to_owned()).or_default());
        leaf.text = Some(text.into_owned());
    }
    root.children.remove("Version");
    let action = root.children.remove("Action").and_then(|tree| tree.text).ok_or("it has no Action")?;
    Ok((action, object(root.children)))
}

fn value(name: &str, tree: Tree) -> Value {
    if tree.children.is_empty() {
        return scalar(name, tree.text.unwrap_or_default());
    }
    if !tree.children.keys().all(|key| key.parse::<u32>().is_ok()) {
        return object(tree.children);
    }
    let mut items: Vec<_> = tree.children.into_iter().collect();
    items.sort_by_key(|(index, _)| index.parse::<u32>().ok());
    items.into_iter().map(|(_, item)| value("", item)).collect()
}

fn object(fields: BTreeMap<String, Tree>) -> Value {
    fields.into_iter().map(|(name, tree)| (name.clone(), value(&name, tree))).collect()
}

/// Text that does not fit its parameter's type stays text, for the action to refuse.
fn scalar(name: &str, text: String) -> Value {
    let among = |names: &str| names.split_whitespace().any(|known| known == name);
    match (text.parse::<i64>(), text.parse::<bool>()) {
        (Ok(number), _) if among(NUMBERS) => number.into(),
        (_, Ok(flag)) if among(BOOLEANS) => flag.into(),
        _ if text.is_empty() && among(LISTS) => Value::Array(Vec::new()),
        _ => text.into(),
    }
}
