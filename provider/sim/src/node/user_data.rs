//! Unwrapping Linux user data into the scripts and configuration that a node would find in it.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::Value;

/// Stops a small archive from unpacking into all of memory.
const MAX_UNZIPPED: u64 = 4 << 20;
const NODE_CONFIG_TYPE: &str = "application/node.eks.aws";

/// The bytes as text, unzipped first if they are gzip.
pub(super) fn text(bytes: &[u8]) -> String {
    let mut unzipped = Vec::new();
    let is_gzip = GzDecoder::new(bytes).take(MAX_UNZIPPED).read_to_end(&mut unzipped).is_ok();
    String::from_utf8_lossy(if is_gzip && !bytes.is_empty() { &unzipped } else { bytes }).into_owned()
}

#[derive(Default)]
pub(super) struct Parts {
    /// The text of each NodeConfig, in order.
    node_configs: Vec<String>,
    /// Everything else, joined.
    pub scripts: String,
}

impl Parts {
    /// The top-level parts, if the bytes are a MIME multipart document.
    pub fn of_mime(bytes: &[u8]) -> Option<Self> {
        let mail = mailparse::parse_mail(bytes).ok()?;
        let has_version =
            mail.headers.iter().any(|header| header.get_key().eq_ignore_ascii_case("MIME-Version"));
        if !has_version || !mail.ctype.mimetype.starts_with("multipart/") || mail.subparts.is_empty() {
            return None;
        }
        let mut parts = Self::default();
        for part in &mail.subparts {
            let body = text(&part.get_body_raw().ok()?);
            if part.ctype.mimetype == NODE_CONFIG_TYPE {
                // nodeadm recognises base64 by content, whatever the headers say.
                let decoded = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>());
                parts.node_configs.push(decoded.map_or(body, |bytes| text(&bytes)));
            } else {
                parts.add_script(&body);
            }
        }
        Some(parts)
    }

    /// The parts of user data that EKS does not merge, which may also be one bare document.
    pub fn of_any(text: &str) -> Self {
        Self::of_mime(text.as_bytes()).unwrap_or_else(|| {
            let mut parts = Self::default();
            if text.starts_with('#') && !text.contains("\nkind: NodeConfig") {
                parts.add_script(text);
            } else {
                parts.node_configs.push(text.to_owned());
            }
            parts
        })
    }

    /// Adds a script, with any payload that it carries as base64 of gzip and unpacks itself.
    fn add_script(&mut self, script: &str) {
        const GZIP_IN_BASE64: &str = "H4sI";
        self.scripts.extend([script, "\n"]);
        for (start, _) in script.match_indices(GZIP_IN_BASE64).take(64) {
            let symbols = script[start..].chars().filter(|c| !matches!(c, '\n' | '\r'));
            let mut payload: String =
                symbols.take_while(|c| c.is_ascii_alphanumeric() || "+/".contains(*c)).collect();
            // gzip ignores what follows its stream, so the exact end need not be found.
            payload.push_str(&"A".repeat(4 - payload.len() % 4));
            self.scripts.extend([&text(&BASE64_STANDARD.decode(payload).unwrap_or_default()), "\n"]);
        }
    }

    /// The `spec` of all NodeConfigs, merged as nodeadm does it.
    pub fn node_spec(&self) -> Result<Value, String> {
        let mut spec = Value::Null;
        for document in &self.node_configs {
            let config: Value =
                serde_saphyr::from_str(document).map_err(|_| "A NodeConfig is not valid YAML")?;
            if config["apiVersion"] != "node.eks.aws/v1alpha1" || config["kind"] != "NodeConfig" {
                return Err("A NodeConfig lacks its apiVersion or kind".to_owned());
            }
            merge(&mut spec, "spec", &config["spec"]);
        }
        Ok(spec)
    }
}

fn merge(earlier: &mut Value, name: &str, later: &Value) {
    match (earlier, later) {
        (_, Value::Null) => {}
        (Value::Array(flags), Value::Array(more)) if name == "flags" => flags.extend_from_slice(more),
        (Value::Object(fields), Value::Object(more)) => {
            for (name, value) in more {
                merge(fields.entry(name).or_insert(Value::Null), name, value);
            }
        }
        (earlier, _) => *earlier = later.clone(),
    }
}
