//! The webhooks that the API server asks about each request: whose token it has, and whether a fault strikes.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::api::text;
use super::{ControlPlane, Plane, token};
use crate::clock;

pub(super) const AUTHENTICATE: &str = "/authenticate";
pub(super) const ADMIT: &str = "/admit";

/// Makes requests of IAM principals go wrong. A request that it strikes changes nothing.
#[derive(Clone, Debug)]
pub struct KubeFault {
    stalls: bool,
    strikes_reads: bool,
    skip: usize,
    times: usize,
}

impl KubeFault {
    /// Answers the `n`th write from now with HTTP 500, counting from 1.
    pub fn fail_write(n: usize) -> Self {
        Self { stalls: false, strikes_reads: false, skip: n.saturating_sub(1), times: 1 }
    }

    /// Holds the `n`th write from now back until it is released. It is then carried out, unless the
    /// caller has gone. After 30 seconds the API server fails it.
    pub fn stall_write(n: usize) -> Self {
        Self { stalls: true, ..Self::fail_write(n) }
    }

    /// From the `n`th write on, answers every request with HTTP 500 until the faults are cleared.
    pub fn outage_from_write(n: usize) -> Self {
        Self { strikes_reads: true, times: usize::MAX, ..Self::fail_write(n) }
    }

    /// Strikes this many requests in a row.
    #[must_use]
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    fn strikes(&mut self, is_write: bool) -> bool {
        if self.skip > 0 {
            self.skip -= usize::from(is_write);
            return false;
        }
        let strikes = self.times > 0 && (is_write || self.strikes_reads);
        self.times -= usize::from(strikes);
        strikes
    }
}

impl ControlPlane {
    pub fn inject(&self, fault: KubeFault) {
        self.plane.state().faults.push(fault);
    }

    /// Whether some request has stalled since the last release.
    pub fn has_stalled(&self) -> bool {
        self.plane.state().stalled > 0
    }

    pub fn release_stalls(&self) {
        self.plane.state().stalled = 0;
        self.plane.stalls_released.notify_waiters();
    }

    pub fn clear_faults(&self) {
        self.plane.state().faults.clear();
        self.release_stalls();
    }
}

/// It stops when dropped.
pub(super) struct Server {
    pub url: String,
    _stop: oneshot::Sender<()>,
}

impl Server {
    pub fn start(plane: Arc<Plane>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let router = Router::new().route(AUTHENTICATE, post(authenticate)).route(ADMIT, post(admit));

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router.with_state(plane)).await
        });
        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || drop(runtime.block_on(stopped)));
        Ok(Self { url, _stop: stop })
    }
}

async fn authenticate(State(plane): State<Arc<Plane>>, Json(mut review): Json<Value>) -> Json<Value> {
    let user = user_of(&plane, &text(&review["spec"]["token"]));
    review["status"] = json!({ "authenticated": user.is_some(), "user": user });
    Json(review)
}

fn user_of(plane: &Plane, token: &str) -> Option<Value> {
    let attachment = plane.attachment()?;
    let signer = token::signer(token, &attachment.cluster, clock::now())?;
    let simulator = attachment.simulator.upgrade()?;
    let identity = simulator.world().cloud.identity(&signer.access_key);
    if identity.role.is_some() && !signer.has_session_token {
        return None;
    }
    let groups = plane.state().access_entries.get(identity.role.as_ref().unwrap_or(&identity.arn))?.clone();
    Some(json!({ "username": identity.arn, "groups": groups }))
}

/// It never has an opinion, so RBAC decides what no fault strikes.
async fn admit(
    State(plane): State<Arc<Plane>>,
    Json(mut review): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    // An access review comes here as the request that it asks about, which names no object.
    let request = &review["spec"]["resourceAttributes"];
    let is_write =
        request["name"].is_string() && !matches!(&*text(&request["verb"]), "get" | "list" | "watch");
    let released = plane.stalls_released.notified();
    let stalls = {
        let mut state = plane.state();
        let struck = state.faults.iter_mut().filter_map(|it| it.strikes(is_write).then_some(it.stalls));
        let stalls = struck.max();
        state.stalled += usize::from(stalls == Some(true));
        stalls
    };
    match stalls {
        Some(true) => released.await,
        // The API server would try a 5xx again. This it passes on as a 500 at once.
        Some(false) => return Err(StatusCode::BAD_REQUEST),
        None => {}
    }
    review["status"] = json!({ "allowed": false });
    Ok(Json(review))
}
