//! Rules for a whole `userData`, which has to join the cluster by itself.
//!
//! A document can be checked key by key. A script may do anything, so it earns a warning at most.

use serde_json::Value as Json;

use crate::check::Rule;
use crate::eks::ami::OperatingSystem::{AL2, AL2023, Bottlerocket, Windows};
use crate::resolve::Resolver;
use crate::user_data::mime;
use crate::value::words::listed;
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] =
    &[seems_to_join, node_configs_name_the_cluster, settings_name_the_cluster];

const INPUT: &str = "userData";

fn seems_to_join(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(mut text) = resolver.own_user_data()? else { return Ok(()) };
    if text.split_whitespace().flat_map(str::chars).all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c)) {
        let what = "is blank, or looks like base64 that is cut short";
        problems.fail(INPUT, what, "Pass the text itself, or all of its base64");
        return Ok(());
    }
    // A part may be encoded.
    text.extend(resolver.parts_of_own_user_data().into_iter().map(|part| part.content));
    // An image of the user's own may join in any way.
    let (os, is_stock) = (resolver.os()?, !resolver.has_custom_image()?);
    let signs: &[&str] = match os {
        AL2023 => &["NodeConfig", "nodeadm", mime::NODE_CONFIG],
        AL2 => &["bootstrap.sh"],
        Bottlerocket => return Ok(()),
        Windows => &["Start-EKSBootstrap"],
    };
    let joins = signs.iter().any(|sign| text.contains(sign));
    if os == AL2023 && !joins && text.contains("/etc/eks/bootstrap.sh") {
        let report = if is_stock { Problems::fail } else { Problems::warn };
        let fix = "Write a NodeConfig, or remove userData and use hooks";
        report(problems, INPUT, "calls bootstrap.sh, which only fails on AL2023", fix);
    } else if os == Windows && !["<powershell>", "<script>", "tasks:"].iter().any(|mark| text.contains(mark))
    {
        let fix = "Put the script between <powershell> and </powershell>";
        problems.fail(INPUT, "has no <powershell> block", fix);
    } else if !joins && is_stock {
        let what = "does not seem to join the cluster, and EKS adds nothing to it";
        problems.warn(INPUT, what, "For a script that runs beside EKS's bootstrap, use hooks");
    }
    Ok(())
}

fn node_configs_name_the_cluster(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let of_input = resolver.node_configs().into_iter().filter(|(path, _)| path.property() == INPUT);
    let Ok(configs) = of_input.map(|(_, read)| read).collect::<Result<Vec<_>, _>>() else { return Ok(()) };
    let mut parts = resolver.parts_of_own_user_data().into_iter();
    let is_scripted = parts.any(|part| !part.is_node_config() && part.content.contains("nodeadm"));
    if configs.is_empty() || is_scripted || resolver.os()? != AL2023 {
        return Ok(());
    }
    let keys = ["name", "apiServerEndpoint", "certificateAuthority", "cidr"];
    let tables = Vec::from_iter(configs.iter().map(|config| &config["spec"]["cluster"]));
    names_the_cluster(resolver, "spec.cluster", &keys, &tables, problems)
}

fn settings_name_the_cluster(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let of_input = resolver.bottlerocket_document().filter(|(path, _)| path.property() == INPUT);
    let Some((_, Ok(document))) = of_input else { return Ok(()) };
    let settings = &document["settings"];
    if ["bootstrap-containers", "bootstrap-commands"].iter().any(|scripts| !settings[scripts].is_null()) {
        return Ok(());
    }
    let (kubernetes, keys) = (&settings["kubernetes"], ["cluster-name", "api-server", "cluster-certificate"]);
    names_the_cluster(resolver, "settings.kubernetes", &keys, &[kubernetes], problems)?;
    if kubernetes["cluster-dns-ip"].is_null() && resolver.cluster()?.ipv6 {
        let what = "has no cluster-dns-ip under settings.kubernetes, which nodes in an IPv6 cluster may need to join";
        problems.warn(INPUT, what, "Add it");
    }
    Ok(())
}

/// The `keys` begin with those for the cluster's name and its endpoint. Among `tables`, the later one wins.
fn names_the_cluster(
    resolver: &Resolver,
    place: &str,
    keys: &[&str],
    tables: &[&Json],
    problems: &mut Problems,
) -> Known<()> {
    let value = |key: &str| tables.iter().map(|table| &table[key]).rfind(|it| !it.is_null() && *it != "");
    let missing = Vec::from_iter(keys.iter().filter(|key| value(key).is_none()));
    if !missing.is_empty() {
        // An image of the user's own may have them built in.
        let report = if resolver.has_custom_image()? { Problems::warn } else { Problems::fail };
        let what = format!("has no {} under {place}, so the nodes would never join", listed(missing, "or"));
        report(
            problems,
            INPUT,
            what,
            "EKS adds nothing to this user data, so give the cluster's details in it",
        );
    }
    for (key, right) in keys.iter().zip([resolver.cluster_name()?, resolver.cluster()?.endpoint.clone()]) {
        let is_other = |given: &str| !given.trim_end_matches('/').eq_ignore_ascii_case(&right);
        if value(key).and_then(Json::as_str).is_some_and(is_other) {
            problems.warn(
                INPUT,
                format!("has a {place}.{key} that is not this cluster's"),
                format!("Use {right}"),
            );
        }
    }
    Ok(())
}
