//! Construct, with a resource monitor that only takes notes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use eksnodes_rpc::pb::resource_monitor_server::ResourceMonitor;
use eksnodes_rpc::pb::{self, RegisterResourceRequest};
use eksnodes_sim::seed;
use serde_json::{Value as Json, json};
use tokio::sync::Barrier;
use tonic::{Request, Response, Status};

use super::{Outcome, Stack, decode, encode_verbatim, with};

#[derive(Clone, Default)]
pub struct Monitor {
    pub registered: Arc<Mutex<BTreeMap<String, RegisterResourceRequest>>>,
    /// No child is answered until this many have been registered.
    pub quorum: Option<Arc<Barrier>>,
}

#[tonic::async_trait]
impl ResourceMonitor for Monitor {
    async fn register_resource(
        &self,
        request: Request<RegisterResourceRequest>,
    ) -> Result<Response<pb::RegisterResourceResponse>, Status> {
        let request = request.into_inner();
        if let Some(quorum) = self.quorum.as_ref().filter(|_| request.custom) {
            quorum.wait().await;
        }
        let answer = pb::RegisterResourceResponse { urn: format!("urn:{}", request.name), id: String::new() };
        self.registered.lock().unwrap().insert(request.name.clone(), request);
        Ok(Response::new(answer))
    }

    async fn register_resource_outputs(
        &self,
        _: Request<pb::RegisterResourceOutputsRequest>,
    ) -> Result<Response<()>, Status> {
        Ok(Response::new(()))
    }
}

pub struct Set {
    pub outcome: Outcome,
    pub registered: BTreeMap<String, RegisterResourceRequest>,
}

impl Set {
    pub fn of(defaults: Json, groups: Json) -> Self {
        Self::construct(&inputs(defaults, groups), pb::ConstructRequest::default(), Monitor::default())
    }

    pub fn construct(inputs: &Json, options: pb::ConstructRequest, monitor: Monitor) -> Self {
        let mut set = None;
        let heard = Stack::new().run(|stack, _| {
            set = Some(Self::construct_in(stack, inputs, options, &monitor));
            Ok(())
        });
        let Self { outcome, registered } = set.unwrap();
        Self { outcome: Outcome { warnings: heard.warnings, ..outcome }, registered }
    }

    /// Within a run of the `stack`.
    pub fn construct_in(
        stack: &Stack,
        inputs: &Json,
        options: pb::ConstructRequest,
        monitor: &Monitor,
    ) -> Self {
        let request = pb::ConstructRequest {
            monitor_endpoint: stack.plugin.serve_monitor(monitor.clone()),
            r#type: "eksnodes:index:NodeGroupSet".into(),
            name: "set".into(),
            inputs: encode_verbatim(inputs),
            ..options
        };
        let outcome = match stack.plugin.call(async |client| client.construct(request).await) {
            Ok(answer) => Outcome { outputs: decode(answer.state), ..Outcome::default() },
            Err(status) => Outcome { error: Some(status.message().into()), ..Outcome::default() },
        };
        Self { outcome, registered: monitor.registered.lock().unwrap().clone() }
    }

    /// The inputs of each member, by its resource name.
    pub fn members(self) -> Result<BTreeMap<String, Json>, String> {
        let members = self.registered.into_iter().filter(|(_, request)| request.custom);
        self.outcome
            .error
            .map_or(Ok(members.map(|(name, request)| (name, decode(request.object))).collect()), Err)
    }

    #[track_caller]
    pub fn child(&self, key: &str) -> &RegisterResourceRequest {
        assert_eq!(self.outcome.error, None);
        &self.registered[&format!("set-{key}")]
    }

    #[track_caller]
    pub fn inputs_of(&self, key: &str) -> Json {
        decode(self.child(key).object.clone())
    }
}

pub fn inputs(defaults: Json, groups: Json) -> Json {
    let defaults = with(&json!({"nodeRoleArn": seed::NODE_ROLE}), defaults);
    json!({"clusterName": seed::CLUSTER, "defaults": defaults, "groups": groups})
}
