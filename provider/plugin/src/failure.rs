//! Why an operation stopped, told with what to do next.

use std::fmt::{self, Display};
use std::time::Duration;

use eksnodes_model::change::forecast::Blockers;
use eksnodes_model::cloud::{Group, HealthIssue, TemplateRef};
use eksnodes_model::plan::drain::Fault;
use eksnodes_model::state::StateError;
use eksnodes_model::value::{Elapsed, Problem, Unknown};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("could not {step}: {}. {}", .source.to_string().trim_end_matches('.'), advice_on_call(source))]
    Aws { step: &'static str, source: eksnodes_aws::Error },
    #[error("could not create the group: {}.", .0.to_string().trim_end_matches('.'))]
    OverQuota(eksnodes_aws::Error),
    #[error(
        "it is in {home}, but the provider is set up for {here}. Point the provider back at {home}. If that changes \
         its configuration, run `pulumi up` next: a refresh or a destroy goes by the configuration in the state."
    )]
    Elsewhere { home: String, here: String },
    #[error(transparent)]
    Drain(#[from] eksnodes_drain::Stop),
    #[error("EKS update {id} failed{}", Issues(issues, blockers.as_ref()))]
    UpdateFailed { id: String, issues: Vec<HealthIssue>, blockers: Option<Blockers> },
    #[error(
        "EKS has ended update {id} with the status {status}, and the group is not as the program says. Look at the \
         update in the EKS console, and run again."
    )]
    UnknownEnding { id: String, status: String },
    #[error("it is {status}{}", Issues(issues, None))]
    Unhealthy { status: String, issues: Vec<HealthIssue> },
    #[error("cancelled while {0}. What EKS has started goes on, and the next run picks it up.")]
    Cancelled(&'static str),
    #[error(
        "timed out after {} while {phase}. EKS goes on, and the next run picks it up. To wait longer, set customTimeouts.",
        Elapsed(*after)
    )]
    TimedOut { phase: &'static str, after: Duration },
    #[error("it no longer exists. Run `pulumi refresh`, and then `pulumi up` to create it again.")]
    Vanished,
    #[error(
        "its launch template was deleted, and EKS cannot roll it to another. Run `pulumi up` to replace it."
    )]
    TemplateVanished,
    #[error(
        "version {} of launch template {}, which new versions are copied from, was deleted. If that is the \
         baseLaunchTemplate, name another. If the group was imported with it, run `pulumi state delete` on this \
         resource, and import the group again.",
        .0.version, .0.id
    )]
    SourceVanished(TemplateRef),
    #[error("Auto Scaling does not list its group {0} yet. Run `pulumi up` again.")]
    AutoScalingGroupUnlisted(String),
    #[error(
        "this group was not changed, since the rollout stopped when {0} failed. Fix that failure, then run \
         `pulumi up` to carry on."
    )]
    RolloutStopped(String),
    #[error("cancelled while waiting for its turn in the rollout. Its nodes were not disturbed.")]
    RolloutCancelled,
    #[error(
        "this group was not changed, since the rollout stopped when Pulumi deleted {0} and did not go on to create it. \
         Fix whatever else has failed in this run, then run `pulumi up` to carry on."
    )]
    RolloutAbandoned(String),
    #[error(
        "could not take a lock for the rollout: {0}. Point TMPDIR at a folder that this user can write to."
    )]
    Lock(#[from] std::io::Error),
    #[error("it was kept, since its replacement could not be created:\n{0}")]
    NoSuccessor(Box<Self>),
    #[error(
        "an input is still unknown, although this is not a preview. Deploy the resource that it comes from first."
    )]
    Unknown(#[from] Unknown),
    #[error(transparent)]
    State(#[from] StateError),
    /// Found before any write, and already worded for the user. Nothing matches on it but [`Failure::about`].
    #[error("{0}")]
    Refused(String),
}

impl Failure {
    pub fn unhealthy(group: &Group) -> Self {
        Self::Unhealthy { status: group.status_word().into(), issues: group.issues.clone() }
    }

    /// EKS refused because another update of the group was running.
    pub fn is_collision(&self) -> bool {
        matches!(self, Self::Aws { source, .. } if source.is_in_use())
    }

    /// The message, with the group that it is about.
    pub fn about(&self, group: impl Display) -> String {
        match self {
            Self::Refused(message) => message.clone(),
            _ => format!("node group {group}: {self}"),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem.to_string())
    }
}

impl From<Failure> for eksnodes_rpc::Error {
    fn from(failure: Failure) -> Self {
        Self::Plain(failure.to_string())
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let is_passing = matches!(&failure, Failure::Aws { source, .. }
            if source.is_transient() || source.is_in_use() || source.is_scaling());
        Self { is_passing, ..Self::lasting(failure) }
    }
}

pub fn kube_fault(error: eksnodes_kube::Error) -> Fault {
    let message = format!("{}.", error.to_string().trim_end_matches('.'));
    Fault { message, is_passing: error.is_passing(), retry_after: error.retry_after() }
}

/// Says what an AWS call was for.
pub trait Trying<T> {
    fn trying(self, step: &'static str) -> Result<T, Failure>;
}

impl<T> Trying<T> for eksnodes_aws::Result<T> {
    fn trying(self, step: &'static str) -> Result<T, Failure> {
        self.map_err(|source| Failure::Aws { step, source })
    }
}

fn advice_on_call(error: &eksnodes_aws::Error) -> &'static str {
    match error {
        eksnodes_aws::Error::NoRegion => "Run `pulumi config set eksnodes:region`, or set AWS_REGION.",
        eksnodes_aws::Error::NewVersion(_) => "Upgrade the plugin and the SDK.",
        eksnodes_aws::Error::NoAnswer { .. } => {
            "Check the credentials, the network and endpointUrl, and run again."
        }
        eksnodes_aws::Error::BadCaBundle { .. } => "Correct AWS_CA_BUNDLE, or ca_bundle in the profile.",
        _ if error.may_be_a_new_role() => {
            "Check that the node role exists, trusts EC2 and has the worker node policies. If this program attaches them, add the attachments to the group's dependsOn."
        }
        _ if error.is_about_the_release() => {
            "No node was disturbed. Along with this edit, set version and releaseVersion to what EKS allows, or set followLatestRelease."
        }
        _ if error.is_about_a_new_groups_version() => {
            "Set version to the cluster's, and releaseVersion to one of that version or to none. For an edit that can roll the nodes, rollStrategy Rolling needs no new group."
        }
        _ if error.is_about_metadata_tags() => {
            "This account seems to turn instance metadata tags on by default. Set launchTemplatePolicy to Always, for a template that turns them off."
        }
        _ if error.is_unauthenticated() => "Renew the AWS credentials, and run again.",
        _ if error.is_denied() => "Allow that action to the provider's credentials, and run again.",
        _ if error.is_transient() => "This is usually temporary. Repeat the command, or raise maxRetries.",
        _ if error.is_scaling() => "Wait until Auto Scaling has finished with the group, and run again.",
        _ if error.is_in_use() => "Wait until EKS has finished with the group, and run again.",
        _ => "Fix the problem above, and run again.",
    }
}

/// With the budgets that block evictions, if those are known.
struct Issues<'a>(&'a [HealthIssue], Option<&'a Blockers>);

impl Display for Issues<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str(
                ", and EKS gives no reason. Look at the group in the EKS console, and run again.",
            );
        }
        f.write_str(":")?;
        for issue in self.0 {
            write!(f, "\n  {}: {}", issue.code, issue.message)?;
            if !issue.resource_ids.is_empty() {
                write!(f, " ({})", issue.resource_ids.join(", "))?;
            }
            write!(f, "\n  {}", advice_on_issue(issue, self.1))?;
        }
        Ok(())
    }
}

