//! The way into a cluster's Kubernetes API, and why there is none. Only a success is remembered.

use std::sync::Arc;
use std::time::Duration;

use eksnodes_aws::Signer;
use eksnodes_kube::{Error, Kube, Right, Tokens};
use eksnodes_model::cloud::Cluster;
use eksnodes_model::plan::drain::Fault;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::Lookups;
use crate::failure::{Trying, kube_fault};

const TIME_TO_NAME_THE_CALLER: Duration = Duration::from_secs(2);

/// It may list.
#[derive(Clone)]
pub struct Access {
    pub api: Arc<Kube>,
    /// Why not, with the fix, if it may not patch or evict.
    cannot_drain: Option<Fault>,
}

struct Signed(Signer);

impl Tokens for Signed {
    fn token<'a>(&'a self, rejected: Option<&'a str>) -> BoxFuture<'a, Result<String, String>> {
        self.0.token(rejected).boxed()
    }
}

impl Lookups {
    /// One attempt, which all who ask meanwhile share. A fault says in whole sentences why it failed, and the fix.
    pub async fn kubernetes(&self, cluster: &str) -> Result<Access, Fault> {
        self.memos.kubernetes.get(cluster.into(), self.enter(cluster)).await
    }

    pub async fn right_to_drain(&self, cluster: &str) -> Result<(), Fault> {
        let Some(fault) = self.kubernetes(cluster).await?.cannot_drain else { return Ok(()) };
        self.memos.kubernetes.forget(&cluster.into());
        Err(fault)
    }

    async fn enter(&self, name: &str) -> Result<Access, Fault> {
        let unread = |fault: Fault| Fault { message: sentence(&fault.message), ..fault };
        let cluster = self.cluster(name).await.trying("read the cluster").map_err(|it| unread(it.into()))?;
        let cluster = cluster
            .ok_or(Fault::lasting("EKS has no cluster of that name. Check clusterName and the region."))?;
        let attempt = async {
            let tokens = Signed(self.aws.signer(name, self.kubernetes.role_arn.as_deref()));
            let proxy = self.kubernetes.proxy_url.as_deref();
            let api = Kube::new(&cluster.endpoint, &cluster.certificate_authority, proxy, tokens)?;
            api.missing_rights().await.map(|missing| (Arc::new(api), missing))
        };
        match attempt.await {
            Ok((api, missing)) if missing.is_empty() => Ok(Access { api, cannot_drain: None }),
            Ok((api, missing)) => {
                // This very run may be about to bind the role.
                let fault = Fault::passing(forbidden(&self.caller().await, &missing));
                match missing.iter().any(Right::is_to_read) {
                    true => Err(fault),
                    false => Ok(Access { api, cannot_drain: Some(fault) }),
                }
            }
            Err(error) if error.is_unrecognised() => Err(Fault::passing(unrecognised(&self.caller().await))),
            Err(error) => {
                let message = format!("{} {}", sentence(&error), advice(&error, &cluster));
                Err(Fault { message, ..kube_fault(error) })
            }
        }
    }

    /// Who signs in to Kubernetes.
    async fn caller(&self) -> String {
        if let Some(role) = &self.kubernetes.role_arn {
            return role.clone();
        }
        let arn =
            tokio::time::timeout(TIME_TO_NAME_THE_CALLER, self.memos.caller.get((), self.aws.caller())).await;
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
        Error::Refused { .. } | Error::Illegible { .. } | Error::TooMany { .. } => {
            "Check the cluster's health, and run again.".into()
        }
    }
}

fn sentence(text: impl ToString) -> String {
    let text = text.to_string();
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
