//! TLS that trusts the cluster's authority alone, and the proxy.

use std::time::Duration;

use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::{HttpConnectorSettings, SharedHttpConnector};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::error::{Error, Result};

/// A private endpoint does not refuse a connection from outside: it leaves it hanging.
pub(crate) const CONNECT_LIMIT: Duration = Duration::from_secs(5);

pub(crate) fn proxy(url: Option<&str>) -> Result<ProxyConfig> {
    url.map_or_else(|| Ok(ProxyConfig::from_env()), |url| ProxyConfig::all(url).or(Err(Error::BadProxy)))
}

/// `authority` is PEM in base64, with two certificates while it is being rotated.
pub(crate) fn connector(authority: &str, proxy: ProxyConfig) -> Result<SharedHttpConnector> {
    let trusted = TrustStore::empty().with_pem_certificate(checked(authority)?);
    let tls = TlsContext::builder().with_trust_store(trusted).build();
    let connector = Connector::builder()
        .connector_settings(HttpConnectorSettings::builder().connect_timeout(CONNECT_LIMIT).build())
        .sleep_impl(TokioSleep::new())
        .enable_tcp_nodelay(true)
        .proxy_config(proxy)
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(tls.or(Err(Error::BadAuthority("cannot be used")))?);
    Ok(SharedHttpConnector::new(connector.build()))
}

/// The connector takes the same steps, and panics where one fails.
fn checked(authority: &str) -> Result<Vec<u8>> {
    let pem = BASE64_STANDARD.decode(authority.trim()).or(Err(Error::BadAuthority("is not in base64")))?;
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(&pem) {
        let added = certificate.ok().and_then(|certificate| roots.add(certificate).ok());
        added.ok_or(Error::BadAuthority("holds a certificate that cannot be read"))?;
    }
    if roots.is_empty() { Err(Error::BadAuthority("holds no certificate")) } else { Ok(pem) }
}
