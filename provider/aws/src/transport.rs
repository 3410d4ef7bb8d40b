//! Puts a [`Pacer`] between one service's client and the network, so that retries wait their turn too.

use std::sync::Arc;

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector,
};
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::FinalizerInterceptorContextRef;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;

use aws_sdk_eks::config::ConfigBag;

use crate::error::is_throttling;
use crate::pacer::Pacer;

/// An HTTP client, or a connector of one, whose requests wait for a pacer.
#[derive(Clone, Debug)]
pub(crate) struct Paced<T> {
    inner: T,
    pacer: Arc<Pacer>,
}

impl Paced<SharedHttpClient> {
    pub fn new(inner: SharedHttpClient) -> Self {
        Self { inner, pacer: Arc::new(Pacer::new()) }
    }
}

impl HttpClient for Paced<SharedHttpClient> {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        components: &RuntimeComponents,
    ) -> SharedHttpConnector {
        let inner = self.inner.http_connector(settings, components);
        SharedHttpConnector::new(Paced { inner, pacer: self.pacer.clone() })
    }
}

impl HttpConnector for Paced<SharedHttpConnector> {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let Self { inner, pacer } = self.clone();
        HttpConnectorFuture::new(async move { pacer.in_turn(|| inner.call(request)).await })
    }
}

/// Most services say that they throttle only in the body, which a connector never sees.
impl Intercept for Paced<SharedHttpClient> {
    fn name(&self) -> &'static str {
        "pacing"
    }

    fn read_after_attempt(
        &self,
        context: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        match context.response() {
            Some(response) if is_throttling(response) => self.pacer.slow_down(),
            Some(_) => self.pacer.speed_up(),
            None => {}
        }
        Ok(())
    }
}
