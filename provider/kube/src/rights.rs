//! What the caller may do. Anyone whom the server recognises may ask.

use std::fmt;

use serde::Deserialize;
use serde_json::json;

use crate::client::{Kube, Request};
use crate::connector::CONNECT_LIMIT;
use crate::error::Result;

/// A verb on a resource, across the cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Right {
    verb: &'static str,
    group: &'static str,
    resource: &'static str,
}

impl Right {
    const ALL: [Self; 5] = [
        Self { verb: "list", group: "", resource: "nodes" },
        Self { verb: "list", group: "", resource: "pods" },
        Self { verb: "list", group: "policy", resource: "poddisruptionbudgets" },
        Self { verb: "patch", group: "", resource: "nodes" },
        Self { verb: "create", group: "", resource: "pods/eviction" },
    ];

    pub fn is_to_read(&self) -> bool {
        self.verb == "list"
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)
    }
}

#[derive(Deserialize)]
struct Review {
    status: Verdict,
}

#[derive(Deserialize)]
struct Verdict {
    allowed: bool,
}

impl Kube {
    /// Those that this crate's requests need, and the caller lacks. A silent server is soon given up on.
    pub async fn missing_rights(&self) -> Result<Vec<Right>> {
        // The first goes alone: it opens the connection, and meets a refusal of the token only once.
        let [first, rest @ ..] = Right::ALL;
        let first = self.unless_granted(first).await?;
        let rest = futures::future::try_join_all(rest.map(|right| self.unless_granted(right))).await?;
        Ok([first].into_iter().chain(rest).flatten().collect())
    }

    async fn unless_granted(&self, right: Right) -> Result<Option<Right>> {
        let (resource, subresource) = right.resource.split_once('/').unwrap_or((right.resource, ""));
        let body = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes":
                {"verb": right.verb, "group": right.group, "resource": resource, "subresource": subresource}},
        });
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews".into();
        let request = Request { limit: CONNECT_LIMIT, ..Request::new("review access", "POST", path) };
        let review: Review = self.send_patiently(&request.with_body(body)).await?.decoded()?;
        Ok((!review.status.allowed).then_some(right))
    }
}
