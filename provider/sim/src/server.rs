//! The HTTP server: it journals each call, applies faults, and passes the rest to the cloud.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::body::{self, Bytes};
use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, State};
use axum::http::request::Parts;
use axum::http::response;
use axum::response::Response;
use axum::routing::get;
use axum::serve::{IncomingStream, Listener};
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::cloud::Cloud;
use crate::error::Result;
use crate::fault::{Faults, reword};
use crate::journal::Journal;
use crate::rate_limit::RateLimit;
use crate::wire::{self, Request};
use crate::{Call, Effect, Node, Options, Outcome, lag};

/// An unsigned `GET` here returns every [`Node`] as JSON.
pub const NODES_PATH: &str = "/_sim/nodes";
/// An unsigned `GET` here returns every [`Call`] as JSON.
pub const JOURNAL_PATH: &str = "/_sim/journal";

/// What the server shares with its [`Simulator`](crate::Simulator).
pub(crate) struct Shared {
    world: Mutex<World>,
    latency: Duration,
    pub stalls_released: Notify,
}

pub(crate) struct World {
    pub cloud: Cloud,
    pub journal: Journal,
    pub faults: Faults,
    rate_limit: Option<RateLimit>,
    /// Calls that have stalled since the last release.
    pub stalled: usize,
}

impl Shared {
    pub fn new(options: Options) -> Self {
        let world = World {
            cloud: Cloud::new(options),
            journal: Journal::default(),
            faults: Faults::default(),
            rate_limit: options.calls_per_second.map(|rate| RateLimit::new(rate, Instant::now())),
            stalled: 0,
        };
        Self { world: Mutex::new(world), latency: options.latency, stalls_released: Notify::new() }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn stall(&self) {
        // Listen before being counted, or a release that follows the count at once would be missed.
        let released = self.stalls_released.notified();
        self.world().stalled += 1;
        released.await;
    }
}

impl World {
    /// A call over the rate limit gets no further, so it uses up no fault.
    fn effect_on(&mut self, request: &Request) -> Option<Effect> {
        let is_admitted = self.rate_limit.as_mut().is_none_or(|limit| limit.admits(Instant::now()));
        if is_admitted { self.faults.strike(request) } else { Some(Effect::Throttle) }
    }

