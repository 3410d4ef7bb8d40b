//! User data for AL2023, where nodeadm joins the cluster, and for AL2, where `bootstrap.sh` does.

use super::mime::{self, NODE_CONFIG, Part, SHELL_SCRIPT};
use super::pack::Packing;
use super::text::{self, double_quoted, shell_words};
use super::{Bootstrap, Flavour, Join, flags, setup};
use crate::value::json;

const HEAD: &str = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n";

pub(super) fn al2023(node: &Bootstrap, packing: Packing) -> Option<String> {
    let ours = [node_config(node).map(|yaml| Part::new(NODE_CONFIG, yaml)), setup_part(node)];
    // Among NodeConfigs, the later one wins.
    let theirs =
        node.nodeadm_parts.iter().map(|part| Part::new(&part.content_type, text::tidy(&part.content)));
    mime::document(&Vec::from_iter(ours.into_iter().flatten().chain(theirs).chain(all_taints(node))), packing)
}

/// A last part with the taints of all the others, if several have some.
fn all_taints(node: &Bootstrap) -> Option<Part> {
    let own = node.own_taints().join(",");
    let mut lists = Vec::from_iter([&own].into_iter().chain(&node.taints_of_parts).map(String::as_str));
    lists.drain(..usize::from(own.is_empty()));
    let flag = flags::united_taints(lists.clone()).filter(|_| lists.len() > 1)?;
    Some(Part::new(NODE_CONFIG, format!("{HEAD}  kubelet:\n    flags:\n      - {}\n", double_quoted(&flag))))
}

pub(super) fn al2(node: &Bootstrap, packing: Packing) -> Option<String> {
    let join = node.join.as_ref().map(|join| Part::new(SHELL_SCRIPT, bootstrap_call(node, join)));
    mime::document(&setup_part(node).into_iter().chain(join).collect::<Vec<_>>(), packing)
}

fn setup_part(node: &Bootstrap) -> Option<Part> {
    setup::script(node).map(|script| Part::new(SHELL_SCRIPT, script))
}

fn node_config(node: &Bootstrap) -> Option<String> {
    let mut spec = Vec::new();
    if let Some(Join { cluster_name, cluster, .. }) = &node.join {
        let fields = [
            ("name", cluster_name),
            ("apiServerEndpoint", &cluster.endpoint),
            ("certificateAuthority", &cluster.certificate_authority),
            ("cidr", &cluster.service_cidr),
        ];
        spec.push("  cluster:".into());
        spec.extend(fields.map(|(name, value)| format!("    {name}: {}", double_quoted(value))));
    }
    spec.extend((node.proxy.is_some() || node.stripes_instance_store).then(|| "  instance:".into()));
    spec.extend(node.stripes_instance_store.then(|| "    localStorage:\n      strategy: RAID0".into()));
    if let Some(proxy) = &node.proxy {
        // nodeadm calls EC2 before any script runs, so only this reaches it in time.
        spec.push("    environment:\n      default:".into());
        spec.extend(
            proxy
                .variables_in_both_cases()
                .map(|(name, value)| format!("        {name}: {}", double_quoted(&value))),
        );
    }
    let (flags, config) = (node.kubelet_flags(), json::to_object(&node.kubelet));
    spec.extend((!flags.is_empty() || !config.is_empty()).then(|| "  kubelet:".into()));
    if !config.is_empty() {
        // The kubelet merges it into nodeadm's own, key by key. JSON is YAML too.
        spec.push(format!("    config: {}", serde_json::Value::from(config)));
    }
    if !flags.is_empty() {
        spec.push("    flags:".into());
        spec.extend(flags.iter().map(|flag| format!("      - {}", double_quoted(flag))));
    }
    (!spec.is_empty()).then(|| format!("{HEAD}{}\n", spec.join("\n")))
}

fn bootstrap_call(node: &Bootstrap, join: &Join) -> String {
    let (cluster, dns) = (join.cluster, join.dns_address());
    let (family, cidr_flag) =
        if cluster.ipv6 { ("ipv6", "--service-ipv6-cidr") } else { ("ipv4", "--service-ipv4-cidr") };
    let mut lines = vec![
        shell_words(["/etc/eks/bootstrap.sh", &join.cluster_name]),
        shell_words(["--apiserver-endpoint", &cluster.endpoint]),
        shell_words(["--b64-cluster-ca", &cluster.certificate_authority]),
        shell_words(["--ip-family", family, cidr_flag, &cluster.service_cidr, "--dns-cluster-ip", &dns]),
    ];
    lines.extend(node.max_pods.map(|_| "--use-max-pods false".into()));
    let flags = node.kubelet_flags();
    if !flags.is_empty() {
        // Amazon's bootstrap.sh writes these into a unit file, where `%` starts a specifier.
        let percent = if node.flavour == Flavour::Ubuntu { "%" } else { "%%" };
        lines.push(shell_words(["--kubelet-extra-args", &flags.join(" ").replace('%', percent)]));
    }
    lines.extend((!node.bootstrap_args.is_empty()).then(|| shell_words(&node.bootstrap_args)));
    format!("#!/bin/bash\n# shellcheck disable=SC2016\n{}\n", lines.join(" \\\n  "))
}
