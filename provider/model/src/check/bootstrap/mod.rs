//! Rules for user data. A mistake here shows only as nodes that never join, twenty minutes later.
//!
//! Messages quote no part of a script or a flag, since only a whole secret can be masked.

pub(super) mod bottlerocket;
pub(super) mod documents;
pub(super) mod files;
pub(super) mod flags;
pub(super) mod hooks;
pub(super) mod joining;
pub(super) mod kubelet;
pub(super) mod kubelet_values;
pub(super) mod node_config;
pub(super) mod order;
pub(super) mod pasted;

use super::Rule;
use crate::cloud::{Cluster, MAX_USER_DATA};
use crate::eks::ami::{Image, OperatingSystem};
use crate::inputs::{EgressProxy, NodeadmOptions};
use crate::resolve::Resolver;
use crate::resolve::effects::{SETTINGS, Trait};
use crate::user_data::{cannot_fit, packed_size};
use crate::value::words::{listed, slip_for};
use crate::value::{Known, Path, Problems};

pub(super) const RULES: &[Rule] =
    &[system_can_do_it, user_data_stands_alone, proxy, proxy_on_this_image, size];

const CONTRIBUTORS_SHOWN: usize = 3;
/// The first AL2023 release whose nodeadm uses a proxy properly. Older ones ignore it silently.
const FIRST_AL2023_WITH_PROXY: u32 = 20_251_023;

fn system_can_do_it(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    use OperatingSystem::{AL2, AL2023, Bottlerocket, Windows};
    let limited = SETTINGS.iter().filter_map(|setting| Some((setting.name(), setting.systems?)));
    let (os, asked_for) = (resolver.os()?, resolver.certain_template_needs());
    for (input, systems) in
        limited.filter(|(input, systems)| asked_for.contains(input) && !systems.contains(&os))
    {
        let instead = match os {
            AL2023 => "kubeletExtraArgs or nodeadmExtraOptions",
            Bottlerocket => "bottlerocketSettings or a hook",
            AL2 | Windows => "kubeletExtraArgs, bootstrapExtraArgs or a hook",
        };
        let what = format!("works on {}, and not on {os}", listed(systems, "and"));
        problems.fail(input, what, format!("On {os}, use {instead}"));
    }
    Ok(())
}

fn user_data_stands_alone(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.is_set("userData") {
        for input in
            resolver.certain_template_needs().into_iter().filter(|input| Trait::Rendered.includes(input))
        {
            let what = "would not reach the nodes, because userData is their whole bootstrap";
            problems.fail(input, what, "Move it into userData, or remove userData");
        }
    }
    Ok(())
}

fn proxy(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_graphic() && !"'\"\\`$".contains(c));
    for (path, entry) in resolver.draft.items::<String>("egressProxy.noProxy") {
        let host = entry.strip_prefix('*').unwrap_or(&entry);
        if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/".contains(c)) {
            problems.fail(path, "is not a host, a .domain or a CIDR", "Give each its own entry in the list");
        }
    }
    let Some(given) = resolver.draft.get::<String>("egressProxy.url")? else { return Ok(()) };
    match url::Url::parse(&given) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "socks5") && is_plain(&given) => {
            if url.password().is_some() && resolver.os()? == OperatingSystem::AL2023 {
                let what = "holds a password, which nodeadm prints to the journal and the instance's console";
                problems.warn(
                    "egressProxy.url",
                    what,
                    "If you can, have the proxy allow the nodes by their \
                    addresses instead",
                );
            }
        }
        _ => problems.fail(
            "egressProxy.url",
            "is not a plain HTTP URL",
            "Write it like http://proxy.example.com:3128, and percent-encode any quote, space or $ in it",
        ),
    }
    Ok(())
}

