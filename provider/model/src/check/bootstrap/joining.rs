//! Rules for a whole `userData`, which has to join the cluster by itself.
//!
//! A document can be checked key by key. A script may do anything, so it earns a warning at most.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use self::Detail::{Authority, Endpoint, Name, Range};
use crate::check::Rule;
use crate::eks::ami::OperatingSystem::{AL2, AL2023, Bottlerocket, Windows};
use crate::eks::naming;
use crate::resolve::Resolver;
use crate::user_data::text::tells_its_kind;
use crate::user_data::{mime, reading};
use crate::value::words::listed;
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] =
    &[seems_to_join, is_read_as_meant, node_configs_name_the_cluster, settings_name_the_cluster];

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
    } else if joins && os != AL2023 && !text.contains(['$', '`']) && !text.contains(&resolver.cluster_name()?)
    {
        problems.warn(INPUT, "does not name this group's cluster", "Pass its name to the bootstrap script");
    }
    Ok(())
}

/// cloud-init tells a document's kind by its first line.
fn is_read_as_meant(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(text) = resolver.own_user_data()? else { return Ok(()) };
    if resolver.os()? == AL2
        && !tells_its_kind(&text)
        && text.contains("bootstrap.sh")
        && !reading::is_multipart(&text)
    {
        problems.fail(
            INPUT,
            "is a script with no #! line, which the node would not run",
            "Start it with #!/bin/bash",
        );
    }
    Ok(())
}

fn node_configs_name_the_cluster(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let of_input = resolver.node_configs().into_iter().filter(|(path, _)| path.property() == INPUT);
    let Ok(configs) = of_input.map(|(_, read)| read).collect::<Result<Vec<_>, _>>() else { return Ok(()) };
    let mut parts = resolver.parts_of_own_user_data().into_iter();
    let is_scripted = parts.any(|part| {
        !part.is_node_config() && reading::code(&part.content).any(|line| line.contains("nodeadm"))
    });
    if configs.is_empty() || is_scripted || resolver.os()? != AL2023 {
        return Ok(());
    }
    let keys = [
        ("name", Name),
        ("apiServerEndpoint", Endpoint),
        ("certificateAuthority", Authority),
        ("cidr", Range),
    ];
    let tables = Vec::from_iter(configs.iter().map(|config| &config["spec"]["cluster"]));
    names_the_cluster(resolver, "spec.cluster", &keys, &tables, problems)
}

fn settings_name_the_cluster(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let of_input = resolver.bottlerocket_document().filter(|(path, _)| path.property() == INPUT);
    let Some((_, Ok(document))) = of_input else { return Ok(()) };
    let settings = &document["settings"];
    let commands = settings["bootstrap-commands"].to_string();
    if !settings["bootstrap-containers"].is_null()
        || ["\"set\"", "\"apply\""].iter().any(|it| commands.contains(it))
    {
        return Ok(());
    }
    let kubernetes = &settings["kubernetes"];
    let keys = [("cluster-name", Name), ("api-server", Endpoint), ("cluster-certificate", Authority)];
    names_the_cluster(resolver, "settings.kubernetes", &keys, &[kubernetes], problems)?;
    if kubernetes["cluster-dns-ip"].is_null() && resolver.cluster()?.ipv6 {
        let what = "has no cluster-dns-ip under settings.kubernetes, which nodes in an IPv6 cluster may need to join";
        problems.warn(INPUT, what, "Add it");
    }
    Ok(())
}

/// What a node must be told of its cluster.
#[derive(Clone, Copy)]
enum Detail {
    Name,
    Endpoint,
    Authority,
    Range,
}

impl Detail {
    fn can_be(self, text: &str) -> bool {
        match self {
            Name => naming::is_cluster(text),
            Endpoint => url::Url::parse(text).is_ok(),
            Authority => BASE64_STANDARD.decode(String::from_iter(text.split_whitespace())).is_ok(),
            Range => text.split_once('/').is_some_and(|(address, _)| address.parse::<IpAddr>().is_ok()),
        }
    }

    fn of(self, resolver: &Resolver) -> Known<String> {
        Ok(match self {
            Name => resolver.cluster_name()?,
            Endpoint => resolver.cluster()?.endpoint.clone(),
            Authority => resolver.cluster()?.certificate_authority.clone(),
            Range => resolver.cluster()?.service_cidr.clone(),
        })
    }
}

/// Among `tables`, the later one wins.
fn names_the_cluster(
    resolver: &Resolver,
    place: &str,
    keys: &[(&str, Detail)],
    tables: &[&Json],
    problems: &mut Problems,
) -> Known<()> {
    let value = |key: &str| tables.iter().map(|table| &table[key]).rfind(|it| !it.is_null() && *it != "");
    let missing = Vec::from_iter(keys.iter().map(|(key, _)| key).filter(|key| value(key).is_none()));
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
    for (key, detail) in keys {
        let Some(text) = value(key).and_then(Json::as_str) else { continue };
        let right = detail.of(resolver);
        let bare = String::from_iter(text.trim_end_matches('/').split_whitespace());
        if right.as_ref().is_ok_and(|right| bare.eq_ignore_ascii_case(right)) {
            continue;
        }
        let fix = "Take it from the cluster's own outputs";
        if !detail.can_be(text) {
            problems.fail(
                INPUT,
                format!("has a {place}.{key} that the node cannot read, such as a placeholder"),
                fix,
            );
        } else if right.is_ok() {
            problems.warn(INPUT, format!("has a {place}.{key} that is not this cluster's"), fix);
        }
    }
    Ok(())
}
