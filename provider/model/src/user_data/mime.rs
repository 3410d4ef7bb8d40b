//! The MIME envelope that cloud-init and nodeadm read, and that EKS merges its own parts into.
//!
//! It is all ASCII: cloud-init corrupts anything else, whatever the charset says.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::pack::{self, Packing};
use super::text::{self, wrapped};

pub(crate) const NODE_CONFIG: &str = "application/node.eks.aws";
pub(crate) const SHELL_SCRIPT: &str = "text/x-shellscript";

const BOUNDARY: &str = "EKSNODES";

/// Parts have no file names: cloud-init runs scripts in the order of those, and ours must come
/// before EKS's.
pub(super) struct Part {
    pub content_type: String,
    pub text: String,
}

impl Part {
    pub(super) fn new(content_type: &str, text: String) -> Self {
        Self { content_type: content_type.into(), text }
    }

    fn render(&self, packing: Packing) -> String {
        let header = format!("Content-Type: {}\n", self.content_type);
        let as_is = |text: &str| travels_as_is(text).then(|| format!("{header}\n{text}"));
        let encoded = |bytes: &[u8]| {
            format!(
                "{header}Content-Transfer-Encoding: base64\n\n{}",
                wrapped(&BASE64_STANDARD.encode(bytes))
            )
        };
        let kind = base_type(&self.content_type);
        let script = kind.starts_with(SHELL_SCRIPT).then(|| text::executable(&self.text));
        let plain = as_is(script.as_ref().unwrap_or(&self.text));
        if let (Some(plain), Packing::Plain) = (&plain, packing) {
            return plain.clone();
        }
        let packed = if let Some(script) = script {
            format!("{header}\n{}", pack::self_extracting(&script, packing))
        } else if kind == NODE_CONFIG && packing == Packing::Dense {
            // nodeadm detects gzip by content. That EKS passes it on is not documented, so it is the last resort.
            encoded(&pack::gzip(self.text.as_bytes()))
        } else {
            encoded(self.text.as_bytes())
        };
        plain.filter(|plain| plain.len() <= packed.len()).unwrap_or(packed)
    }
}

/// `None` if there are no parts.
pub(super) fn document(parts: &[Part], packing: Packing) -> Option<String> {
    let body: String = parts.iter().map(|part| format!("--{BOUNDARY}\n{}\n", part.render(packing))).collect();
    (!parts.is_empty()).then(|| {
        format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{BOUNDARY}\"\n\n{body}--{BOUNDARY}--\n")
    })
}

/// A content type without its parameters.
pub(crate) fn base_type(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// EKS picks the boundary of the merged document, so any line could be one that starts like one.
fn travels_as_is(text: &str) -> bool {
    let is_safe = |line: &str| !line.starts_with("--") || line == "---";
    text.chars().all(|c| matches!(c, '\n' | '\t' | ' '..='~')) && text.lines().all(is_safe)
}
