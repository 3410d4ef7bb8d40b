//! Reading the documents that users write for a node, as the node's own programs do.
//!
//! An error gives the line and the parser's reason, and none of the text, which may be secret.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::Value as Json;
use serde_saphyr::DuplicateKeyPolicy;

use super::mime::{NODE_CONFIG, SHELL_SCRIPT};
use crate::cloud::{Cluster, UserData};
use crate::inputs::NodeadmOptions;

/// Far more than any configuration repeats, and few enough to refuse a runaway at once.
const MOST_ALIASED_VALUES: usize = 20_000;
const MOST_UNZIPPED_BYTES: u64 = 1 << 20;

/// The first document, which is all that nodeadm reads.
pub(crate) fn yaml(text: &str) -> Result<Json, String> {
    let mut options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    options.alias_limits.max_total_replayed_events = MOST_ALIASED_VALUES;
    let mut bytes = text.as_bytes();
    let first = serde_saphyr::read_with_options(&mut bytes, options).next();
    first.unwrap_or(Ok(Json::Null)).map_err(|error| error.without_snippet().to_string())
}

pub(crate) fn toml(text: &str) -> Result<Json, String> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} at line {}", error.message().trim_end(), before.split('\n').count())
    })
}

/// The text behind user data that is in base64, gzipped or not, as EC2's API and other tools have it.
pub(crate) fn decoded(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(String::from_iter(text.split_whitespace())).ok()?;
    let mut unzipped = String::new();
    match GzDecoder::new(&bytes[..]).take(MOST_UNZIPPED_BYTES).read_to_string(&mut unzipped) {
        Ok(length) if length > 0 => (length < MOST_UNZIPPED_BYTES as usize).then_some(unzipped),
        _ => String::from_utf8(bytes).ok().filter(|text| !text.is_empty()),
    }
}

/// The text of `user_data`, followed by that of each of its parts, which may be encoded in their turn.
pub(crate) fn unpacked(user_data: &UserData) -> Option<String> {
    let whole = decoded(&user_data.to_base64())?;
    let parts = parts(&whole).into_iter().map(|part| decoded(&part.content).unwrap_or(part.content));
    Some(parts.fold(whole, |all, part| all + "\n" + &part))
}

/// Whether `user_data` tells a node where the `cluster` is, and gives it another certificate authority.
pub(crate) fn has_another_authority(user_data: &UserData, cluster: &Cluster) -> bool {
    const CERTIFICATE_IN_BASE64: &str = "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t";
    let text = unpacked(user_data).unwrap_or_default();
    text.contains(&cluster.endpoint)
        && text.contains(CERTIFICATE_IN_BASE64)
        && !text.contains(&cluster.certificate_authority)
}

pub(crate) fn is_multipart(user_data: &str) -> bool {
    mailparse::parse_mail(user_data.as_bytes()).is_ok_and(|mail| !mail.subparts.is_empty())
}

/// By its looks. A script may well write one.
pub(crate) fn is_node_config(text: &str) -> bool {
    let starts_as_yaml = ["apiVersion:", "---"].iter().any(|start| text.trim_start().starts_with(start));
    let is_marked =
        ["#!", "#cloud-", "MIME-Version:", "Content-Type:"].iter().any(|mark| text.starts_with(mark));
    starts_as_yaml || (!is_marked && text.lines().any(|line| line.trim_end() == "kind: NodeConfig"))
}

/// The lines of a script that are not comments.
pub(crate) fn code(script: &str) -> impl Iterator<Item = &str> {
    script.lines().filter(|line| !line.trim_start().starts_with('#'))
}

/// The parts of an Amazon Linux node's whole user data, which is MIME or else one bare document.
pub(crate) fn parts(user_data: &str) -> Vec<NodeadmOptions> {
    let part = |part: &mailparse::ParsedMail| {
        Some(NodeadmOptions { content_type: part.ctype.mimetype.clone(), content: part.get_body().ok()? })
    };
    match mailparse::parse_mail(user_data.as_bytes()) {
        Ok(mail) if !mail.subparts.is_empty() => mail.subparts.iter().filter_map(part).collect(),
        _ => {
            vec![NodeadmOptions {
                content_type: if is_node_config(user_data) { NODE_CONFIG } else { SHELL_SCRIPT }.into(),
                content: user_data.into(),
            }]
        }
    }
}
