//! Lists, which are all that we read. At most two pages of one are held at a time, so a large cluster takes little memory.

use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetScope, GROUP_LABEL, Node, NodeScope, Pod, PodScope, Replicas, Volume, Workload,
};
use futures::future::OptionFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;

use crate::client::{Kube, Request, escaped};
use crate::error::{Error, Result};
use crate::objects;
use crate::reply::Reply;

/// Kubernetes supports 150,000 pods in a cluster.
const MOST_OBJECTS: usize = 200_000;
const PAGE_SIZE: usize = 500;
const LONG_PAGE_BYTES: usize = 256 << 10;
/// A list's `kind` and `apiVersion`.
const LONGEST_PREAMBLE: usize = 200;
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
    /// The server tells this only of a list that has no selector.
    #[serde(default, rename = "remainingItemCount")]
    remaining: usize,
}

impl Kube {
    pub async fn nodes(&self, scope: NodeScope<'_>) -> Result<Vec<Node>> {
        let selectors = match scope {
            NodeScope::Cluster => String::new(),
            NodeScope::Named(name) => named(name),
            NodeScope::CordonedOutside(group) => {
                fields("spec.unschedulable=true") + &labels(&format!("{GROUP_LABEL}!={group}"))
            }
        };
        self.list::<objects::Node, _>("list nodes", &format!("/api/v1/nodes?{selectors}")).await
    }

    pub async fn pods(&self, scope: PodScope<'_>) -> Result<Vec<Pod>> {
        let path = match scope {
            PodScope::Cluster => "/api/v1/pods?".into(),
            PodScope::Labelled { namespace, labels: pairs } => {
                let pairs = Vec::from_iter(pairs.iter().map(|(key, value)| format!("{key}={value}")));
                let selector = if pairs.is_empty() { String::new() } else { labels(&pairs.join(",")) };
                format!("/api/v1{}/pods?{selector}", namespace.map(within).unwrap_or_default())
            }
            PodScope::Node(name) => format!("/api/v1/pods?{}", fields(&format!("spec.nodeName={name}"))),
        };
        self.list::<objects::Pod, _>("list pods", &path).await
    }

    pub async fn budgets(&self, scope: BudgetScope<'_>) -> Result<Vec<Budget>> {
        let (namespace, selector) = match scope {
            BudgetScope::Cluster => Default::default(),
            BudgetScope::Named { namespace, name } => (within(namespace), named(name)),
        };
        let path = format!("/apis/policy/v1{namespace}/poddisruptionbudgets?{selector}");
        self.list::<objects::Budget, _>("list disruption budgets", &path).await
    }

    /// The right to read controllers is optional, so a denial is an answer.
    pub async fn replicas(&self, Workload { namespace, name, kind }: &Workload) -> Result<Replicas> {
        let resource = match kind.as_str() {
            "Deployment" => "deployments",
            "StatefulSet" => "statefulsets",
            "ReplicaSet" => "replicasets",
            _ => return Ok(Replicas::Unknown),
        };
        let path = format!("/apis/apps/v1{}/{resource}?{}", within(namespace), named(name));
        let found = if_allowed(self.list::<objects::Controller, _>("list controllers", &path).await)?;
        Ok(found.map_or(Replicas::Unknown, |mut found| found.pop().unwrap_or(Replicas::Deleted)))
    }

    /// Each as the pod that it would make. The right to this list and the next is optional too.
    pub async fn daemon_sets(&self) -> Result<Option<Vec<Pod>>> {
        if_allowed(self.list::<objects::DaemonSet, _>("list DaemonSets", "/apis/apps/v1/daemonsets?").await)
    }

    pub async fn volumes(&self) -> Result<Option<Vec<Volume>>> {
        if_allowed(self.list::<objects::Volume, _>("list volumes", "/api/v1/persistentvolumes?").await)
    }

    /// `path` ends where another parameter can follow.
    async fn list<W, T>(&self, action: &'static str, path: &str) -> Result<Vec<T>>
    where
        W: DeserializeOwned + Into<T> + 'static,
        T: Send + 'static,
    {
        let (mut all, mut restarts) = (Vec::new(), 0);
        let mut reply = self.page(action, path, "").await?;
        loop {
            // The server offers to go on from a newer snapshot, but the two halves might then not agree.
            if reply.status == EXPIRED && restarts < MOST_RESTARTS {
                (all, restarts) = (Vec::new(), restarts + 1);
                reply = self.page(action, path, "").await?;
                continue;
            }
            let foreseen = foreseen_position(&reply);
            let following = OptionFuture::from(foreseen.as_ref().map(|next| self.page(action, path, next)));
            let (page, following) = tokio::join!(converted::<W, T>(reply), following);
            let (items, Position { next, remaining }) = page?;
            all.extend(items);
            if all.len().saturating_add(remaining) > MOST_OBJECTS {
                return Err(Error::TooMany { action, most: MOST_OBJECTS });
            }
            reply = match following {
                _ if next.is_empty() => return Ok(all),
                Some(following) if foreseen.as_ref() == Some(&next) => following?,
                _ => self.page(action, path, &next).await?,
            };
        }
    }

    async fn page(&self, action: &'static str, path: &str, position: &str) -> Result<Reply> {
        let parameter = if position.is_empty() { "" } else { "&continue=" };
        let path = format!("{path}limit={PAGE_SIZE}{parameter}{}", escaped(position));
        self.send_patiently(&Request::new(action, "GET", path)).await
    }
}

fn if_allowed<T>(listed: Result<T>) -> Result<Option<T>> {
    match listed {
        Err(Error::Refused { status: 403, .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn within(namespace: &str) -> String {
    format!("/namespaces/{}", escaped(namespace))
}

fn fields(selector: &str) -> String {
    format!("fieldSelector={}&", escaped(selector))
}

fn labels(selector: &str) -> String {
    format!("labelSelector={}&", escaped(selector))
}

/// Reads one object with the right to list, which we have anyway.
fn named(name: &str) -> String {
    fields(&format!("metadata.name={name}"))
}

/// The server writes it ahead of the items, so the next page can be on its way while those are decoded.
fn foreseen_position(reply: &Reply) -> Option<String> {
    const KEY: &[u8] = br#""metadata":"#;
    let start = reply.body.windows(KEY.len()).take(LONGEST_PREAMBLE).position(|bytes| bytes == KEY)?;
    let mut rest = serde_json::Deserializer::from_slice(reply.body.get(start + KEY.len()..)?);
    Position::deserialize(&mut rest)
        .ok()
        .map(|it| it.next)
        .filter(|next| reply.is_success() && !next.is_empty())
}

/// The items, and the position of the next page. A long one is decoded off the plugin's only worker thread.
async fn converted<W, T>(reply: Reply) -> Result<(Vec<T>, Position)>
where
    W: DeserializeOwned + Into<T> + 'static,
    T: Send + 'static,
{
    let (action, is_short) = (reply.action, reply.body.len() < LONG_PAGE_BYTES);
    let convert = move || {
        let Page::<W> { metadata, items } = reply.decoded()?;
        Ok((items.into_iter().flatten().map(W::into).collect(), metadata))
    };
    if is_short {
        return convert();
    }
    spawn_blocking(convert).await.map_err(|error| Error::NoAnswer { action, cause: error.to_string() })?
}
