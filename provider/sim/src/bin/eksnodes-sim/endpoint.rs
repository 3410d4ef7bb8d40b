//! The address of a running simulator.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::Error;

/// Always on loopback: `AWS_ENDPOINT_URL` may well have been set for something else.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint(SocketAddr);

impl Endpoint {
    pub fn fetch<T: DeserializeOwned>(self, path: &str) -> Result<T, Error> {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let agent = config.timeout_global(Some(Duration::from_secs(30))).build().new_agent();
        let response = agent.get(format!("{self}{path}")).call();
        // A long journal is larger than ureq's default limit.
        let body =
            response.and_then(|mut response| response.body_mut().with_config().limit(1 << 30).read_json());
        body.map_err(|source| Error::Fetch { endpoint: self, source })
    }
}

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let authority = url.strip_prefix("http://").unwrap_or_default().trim_end_matches('/');
        match authority.replace("localhost:", "127.0.0.1:").parse::<SocketAddr>() {
            Ok(address) if address.ip().is_loopback() => Ok(Self(address)),
            _ => Err("expected a loopback URL with a port, such as http://127.0.0.1:4566"),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Endpoint;

    #[test]
    fn only_loopback_urls_are_endpoints() {
        for url in ["http://127.0.0.1:80", "http://localhost:80/", "http://[::1]:80"] {
            assert!(url.parse::<Endpoint>().is_ok(), "{url}");
        }
        for url in ["", "127.0.0.1:80", "http://192.0.2.1:80", "http://localhost:80@example.invalid"] {
            assert!(url.parse::<Endpoint>().is_err(), "{url}");
        }
    }
}
