//! Rules for what the nodes get from a template of the user's, be it a base or used as it is.
//!
//! What it holds is restated as the inputs that would say the same, so that the rules for those judge it too.

use serde_json::{Value as Json, json};

use super::{RULES_FOR_DOCUMENTS, Rule, apply, disks};
use crate::cloud::{MAX_USER_DATA, TemplateData};
use crate::eks::ami::OperatingSystem::{self, AL2, AL2023, Bottlerocket, Windows};
use crate::inputs::{Draft, HttpEndpoint, Volume};
use crate::resolve::Resolver;
use crate::user_data::{reading, text};
use crate::value::{Known, Path, Problems, json};

pub(super) const RULES: &[Rule] = &[metadata_is_reachable, disk, user_data];

const BASE: &str = "baseLaunchTemplate";
const OWN: &str = "launchTemplate";

/// With the input that names it. A base counts only when a new version is to be made from it.
fn held<'a>(resolver: &Resolver<'a>) -> Option<(&'static str, &'a TemplateData)> {
    let base =
        resolver.facts.base_template.as_ref().and_then(Option::as_ref).filter(|_| resolver.launches_afresh());
    let own = resolver.facts.user_template.as_ref();
    base.map(|it| (BASE, &it.data)).or(own.map(|it| (OWN, &it.data)))
}

fn metadata_is_reachable(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some((input, data)) = held(resolver)
        && data.metadata.as_ref().is_some_and(|it| it.http_endpoint == Some(HttpEndpoint::Disabled))
        && resolver.draft.is_unset("metadataOptions.httpEndpoint")
    {
        let what = "turns instance metadata off, but a node gets its user data and credentials there, and would never join";
        problems.fail(input, what, "Make a version that has it on");
    }
    Ok(())
}

fn disk(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some((BASE, data)) = held(resolver) else { return Ok(()) };
    let (for_pods, Some(size)) = (resolver.image_disks()?.for_pods, resolver.pod_disk_size()?) else {
        return Ok(());
    };
    let theirs = data.disks.iter().find(|it| it.device == for_pods).map(|disk| disk.volume.clone());
    let merged = resolver.draft.get_or_default::<Volume>("volume")?.laid_over(theirs.unwrap_or_default());
    let inputs = [("volume", json::to_json(&merged)), ("diskSize", size.into())];
    let found = restated(resolver, &inputs, &[disks::RULES, &[disks::is_within_the_limits]]);
    let mut found = found.relocated(|path| match path.segments() {
        _ if resolver.draft.is_set(path) => path.clone(),
        [_, field @ ..] => Path::from(BASE).key("blockDeviceMappings").join(field),
        [] => BASE.into(),
    });
    found.failures.retain(|failure| !problems.failures.contains(failure));
    problems.failures.append(&mut found.failures);
    Ok(())
}

fn user_data(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some((input, TemplateData { user_data: Some(user_data), image_id, .. })) = held(resolver) else {
        return Ok(());
    };
    let Some(os) = resolver.evident_os()? else { return Ok(()) };
    if input == BASE && !resolver.keeps_user_data()? {
        return Ok(());
    }
    let path = Path::from(input).key("userData");
    let text = String::from_utf8_lossy(user_data.as_bytes());
    if text::seems_to_be_utf16(&text) {
        let report = if input == OWN && image_id.is_some() { Problems::warn } else { Problems::fail };
        report(
            problems,
            &path,
            "is full of NUL characters, so it may have been saved as UTF-16",
            "Make a version in UTF-8",
        );
        return Ok(());
    }
    if image_id.is_none() && runs_the_bootstrap(&text) {
        let what =
            "seems to run bootstrap.sh, but EKS joins the nodes itself unless the template names an image";
        problems.warn(&path, what, "Make a version without that line");
    }
    let as_input = match image_id {
        Some(_) => reading::decoded(&user_data.to_base64()).map(|text| ("userData", text.into())),
        None => merged(os, &text)
            .map_err(|what| problems.fail(&path, what, "Make a version with that mended"))
            .unwrap_or_default(),
    };
    let mut found = restated(resolver, as_input.as_slice(), RULES_FOR_DOCUMENTS).relocated(|_| path.clone());
    if image_id.is_none() {
        leaves_room_for_eks(resolver, &path, user_data.as_bytes().len(), &mut found);
    }
    // Nodes may be running from it already.
    if input == OWN {
        found.warnings.append(&mut found.failures);
    }
    problems.append(found);
    Ok(())
}

/// It is not ours to compress, so what is only close to the limit passes.
fn leaves_room_for_eks(resolver: &Resolver, path: &Path, size: usize, problems: &mut Problems) {
    const LEAST_OF_EKS: usize = 2100;
    if resolver.room_for_user_data().is_ok_and(|room| size > room) {
        let report = if size + LEAST_OF_EKS > MAX_USER_DATA { Problems::fail } else { Problems::warn };
        let what = format!(
            "has {size} of the {MAX_USER_DATA} bytes that EC2 allows, and EKS's own part needs 2 to 3 KB more"
        );
        report(problems, path, what, "Make a version with less, which fetches the rest from S3");
    }
}

fn runs_the_bootstrap(script: &str) -> bool {
    let program = |line: &str| line.split_whitespace().find(|word| *word != "sudo").map(String::from);
    reading::code(&script.replace("\\\n", " ")).filter_map(program).any(|it| it == "/etc/eks/bootstrap.sh")
}

/// The input that says the same as user data which EKS is to merge with its own, or why EKS cannot.
fn merged(os: OperatingSystem, text: &str) -> Result<Option<(&'static str, Json)>, String> {
    match os {
        Bottlerocket => match reading::toml(text) {
            Ok(document) => Ok(Some(("bottlerocketSettings", document))),
            Err(reason) => Err(format!("is not TOML, so EKS cannot merge it with its own: {reason}")),
        },
        Windows if !text.contains("<powershell>") => {
            Err("has no <powershell> block, so EKS cannot merge it with its own".into())
        }
        Windows => Ok(None),
        AL2 | AL2023 if !reading::is_multipart(text) => {
            Err("is not a MIME multipart document, so EKS cannot merge it with its own".into())
        }
        AL2 | AL2023 => {
            let parts =
                reading::parts(text).into_iter().filter(|part| os == AL2023 || !part.is_node_config());
            Ok(Some(("nodeadmExtraOptions", json!(Vec::from_iter(parts)))))
        }
    }
}

/// What the `rules` would find wrong with these `inputs`, if the program had them too.
fn restated(resolver: &Resolver, inputs: &[(&str, Json)], rules: &[&[Rule]]) -> Problems {
    let (mut all, mut problems) = (resolver.draft.as_object().clone(), Problems::default());
    all.extend(inputs.iter().map(|(name, value)| ((*name).into(), value.clone())));
    apply(rules, &Resolver { draft: &Draft::checked(&all), ..*resolver }, &mut problems);
    for found in [&mut problems.failures, &mut problems.warnings] {
        found.retain(|problem| inputs.iter().any(|(name, _)| problem.path.property() == *name));
    }
    problems
}
