//! Calls to the API server, as its administrator.

use std::io::{self, BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::programs::Programs;

pub(super) struct Api {
    agent: Agent,
    endpoint: String,
    authorization: String,
}

impl Api {
    pub fn new(programs: &Programs) -> io::Result<Self> {
        let authority = Certificate::from_pem(programs.authority.as_bytes()).map_err(io::Error::other)?;
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .root_certs(RootCerts::new_with_certs(&[authority]));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections_per_host(10)
            .timeout_recv_response(Some(Duration::from_secs(3600)));
        Ok(Self {
            agent: config.build().new_agent(),
            endpoint: programs.endpoint.clone(),
            authorization: format!("Bearer {}", programs.admin_token),
        })
    }

    pub fn is_ready(&self) -> bool {
        self.send("GET", "/readyz", "application/json", None).is_ok()
    }

    pub fn get(&self, path: &str) -> io::Result<Value> {
        self.call("GET", path, "application/json", None)
    }

    pub fn list(&self, path: &str) -> io::Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(path)?["items"].take()).unwrap_or_default())
    }

    pub fn post(&self, path: &str, object: &Value) -> io::Result<Value> {
        self.call("POST", path, "application/json", Some(object))
    }

    pub fn patch(&self, path: &str, patch: &Value) -> io::Result<Value> {
        self.call("PATCH", path, "application/merge-patch+json", Some(patch))
    }

    pub fn apply(&self, path: &str, object: &Value) -> io::Result<Value> {
        let path = format!("{path}?fieldManager=simulator&force=true");
        self.call("PATCH", &path, "application/apply-patch+yaml", Some(object))
    }

    /// Deletes an object or a collection with no grace period. What has gone already is no error.
    pub fn delete(&self, path: &str) -> io::Result<()> {
        self.delete_with(path, &json!({ "gracePeriodSeconds": 0 }))
    }

    pub fn delete_with(&self, path: &str, options: &Value) -> io::Result<()> {
        match self.call("DELETE", path, "application/json", Some(options)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// The lines of a watch, each of which is an event.
    pub fn watch(&self, path: &str) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        let response = self.send("GET", path, "application/json", None)?;
        Ok(BufReader::new(response.into_body().into_reader()).lines())
    }

    fn call(&self, method: &str, path: &str, format: &str, body: Option<&Value>) -> io::Result<Value> {
        let bytes = self.send(method, path, format, body)?.into_body().into_with_config().read_to_vec();
        Ok(serde_json::from_slice(&bytes.map_err(io::Error::other)?)?)
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        format: &str,
        body: Option<&Value>,
    ) -> io::Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.endpoint))
            .header("authorization", &self.authorization)
            .header("content-type", format);
        let response = match body {
            Some(body) => self.agent.run(request.body(body.to_string()).map_err(io::Error::other)?),
            None => self.agent.run(request.body(()).map_err(io::Error::other)?),
        };
        let mut response = response.map_err(io::Error::other)?;
        let kind = match response.status().as_u16() {
            200..300 => return Ok(response),
            404 => io::ErrorKind::NotFound,
            _ => io::ErrorKind::Other,
        };
        let reply = response.body_mut().read_to_string().unwrap_or_default();
        Err(io::Error::new(kind, format!("{method} {path} gave {}: {reply}", response.status())))
    }
}

/// Empty if the field is absent.
pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
