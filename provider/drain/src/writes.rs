//! Writes that outlive whoever was waiting for them.
//!
//! Ctrl-C drops a step wherever it is. A server may still carry out a write whose caller has gone, and so undo
//! a clean-up that came in between. So the requests are kept here, where the clean-up can wait for their answers.

use std::sync::Arc;

use eksnodes_model::cloud::kubernetes::{Eviction, NodePatch, PodRef};
use eksnodes_model::plan::drain::Fault;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::Mutex;

use crate::backend::Backend;

pub(crate) const CALLS_AT_ONCE: usize = 16;

pub(crate) struct UnderWay<'a, A>(Arc<Mutex<FuturesUnordered<BoxFuture<'a, A>>>>);

pub(crate) type AwsWrites<'a> = UnderWay<'a, Result<(), Fault>>;
pub(crate) type KubeWrites<'a> = UnderWay<'a, Answer>;

pub(crate) enum Answer {
    Patch(NodePatch, Result<(), Fault>),
    Eviction(PodRef, Result<Eviction, Fault>),
}

impl<A> Default for UnderWay<'_, A> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<'a, A> UnderWay<'a, A> {
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    /// Makes every call, whatever becomes of the others, after those that were left under way.
    async fn make(&self, calls: Vec<BoxFuture<'a, A>>) -> Vec<A> {
        let (mut under_way, mut answers) = (self.0.lock().await, Vec::new());
        while under_way.next().await.is_some() {}
        for call in calls {
            if under_way.len() >= CALLS_AT_ONCE {
                answers.extend(under_way.next().await);
            }
            under_way.push(call);
        }
        answers.extend(under_way.by_ref().collect::<Vec<_>>().await);
        answers
    }

    pub async fn finish(&self) {
        self.make(vec![]).await;
    }
}

impl<'a> AwsWrites<'a> {
    pub async fn call(&self, call: impl Future<Output = Result<(), Fault>> + Send + 'a) -> Result<(), Fault> {
        self.make(vec![call.boxed()]).await.into_iter().collect()
    }
}

impl<'a> KubeWrites<'a> {
    pub async fn patch<B: Backend + 'a>(&self, backend: &B, patches: Vec<NodePatch>) -> Vec<Answer> {
        let call = |patch: NodePatch| {
            let backend = backend.clone();
            async move { Answer::Patch(patch.clone(), backend.patch(&patch).await) }.boxed()
        };
        self.make(Vec::from_iter(patches.into_iter().map(call))).await
    }

    /// Gives the first fault, if there is any.
    pub async fn patch_all<B: Backend + 'a>(
        &self,
        backend: &B,
        patches: Vec<NodePatch>,
    ) -> Result<(), Fault> {
        self.patch(backend, patches).await.into_iter().try_for_each(|answer| match answer {
            Answer::Patch(_, outcome) => outcome,
            Answer::Eviction(..) => Ok(()),
        })
    }

    pub async fn evict<B: Backend + 'a>(&self, backend: &B, pods: Vec<PodRef>) -> Vec<Answer> {
        let call = |pod: PodRef| {
            let backend = backend.clone();
            async move { Answer::Eviction(pod.clone(), backend.evict(&pod).await) }.boxed()
        };
        self.make(Vec::from_iter(pods.into_iter().map(call))).await
    }
}
