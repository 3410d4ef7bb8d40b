//! Region, credentials, endpoint and retries: from the provider's configuration, or else the SDK's sources.

use std::time::Duration;

use aws_config::default_provider::region::DefaultRegionChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_eks::config::{Credentials, SharedCredentialsProvider, StalledStreamProtectionConfig};
use aws_sdk_sts::operation::assume_role::builders::AssumeRoleFluentBuilder;
use eksnodes_model::PACKAGE;
use eksnodes_model::config::Config;

use crate::error::{During, Error, Result, causes, present};
use crate::integrity::Whole;
use crate::network;

const DEFAULT_MAX_RETRIES: u32 = 10;
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_PROFILE_CHAIN: usize = 10;

/// `spare_region` serves if no other source has one.
pub(crate) async fn load(config: &Config, spare_region: Option<&str>) -> Result<SdkConfig> {
    let (files, variables, paths) = Default::default();
    let profiles =
        aws_config::profile::load(&files, &variables, &paths, config.profile.clone().map(Into::into));
    // The SDK reports a broken file if it comes to need it.
    let profiles = profiles.await.unwrap_or_default();
    let ca_bundle = std::env::var("AWS_CA_BUNDLE").ok().filter(|path| !path.is_empty());
    let client = network::http_client(
        ca_bundle.as_deref().or(profiles.get("ca_bundle")),
        config.endpoint_url.as_deref(),
    )?;
    let region = region(config).await.or(spare_region.map(|name| Region::new(name.to_owned())));
    let region = region.ok_or(Error::NoRegion)?;

    // A limit on the whole attempt, or on a stalled upload, would count a call's wait for its turn.
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .region(region.clone())
        .http_client(client.clone())
        .stalled_stream_protection(StalledStreamProtectionConfig::enabled().upload_enabled(false).build())
        .timeout_config(TimeoutConfig::builder().read_timeout(READ_TIMEOUT).build());
    if config.max_retries.is_some() || std::env::var_os("AWS_MAX_ATTEMPTS").is_none() {
        let attempts = config.max_retries.unwrap_or(DEFAULT_MAX_RETRIES).saturating_add(1);
        loader = loader.retry_config(RetryConfig::standard().with_max_attempts(attempts));
    }
    if let Some(profile) = &config.profile {
        // In the SDK's own chain, keys in the environment would win over the profile that was asked for.
        let context = ProviderConfig::without_region().with_region(Some(region)).with_http_client(client);
        let credentials = ProfileFileCredentialsProvider::builder().profile_name(profile).configure(&context);
        loader = loader.profile_name(profile).credentials_provider(credentials.build());
    }
    if let (Some(id), Some(secret)) = (&config.access_key, &config.secret_key) {
        loader =
            loader.credentials_provider(Credentials::new(id, secret, config.token.clone(), None, PACKAGE));
    }
    if let Some(url) = &config.endpoint_url {
        loader = loader.endpoint_url(url);
    }
    let mut shared = loader.load().await;
    if let Some(credentials) = shared.credentials_provider().filter(|_| asks_for_mfa(&profiles)) {
        shared = signing_with(shared, provide_credentials_fn(move || naming_mfa(credentials.clone())));
    }
    let Some(role) = &config.assume_role else { return Ok(shared) };

    // The SDK's own provider for a role takes no interceptor. Its cache serves this one as well.
    let request = sts(&shared)
        .assume_role()
        .role_arn(&role.role_arn)
        .role_session_name(role.session_name.as_deref().unwrap_or(PACKAGE))
        .set_external_id(role.external_id.clone());
    Ok(signing_with(shared, provide_credentials_fn(move || assume_role(request.clone()))))
}

async fn region(config: &Config) -> Option<Region> {
    match (&config.region, &config.profile) {
        (Some(name), _) => Some(Region::new(name.clone())),
        (None, Some(profile)) => DefaultRegionChain::builder().profile_name(profile).build().region().await,
        (None, None) => DefaultRegionChain::builder().build().region().await,
    }
}

fn signing_with(shared: SdkConfig, credentials: impl ProvideCredentials + 'static) -> SdkConfig {
    shared.into_builder().credentials_provider(SharedCredentialsProvider::new(credentials)).build()
}

fn asks_for_mfa(profiles: &ProfileSet) -> bool {
    let selected = profiles.get_profile(profiles.selected_profile());
    std::iter::successors(selected, |profile| profiles.get_profile(profile.get("source_profile")?))
        .take(LONGEST_PROFILE_CHAIN)
        .any(|profile| profile.get("mfa_serial").is_some())
}

/// The SDK ignores `mfa_serial`, which does no harm unless the role demands it.
async fn naming_mfa(credentials: SharedCredentialsProvider) -> aws_credential_types::provider::Result {
    credentials.provide_credentials().await.map_err(|error| {
        CredentialsError::provider_error(format!(
            "{}. The profile has mfa_serial, and a plugin cannot ask for a code. Sign in first, as with \
             `eval \"$(aws configure export-credentials --profile NAME --format env)\"`, and leave the profile unset",
            causes(&error)
        ))
    })
}

pub(crate) fn sts(shared: &SdkConfig) -> aws_sdk_sts::Client {
    aws_sdk_sts::Client::from_conf(aws_sdk_sts::config::Builder::from(shared).interceptor(Whole::Xml).build())
}

pub(crate) async fn assume_role(request: AssumeRoleFluentBuilder) -> aws_credential_types::provider::Result {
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
