//! Credentials, region, endpoint and retries.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_eks::config::interceptors::InterceptorContext;
use aws_sdk_eks::config::retry::{ClassifyRetry, RetryAction, RetryPartition, TokenBucket};
use aws_sdk_eks::config::{Credentials, SharedCredentialsProvider, StalledStreamProtectionConfig};
use aws_sdk_sts::operation::assume_role::builders::AssumeRoleFluentBuilder;
use eksnodes_model::PACKAGE;
use eksnodes_model::config::Config;

use crate::error::{During, Error, Result, is_throttling, present};
use crate::integrity::Whole;
use crate::transport::{Paced, sdk_http_client};

const DEFAULT_MAX_RETRIES: u32 = 10;
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// The services behind a node group, in one region and one account.
pub struct Aws {
    region: String,
    pub(crate) autoscaling: aws_sdk_autoscaling::Client,
    pub(crate) ec2: aws_sdk_ec2::Client,
    pub(crate) eks: aws_sdk_eks::Client,
    pub(crate) ssm: aws_sdk_ssm::Client,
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
    pub async fn new(config: &Config) -> Result<Self> {
        let shared = &shared_settings(config).await;
        let eks = settings!(aws_sdk_eks, shared, Whole::Json).retry_classifier(DisguisedThrottling);
        Ok(Self {
            region: shared.region().ok_or(Error::NoRegion)?.to_string(),
            autoscaling: aws_sdk_autoscaling::Client::from_conf(
                settings!(aws_sdk_autoscaling, shared, Whole::Xml).build(),
            ),
            ec2: aws_sdk_ec2::Client::from_conf(settings!(aws_sdk_ec2, shared, Whole::Xml).build()),
            eks: aws_sdk_eks::Client::from_conf(eks.build()),
            ssm: aws_sdk_ssm::Client::from_conf(settings!(aws_sdk_ssm, shared, Whole::Json).build()),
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

async fn shared_settings(config: &Config) -> SdkConfig {
    let attempts = config.max_retries.unwrap_or(DEFAULT_MAX_RETRIES).saturating_add(1);
    // A limit on the whole attempt, or on a stalled upload, would count a call's wait for its turn.
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .stalled_stream_protection(StalledStreamProtectionConfig::enabled().upload_enabled(false).build())
        .timeout_config(TimeoutConfig::builder().read_timeout(READ_TIMEOUT).build());
    if let Some(client) = sdk_http_client() {
        loader = loader.http_client(client);
    }
    if config.max_retries.is_some() || std::env::var_os("AWS_MAX_ATTEMPTS").is_none() {
        loader = loader.retry_config(RetryConfig::standard().with_max_attempts(attempts));
    }
    if let Some(region) = &config.region {
        loader = loader.region(Region::new(region.clone()));
    }
    if let Some(profile) = &config.profile {
        // In the SDK's own chain, keys in the environment would win over the profile that was asked for.
        let credentials =
            aws_config::profile::ProfileFileCredentialsProvider::builder().profile_name(profile);
        let context = aws_config::provider_config::ProviderConfig::without_region()
            .with_region(config.region.clone().map(Region::new));
        let credentials = credentials.configure(&context).build();
        loader = loader.profile_name(profile).credentials_provider(credentials);
    }
    if let (Some(id), Some(secret)) = (&config.access_key, &config.secret_key) {
        loader =
            loader.credentials_provider(Credentials::new(id, secret, config.token.clone(), None, PACKAGE));
    }
    if let Some(url) = &config.endpoint_url {
        loader = loader.endpoint_url(url);
    }
    let base = loader.load().await;

    let Some(role) = &config.assume_role else { return base };
    // The SDK's own provider for a role takes no interceptor. Its cache serves this one as well.
    let request = sts(&base)
        .assume_role()
        .role_arn(&role.role_arn)
        .role_session_name(role.session_name.as_deref().unwrap_or(PACKAGE))
        .set_external_id(role.external_id.clone());
    let assumed = provide_credentials_fn(move || assume_role(request.clone()));
    base.into_builder().credentials_provider(SharedCredentialsProvider::new(assumed)).build()
}

fn sts(shared: &SdkConfig) -> aws_sdk_sts::Client {
    aws_sdk_sts::Client::from_conf(aws_sdk_sts::config::Builder::from(shared).interceptor(Whole::Xml).build())
}

async fn assume_role(request: AssumeRoleFluentBuilder) -> aws_credential_types::provider::Result {
    const CALL: &str = "sts:AssumeRole";
    let answer = request.send().await.during(CALL);
    let keys = answer.and_then(|answer| present(answer.credentials, CALL, "credentials"));
    let keys = keys.map_err(CredentialsError::provider_error)?;
    let expiry = keys.expiration.try_into().map_err(CredentialsError::unhandled)?;
    Ok(Credentials::new(
        keys.access_key_id,
        keys.secret_access_key,
        Some(keys.session_token),
        Some(expiry),
        PACKAGE,
    ))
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
