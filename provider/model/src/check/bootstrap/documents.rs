//! Rules for whole documents: `userData`, and the parts in `nodeadmExtraOptions`.

use crate::check::Rule;
use crate::eks::ami::OperatingSystem::AL2023;
use crate::inputs::NodeadmOptions;
use crate::resolve::Resolver;
use crate::user_data::mime;
use crate::value::words::slip_for;
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] = &[content_types, node_configs_are_read, own_mime];

const CONTENT_TYPES: [&str; 15] = [
    mime::NODE_CONFIG,
    mime::SHELL_SCRIPT,
    "text/cloud-boothook",
    "text/cloud-config",
    "text/cloud-config-archive",
    "text/cloud-config-jsonp",
    "text/jinja2",
    "text/part-handler",
    "text/plain",
    "text/x-include-once-url",
    "text/x-include-url",
    "text/x-not-multipart",
    "text/x-shellscript-per-boot",
    "text/x-shellscript-per-instance",
    "text/x-shellscript-per-once",
];
const PARAMETER_FIX: &str = "Write each parameter as name=value, as in text/x-shellscript; charset=utf-8";

/// nodeadm gives up on all of the user data for one header that it cannot parse.
fn has_bad_parameter(content_type: &str) -> bool {
    let is_pair =
        |text: &str| text.split_once('=').is_some_and(|(name, value)| !name.is_empty() && !value.is_empty());
    content_type.trim_end().split_terminator(';').skip(1).any(|parameter| !is_pair(parameter.trim()))
}

fn content_types(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, part) in resolver.draft.items::<NodeadmOptions>("nodeadmExtraOptions") {
        let (path, kind) = (path.key("contentType"), mime::base_type(&part.content_type));
        let is_well_formed = part.content_type.chars().all(|c| matches!(c, ' '..='~'))
            && matches!(kind.split('/').collect::<Vec<_>>()[..], [major, minor] if major != "multipart" && !major.is_empty() && !minor.is_empty())
            && kind.chars().all(|c| c.is_ascii_alphanumeric() || "/-.+_".contains(c));
        let meant = slip_for(&kind, CONTENT_TYPES.into_iter())
            .or(part.content.contains("kind: NodeConfig").then_some(mime::NODE_CONFIG));
        if is_well_formed && has_bad_parameter(&part.content_type) {
            problems.fail(path, "has a parameter that nodeadm cannot parse", PARAMETER_FIX);
        } else if !is_well_formed || !CONTENT_TYPES.contains(&&*kind) {
            // A part handler can teach cloud-init another type.
            let report = if is_well_formed && meant.is_none() { Problems::warn } else { Problems::fail };
            report(
                problems,
                path,
                "is not a type that a node reads",
                format!("Did you mean {}?", meant.unwrap_or(mime::SHELL_SCRIPT)),
            );
        }
    }
    Ok(())
}

/// nodeadm tells a part's kind by its header. A type that no program reads has its own message.
fn node_configs_are_read(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let extra = resolver.draft.items::<NodeadmOptions>("nodeadmExtraOptions").into_iter();
    let extra = extra.filter(|(_, part)| CONTENT_TYPES.contains(&&*mime::base_type(&part.content_type)));
    let own = resolver.parts_of_own_user_data().into_iter().map(|part| ("userData".into(), part));
    for (path, part) in extra.chain(own) {
        if !part.is_node_config()
            && part.content.trim_start_matches(['-', ' ', '\r', '\n']).starts_with("apiVersion: node.eks.aws")
            && resolver.os()? == AL2023
        {
            let fix = format!("Give that part the Content-Type {}", mime::NODE_CONFIG);
            problems.fail(path, "has a NodeConfig in a part that nodeadm does not read", fix);
        }
    }
    Ok(())
}

fn own_mime(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let is_mime =
        |text: &String| ["MIME-Version:", "Content-Type:"].iter().any(|header| text.starts_with(header));
    let Some(text) = resolver.own_user_data()?.filter(is_mime) else { return Ok(()) };
    let first_boundary = text.lines().find(|line| line.trim_start().starts_with("--"));
    if first_boundary.is_some_and(|line| !line.starts_with("--")) {
        problems.fail(
            "userData",
            "is a MIME document with indented lines, so the node would not find its parts",
            "Remove the indentation from each header and boundary line",
        );
    }
    if !text.is_ascii() {
        problems.warn(
            "userData",
            "is MIME with characters outside ASCII, which cloud-init corrupts",
            "Encode those parts in base64",
        );
    }
    if text.lines().filter_map(|line| line.strip_prefix("Content-Type:")).any(has_bad_parameter)
        && resolver.os()? == AL2023
    {
        problems.fail(
            "userData",
            "has a Content-Type with a parameter that nodeadm cannot parse",
            PARAMETER_FIX,
        );
    }
    Ok(())
}
