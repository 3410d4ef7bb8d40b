//! Calls back to the engine: messages for the user, and whether anybody is still listening.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::timeout;
use tonic::Code;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::pb::engine_client::EngineClient;
use crate::pb::{LogRequest, LogSeverity};
use crate::redact::{Redactor, RunSecrets, Secrets};
use crate::urn::Urn;
use crate::value::Properties;

/// What the engine itself accepts. tonic's default is 4 MiB.
pub(crate) const MAX_MESSAGE_BYTES: usize = 400 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
/// Each call under way holds a buffer of 8 KiB, and a thousand groups may speak at once.
const CALLS_AT_ONCE: usize = 32;

/// `address` is `host:port`.
pub(crate) fn endpoint(address: &str) -> Result<Endpoint, tonic::transport::Error> {
    Endpoint::from_shared(format!("http://{address}"))
}

#[derive(Clone)]
pub(crate) struct Engine(Channel);

impl Engine {
    /// Nothing is dialled before the first call.
    pub(crate) fn at(address: &str) -> Result<Self, tonic::transport::Error> {
        Ok(Self(
            endpoint(address)?.concurrency_limit(CALLS_AT_ONCE).buffer_size(CALLS_AT_ONCE).connect_lazy(),
        ))
    }

    /// A slow engine counts as alive, and so does one without a health service.
    pub(crate) async fn is_alive(&self) -> bool {
        let mut health = HealthClient::new(self.0.clone());
        match timeout(PATIENCE, health.check(HealthCheckRequest::default())).await {
            Ok(Err(status)) => matches!(status.code(), Code::Unimplemented | Code::NotFound),
            Ok(Ok(_)) | Err(_) => true,
        }
    }
}

/// Speaks to the user about one resource. A message that cannot be delivered is dropped, since
/// that is no reason to fail an operation.
#[derive(Clone)]
pub struct Log {
    pub(crate) engine: Option<Engine>,
    pub(crate) updates_after_import: bool,
    pub(crate) urn: Urn,
    pub(crate) secrets: Arc<RunSecrets>,
    pub(crate) of_config: Arc<Redactor>,
    pub(crate) has_status: Arc<AtomicBool>,
}

impl Log {
    /// Shown under Diagnostics, in previews too.
    pub async fn warn(&self, message: &str) {
        self.send(LogSeverity::Warning, message, false).await;
    }

    /// The same, for what is no cause for concern, or what a preview has already warned of.
    pub async fn info(&self, message: &str) {
        self.send(LogSeverity::Info, message, false).await;
    }

    /// Shown beside the resource until the next status takes its place.
    pub async fn status(&self, message: &str) {
        self.has_status.store(true, Ordering::Relaxed);
        self.send(LogSeverity::Info, message, true).await;
    }

    /// Without a terminal, the engine would repeat the last status on the line that says "created".
    pub(crate) async fn clear_status(&self) {
        if self.has_status.swap(false, Ordering::Relaxed) {
            self.send(LogSeverity::Info, "", true).await;
        }
    }

    /// Shown with `--debug`.
    pub async fn debug(&self, message: &str) {
        self.send(LogSeverity::Debug, message, false).await;
    }

    /// Whether a result returned now would still be recorded.
    pub async fn engine_is_alive(&self) -> bool {
        match &self.engine {
            Some(engine) => engine.is_alive().await,
            None => true,
        }
    }

    /// Whether the engine surely goes on from the `import` option to an update, where older ones
    /// fail on any difference. It has since 3.174, but says nothing that tells before 3.210.
    pub fn engine_updates_after_import(&self) -> bool {
        self.updates_after_import
    }

    /// The resource's secrets, from this call and from the run's earlier ones: Create is shown
    /// nothing of the resource that it replaces.
    pub fn secrets(&self) -> Secrets {
        self.secrets.of(&self.urn)
    }

    /// Adds those in `properties`, which the provider has come by in some other way.
    pub fn learn_secrets(&self, properties: &Properties, is_property_name: impl Fn(&str) -> bool) {
        let mut secrets = Secrets::default();
        secrets.learn(properties, &is_property_name);
        self.secrets.add(&self.urn, secrets);
    }

    /// Whether `text` gives away a secret of the provider's configuration.
    pub fn holds_secret_of_config(&self, text: &str) -> bool {
        self.of_config.finds_secret_in(text)
    }

    async fn send(&self, severity: LogSeverity, message: &str, ephemeral: bool) {
        let Some(Engine(channel)) = &self.engine else { return };
        let message = self.secrets.redactor().redact(message);
        let request =
            LogRequest { severity: severity.into(), message, urn: self.urn.as_str().into(), ephemeral };
        let _undelivered = timeout(PATIENCE, EngineClient::new(channel.clone()).log(request)).await;
    }
}
