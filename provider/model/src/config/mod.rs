//! The provider's configuration.

mod pulumi_aws;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::pulumi_aws::{AwsSettings, Disagreements};
use crate::check;
use crate::inputs::{Disruption, Draft, Drain};
use crate::value::types::Record;
use crate::value::{Known, Object, Problems, TextMap, json, parse};

/// Keys that the engine keeps in every provider's configuration.
const ENGINE_KEYS: [&str; 3] = ["version", "pluginDownloadURL", "pluginChecksums"];

/// How to reach AWS, and what applies to every group. Whatever is unset comes from the AWS SDK's
/// usual sources: environment variables, shared files, and the machine's role.
// No `Debug`: it holds credentials.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The AWS region of the clusters. Changing it replaces every group. If no other source has one, the
    /// default provider uses the stack's `aws:region`.
    pub region: Option<String>,
    /// The profile to use from the shared AWS configuration.
    pub profile: Option<String>,
    /// An access key id, with `secretKey`.
    #[schemars(extend("x-secret" = true))]
    pub access_key: Option<String>,
    /// The secret of `accessKey`.
    #[schemars(extend("x-secret" = true))]
    pub secret_key: Option<String>,
    /// The session token of a temporary `accessKey`.
    #[schemars(extend("x-secret" = true))]
    pub token: Option<String>,
    /// A role to assume, with the other credentials, before any call.
    pub assume_role: Option<AssumeRole>,
    /// One URL for every AWS service, in place of AWS's own.
    pub endpoint_url: Option<String>,
    /// How often a call is repeated after throttling or a temporary error.
    #[schemars(range(min = 0, max = 100), extend("x-default" = 10))]
    pub max_retries: Option<u32>,
    /// Tags for every group. A group's own `tags` win over them.
    pub default_tags: Option<TextMap>,
    /// The most that an edit may do to the nodes of a group that sets no limit of its own.
    #[schemars(extend("x-default" = "Replace"))]
    pub max_disruption: Option<Disruption>,
    /// How pods are evicted before their nodes end, for groups that do not set `drain` themselves.
    pub drain: Option<Drain>,
    /// How to reach the clusters' Kubernetes API, for drains and their forecasts.
    pub kubernetes: Option<Kubernetes>,
}

/// How to reach a cluster's Kubernetes API. No kubeconfig is read.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kubernetes {
    /// An IAM role to sign in as. Defaults to the provider's own credentials.
    pub role_arn: Option<String>,
    /// An HTTP proxy to reach the API through. Defaults to `HTTPS_PROXY`, with `NO_PROXY`.
    pub proxy_url: Option<String>,
}

/// An IAM role for the provider to assume.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssumeRole {
    /// The role's ARN.
    pub role_arn: String,
    /// The session name that CloudTrail shows.
    #[schemars(extend("x-default" = "eksnodes"))]
    pub session_name: Option<String>,
    /// The external id that the role's trust policy asks for.
    pub external_id: Option<String>,
}

impl Config {
    /// The description of this struct. A test shows that there is one.
    pub fn record() -> &'static Record {
        static RECORD: LazyLock<Record> = LazyLock::new(|| Record::of::<Config>().unwrap_or_default());
        &RECORD
    }

    /// Parses what is known of the configuration, and reports what is wrong with it.
    pub fn parse(properties: &Object) -> (Self, Problems) {
        let mut problems = Problems::default();
        let mut ours = properties.clone();
        ours.retain(|key, _| !ENGINE_KEYS.contains(&key.as_str()));
        let parsed = parse::parse(&ours, Self::record(), &mut problems);

        for (key, partner) in [("accessKey", "secretKey"), ("secretKey", "accessKey"), ("token", "accessKey")]
        {
            if parsed.get(key).is_some_and(|value| !value.is_null()) && !parsed.contains_key(partner) {
                problems.fail(key, format!("is set without {partner}"), "Set both, or neither");
            }
        }
        let config: Self = serde_json::from_value(json::known_part(parsed.into())).unwrap_or_default();
        config.check(&mut problems);
        (config, problems)
    }

    /// The limit for a group with these inputs.
    pub fn max_disruption(&self, draft: &Draft) -> Known<Disruption> {
        Ok(draft.get("maxDisruption")?.or(self.max_disruption).unwrap_or(Disruption::Replace))
    }

    fn check(&self, problems: &mut Problems) {
        let is_http =
            |text: &str| url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if self.endpoint_url.as_deref().is_some_and(|url| !is_http(url)) {
            problems.fail(
                "endpointUrl",
                "is not an HTTP URL",
                "Write it in full, as in http://127.0.0.1:4566",
            );
        }
        if self.assume_role.as_ref().is_some_and(|role| !check::is_role_arn(&role.role_arn)) {
            problems.fail("assumeRole.roleArn", "is not the ARN of an IAM role", check::ROLE_ARN_FIX);
        }
        let Kubernetes { role_arn, proxy_url } = self.kubernetes.clone().unwrap_or_default();
        if role_arn.is_some_and(|arn| !check::is_role_arn(&arn)) {
            problems.fail("kubernetes.roleArn", "is not the ARN of an IAM role", check::ROLE_ARN_FIX);
        }
        if proxy_url.is_some_and(|url| !is_http(&url)) {
            let fix = "Write it in full, as in http://proxy.example.com:3128";
            problems.fail("kubernetes.proxyUrl", "is not an HTTP URL", fix);
        }
        for (key, value) in self.default_tags.iter().flatten() {
            check::tag(&"defaultTags".into(), key, Some(value), problems);
        }
    }
}
