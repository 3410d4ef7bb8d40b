//! The HTTP client behind every call, those that fetch credentials included.

use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_http_client::{Builder, Connector};
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;

use crate::error::{Error, Result};

/// It trusts the system's authorities and those in the file `ca_bundle`, and follows the proxy variables.
pub(crate) fn http_client(ca_bundle: Option<&str>, endpoint: Option<&str>) -> Result<SharedHttpClient> {
    let tls = ca_bundle.map(trusting).transpose()?.unwrap_or_default();
    let client = Builder::new().build_with_connector_fn(move |settings, components| {
        let mut connector = Connector::builder().proxy_config(ProxyConfig::from_env());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(RuntimeComponents::sleep_impl));
        connector.tls_provider(Provider::Rustls(CryptoMode::AwsLc)).tls_context(tls.clone()).build()
    });
    Ok(match endpoint {
        Some(endpoint) => SharedHttpClient::new(StsAt { endpoint: endpoint.into(), inner: client }),
        None => client,
    })
}

fn trusting(path: &str) -> Result<TlsContext> {
    let unusable = |problem: String| Error::BadCaBundle { path: path.into(), problem };
    let pem = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
    // The connector would panic on a certificate that it cannot read.
    let certificates: std::result::Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    match certificates.map(|all| RootCertStore::empty().add_parsable_certificates(all)) {
        Ok((1.., 0)) => TlsContext::builder()
            .with_trust_store(TrustStore::default().with_pem_certificate(pem))
            .build()
            .map_err(|error| unusable(error.to_string())),
        _ => Err(unusable("it is not a list of certificates in PEM".into())),
    }
}

/// Sends calls for STS to `endpoint`. The SDK's providers for role profiles and web identity take none.
#[derive(Debug)]
struct StsAt<T> {
    endpoint: String,
    inner: T,
}

impl HttpClient for StsAt<SharedHttpClient> {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        components: &RuntimeComponents,
    ) -> SharedHttpConnector {
        let inner = self.inner.http_connector(settings, components);
        SharedHttpConnector::new(StsAt { endpoint: self.endpoint.clone(), inner })
    }
}

impl HttpConnector for StsAt<SharedHttpConnector> {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        let host = Url::parse(request.uri()).ok().and_then(|url| url.host_str().map(String::from));
        let is_sts = |host: &String| host.starts_with("sts.") || host.starts_with("sts-fips.");
        if let Some(host) = host.filter(|host| is_sts(host) && !self.endpoint.contains(host)) {
            // The signature covers the host.
            request.headers_mut().insert("host", host);
            if let Err(error) = request.set_uri(self.endpoint.as_str()) {
                return HttpConnectorFuture::ready(Err(ConnectorError::user(error.into())));
            }
        }
        self.inner.call(request)
    }
}
