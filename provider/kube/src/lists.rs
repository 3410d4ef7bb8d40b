//! The three lists. Each page is converted and dropped before the next, so a large cluster takes little memory.

use eksnodes_model::cloud::kubernetes::{Budget, Budgets, Node, Pod, PodScope};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::client::{Kube, Request, escaped};
use crate::error::Result;
use crate::objects;

const PAGE_SIZE: usize = 500;
const MOST_RESTARTS: usize = 2;
const EXPIRED: u16 = 410;

/// Both fields are required: some other object must not pass for an empty list.
#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
struct Page<T> {
    metadata: Position,
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<T>>,
}

#[derive(Deserialize)]
struct Position {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Kube {
    pub async fn nodes(&self) -> Result<Vec<Node>> {
        self.list::<objects::Node, _>("list nodes", "/api/v1/nodes?").await
    }

    pub async fn pods(&self, scope: PodScope<'_>) -> Result<Vec<Pod>> {
        let path = match scope {
            PodScope::Cluster => "/api/v1/pods?".into(),
            PodScope::Namespace(name) => format!("/api/v1/namespaces/{}/pods?", escaped(name)),
            PodScope::Node(name) => format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{}&", escaped(name)),
        };
        self.list::<objects::Pod, _>("list pods", &path).await
    }

    pub async fn budgets(&self) -> Result<Budgets> {
        let path = "/apis/policy/v1/poddisruptionbudgets?";
        self.list::<objects::Budget, Budget>("list disruption budgets", path).await.map(Budgets::from_iter)
    }

    /// `path` ends where another parameter can follow.
    async fn list<W: DeserializeOwned + Into<T>, T>(
        &self,
        action: &'static str,
        path: &str,
    ) -> Result<Vec<T>> {
        let (mut all, mut position, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            let request = Request::new(action, "GET", format!("{path}limit={PAGE_SIZE}{position}"));
            let reply = self.send_patiently(&request).await?;
            // The server offers to go on from a newer snapshot, but the two halves might then not agree.
            if reply.status == EXPIRED && restarts < MOST_RESTARTS {
                (all, position, restarts) = (Vec::new(), String::new(), restarts + 1);
                continue;
            }
            let page: Page<W> = reply.decoded()?;
            all.extend(page.items.into_iter().flatten().map(W::into));
            if page.metadata.next.is_empty() {
                return Ok(all);
            }
            position = format!("&continue={}", escaped(&page.metadata.next));
        }
    }
}
