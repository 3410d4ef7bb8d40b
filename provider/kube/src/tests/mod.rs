//! The client against a scripted server.

mod connections;
mod objects;
mod requests;

use std::collections::VecDeque;
use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::{Kube, Tokens};

const ENDPOINT: &str = "https://api.invalid";

/// Gives its replies in turn, and then falls silent.
#[derive(Clone, Debug, Default)]
struct Script {
    replies: Arc<Mutex<VecDeque<(u16, Value)>>>,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
}

impl HttpConnector for Script {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        self.requests.lock().unwrap().push(request);
        let Some((status, body)) = self.replies.lock().unwrap().pop_front() else {
            return HttpConnectorFuture::new(pending());
        };
        let mut response = HttpResponse::new(status.try_into().unwrap(), body.to_string().into());
        if let Some(seconds) = body["details"]["retryAfterSeconds"].as_u64() {
            response.headers_mut().insert("retry-after", seconds.to_string());
        }
        HttpConnectorFuture::ready(Ok(response))
    }
}

impl Script {
    fn each<T>(&self, part: impl Fn(&HttpRequest) -> T) -> Vec<T> {
        self.requests.lock().unwrap().iter().map(part).collect()
    }

    fn lines(&self) -> Vec<String> {
        self.each(|request| format!("{} {}", request.method(), request.uri().strip_prefix(ENDPOINT).unwrap()))
    }

    fn header(&self, name: &str) -> Vec<String> {
        self.each(|request| request.headers().get(name).unwrap().to_owned())
    }

    fn bodies(&self) -> Vec<Value> {
        self.each(|request| serde_json::from_slice(request.body().bytes().unwrap()).unwrap())
    }
}

struct Renewable;

impl Tokens for Renewable {
    fn token<'a>(&'a self, rejected: Option<&'a str>) -> BoxFuture<'a, Result<String, String>> {
        Box::pin(ready(Ok(rejected.map_or("first".into(), |old| format!("after-{old}")))))
    }
}

fn answering(replies: impl IntoIterator<Item = (u16, Value)>) -> (Kube, Script) {
    let script = Script::default();
    script.replies.lock().unwrap().extend(replies);
    (Kube::over(SharedHttpConnector::new(script.clone()), ENDPOINT, Renewable).unwrap(), script)
}

fn page(items: Value, next: &str) -> (u16, Value) {
    (200, json!({"kind": "List", "metadata": {"resourceVersion": "7", "continue": next}, "items": items}))
}

fn refusal(code: u16, message: &str, details: Value) -> (u16, Value) {
    (code, json!({"kind": "Status", "metadata": {}, "message": message, "details": details, "code": code}))
}
