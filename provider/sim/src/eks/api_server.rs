//! Where a cluster's Kubernetes API is said to be.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::ids::Ids;
use crate::seed;

/// What `DescribeCluster` says of a cluster's API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiServer {
    pub endpoint: String,
    /// PEM, in base64.
    pub certificate_authority: String,
}

impl ApiServer {
    pub fn new(endpoint: &str, authority_pem: &str) -> Self {
        Self { endpoint: endpoint.to_owned(), certificate_authority: BASE64_STANDARD.encode(authority_pem) }
    }

    /// A host under `.invalid`, and an authority that is no certificate. The user data of groups that were
    /// recorded at 0.1.0 holds these.
    pub fn invalid(cluster: &str) -> Self {
        let host = Ids::seeded_by(cluster).uuid().replace('-', "").to_uppercase();
        let mut ids = Ids::seeded_by(cluster);
        let body: String = (0..32).map(|_| ids.uuid().replace('-', "") + "\n").collect();
        Self::new(
            &format!("https://{host}.gr7.{}.eks.invalid", seed::REGION),
            &format!("-----BEGIN CERTIFICATE-----\n{body}-----END CERTIFICATE-----\n"),
        )
    }
}

/// Nothing can listen on port 0, so every connection is refused. The certificate is real, and its key was
/// thrown away. Both are the same on every run, since they end up in user data.
impl Default for ApiServer {
    fn default() -> Self {
        Self::new("https://127.0.0.1:0", include_str!("authority.pem"))
    }
}
