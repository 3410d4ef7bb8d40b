//! Registering a component and its children with the engine's resource monitor.

use std::collections::BTreeMap;

use futures::future::join_all;
use prost_types::Struct;
use tonic::Status;
use tonic::transport::Channel;

use crate::engine::{MAX_MESSAGE_BYTES, endpoint};
use crate::package::Origin;
use crate::pb::alias::Alias;
use crate::pb::construct_response::PropertyDependencies as StateDependencies;
use crate::pb::register_resource_request::{CustomTimeouts, PropertyDependencies, ResourceHooksBinding};
use crate::pb::resource_monitor_client::ResourceMonitorClient;
use crate::provider::{Child, Component, ConstructRequest, PathOptions};
use crate::traced::Dependencies;
use crate::urn::Urn;
use crate::value::Value;
use crate::{pb, wire};

/// Takes out of `request` what the provider has a say in.
pub(crate) fn decode(request: &mut pb::ConstructRequest) -> Result<ConstructRequest, wire::DecodeError> {
    let mut inputs = wire::decode_traced(request.inputs.take())?;
    // A language that sends no output values tells only which top-level input depends on what.
    for (input, coarse) in &request.input_dependencies {
        let place = vec![input.clone()];
        if inputs.dependencies_at(&place).is_empty() {
            inputs.dependencies.push((place, coarse.urns.iter().cloned().collect()));
        }
    }
    let path_options = PathOptions {
        ignore_changes: request.ignore_changes.clone(),
        replace_on_changes: request.replace_on_changes.clone(),
    };
    let parent = Urn::new(&request.parent);
    Ok(ConstructRequest {
        type_token: request.r#type.clone(),
        urn: Urn::compose(&request.stack, &request.project, &parent, &request.r#type, &request.name),
        inputs,
        retain_on_delete: request.retain_on_delete == Some(true),
        delete_before_replace: request.delete_before_replace == Some(true),
        path_options,
    })
}

/// A component that the engine knows of, and whose children are yet to come.
pub(crate) struct Registration {
    pub urn: String,
    request: pb::ConstructRequest,
    monitor: ResourceMonitorClient<Channel>,
    origin: Origin,
}

impl Registration {
    pub(crate) async fn begin(request: pb::ConstructRequest, origin: Origin) -> Result<Self, Status> {
        let channel = endpoint(&request.monitor_endpoint)
            .map(|monitor| monitor.connect_lazy())
            .map_err(|_| Status::invalid_argument("the resource monitor's address is not host:port"))?;
        let mut monitor = ResourceMonitorClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let urn = monitor.register_resource(component(&request)).await?.into_inner().urn;
        Ok(Self { urn, request, monitor, origin })
    }

    /// Each registration calls back into this process, and ends when its child is deployed.
    pub(crate) async fn complete(mut self, component: Component) -> Result<pb::ConstructResponse, Status> {
        let mut stages = BTreeMap::<_, Vec<_>>::new();
        for (key, child) in component.children {
            let (mut monitor, stage, request) = (self.monitor.clone(), child.stage, self.child(&key, child));
            let registration =
                async move { Ok((key, monitor.register_resource(request).await?.into_inner())) };
            stages.entry(stage).or_default().push(registration);
        }
        // All are heard out. The engine records the others' results even after one has failed, and under
        // `--continue-on-error` it might take a child that is not registered for one that was removed.
        let mut outcomes = Vec::new();
        for stage in stages.into_values() {
            outcomes.extend(join_all(stage).await);
        }
        let children: BTreeMap<_, _> = outcomes.into_iter().collect::<Result<_, Status>>()?;

        let urns = children.values().map(|child| child.urn.clone()).collect();
        let output = |refer: fn(&pb::RegisterResourceResponse) -> prost_types::Value| {
            let by_key: BTreeMap<_, _> =
                children.iter().map(|(key, child)| (key.clone(), refer(child))).collect();
            Some(Struct { fields: [(component.output.into(), by_key.into())].into() })
        };
        let outputs = pb::RegisterResourceOutputsRequest { urn: self.urn.clone(), outputs: output(planned) };
        self.monitor.register_resource_outputs(outputs).await?;
        let state = output(reference);
        let state_dependencies = [(component.output.into(), StateDependencies { urns })].into();
        Ok(pb::ConstructResponse { urn: self.urn, state, state_dependencies })
    }

    fn child(&self, key: &str, mut child: Child) -> pb::RegisterResourceRequest {
        let request = &self.request;
        // The request's list is `dependsOn` together with the dependencies of all the inputs.
        let of_inputs: Dependencies =
            request.input_dependencies.values().flat_map(|it| it.urns.clone()).collect();
        let explicit = request.dependencies.iter().filter(|urn| !of_inputs.contains(*urn));
        let dependencies: Dependencies =
            explicit.chain(child.dependencies.values().flatten()).cloned().collect();
        let by_property = child.inputs.keys().map(|input| {
            let urns = child.dependencies.remove(input).into_iter().flatten().collect();
            (input.clone(), PropertyDependencies { urns })
        });
        let package = child.type_token.split(':').next().unwrap_or_default();
        pb::RegisterResourceRequest {
            r#type: child.type_token.into(),
            name: format!("{}-{key}", request.name),
            parent: self.urn.clone(),
            custom: true,
            object: Some(wire::encode(&child.inputs)),
            property_dependencies: by_property.collect(),
            dependencies: Vec::from_iter(dependencies),
            provider: request
                .providers
                .get(package)
                .or(self.origin.provider.as_ref())
                .cloned()
                .unwrap_or_default(),
            version: self.origin.version.into(),
            plugin_download_url: self.origin.download_url.clone(),
            aliases: child
                .aliases
                .into_iter()
                .map(|urn| pb::Alias { alias: Some(Alias::Urn(urn)) })
                .collect(),
            ignore_changes: child.path_options.ignore_changes,
            replace_on_changes: child.path_options.replace_on_changes,
            custom_timeouts: request.custom_timeouts.clone().map(|it| CustomTimeouts {
                create: it.create,
                update: it.update,
                delete: it.delete,
            }),
            delete_before_replace: request.delete_before_replace.unwrap_or_default(),
            delete_before_replace_defined: request.delete_before_replace == Some(true),
            ..shared_options(request)
        }
    }
}

/// What the program gets. Through it, a preview can read what is known of a child that is yet to be made.
fn reference(child: &pb::RegisterResourceResponse) -> prost_types::Value {
    wire::reference(child.urn.clone(), child.id.clone())
}

/// What the engine gets. In an update plan a reference without its id differs from the same one with it,
/// whereas an unknown matches anything.
fn planned(child: &pb::RegisterResourceResponse) -> prost_types::Value {
    if child.id.is_empty() { wire::encode_value(&Value::Unknown) } else { reference(child) }
}

fn component(request: &pb::ConstructRequest) -> pb::RegisterResourceRequest {
    pb::RegisterResourceRequest {
        r#type: request.r#type.clone(),
        name: request.name.clone(),
        parent: request.parent.clone(),
        dependencies: request.dependencies.clone(),
        providers: request.providers.clone(),
        aliases: request.aliases.clone(),
        additional_secret_outputs: request.additional_secret_outputs.clone(),
        hooks: request.resource_hooks.clone().map(|hooks| ResourceHooksBinding {
            before_create: hooks.before_create,
            after_create: hooks.after_create,
            before_update: hooks.before_update,
            after_update: hooks.after_update,
            before_delete: hooks.before_delete,
            after_delete: hooks.after_delete,
            on_error: hooks.on_error,
        }),
        ..shared_options(request)
    }
}

/// What the component and its children have in common. No engine lets a child inherit `replaceWith` or
/// `replacementTrigger`, and older ones do not pass on `protect` or `retainOnDelete` either.
fn shared_options(request: &pb::ConstructRequest) -> pb::RegisterResourceRequest {
    pb::RegisterResourceRequest {
        protect: request.protect,
        retain_on_delete: request.retain_on_delete,
        deleted_with: request.deleted_with.clone(),
        replace_with: request.replace_with.clone(),
        replacement_trigger: request.replacement_trigger.clone(),
        accept_secrets: true,
        accept_resources: true,
        supports_partial_values: true,
        alias_specs: true,
        ..Default::default()
    }
}
