//! Rules for the operating system, the AMI type, the version and the release.

use super::{Rule, exclusive};
use crate::eks::Minor;
use crate::eks::ami::{Accelerator, AmiType, OperatingSystem};
use crate::resolve::Resolver;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] = &[
    custom_image_has_no_type,
    custom_image_suits_the_group,
    following_excludes_a_pin,
    type_agrees_with_other_inputs,
    type_suits_the_machines,
    one_accelerator,
    an_image_exists,
    version_is_well_formed,
    version_suits_the_cluster,
    version_has_the_image,
    release_suits_the_version,
    a_release_is_published,
    the_release_is_not_withdrawn,
    windows_needs_ipv4,
];

pub(crate) fn custom_image_has_no_type(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if !resolver.has_custom_image()? {
        return Ok(());
    }
    let what = "has no effect, because the launch template names the image";
    let fix = match resolver.adoption().and_then(|adoption| adoption.unclaimed_inputs.get("amiId")) {
        Some(id) => {
            format!("Remove it. To leave that imported image, deploy amiId as {id}, and then remove amiId")
        }
        None => "Remove it".into(),
    };
    for input in ["amiType", "releaseVersion"].into_iter().filter(|input| resolver.draft.is_set(*input)) {
        problems.fail(input, what, &fix);
    }
    for input in ["gpu", "followLatestRelease"]
        .into_iter()
        .filter(|input| resolver.draft.known_part(*input) == Some(true))
    {
        problems.fail(input, what, &fix);
    }
    // Programs commonly pass the cluster's version to all of their groups alike.
    if resolver.draft.is_set("version") {
        problems.warn("version", what, "Choose another image instead");
    }
    Ok(())
}

fn custom_image_suits_the_group(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(image) = resolver.custom_image()? else { return Ok(()) };
    if let (Some(own), Ok(needed)) = (image.architecture, resolver.architecture())
        && own != needed
    {
        let what =
            format!("is an {own} image, which does not run on {}", resolver.instance_types()?.join(", "));
        problems.fail("amiId", what, "Set instanceTypes to match");
    }
    // A hook has no meaning apart from a system, not even to tell whether it has changed.
    let writes_user_data =
        || Ok(resolver.certain_template_needs().contains(&"hooks") || !resolver.keeps_user_data()?);
    match (resolver.custom_os()?, image.os) {
        (Some(given), Some(shown)) if given != shown => {
            problems.fail(
                "operatingSystem",
                format!("is {given}, but the image in amiId is {shown}"),
                "Remove it",
            );
        }
        (given, _)
            if image.is_ubuntu
                && given != Some(OperatingSystem::AL2)
                && resolver.draft.is_unset("userData")
                && writes_user_data()? =>
        {
            let report = if given.is_some() { Problems::warn } else { Problems::fail };
            report(
                problems,
                "operatingSystem",
                "must say how Canonical's Ubuntu image joins a cluster",
                "Set it to AL2, whose bootstrap.sh that image has too",
            );
        }
        (None, _) if resolver.draft.is_unset("userData") && writes_user_data()? => problems.fail(
            "operatingSystem",
            "is needed, because the image in amiId does not show which system it is built on",
            "Set it, so that the right user data is written, or write your own in userData",
        ),
        _ => {}
    }
    Ok(())
}

fn following_excludes_a_pin(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.get_or_default("followLatestRelease")? {
        exclusive(resolver, problems, "releaseVersion", "followLatestRelease");
    }
    Ok(())
}

fn type_agrees_with_other_inputs(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(ami_type) = resolver.draft.get::<AmiType>("amiType")? else { return Ok(()) };
    let fix = "Remove one of the two";
    if let Some(os) =
        resolver.draft.known_part::<OperatingSystem>("operatingSystem").filter(|os| *os != ami_type.os())
    {
        problems.fail(
            "operatingSystem",
            format!("is {os}, but amiType {ami_type} is {}", ami_type.os()),
            fix,
        );
    }
    match (resolver.draft.get("gpu")?, ami_type.suits(Some(Accelerator::Nvidia))) {
        (Some(true), false) => {
            problems.fail("gpu", format!("is true, but amiType {ami_type} has no NVIDIA drivers"), fix)
        }
        (Some(false), true) => {
            problems.fail("gpu", format!("is false, but amiType {ami_type} is a GPU image"), fix)
        }
        _ => {}
    }
    Ok(())
}

