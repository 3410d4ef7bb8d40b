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
