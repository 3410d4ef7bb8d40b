//! Rules for what users write in a system's own format. nodeadm drops a misspelt field without a
//! word, and Bottlerocket does not boot with one.

use serde_json::Value as Json;

use crate::check::{Rule, kubernetes};
use crate::cloud::Cluster;
use crate::eks::ami::OperatingSystem;
use crate::inputs::NodeadmOptions;
use crate::resolve::Resolver;
use crate::user_data::{self, mime, text};
use crate::value::words::nearest;
use crate::value::{Known, Object, Path, Problems};

pub(in crate::check) const RULES: &[Rule] = &[nodeadm_parts, setting_names, settings_merge, own_user_data];

type Test = fn(&Json) -> bool;

const CONTENT_TYPES: [&str; 10] = [
    mime::NODE_CONFIG,
    mime::SHELL_SCRIPT,
    "text/cloud-boothook",
    "text/cloud-config",
    "text/jinja2",
    "text/part-handler",
    "text/x-include-url",
    "text/x-shellscript-per-boot",
    "text/x-shellscript-per-instance",
    "text/x-shellscript-per-once",
];
const NODE_CONFIG_FIELDS: [(&str, &str); 6] = [
    ("", "apiVersion kind metadata spec"),
    ("/spec", "cluster containerd featureGates instance kubelet"),
    ("/spec/cluster", "apiServerEndpoint certificateAuthority cidr enableOutpost id name"),
    ("/spec/containerd", "baseRuntimeSpec config"),
    ("/spec/instance", "environment localStorage network"),
    ("/spec/kubelet", "config flags maxPodsExpression"),
];
const BOTTLEROCKET_SETTINGS: &str = "autoscaling aws boot bootstrap-commands bootstrap-containers cloudformation \
    container-registry container-runtime container-runtime-plugins dns host-containers kernel kubelet-device-plugins \
    kubernetes metrics motd network ntp nvidia-container-runtime oci-defaults oci-hooks pki updates";

/// A name close to a known one is a slip. Any other may be newer than this list.
fn unlisted(path: &Path, name: &str, known: &'static str, place: &str, problems: &mut Problems) {
    if known.split_whitespace().any(|known| known == name) {
        return;
    }
    match nearest(name, known.split_whitespace())
        .filter(|meant| strsim::damerau_levenshtein(name, meant) <= 2)
    {
        Some(meant) => {
            problems.fail(path, format!("has a misspelt name {place}"), format!("Did you mean {meant}?"))
        }
        None => problems.warn(
            path,
            format!("has a name {place} that this release does not know"),
            "Check it, and its indentation",
        ),
    }
}

fn nodeadm_parts(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, part) in resolver.draft.items::<NodeadmOptions>("nodeadmExtraOptions") {
        let kind = mime::base_type(&part.content_type);
        if !CONTENT_TYPES.contains(&&*kind) || !part.content_type.chars().all(|c| matches!(c, ' '..='~')) {
            let meant = nearest(&kind, CONTENT_TYPES.into_iter()).unwrap_or(mime::SHELL_SCRIPT);
            problems.fail(
                path.key("contentType"),
                "is not a type that a node reads",
                format!("Did you mean {meant}?"),
            );
        } else if kind == mime::NODE_CONFIG {
            node_config(&path.key("content"), &text::tidy(&part.content), problems);
        }
    }
    Ok(())
}

fn node_config(path: &Path, yaml: &str, problems: &mut Problems) {
    let config = serde_saphyr::from_str::<Json>(yaml).unwrap_or_default();
    if config["apiVersion"] != "node.eks.aws/v1alpha1" || config["kind"] != "NodeConfig" {
        let fix = "Write one YAML document, with apiVersion: node.eks.aws/v1alpha1 and kind: NodeConfig";
        return problems.fail(path, "is not a NodeConfig", fix);
    }
    for (pointer, known) in NODE_CONFIG_FIELDS {
        let place = if pointer.is_empty() {
            "at its top level".into()
        } else {
            format!("under {}", pointer[1..].replace('/', "."))
        };
        for name in config.pointer(pointer).and_then(Json::as_object).into_iter().flat_map(Object::keys) {
            unlisted(path, name, known, &place, problems);
        }
    }
    let is_list_of_strings: Test =
        |value| value.as_array().is_some_and(|all| all.iter().all(Json::is_string));
    for (pointer, expected, is_right) in [
        ("/spec/kubelet/flags", "a list of strings", is_list_of_strings),
        ("/spec/kubelet/config", "a map", Json::is_object),
        ("/spec/containerd/config", "TOML in a string", Json::is_string),
    ] {
        if config.pointer(pointer).is_some_and(|value| !value.is_null() && !is_right(value)) {
            let field = pointer[1..].replace('/', ".");
            problems.fail(
                path,
                format!("has a {field} that nodeadm cannot read"),
                format!("Make it {expected}"),
            );
        }
    }
}

