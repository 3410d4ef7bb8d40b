//! A provider's process, started as the engine starts one.

use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use eksnodes_rpc::pb::resource_provider_client::ResourceProviderClient;
use eksnodes_rpc::pb::{LogRequest, engine_server};
use eksnodes_sim::Simulator;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{self, Channel, Server};
use tonic::{Request, Response, Status};

use super::sandbox::Sandbox;

/// It is killed when dropped.
pub struct Plugin {
    /// From the spawn until GetPluginInfo was answered.
    pub startup: Duration,
    client: ResourceProviderClient<Channel>,
    process: Child,
    messages: Receiver<String>,
    _log_server: JoinSet<Result<(), transport::Error>>,
    _sandbox: Sandbox,
}

impl Plugin {
    pub async fn start(binary: &Path, aws: &Simulator) -> Result<Self> {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())?.with_nodelay(Some(true));
        let sandbox = Sandbox::on(aws)?;
        let mut command = Command::from(sandbox.command(binary));
        command.arg(incoming.local_addr()?.to_string()).stdout(Stdio::piped()).kill_on_drop(true);
        let (mut log_server, (sender, messages)) = (JoinSet::new(), mpsc::channel());
        log_server.spawn(
            Server::builder()
                .serve_with_incoming(engine_server::EngineServer::new(Listener(sender)), incoming),
        );

        let spawned = Instant::now();
        let mut process = command.spawn().with_context(|| format!("cannot start {}", binary.display()))?;
        let mut lines = BufReader::new(process.stdout.take().context("no pipe")?).lines();
        let port = lines.next_line().await?.context("the provider named no port")?;
        let mut client = ResourceProviderClient::connect(format!("http://127.0.0.1:{port}")).await?;
        client.get_plugin_info(()).await?;
        Ok(Self {
            startup: spawned.elapsed(),
            client,
            process,
            messages,
            _log_server: log_server,
            _sandbox: sandbox,
        })
    }

    pub fn client(&self) -> ResourceProviderClient<Channel> {
        self.client.clone()
    }

    /// What it has logged since this was last asked, statuses aside.
    pub fn messages(&self) -> Vec<String> {
        self.messages.try_iter().collect()
    }

    pub fn id(&self) -> Result<u32> {
        self.process.id().context("the provider has ended")
    }
}

/// Takes the provider's messages, so that sending them costs what it does under Pulumi.
struct Listener(Sender<String>);

#[tonic::async_trait]
impl engine_server::Engine for Listener {
    async fn log(&self, request: Request<LogRequest>) -> Result<Response<()>, Status> {
        let LogRequest { message, ephemeral, .. } = request.into_inner();
        if !ephemeral {
            let _unheard = self.0.send(message);
        }
        Ok(Response::new(()))
    }
}