fn proxy_on_this_image(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.known_part::<EgressProxy>("egressProxy").is_none() {
        return Ok(());
    }
    match resolver.os()? {
        OperatingSystem::AL2023 if resolver.release_is_older_than(&[FIRST_AL2023_WITH_PROXY])? => problems.fail(
            "egressProxy",
            format!("needs an AL2023 release from {FIRST_AL2023_WITH_PROXY} on, and the group's is older"),
            "Set a newer releaseVersion, or followLatestRelease",
        ),
        OperatingSystem::Bottlerocket if !resolver.cluster()?.private_endpoint => problems.warn(
            "egressProxy",
            "Bottlerocket never sends the API server's traffic through a proxy, and the cluster has no private endpoint",
            "Turn that on, unless the nodes can reach the public one directly",
        ),
        OperatingSystem::Windows if resolver.existing()?.is_none() => problems.warn(
            "egressProxy",
            "AWS documents no way to put Windows nodes behind a proxy, so this one is unconfirmed",
            "Try it on a small group first",
        ),
        _ => {}
    }
    Ok(())
}

fn size(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if !resolver.certain_template_needs().iter().any(|input| Trait::Bootstrap.includes(input)) {
        return Ok(());
    }
    if let Some(path) = far_too_large(resolver) {
        let what = format!("is too large for user data, which holds {MAX_USER_DATA} bytes after compression");
        problems.fail(path, what, "Have a short hook fetch it, from S3 or in a container image");
        return Ok(());
    }
    // What is too large without the cluster's details, or the unknown hooks, will be too large with them.
    let known = resolver.draft.without_unknown_items(&Vec::from_iter(Trait::Rendered.inputs()));
    let user_data = Resolver { draft: &known, ..*resolver }
        .user_data(resolver.cluster().unwrap_or(&Cluster::default()))?;
    let (size, room) =
        (user_data.map_or(0, |rendered| rendered.as_bytes().len()), resolver.room_for_user_data()?);
    if size <= room {
        return Ok(());
    }
    let mut largest = contributors(resolver);
    largest.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    largest.truncate(CONTRIBUTORS_SHOWN);
    let limit = match resolver.image()? {
        Image::Managed(_) => format!("{room} (EC2's {MAX_USER_DATA}, less room for EKS's own part)"),
        _ => MAX_USER_DATA.to_string(),
    };
    let shares = listed(largest.iter().map(|(path, bytes)| format!("{path} (about {bytes})")), "and");
    problems.fail(
        largest.first().map_or("userData".into(), |(path, _)| path.clone()),
        format!("the user data comes to {size} bytes at its smallest, and the limit is {limit}. The largest parts are {shares}"),
        "Have a short hook fetch the large ones, from S3 or in a container image",
    );
    Ok(())
}

/// Each hook, file and other input, with about how many bytes it takes.
fn contributors(resolver: &Resolver) -> Vec<(Path, usize)> {
    let weighed = |path: Path| {
        resolver
            .draft
            .json(&path)
            .map(|json| packed_size(json.to_string().as_bytes()))
            .map(|bytes| (path, bytes))
    };
    resolver.bootstrap_parts().into_iter().filter_map(weighed).collect()
}

/// Found without compressing all of it, which would take seconds.
fn far_too_large(resolver: &Resolver) -> Option<Path> {
    let scripts = resolver
        .active_hooks()
        .into_iter()
        .filter_map(|(path, hook)| Some((path, hook.script?.into_bytes())));
    let files =
        resolver.each_file().into_iter().flatten().filter_map(|(path, file)| Some((path, file.bytes()?)));
    let parts = resolver
        .draft
        .items("nodeadmExtraOptions")
        .into_iter()
        .map(|(path, part): (_, NodeadmOptions)| (path, part.content.into_bytes()));
    let whole = resolver.own_user_data().ok().flatten().map(|text| ("userData".into(), text.into_bytes()));
    scripts.chain(files).chain(parts).chain(whole).find(|(_, bytes)| cannot_fit(bytes)).map(|(path, _)| path)
}

/// A name close to a `known` one is a slip. Any other may be newer than that list.
fn unlisted(path: &Path, name: &str, known: &'static str, place: &str, problems: &mut Problems) {
    if known.split_whitespace().any(|known| known == name) {
        return;
    }
    match slip_for(name, known.split_whitespace()) {
        Some(meant) => {
            problems.fail(path, format!("has a misspelt name {place}"), format!("Did you mean {meant}?"))
        }
        None => problems.warn(
            path,
            format!("has a name {place} that this version of eksnodes does not know"),
            "Check it, and its indentation",
        ),
    }
}
