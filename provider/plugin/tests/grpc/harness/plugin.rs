//! The plugin's process, and the engine's end of the line to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use eksnodes_rpc::pb::engine_server::{Engine, EngineServer};
use eksnodes_rpc::pb::resource_monitor_server::{ResourceMonitor, ResourceMonitorServer};
use eksnodes_rpc::pb::resource_provider_client::ResourceProviderClient;
use eksnodes_rpc::{Value, pb, wire};
use prost_types::Struct;
use prost_types::value::Kind;
use serde_json::Value as Json;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tonic::transport::server::{Router, TcpIncoming};
use tonic::transport::{Channel, Server};
use tonic::{Request, Response, Status};

pub type Client = ResourceProviderClient<Channel>;

pub struct Plugin {
    process: Mutex<Child>,
    client: Client,
    messages: Messages,
    is_cancelled: AtomicBool,
    runtime: Runtime,
    _locks: TempDir,
}

#[derive(Clone, Default)]
struct Messages(Arc<Mutex<Vec<pb::LogRequest>>>);

#[tonic::async_trait]
impl Engine for Messages {
    async fn log(&self, request: Request<pb::LogRequest>) -> Result<Response<()>, Status> {
        self.0.lock().unwrap().push(request.into_inner());
        Ok(Response::new(()))
    }
}

fn serve(runtime: &Runtime, server: Router) -> String {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(server.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))));
    address
}

impl Plugin {
    /// With nothing in its environment but `variables`.
    pub fn start_with(variables: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let messages = Messages::default();
        let engine = serve(&runtime, Server::builder().add_service(EngineServer::new(messages.clone())));

        let locks = TempDir::new().unwrap();
        let mut process = Command::new(env!("CARGO_BIN_EXE_pulumi-resource-eksnodes"))
            .args(["--logtostderr", "-v=3", &engine])
            .env_clear()
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .envs(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(|name| (name, "/dev/null")))
            // Nothing here speaks TLS, and each Configure would parse the system's certificates again.
            .env("SSL_CERT_FILE", "/dev/null")
            // The tests that drain have a control plane, and unset this.
            .env("EKSNODES_DRAIN", "Off")
            .env("TMPDIR", locks.path())
            .envs(variables)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = runtime.block_on(Client::connect(format!("http://127.0.0.1:{port}"))).unwrap();
        Self {
            process: Mutex::new(process),
            client: client.max_decoding_message_size(usize::MAX),
            messages,
            is_cancelled: AtomicBool::new(false),
            runtime,
            _locks: locks,
        }
    }

    /// Serves `monitor` for as long as the plugin runs, and gives its address.
    pub fn serve_monitor(&self, monitor: impl ResourceMonitor) -> String {
        serve(&self.runtime, Server::builder().add_service(ResourceMonitorServer::new(monitor)))
    }

    pub fn call<T>(
        &self,
        rpc: impl AsyncFnOnce(&mut Client) -> Result<Response<T>, Status>,
    ) -> Result<T, Status> {
        self.runtime.block_on(rpc(&mut self.client.clone())).map(Response::into_inner)
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        self.call(async |client| client.cancel(()).await).unwrap();
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub(super) fn forget_cancel(&self) {
        self.is_cancelled.store(false, Ordering::SeqCst);
    }

    /// As `kill -9` does.
    pub fn kill(&self) {
        let mut process = self.process.lock().unwrap();
        process.kill().unwrap();
        process.wait().unwrap();
    }

    /// Everything that it has logged since the last time this was asked.
    pub fn take_messages(&self) -> Vec<pb::LogRequest> {
        std::mem::take(&mut self.messages.0.lock().unwrap())
    }

    /// Returns once it has logged something with `text` in it.
    pub fn await_message(&self, text: &str) {
        let has_said_it = || self.messages.0.lock().unwrap().iter().any(|said| said.message.contains(text));
        let attempts = std::iter::repeat_with(|| std::thread::sleep(std::time::Duration::from_millis(10)));
        assert!(attempts.take(12_000).any(|()| has_said_it()), "the plugin never said {text:?}");
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Secrets and unknowns are written in `json` as they are on the wire.
pub fn encode(json: &Json) -> Option<Struct> {
    let Some(Value::Map(properties)) = wire::decode_json(&json.to_string()) else {
        panic!("{json} is no object")
    };
    Some(wire::encode(&properties))
}

/// Unlike [`encode`], this leaves output values as they are.
pub fn encode_verbatim(json: &Json) -> Option<Struct> {
    let Some(Kind::StructValue(fields)) = wire::disguise(json.clone()).kind else {
        panic!("{json} is no object")
    };
    Some(fields)
}

/// The inverse of [`encode`]. An absent struct is `null`.
pub fn decode(properties: Option<Struct>) -> Json {
    properties.map_or(Json::Null, |properties| {
        properties.fields.into_iter().map(|(k, v)| (k, to_json(v))).collect()
    })
}

fn to_json(value: prost_types::Value) -> Json {
    match value.kind.expect("the engine panics on a value without a kind") {
        Kind::NullValue(_) => Json::Null,
        Kind::BoolValue(flag) => flag.into(),
        Kind::NumberValue(number) => Value::Number(number).reveal(),
        Kind::StringValue(text) => text.into(),
        Kind::ListValue(list) => list.values.into_iter().map(to_json).collect(),
        Kind::StructValue(fields) => decode(Some(fields)),
    }
}
