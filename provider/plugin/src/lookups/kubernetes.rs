//! The way into a cluster's Kubernetes API, and what to do where there is none.

use std::sync::Arc;
use std::time::Duration;

use eksnodes_aws::Signer;
use eksnodes_kube::{Error, Kube, Right, Tokens};
use eksnodes_model::cloud::Cluster;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::Lookups;
use crate::failure::Failure;

const TIME_TO_NAME_THE_CALLER: Duration = Duration::from_secs(2);

pub struct Access {
    pub api: Kube,
    /// Why not, with the fix, if the caller may list but not patch or evict.
    pub cannot_drain: Option<String>,
}

struct Signed(Signer);

impl Tokens for Signed {
    fn token<'a>(&'a self, rejected: Option<&'a str>) -> BoxFuture<'a, Result<String, String>> {
        self.0.token(rejected).boxed()
    }
}

impl Lookups {
    /// Tried once a run. The error says in whole sentences why the API cannot be used, and the fix.
    pub async fn kubernetes(&self, cluster: &str) -> Result<Arc<Access>, String> {
        let unread = |source| sentence(Failure::Aws { step: "read the cluster", source });
        let Some(described) = self.cluster(cluster).await.map_err(unread)? else {
            return Err("EKS has no cluster of that name. Check clusterName and the region.".into());
        };
        self.memos
            .kubernetes
            .get(cluster.into(), self.enter(cluster, &described).map(Ok))
            .await
            .map_err(unread)?
    }

    async fn enter(&self, name: &str, cluster: &Cluster) -> Result<Arc<Access>, String> {
        let attempt = async {
            let tokens = Signed(self.aws.signer(name, self.kubernetes.role_arn.as_deref()));
            let proxy = self.kubernetes.proxy_url.as_deref();
            let api = Kube::new(&cluster.endpoint, &cluster.certificate_authority, proxy, tokens)?;
            api.missing_rights().await.map(|missing| (api, missing))
        };
        match attempt.await {
            Ok((api, missing)) if missing.is_empty() => Ok(Arc::new(Access { api, cannot_drain: None })),
            Ok((api, missing)) => {
                let reason = forbidden(&self.caller().await, &missing);
                if missing.iter().any(Right::is_to_read) {
                    return Err(reason);
                }
                Ok(Arc::new(Access { api, cannot_drain: Some(reason) }))
            }
            Err(error) if error.is_unrecognised() => Err(unrecognised(&self.caller().await)),
            Err(error) => Err(format!("{} {}", sentence(&error), advice(&error, cluster))),
        }
    }

    /// Who signs in to Kubernetes.
    async fn caller(&self) -> String {
        if let Some(role) = &self.kubernetes.role_arn {
            return role.clone();
        }
        let arn = tokio::time::timeout(TIME_TO_NAME_THE_CALLER, self.aws.caller()).await;
        arn.ok().and_then(Result::ok).unwrap_or_else(|| "the provider's IAM principal".into())
    }
}

fn unrecognised(caller: &str) -> String {
    // An access entry names the role, and never one of its sessions.
    let principal = if caller.contains(":assumed-role/") { "its role" } else { "it" };
    format!(
        "Kubernetes does not recognise {caller}. Give {principal} an access entry in the cluster (or a line in \
         aws-auth), or set kubernetes.roleArn to a role that has one. If there is one, check this machine's clock."
    )
}

fn forbidden(caller: &str, missing: &[Right]) -> String {
    format!(
        "Kubernetes does not allow {caller} to {}. Bind a ClusterRole that allows this to a group of its access \
         entry, or set kubernetes.roleArn to a role that may.",
        missing.iter().map(Right::to_string).collect::<Vec<_>>().join(" or ")
    )
}

fn advice(error: &Error, cluster: &Cluster) -> String {
    match error {
        Error::TimedOut { .. } | Error::NoAnswer { .. } => format!(
            "Its endpoint is {}, with endpointPublicAccess {} and publicAccessCidrs [{}]. Run from {}, or set \
             kubernetes.proxyUrl to a proxy there.",
            cluster.endpoint,
            cluster.public_endpoint,
            cluster.public_access_cidrs.join(", "),
            if cluster.public_endpoint { "an address in those ranges" } else { "inside the cluster's VPC" },
        ),
        Error::BadEndpoint | Error::BadAuthority(_) => {
            format!("The cluster is {}. Check what `aws eks describe-cluster` says of it.", cluster.status)
        }
        Error::BadProxy => "Write it in full, as in http://proxy.example:3128.".into(),
        Error::NoToken(_) => {
            "Check the AWS credentials, and that they may assume any kubernetes.roleArn.".into()
        }
        Error::Untrusted(_) => {
            "If a proxy inspects TLS, exempt the endpoint from it with NO_PROXY or kubernetes.proxyUrl."
                .into()
        }
        Error::Refused { .. } | Error::Illegible { .. } => {
            "Check the cluster's health, and run again.".into()
        }
    }
}

fn sentence(text: impl ToString) -> String {
    let text = text.to_string();
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