    fn answer(&mut self, request: &Request, effect: Option<&Effect>) -> Result<Value> {
        if let Some(refusal) = effect.and_then(|effect| effect.refusal(request)) {
            return Err(refusal);
        }
        self.cloud.home().templates.undeletable = match effect {
            Some(Effect::FailVersions(versions)) => versions.clone(),
            _ => Vec::new(),
        };
        let reply = match effect {
            Some(Effect::Stale) => self.cloud.answer_stale(request),
            Some(Effect::Missing) if !request.is_write() => {
                self.cloud.answer(request).and_then(|reply| lag::missing(request, reply))
            }
            Some(Effect::Reword(pointer, value)) => self.cloud.answer(request).map(|mut reply| {
                reword(&mut reply, pointer, value);
                reply
            }),
            _ => self.cloud.answer(request),
        };
        self.cloud.home().templates.undeletable.clear();
        reply
    }
}

pub(crate) async fn serve(listener: TcpListener, shared: Arc<Shared>) -> io::Result<()> {
    let router = Router::new()
        .route(NODES_PATH, get(nodes))
        .route(JOURNAL_PATH, get(journal))
        .fallback(aws_call)
        .with_state(shared);
    axum::serve(Switchboard(listener), router.into_make_service_with_connect_info::<Line>()).await
}

async fn nodes(State(shared): State<Arc<Shared>>) -> Json<Vec<Node>> {
    Json(shared.world().cloud.home().groups().flat_map(|group| group.nodes.clone()).collect())
}

async fn journal(State(shared): State<Arc<Shared>>) -> Json<Vec<Call>> {
    Json(shared.world().journal.calls.clone())
}

async fn aws_call(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(line): ConnectInfo<Line>,
    head: Parts,
    body: Bytes,
) -> Response {
    let request = match wire::decode(&head, &body) {
        Ok(request) => request,
        Err((service, error)) => return wire::encode_error(service, &error),
    };
    let (number, effect) = {
        let mut world = shared.world();
        let busy =
            world.cloud.home().groups().filter(|group| request.is_write() && group.is_losing_its_nodes());
        let under_way = busy.map(|group| group.name.clone()).collect();
        (world.journal.open(&request, under_way), world.effect_on(&request))
    };
    // Even a sleep of no length lasts until the timer's next tick.
    if !shared.latency.is_zero() {
        tokio::time::sleep(shared.latency).await;
    }
    if effect == Some(Effect::Stall) {
        shared.stall().await;
    }

    let reply = shared.world().answer(&request, effect.as_ref());
    let record = |success| {
        let outcome = match reply.clone() {
            Ok(_) => success,
            Err(error) => Outcome::Error { code: error.code, message: error.message },
        };
        shared.world().journal.close(number, outcome);
    };
    let encoded = || match &reply {
        Ok(reply) => wire::encode(&request, reply),
        Err(error) => wire::encode_error(request.service, error),
    };
    match effect {
        Some(Effect::CutShort) => {
            record(Outcome::ReplyLost);
            let (head, body) = in_parts(encoded()).await;
            return Response::from_parts(head, body.slice(..body.len() / 2).into());
        }
        Some(Effect::CutOff) => {
            record(Outcome::ReplyLost);
            let (head, body) = in_parts(encoded()).await;
            let _ =
                line.send(&[head_bytes(&head, body.len()), body[..body.len() / 2].to_vec()].concat()).await;
            line.cut();
        }
        Some(Effect::StallBody) => {
            record(Outcome::ReplyLost);
            let (head, body) = in_parts(encoded()).await;
            let _ = line.send(&head_bytes(&head, body.len())).await;
            shared.stall().await;
            record(Outcome::Ok);
            let _ = line.send(&body).await;
            line.cut();
        }
        Some(Effect::LoseReply) => {
            record(Outcome::ReplyLost);
            line.cut();
        }
        Some(Effect::StallReply) => {
            record(Outcome::ReplyLost);
            shared.stall().await;
            record(Outcome::Ok);
        }
        _ => record(Outcome::Ok),
    }
    encoded()
}

async fn in_parts(response: Response) -> (response::Parts, Bytes) {
    let (head, body) = response.into_parts();
    (head, body::to_bytes(body, usize::MAX).await.unwrap_or_default())
}

/// The head of a reply as it goes on the wire, for one that the server library would not send.
fn head_bytes(head: &response::Parts, length: usize) -> Vec<u8> {
    let mut bytes =
        format!("HTTP/1.1 {}\r\nconnection: close\r\ncontent-length: {length}\r\n", head.status).into_bytes();
    for (name, value) in &head.headers {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend(b"\r\n");
    bytes
}

/// A second handle on a connection's socket. A handler has no other way to hang up unanswered.
#[derive(Clone, Debug)]
struct Line(Option<Arc<TcpStream>>);

impl Line {
    /// This fails only if the caller has hung up.
    async fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(socket) = &self.0 else { return Ok(()) };
        let socket = tokio::net::TcpStream::from_std(socket.try_clone()?)?;
        while !bytes.is_empty() {
            socket.writable().await?;
            match socket.try_write(bytes) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn cut(&self) {
        if let Some(socket) = &self.0 {
            // This fails only if the caller has hung up first.
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Connected<IncomingStream<'_, Switchboard>> for Line {
    fn connect_info(stream: IncomingStream<'_, Switchboard>) -> Self {
        stream.remote_addr().clone()
    }
}

/// A listener that gives each connection a [`Line`].
struct Switchboard(TcpListener);

impl Switchboard {
    fn tap(stream: tokio::net::TcpStream) -> io::Result<(tokio::net::TcpStream, Line)> {
        let stream = stream.into_std()?;
        stream.set_nodelay(true)?;
        let line = Line(Some(Arc::new(stream.try_clone()?)));
        Ok((tokio::net::TcpStream::from_std(stream)?, line))
    }
}

impl Listener for Switchboard {
    type Io = tokio::net::TcpStream;
    type Addr = Line;

    async fn accept(&mut self) -> (Self::Io, Line) {
        loop {
            let (stream, _) = Listener::accept(&mut self.0).await;
            if let Ok(connection) = Self::tap(stream) {
                return connection;
            }
        }
    }

    fn local_addr(&self) -> io::Result<Line> {
        Ok(Line(None))
    }
}