fn advice_on_issue(issue: &HealthIssue, blockers: Option<&Blockers>) -> String {
    let told = blockers.and_then(Blockers::told).unwrap_or_default();
    let first = |fallback| issue.resource_ids.first().map_or(fallback, String::as_str);
    match issue.code.as_str() {
        _ if issue.message.contains("service-linked role") => {
            "EKS makes that role for an account's first node group, and cannot always use it at once. Run `pulumi up` \
             again, which replaces the failed group."
                .into()
        }
        "PodEvictionFailure" if !told.is_empty() && blockers.is_some_and(Blockers::await_pods) => format!(
            "In Kubernetes, {told}. Make room for that pod, or fix what keeps it from being Ready, and run again."
        ),
        "PodEvictionFailure" if !told.is_empty() => format!(
            "In Kubernetes, {told}. Loosen the budget or add Ready replicas, and run again. With forceUpdateVersion, \
             EKS terminates such nodes with their pods."
        ),
        "PodEvictionFailure" => format!(
            "Find the pod that would not leave with `kubectl get pods -A --field-selector spec.nodeName={}` and \
             `kubectl get pdb -A`, and run again. With forceUpdateVersion, EKS terminates such nodes with their pods.",
            first("NODE")
        ),
        "NodeCreationFailure" => format!(
            "Read the boot log with `aws ec2 get-console-output --instance-id {}`, and check the node role's \
             policies, the subnets' routes and the user data.",
            first("INSTANCE")
        ),
        "Ec2SecurityGroupDeletionFailure" => {
            format!(
                "Remove the rules and network interfaces that still use {}, and run again.",
                first("the group")
            )
        }
        "AsgInstanceLaunchFailures" | "InstanceLimitExceeded" => {
            "Check the account's vCPU quota and the KMS key's policy, or add instance types or subnets."
                .into()
        }
        "InsufficientFreeAddresses" => "Free addresses in the subnets, or use larger ones.".into(),
        _ => "Fix the problem above, and run again.".into(),
    }
}
