//! Rules for Bottlerocket's settings. A node does not boot with a name or a type that it does not know.

use serde_json::Value as Json;

use super::kubelet::BOTTLEROCKET_SIGNALS;
use super::unlisted;
use crate::check::{Rule, kubernetes};
use crate::cloud::Cluster;
use crate::resolve::Resolver;
use crate::user_data;
use crate::value::words::listed;
use crate::value::{Known, Object, Path, Problems};

pub(in crate::check) const RULES: &[Rule] = &[settings, settings_merge];

const SETTINGS: &str = "autoscaling aws boot bootstrap-commands bootstrap-containers cloudformation \
    container-registry container-runtime container-runtime-plugins dns host-containers kernel kubelet-device-plugins \
    kubernetes metrics motd network ntp nvidia-container-runtime oci-defaults oci-hooks pki updates";
const KUBERNETES: &str = "allowed-unsafe-sysctls api-server authentication-mode bootstrap-token cloud-provider \
    cluster-certificate cluster-dns-ip cluster-domain cluster-name container-log-max-files container-log-max-size \
    container-log-max-workers container-log-monitor-interval cpu-cfs-quota-enforced cpu-manager-policy \
    cpu-manager-policy-options cpu-manager-reconcile-period credential-providers device-ownership-from-security-context \
    event-burst event-qps eviction-hard eviction-max-pod-grace-period eviction-soft eviction-soft-grace-period \
    hostname-override hostname-override-source ids-per-pod image-gc-high-threshold-percent image-gc-low-threshold-percent \
    image-maximum-gc-age image-minimum-gc-age kube-api-burst kube-api-qps kube-reserved log-level max-parallel-image-pulls max-pods \
    memory-manager-policy memory-manager-reserved-memory memory-swap-behavior node-ip node-labels node-taints \
    pod-infra-container-image pod-pids-limit provider-id registry-burst registry-qps reserved-cpus seccomp-default \
    server-certificate server-key server-tls-bootstrap shutdown-grace-period shutdown-grace-period-for-critical-pods \
    single-process-oom-kill standalone-mode static-pods static-pods-enabled system-reserved topology-manager-policy \
    topology-manager-scope";
const NUMBERS: [&str; 9] = [
    "container-log-max-files",
    "event-burst",
    "event-qps",
    "kube-api-burst",
    "kube-api-qps",
    "max-pods",
    "pod-pids-limit",
    "registry-burst",
    "registry-qps",
];
const TABLES_OF_TEXT: [[&str; 2]; 6] = [
    ["kernel", "sysctl"],
    ["kubernetes", "eviction-hard"],
    ["kubernetes", "eviction-soft"],
    ["kubernetes", "kube-reserved"],
    ["kubernetes", "node-labels"],
    ["kubernetes", "system-reserved"],
];

