//! The life of the plugin process: announce a port, serve, and leave when the engine is gone.

use std::io::Write;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::engine::{Engine, MAX_MESSAGE_BYTES};
use crate::pb::resource_provider_server::ResourceProviderServer;
use crate::provider::Provider;
use crate::service::Service;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const MISSES_BEFORE_LEAVING: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("cannot listen on a loopback port: {0}")]
    Listen(#[from] std::io::Error),
    #[error("the engine's address is not host:port: {0}")]
    Address(#[source] tonic::transport::Error),
    #[error("the gRPC server stopped: {0}")]
    Serve(#[source] tonic::transport::Error),
}

/// Serves `provider` until the engine named in `arguments` goes away. With no engine there, it
/// serves for ever, and engines attach through `PULUMI_DEBUG_PROVIDERS`.
pub async fn serve<P: Provider>(
    provider: P,
    arguments: impl Iterator<Item = String>,
) -> Result<(), LaunchError> {
    let engine = engine_address(arguments).map(|address| Engine::at(&address));
    let engine = engine.transpose().map_err(LaunchError::Address)?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    // The engine takes the first line of output for the port.
    writeln!(std::io::stdout(), "{}", listener.local_addr()?.port())?;
    std::io::stdout().flush()?;

    let service = ResourceProviderServer::new(Service::new(provider, engine.clone()))
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    tokio::select! {
        stopped = Server::builder().add_service(service).serve_with_incoming(incoming) => {
            stopped.map_err(LaunchError::Serve)
        }
        () = abandoned_by(engine) => Ok(()),
    }
}

/// An engine that is killed takes no plugin with it.
async fn abandoned_by(engine: Option<Engine>) {
    let Some(engine) = engine else { return std::future::pending().await };
    let mut misses = 0;
    while misses < MISSES_BEFORE_LEAVING {
        tokio::time::sleep(WATCH_INTERVAL).await;
        misses = if engine.is_alive().await { 0 } else { misses + 1 };
    }
}

/// The address is the one argument that is neither a flag nor a flag's value.
fn engine_address(mut arguments: impl Iterator<Item = String>) -> Option<String> {
    let mut address = None;
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--tracing" | "-tracing" => drop(arguments.next()),
            flag if flag.starts_with('-') => {}
            _ => address = Some(argument),
        }
    }
    address
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address_in(line: &str) -> Option<String> {
        engine_address(line.split_whitespace().map(String::from))
    }

    #[test]
    fn flags_and_their_values_are_not_taken_for_the_engine() {
        let line = "--logtostderr -v=9 --tracing tcp://127.0.0.1:1 127.0.0.1:2";
        assert_eq!(address_in(line).as_deref(), Some("127.0.0.1:2"));
        assert_eq!(address_in("--tracing tcp://127.0.0.1:1"), None);
    }
}