fn setting_names(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let root = Path::from("bottlerocketSettings");
    for (key, _) in resolver.draft.entries(&root).filter(|(key, _)| *key != "settings") {
        problems.fail(
            root.key(key),
            "is outside the table settings",
            "Pass the whole document, as in { settings: { kubernetes: … } }",
        );
    }
    let settings = root.key("settings");
    if resolver.draft.json(&settings).is_some_and(|table| !table.is_object() && !table.is_null()) {
        problems.fail(&settings, "is not a table", "Pass an object");
    }
    for (name, _) in resolver.draft.entries(&settings) {
        unlisted(&settings.key(name), name, BOTTLEROCKET_SETTINGS, "under settings", problems);
    }
    let kubernetes = settings.key("kubernetes");
    for (name, _) in resolver
        .draft
        .entries(&kubernetes)
        .filter(|(name, _)| name.contains(|c: char| c.is_uppercase() || c == '_'))
    {
        problems.fail(
            kubernetes.key(name),
            "is not a name that Bottlerocket knows",
            "Write it in lower case with hyphens, like max-pods",
        );
    }
    let sysctl = settings.key("kernel").key("sysctl");
    for (name, _) in resolver
        .draft
        .entries(&sysctl)
        .filter(|(name, text)| text.is_none() && resolver.draft.is_set(sysctl.key(name)))
    {
        problems.fail(
            sysctl.key(name),
            "is not a string, and Bottlerocket takes nothing else there",
            "Put it in quotes",
        );
    }
    let labels = kubernetes.key("node-labels");
    for (key, _) in resolver
        .draft
        .entries(&labels)
        .filter(|(key, value)| !kubernetes::kubelet_accepts(key, value.unwrap_or_default()))
    {
        let what = "a kubelet may not give itself this label, so the nodes would never join";
        problems.fail(labels.key(key), what, "Use the input labels, which explains what is allowed");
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
            problems.fail(path, "is also set by maxPods, egressProxy or a hook", "Keep one of them");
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

fn own_user_data(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(text) = resolver.own_user_data()? else { return Ok(()) };
    if text.split_whitespace().flat_map(str::chars).all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c)) {
        problems.fail("userData", "is blank, or looks like base64", "Pass the text itself");
        return Ok(());
    }
    let (what, fix) = match resolver.os()? {
        OperatingSystem::AL2023 if text.contains("/etc/eks/bootstrap.sh") && !text.contains("NodeConfig") => {
            (
                "calls bootstrap.sh, which only fails on AL2023",
                "Write a NodeConfig, or remove userData and use hooks",
            )
        }
        OperatingSystem::AL2023 | OperatingSystem::AL2
            if text.contains("MIME-Version:") && !text.is_ascii() =>
        {
            (
                "is MIME with characters outside ASCII, which cloud-init corrupts",
                "Encode those parts in base64",
            )
        }
        OperatingSystem::Bottlerocket if text.parse::<toml::Table>().is_err() => {
            ("is not TOML", "Bottlerocket reads nothing else")
        }
        OperatingSystem::Windows if !text.contains("<powershell>") && !text.contains("tasks:") => {
            ("has no <powershell> block", "Put the script between <powershell> and </powershell>")
        }
        os => {
            let signs: &[&str] = match os {
                OperatingSystem::AL2023 => &["NodeConfig", "nodeadm", "application/node.eks.aws"],
                OperatingSystem::AL2 => &["bootstrap.sh"],
                OperatingSystem::Bottlerocket => &["api-server"],
                OperatingSystem::Windows => &["Start-EKSBootstrap"],
            };
            if !signs.iter().any(|sign| text.contains(sign)) && resolver.draft.is_unset("amiId") {
                let what = "does not seem to join the cluster, and EKS adds nothing to it";
                problems.warn("userData", what, "For a script that runs beside EKS's bootstrap, use hooks");
            }
            return Ok(());
        }
    };
    problems.fail("userData", what, fix);
    Ok(())
}
