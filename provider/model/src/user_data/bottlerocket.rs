//! User data for Bottlerocket: TOML settings, one dotted key a line.
//!
//! That is the form that EKS rewrites them in, so the size that we count is the size that it will.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::pack::{self, Packing};
use super::text::{self, double_quoted};
use super::{Bootstrap, Join, container};
use crate::inputs::Hook;
use crate::value::Object;

/// Values by the keys that lead to them.
type Settings = BTreeMap<Vec<String>, Json>;

/// The kubelet's own, which Bottlerocket leaves in force until it is given any.
const EVICTION_DEFAULTS: [(&str, &str); 4] = [
    ("memory.available", "100Mi"),
    ("nodefs.available", "10%"),
    ("nodefs.inodesFree", "5%"),
    ("imagefs.available", "15%"),
];

pub(super) fn render(node: &Bootstrap, packing: Packing) -> Option<String> {
    let mut settings = node.join.as_ref().map(joining).unwrap_or_default();
    if let Some(thresholds) = node.eviction_thresholds(&EVICTION_DEFAULTS) {
        settings.extend(under_settings(json!({"kubernetes": {"eviction-hard": thresholds}})));
    }
    settings.extend(from_inputs(node, packing));
    for (keys, value) in leaves(&node.bottlerocket_settings) {
        let value = match settings.remove(&keys) {
            Some(Json::Array(ours)) if keys.iter().any(|key| key == "node-taints") => {
                united_taints(ours, value)
            }
            _ => value,
        };
        settings.insert(keys, value);
    }
    let line = |(keys, value): (&Vec<String>, &Json)| {
        format!(
            "{} = {}\n",
            keys.iter().map(|key| toml_key(key)).collect::<Vec<_>>().join("."),
            toml_value(value)
        )
    };
    (!settings.is_empty()).then(|| settings.iter().map(line).collect())
}

/// The `value:Effect` entries of one key, from both sides.
fn united_taints(mut ours: Vec<Json>, theirs: Json) -> Json {
    let effect = |entry: &Json| Some(entry.as_str()?.rsplit_once(':')?.1.to_owned());
    for entry in theirs.as_array().cloned().unwrap_or_else(|| vec![theirs]) {
        if ours.iter().all(|own| effect(own) != effect(&entry)) {
            ours.push(entry);
        }
    }
    ours.into()
}

/// The settings that other inputs decide, and that `bottlerocketSettings` so may not.
pub(crate) fn settings_from_inputs(node: &Bootstrap) -> Vec<Vec<String>> {
    from_inputs(node, Packing::Plain).into_keys().collect()
}

/// Every value that is not a table. Merging these merges tables at any depth.
pub(crate) fn leaves(table: &Object) -> Settings {
    let mut settings = Settings::new();
    for (key, value) in table {
        match value {
            Json::Object(inner) => {
                let prefixed =
                    |(keys, value): (Vec<String>, Json)| ([vec![key.clone()], keys].concat(), value);
                settings.extend(leaves(inner).into_iter().map(prefixed));
            }
            leaf => drop(settings.insert(vec![key.clone()], leaf.clone())),
        }
    }
    settings
}

fn under_settings(table: Json) -> Settings {
    leaves(&Object::from_iter([("settings".into(), table)]))
}

fn joining(join: &Join) -> Settings {
    let mut taints = BTreeMap::<&str, Vec<String>>::new();
    for taint in &join.taints {
        taints.entry(&taint.key).or_default().push(taint.value_and_effect());
    }
    under_settings(json!({"kubernetes": {
        "cluster-name": join.cluster_name,
        "api-server": join.cluster.endpoint,
        "cluster-certificate": join.cluster.certificate_authority,
        "cluster-dns-ip": join.dns_address(),
        "node-taints": taints,
    }}))
}

fn from_inputs(node: &Bootstrap, packing: Packing) -> Settings {
    let containers: Object = node
        .active_hooks()
        .map(|hook| (hook.short_name().into(), bootstrap_container(hook, packing)))
        .collect();
    let mut settings = under_settings(json!({
        "kubernetes": {
            "max-pods": node.max_pods,
            "kube-reserved": node.kubelet.kube_reserved,
            "system-reserved": node.kubelet.system_reserved,
            "eviction-hard": node.kubelet.eviction_hard,
        },
        "bootstrap-commands": node.stripes_instance_store.then(instance_store_commands),
        "network": node.proxy.as_ref().map(|proxy| json!({"https-proxy": proxy.url, "no-proxy": proxy.direct})),
        "bootstrap-containers": containers,
    }));
    settings.retain(|_, value| !value.is_null());
    settings
}

/// Commands run in the order of their names, and these should come before any of the user's.
fn instance_store_commands() -> Json {
    let commands = [
        "apiclient ephemeral-storage init",
        "apiclient ephemeral-storage bind --dirs /var/lib/containerd /var/lib/kubelet /var/log/pods",
    ];
    let commands = commands.map(|command| Vec::from_iter(command.split(' ')));
    json!({"000-eksnodes-instance-store": {"commands": commands, "essential": true, "mode": "always"}})
}

/// Without a `source`, Bottlerocket's stock container runs the user data as a script.
fn bootstrap_container(hook: &Hook, packing: Packing) -> Json {
    let script = hook.script.as_deref().map(text::executable).map(|script| {
        let packed = (packing != Packing::Plain).then(|| pack::with_binary_tail(&script));
        BASE64_STANDARD.encode(packed.filter(|packed| packed.len() < script.len()).unwrap_or(script.into()))
    });
    json!({
        "mode": "always",
        "essential": hook.is_essential(),
        "source": hook.exec_container.as_ref().map(|run| container::full_reference(&run.image)),
        "command": hook.exec_container.as_ref().and_then(|run| run.command.as_ref()),
        "user-data": script,
    })
}

fn toml_key(key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if is_bare { key.into() } else { double_quoted(key) }
}

pub(crate) fn toml_value(value: &Json) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        // EKS's parser knows no `\"`, so a literal string is used where one will do.
        Json::String(text) if text.contains('"') && !text.contains(|c: char| c == '\'' || c.is_control()) => {
            format!("'{text}'")
        }
        Json::String(text) => double_quoted(text),
        Json::Array(items) => format!("[{}]", joined(items.iter().map(toml_value).collect())),
        Json::Object(table) => {
            let entry = |(key, value): (&String, &Json)| format!("{} = {}", toml_key(key), toml_value(value));
            format!("{{ {} }}", joined(table.iter().map(entry).collect()))
        }
        scalar => scalar.to_string(),
    }
}