fn type_suits_the_machines(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(ami_type) = resolver.draft.get::<AmiType>("amiType")? else { return Ok(()) };
    let architecture = resolver.architecture()?;
    if architecture != ami_type.architecture() {
        let types = resolver.instance_types()?.join(", ");
        let what = format!("{ami_type} does not run on {types}, whose architecture is {architecture}");
        problems.fail(
            "amiType",
            what,
            "Remove it so that eksnodes chooses one, or set instanceTypes to match",
        );
    }
    Ok(())
}

fn one_accelerator(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let left_to_us = ["amiType", "gpu"].into_iter().all(|input| resolver.draft.is_unset(input))
        && resolver.draft.is_set("instanceTypes")
        && !resolver.has_custom_image()?
        && resolver.os()? != OperatingSystem::Windows;
    let machines = resolver.machines()?;
    // An existing group of such a mix has its image already.
    let is_new = || {
        Ok(resolver
            .existing()?
            .is_none_or(|retained| resolver.instance_types() != Ok(retained.instance_types.clone())))
    };
    if left_to_us
        && machines.windows(2).any(|pair| pair[0].1.accelerator() != pair[1].1.accelerator())
        && is_new()?
    {
        problems.fail(
            "instanceTypes",
            "mixes types with different accelerators, so no one image is the obvious choice",
            "Set gpu or amiType, or make a group for each kind",
        );
    }
    Ok(())
}

fn an_image_exists(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.has_custom_image()? || resolver.ami_type()?.is_some() {
        return Ok(());
    }
    let drivers = match resolver.accelerator()? {
        Some(Accelerator::Nvidia) => " with NVIDIA drivers",
        Some(Accelerator::Neuron) => " with Neuron drivers",
        None => "",
    };
    let what = format!("EKS has no {} image for {}{drivers}", resolver.os()?, resolver.architecture()?);
    let input = if resolver.draft.known_part("gpu") == Some(true) { "gpu" } else { "operatingSystem" };
    problems.fail(input, what, "Choose another operating system or other instance types, or name an amiType");
    Ok(())
}

fn version_is_well_formed(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(text) = resolver.draft.get::<String>("version")?.filter(|text| Minor::parse(text).is_none()) {
        let what = format!("\"{text}\" is not a Kubernetes minor version");
        problems.fail("version", what, "Write it like \"1.33\", with no patch number");
    }
    Ok(())
}

/// The version that the inputs ask EKS to move to or to create, and the cluster's.
fn requested_version(resolver: &Resolver) -> Known<Option<(Minor, Minor)>> {
    let Some(version) = resolver.draft.get::<Minor>("version")? else { return Ok(None) };
    let has_it = resolver
        .existing()
        .is_ok_and(|group| group.is_some_and(|retained| retained.version == Some(version)));
    Ok((!has_it && !resolver.has_custom_image()?).then_some((version, resolver.cluster()?.version)))
}

fn too_new(version: Minor, cluster: Minor) -> String {
    format!("is {version}, newer than the cluster's {cluster}")
}

fn version_suits_the_cluster(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some((version, cluster)) = requested_version(resolver)? else { return Ok(()) };
    match version.ahead_of(cluster) {
        // A cluster moves one minor at a time, and a preview shows `cluster.version` before it has.
        1 => problems.warn(
            "version",
            too_new(version, cluster),
            "The deployment will fail, before any change to this group, unless it upgrades the cluster first",
        ),
        2.. => problems.fail("version", too_new(version, cluster), "Upgrade the cluster first"),
        0 if cluster.ahead_of(version) > Minor::MAX_SKEW && resolver.existing()?.is_none() => problems.fail(
            "version",
            format!(
                "is {version}, more than {} minor versions behind the cluster's {cluster}",
                Minor::MAX_SKEW
            ),
            format!("Use {} or later", Minor(cluster.0 - Minor::MAX_SKEW)),
        ),
        0 if resolver.existing()?.is_some_and(|retained| retained.version > Some(version)) => problems.warn(
            "version",
            format!("is {version}, older than the group's"),
            "EKS refuses that, except just after the cluster was rolled back",
        ),
        0 => {}
    }
    Ok(())
}

