//! The token with which an EKS cluster's Kubernetes API is called: a signed request to STS, which the cluster sends.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::box_error::BoxError;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Mutex;

use crate::Aws;
use crate::error::causes;

/// The cluster takes a token for 15 minutes.
const KEPT_FOR: Duration = Duration::from_secs(10 * 60);
const MARGIN: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Makes the tokens for one cluster.
// No `Debug`: it holds a token.
pub struct Signer {
    cluster: String,
    region: String,
    credentials: Option<SharedCredentialsProvider>,
    kept: Mutex<Option<(String, SystemTime)>>,
}

impl Aws {
    /// Makes no call. Without a `role`, it signs with the provider's own credentials.
    pub fn signer(&self, cluster: &str, role: Option<&str>) -> Signer {
        let credentials = role.map(|role| self.credentials_of(role)).or_else(|| self.credentials.clone());
        Signer { cluster: cluster.into(), region: self.region().into(), credentials, kept: Mutex::default() }
    }
}

impl Signer {
    /// `rejected` is a token that the cluster has turned down. All who meet that share one renewal.
    pub async fn token(&self, rejected: Option<&str>) -> Result<String, String> {
        self.token_at(SystemTime::now(), rejected).await.map_err(|error| causes(&*error))
    }

    async fn token_at(&self, now: SystemTime, rejected: Option<&str>) -> Result<String, BoxError> {
        let mut kept = self.kept.lock().await;
        if let Some((token, until)) = &*kept
            && now < *until
            && rejected != Some(token)
        {
            return Ok(token.clone());
        }
        let source = self.credentials.as_ref().ok_or("no AWS credentials are set")?;
        let credentials = source.provide_credentials().await?;
        let expiry = credentials.expiry().and_then(|expiry| expiry.checked_sub(MARGIN));
        let until = expiry.map_or(now + KEPT_FOR, |expiry| expiry.min(now + KEPT_FOR));
        let token =
            format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(self.url(credentials, now).await?));
        *kept = Some((token.clone(), until));
        Ok(token)
    }

    async fn url(&self, credentials: Credentials, now: SystemTime) -> Result<String, BoxError> {
        // The cluster takes only STS's own hosts in its partition, whatever `endpointUrl` says.
        let (resolver, place) = (DefaultResolver::new(), Params::builder().region(&self.region).build()?);
        let sts = ResolveEndpoint::resolve_endpoint(&resolver, &place).await?;
        let mut url =
            format!("{}/?Action=GetCallerIdentity&Version=2011-06-15", sts.url().trim_end_matches('/'));

        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        // It must be there, and has no effect.
        settings.expires_in = Some(Duration::from_secs(60));
        let identity = credentials.into();
        let signing = SigningParams::builder().identity(&identity).region(&self.region).name("sts");
        let signing = signing.time(now).settings(settings).build()?.into();
        let headers = [("x-k8s-aws-id", &*self.cluster)].into_iter();
        let request = SignableRequest::new("GET", url.clone(), headers, SignableBody::empty())?;
        for (name, value) in sign(request, &signing)?.output().params() {
            write!(url, "&{name}={}", utf8_percent_encode(value, RESERVED))?;
        }
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// Into the year 2026.
    fn minute(number: u32) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600) + MINUTE * number
    }

    fn signer(region: &str, expiry: Option<SystemTime>) -> Signer {
        let keys = Credentials::new("AKIDEXAMPLE", "made-up", Some("a+b/c=".into()), expiry, "test");
        let credentials = Some(SharedCredentialsProvider::new(keys));
        Signer { cluster: "demo".into(), region: region.into(), credentials, kept: Mutex::default() }
    }

    async fn url_in(region: &str) -> String {
        let token = signer(region, None).token_at(minute(0), None).await.unwrap();
        let encoded = token.strip_prefix("k8s-aws-v1.").unwrap();
        String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).unwrap()).unwrap()
    }

    #[tokio::test]
    async fn the_url_is_the_one_that_botocore_signs() {
        let url = url_in("us-west-2").await;
        let query = url.strip_prefix("https://sts.us-west-2.amazonaws.com/?").unwrap();
        let expected = [
            "Action=GetCallerIdentity",
            "Version=2011-06-15",
            "X-Amz-Algorithm=AWS4-HMAC-SHA256",
            "X-Amz-Credential=AKIDEXAMPLE%2F20260101%2Fus-west-2%2Fsts%2Faws4_request",
            "X-Amz-Date=20260101T000000Z",
            "X-Amz-Expires=60",
            "X-Amz-SignedHeaders=host%3Bx-k8s-aws-id",
            "X-Amz-Security-Token=a%2Bb%2Fc%3D",
            "X-Amz-Signature=036cb274cb2c946aea3ec82687d685c713993816ec345f0e0245ec8063b81c24",
        ];
        assert_eq!(BTreeSet::from_iter(query.split('&')), expected.into());
    }

    #[tokio::test]
    async fn the_host_is_in_the_regions_partition() {
        assert!(url_in("cn-north-1").await.starts_with("https://sts.cn-north-1.amazonaws.com.cn/?"));
        assert!(url_in("us-iso-east-1").await.starts_with("https://sts.us-iso-east-1.c2s.ic.gov/?"));
    }

    #[tokio::test]
    async fn a_token_is_kept_for_ten_minutes_or_until_its_credentials_are_about_to_end() {
        for (expiry, renewal) in [(None, 10), (Some(minute(60)), 10), (Some(minute(5)), 4)] {
            let signer = signer("us-west-2", expiry);
            let first = signer.token_at(minute(0), None).await.unwrap();
            assert_eq!(signer.token_at(minute(renewal - 1), None).await.unwrap(), first);
            assert_ne!(signer.token_at(minute(renewal), None).await.unwrap(), first);
        }
    }

    #[tokio::test]
    async fn all_who_are_turned_down_share_one_renewal() {
        let signer = signer("us-west-2", None);
        let first = signer.token_at(minute(0), None).await.unwrap();
        let second = signer.token_at(minute(1), Some(&first)).await.unwrap();
        assert_ne!(second, first);
        assert_eq!(signer.token_at(minute(2), Some(&first)).await.unwrap(), second);
    }
}