fn entries(table: &Json) -> impl Iterator<Item = (&str, &Json)> {
    table.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn settings(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let (root, document) = match resolver.bottlerocket_document() {
        Some((root, Ok(document))) => (root, document),
        Some((root, Err(reason))) => {
            problems.fail(
                root,
                format!("is not TOML: {reason}"),
                "Correct it, since Bottlerocket reads nothing else",
            );
            return Ok(());
        }
        None => return Ok(()),
    };
    // A path cannot lead into the text of `userData`.
    let at = |keys: &[&str]| {
        keys.iter().filter(|_| root.property() != "userData").fold(root.clone(), |path, key| path.key(key))
    };
    for (key, value) in entries(&document) {
        if key != "settings" {
            problems.fail(
                at(&[key]),
                "is outside the table settings",
                "Pass the whole document, as in { settings: { kubernetes: … } }",
            );
        } else if !value.is_object() && !value.is_null() {
            problems.fail(at(&[key]), "is not a table", "Pass an object");
        }
    }
    let settings = &document["settings"];
    for (name, _) in entries(settings) {
        unlisted(&at(&["settings", name]), name, SETTINGS, "under settings", problems);
    }
    for (name, value) in entries(&settings["kubernetes"]) {
        let path = at(&["settings", "kubernetes", name]);
        if name.contains(|c: char| c.is_uppercase() || c == '_') {
            problems.fail(
                path,
                "has a name that Bottlerocket does not know",
                "Write it in lower case with hyphens, like max-pods",
            );
        } else if NUMBERS.contains(&name) && !value.is_i64() && !value.is_null() {
            problems.fail(
                path,
                format!("Bottlerocket takes only a whole number for {name}"),
                "Write it without quotes",
            );
        } else {
            unlisted(&path, name, KUBERNETES, "under settings.kubernetes", problems);
        }
    }
    for [section, table] in TABLES_OF_TEXT {
        for (key, _) in
            entries(&settings[section][table]).filter(|(_, value)| !value.is_string() && !value.is_null())
        {
            let fix = "Put the value in quotes, and also a key that has a dot in it";
            problems.fail(
                at(&["settings", section, table, key]),
                format!("Bottlerocket takes only strings under {table}"),
                fix,
            );
        }
    }
    for table in ["eviction-soft", "eviction-soft-grace-period"] {
        for (key, _) in
            entries(&settings["kubernetes"][table]).filter(|(key, _)| !BOTTLEROCKET_SIGNALS.contains(key))
        {
            let fix = format!("Use {}", listed(BOTTLEROCKET_SIGNALS, "or"));
            problems.fail(
                at(&["settings", "kubernetes", table, key]),
                format!("{table} has a key that Bottlerocket does not accept"),
                fix,
            );
        }
    }
    for (key, value) in entries(&settings["kubernetes"]["node-labels"]) {
        if !kubernetes::kubelet_accepts(key, value.as_str().unwrap_or_default()) {
            let what = "a kubelet may not give itself this label, so the nodes would never join";
            problems.fail(
                at(&["settings", "kubernetes", "node-labels", key]),
                what,
                "Use the input labels, which explains what is allowed",
            );
        }
    }
    for (key, value) in entries(&settings["kubernetes"]["node-taints"]) {
        let mut each = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .filter(|entry| !entry.is_null());
        if !each.all(|entry| {
            kubernetes::kubelet_accepts_taint(&format!("{key}={}", entry.as_str().unwrap_or_default()))
        }) {
            problems.fail(
                at(&["settings", "kubernetes", "node-taints", key]),
                "is not a valid taint",
                "Write each like value:NoSchedule, or use the input taints",
            );
        }
    }
    Ok(())
}

fn settings_merge(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(given) = resolver.draft.get::<Object>("bottlerocketSettings")? else { return Ok(()) };
    let blank = Cluster::default();
    let node = resolver.bootstrap(resolver.cluster().unwrap_or(&blank))?;
    let taken = user_data::settings_from_inputs(&node);
    for (keys, value) in user_data::leaves(&given) {
        let path = keys.iter().fold(Path::from("bottlerocketSettings"), |path, key| path.key(key));
        if taken.iter().any(|ours| ours.starts_with(&keys) || keys.starts_with(ours)) {
            problems.fail(
                path,
                "is also set by maxPods, kubelet, instanceStore, egressProxy or a hook",
                "Keep one of them",
            );
        } else if keys.len() == 2 && keys[1] != "motd" {
            problems.fail(path, "is not a table", "Pass an object");
        } else if node.join.is_none()
            && (keys.iter().any(|key| key.contains(['"', '\''])) || !eks_can_merge(&value))
        {
            let what = "EKS cannot merge TOML with a quote in a key, an escaped quote in a value, or a list of mixed types";
            problems.fail(path, what, "Write it another way, or name the image with amiId");
        }
    }
    Ok(())
}

fn eks_can_merge(value: &Json) -> bool {
    let kind = |value: &Json| (std::mem::discriminant(value), value.is_f64());
    match value {
        Json::Array(items) => {
            items.windows(2).all(|pair| kind(&pair[0]) == kind(&pair[1])) && items.iter().all(eks_can_merge)
        }
        Json::Object(table) => {
            table.iter().all(|(key, value)| !key.contains(['"', '\'']) && eks_can_merge(value))
        }
        scalar => !user_data::toml_value(scalar).replace(r"\\", "").contains(r#"\""#),
    }
}
