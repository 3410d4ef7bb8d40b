//! The record of what IAM principals asked of the API server, from its audit log.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};

use serde_json::Value;

use super::ControlPlane;
use super::api::text;
use super::programs::AUDIT_LOG;

/// One request to the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubeCall {
    /// The caller's ARN. Empty if it was not recognised.
    pub user: String,
    /// As RBAC names it, such as `list` or `patch`.
    pub verb: String,
    /// As RBAC names it, such as `nodes` or `pods/eviction`.
    pub resource: String,
    /// `NAMESPACE/NAME` or `NAME`. Empty for a list.
    pub name: String,
    /// With its query.
    pub uri: String,
    pub body: Value,
    pub status: u64,
    /// How many objects a list gave to a member of [`ControlPlane::METERED`].
    pub objects: usize,
}

impl KubeCall {
    /// An access review is posted, but changes nothing.
    pub fn is_write(&self) -> bool {
        !matches!(&*self.verb, "get" | "list" | "watch") && !self.resource.ends_with("reviews")
    }

    fn of(mut event: Value) -> Self {
        let joined = |first: &str, second: &str| {
            let parts = [first, second].map(|key| event["objectRef"][key].as_str());
            parts.into_iter().flatten().collect::<Vec<_>>().join("/")
        };
        Self {
            user: text(&event["user"]["username"]),
            verb: text(&event["verb"]),
            resource: joined("resource", "subresource"),
            name: joined("namespace", "name"),
            uri: text(&event["requestURI"]),
            status: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            objects: event["responseObject"]["items"].as_array().map_or(0, Vec::len),
            body: event["requestObject"].take(),
        }
    }
}

impl ControlPlane {
    /// The requests that have ended since the journal was last cleared, but for the administrator's.
    pub fn journal(&self) -> io::Result<Vec<KubeCall>> {
        let (mut file, mut log) = (File::open(self.programs.file(AUDIT_LOG))?, String::new());
        file.seek(SeekFrom::Start(self.plane.state().journal_start))?;
        file.read_to_string(&mut log)?;
        // The last line may be half written.
        Ok(log.lines().filter_map(|line| line.parse().ok()).map(KubeCall::of).collect())
    }

    /// The journal's writes, refused ones included.
    pub fn writes(&self) -> io::Result<Vec<KubeCall>> {
        Ok(self.journal()?.into_iter().filter(KubeCall::is_write).collect())
    }

    pub fn clear_journal(&self) -> io::Result<()> {
        self.plane.state().journal_start = fs::metadata(self.programs.file(AUDIT_LOG))?.len();
        Ok(())
    }
}
