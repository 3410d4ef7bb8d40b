//! A client for each service.

use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_sdk_eks::config::SharedCredentialsProvider;
use aws_sdk_eks::config::interceptors::InterceptorContext;
use aws_sdk_eks::config::retry::{ClassifyRetry, RetryAction, RetryPartition, TokenBucket};
use eksnodes_model::PACKAGE;
use eksnodes_model::config::Config;

use crate::error::{During, Error, Result, is_throttling, present};
use crate::integrity::Whole;
use crate::service::Service;
use crate::settings::{self, assume_role, sts};
use crate::transport::Paced;

/// The services behind a node group, in one region and one account.
pub struct Aws {
    region: String,
    pub(crate) autoscaling: Service<aws_sdk_autoscaling::Client>,
    pub(crate) ec2: Service<aws_sdk_ec2::Client>,
    pub(crate) eks: Service<aws_sdk_eks::Client>,
    pub(crate) ssm: Service<aws_sdk_ssm::Client>,
    sts: aws_sdk_sts::Client,
    pub(crate) credentials: Option<SharedCredentialsProvider>,
}

/// A builder for one service's settings. The SDK's retry budget is lifted: many groups are
/// throttled at once, and `maxRetries` is to hold for each.
macro_rules! settings {
    ($service:ident, $shared:expr, $whole:expr) => {{
        let paced = Paced::new($shared.http_client().ok_or(Error::NoHttpClient)?);
        $service::config::Builder::from($shared)
            .http_client(paced.clone())
            .interceptor(paced)
            .interceptor($whole)
            .retry_partition(RetryPartition::custom(PACKAGE).token_bucket(TokenBucket::unlimited()).build())
    }};
}

impl Aws {
    /// Makes no call. Credentials are fetched when the first one needs them.
    pub async fn new(config: &Config, spare_region: Option<&str>) -> Result<Self> {
        let shared = &settings::load(config, spare_region).await?;
        let autoscaling = settings!(aws_sdk_autoscaling, shared, Whole::Xml);
        let ec2 = settings!(aws_sdk_ec2, shared, Whole::Xml);
        let eks = settings!(aws_sdk_eks, shared, Whole::Json).retry_classifier(DisguisedThrottling);
        let ssm = settings!(aws_sdk_ssm, shared, Whole::Json);
        Ok(Self {
            region: shared.region().ok_or(Error::NoRegion)?.to_string(),
            autoscaling: Service::new(aws_sdk_autoscaling::Client::from_conf(autoscaling.build())),
            ec2: Service::new(aws_sdk_ec2::Client::from_conf(ec2.build())),
            eks: Service::new(aws_sdk_eks::Client::from_conf(eks.build())),
            ssm: Service::new(aws_sdk_ssm::Client::from_conf(ssm.build())),
            sts: sts(shared),
            credentials: shared.credentials_provider(),
        })
    }

    pub fn region(&self) -> &str {
        &self.region
    }

    pub async fn account(&self) -> Result<String> {
        const CALL: &str = "sts:GetCallerIdentity";
        present(self.sts.get_caller_identity().send().await.during(CALL)?.account, CALL, "account")
    }

    /// The ARN that the provider's calls are made as.
    pub async fn caller(&self) -> Result<String> {
        const CALL: &str = "sts:GetCallerIdentity";
        present(self.sts.get_caller_identity().send().await.during(CALL)?.arn, CALL, "ARN")
    }

    /// Assumes `role` with the provider's credentials, each time that it is asked.
    pub(crate) fn credentials_of(&self, role: &str) -> SharedCredentialsProvider {
        let request = self.sts.assume_role().role_arn(role).role_session_name(PACKAGE);
        SharedCredentialsProvider::new(provide_credentials_fn(move || assume_role(request.clone())))
    }
}

#[derive(Debug)]
struct DisguisedThrottling;

impl ClassifyRetry for DisguisedThrottling {
    fn classify_retry(&self, context: &InterceptorContext) -> RetryAction {
        let throttled = context.response().is_some_and(is_throttling);
        if throttled { RetryAction::throttling_error() } else { RetryAction::NoActionIndicated }
    }

    fn name(&self) -> &'static str {
        "EKS throttling as HTTP 400"
    }
}