pub(super) fn version_is_available_now(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some((version, cluster)) =
        requested_version(resolver)?.filter(|(v, cluster)| v.ahead_of(*cluster) == 1)
    {
        problems.fail("version", too_new(version, cluster), "Upgrade the cluster first");
    }
    Ok(())
}

fn version_has_the_image(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(ami_type) = resolver.stock_type()? else { return Ok(()) };
    let (version, published) = (resolver.version()?, ami_type.versions());
    if !published.contains(&version) {
        let fix = match version > *published.end() {
            true => format!("It ends with {}, so move to AL2023 or Bottlerocket", published.end()),
            false => {
                format!("It starts with {}, so use a later version or another edition", published.start())
            }
        };
        let input = ["amiType", "operatingSystem"].into_iter().find(|input| resolver.draft.is_set(*input));
        problems.fail(
            input.unwrap_or("version"),
            format!("EKS has no {ami_type} for Kubernetes {version}"),
            fix,
        );
    }
    Ok(())
}

fn release_suits_the_version(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(name) = resolver.draft.get::<String>("releaseVersion")? else { return Ok(()) };
    if resolver.has_custom_image()? {
        return Ok(());
    }
    let os = resolver.os()?;
    let Some(release) = os.parse_release(&name) else {
        let fix = format!("Releases of {os} look like {}", os.example_release());
        problems.fail("releaseVersion", format!("\"{name}\" is not a release of {os}"), fix);
        return Ok(());
    };
    if let Some(own) = release.kubernetes
        && let version = resolver.version()?
        && own != version
    {
        let what = format!("{name} is a release of Kubernetes {own}, but the group's version is {version}");
        problems.fail(
            "releaseVersion",
            what,
            format!("Pin a release of {version}, remove it to get the newest, or set version to \"{own}\""),
        );
    }
    Ok(())
}

fn a_release_is_published(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let (Some((ami_type, version, release)), Some(None)) =
        (resolver.image_wanted(), &resolver.facts.stock_image)
    else {
        return Ok(());
    };
    if resolver.facts.release_is_withdrawn && release.is_some() {
        return Ok(());
    }
    if let Some(release) = release.filter(|_| resolver.draft.is_set("releaseVersion")) {
        // Another rule explains a release of another version.
        if ami_type
            .os()
            .parse_release(&release)
            .is_some_and(|parsed| parsed.kubernetes.is_none_or(|own| own == version))
        {
            let what =
                format!("AWS publishes no {ami_type} image of release {release} for Kubernetes {version}");
            problems.fail("releaseVersion", what, "Check the release, or pass its image as amiId");
        }
    } else if ami_type.versions().contains(&version) {
        let what = format!("AWS has published no {ami_type} image for Kubernetes {version}");
        problems.fail("version", what, "Use another version");
    }
    Ok(())
}

fn the_release_is_not_withdrawn(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let kept = resolver.retained()?.and_then(|retained| retained.release.as_ref());
    let Some(release) = kept.filter(|_| resolver.facts.release_is_withdrawn) else { return Ok(()) };
    if resolver.draft.is_set("releaseVersion") {
        let what = format!("is {release}, which AWS has withdrawn, so no new node could start");
        problems.fail("releaseVersion", what, "Remove it, or set it to the output latestReleaseVersion");
    } else {
        let what =
            format!("AWS has withdrawn the group's release {release}, so the new nodes get the newest");
        problems.warn(
            "releaseVersion",
            what,
            "To choose when that happens, update Windows groups every month",
        );
    }
    Ok(())
}

fn windows_needs_ipv4(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.os()? == OperatingSystem::Windows && resolver.cluster()?.ipv6 {
        let input = if resolver.draft.is_set("amiType") { "amiType" } else { "operatingSystem" };
        problems.fail(
            input,
            "Windows nodes cannot join an IPv6 cluster",
            "Use Linux nodes, or an IPv4 cluster",
        );
    }
    Ok(())
}
