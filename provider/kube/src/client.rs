//! One request: its token, its time limit and its repeats.

use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use eksnodes_model::PACKAGE;
use eksnodes_wait::{Next, Pace, retry};
use futures::future::BoxFuture;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use tokio::time::timeout;

use crate::connector::{CONNECT_LIMIT, connector, proxy};
use crate::error::{Error, Result, root_cause};
use crate::reply::Reply;

const JSON: &str = "application/json";
/// For one attempt, up to the last byte of its reply.
const REQUEST_LIMIT: Duration = Duration::from_secs(30);
/// A longer outage is the caller's to judge.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Where bearer tokens come from.
pub trait Tokens: Send + Sync {
    /// `rejected` is one that the server has just turned down. An error says why there is none.
    fn token<'a>(&'a self, rejected: Option<&'a str>) -> BoxFuture<'a, std::result::Result<String, String>>;
}

/// One cluster's API server.
pub struct Kube {
    endpoint: String,
    connector: SharedHttpConnector,
    tokens: Box<dyn Tokens>,
}

pub(crate) struct Request {
    /// Completes "the request to".
    pub action: &'static str,
    pub method: &'static str,
    pub path: String,
    pub body: Option<serde_json::Value>,
    pub limit: Duration,
}

impl Request {
    pub fn new(action: &'static str, method: &'static str, path: String) -> Self {
        Self { action, method, path, body: None, limit: REQUEST_LIMIT }
    }

    pub fn with_body(self, body: serde_json::Value) -> Self {
        Self { body: Some(body), ..self }
    }
}

impl Kube {
    /// Makes no call. `authority` is in base64, as EKS gives it. Without `proxy_url`, the environment's holds.
    pub fn new(
        endpoint: &str,
        authority: &str,
        proxy_url: Option<&str>,
        tokens: impl Tokens + 'static,
    ) -> Result<Self> {
        Self::over(connector(authority, proxy(proxy_url)?)?, endpoint, tokens)
    }

    pub(crate) fn over(
        connector: SharedHttpConnector,
        endpoint: &str,
        tokens: impl Tokens + 'static,
    ) -> Result<Self> {
        // A token must never travel in the clear.
        if !endpoint.starts_with("https://") || HttpRequest::get(endpoint).is_err() {
            return Err(Error::BadEndpoint);
        }
        Ok(Self { endpoint: endpoint.trim_end_matches('/').into(), connector, tokens: Box::new(tokens) })
    }

    /// For a request that can be made twice. One that has timed out is not: its caller has waited enough.
    pub(crate) async fn send_patiently(&self, request: &Request) -> Result<Reply> {
        let again = |reply: &Result<Reply>| match reply {
            Ok(Reply { status: 429 | 500.., retry_after, .. }) if *retry_after <= LONGEST_PAUSE => {
                Next::Again(*retry_after)
            }
            _ => matches!(reply, Err(Error::NoAnswer { .. })).into(),
        };
        retry(Pace::CONFIRMING, || self.send(request), again).await
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<Reply> {
        let token = self.token(None).await?;
        match self.attempt(request, &token).await? {
            Reply { status: 401, .. } => self.attempt(request, &self.token(Some(&token)).await?).await,
            reply => Ok(reply),
        }
    }

    async fn token(&self, rejected: Option<&str>) -> Result<String> {
        let token = timeout(REQUEST_LIMIT, self.tokens.token(rejected)).await;
        token.unwrap_or_else(|_| Err("the credentials did not come in time".into())).map_err(Error::NoToken)
    }

    async fn attempt(&self, request: &Request, token: &str) -> Result<Reply> {
        let action = request.action;
        let exchange = async {
            let response =
                self.connector.call(self.encoded(request, token)?).await.map_err(
                    |error| match root_cause(&error) {
                        _ if error.is_timeout() => Error::TimedOut { action, after: CONNECT_LIMIT },
                        cause if cause.contains("peer certificate") => Error::Untrusted(cause),
                        cause => Error::NoAnswer { action, cause },
                    },
                )?;
            let status = response.status().as_u16();
            let seconds = response.headers().get("retry-after").and_then(|text| text.parse::<u32>().ok());
            let retry_after = Duration::from_secs(seconds.unwrap_or_default().into());
            let (mut chunks, mut body) = (ByteStream::new(response.into_body()), Vec::new());
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk.map_err(|error| Error::NoAnswer { action, cause: root_cause(&error) })?;
                body.extend_from_slice(&chunk);
            }
            Ok(Reply { action, status, retry_after, body })
        };
        timeout(request.limit, exchange)
            .await
            .unwrap_or(Err(Error::TimedOut { action, after: request.limit }))
    }

    fn encoded(&self, request: &Request, token: &str) -> Result<HttpRequest> {
        let body = request.body.as_ref().map_or_else(SdkBody::empty, |body| body.to_string().into());
        let mut encoded = HttpRequest::new(body);
        encoded.set_method(request.method).or(Err(Error::BadEndpoint))?;
        encoded.set_uri(format!("{}{}", self.endpoint, request.path)).or(Err(Error::BadEndpoint))?;
        let headers = encoded.headers_mut();
        headers.insert("accept", JSON);
        headers.insert("user-agent", format!("{PACKAGE}/{}", env!("CARGO_PKG_VERSION")));
        if request.body.is_some() {
            let is_patch = request.method == "PATCH";
            headers.insert("content-type", if is_patch { "application/merge-patch+json" } else { JSON });
        }
        let signed = headers.try_insert("authorization", format!("Bearer {token}"));
        signed.map_err(|_| Error::NoToken("it does not fit in a header".into()))?;
        Ok(encoded)
    }
}

/// For a segment of a path, or a value in a query.
pub(crate) fn escaped(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}
