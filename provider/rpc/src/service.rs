//! The gRPC service: decodes each request, runs the provider's handler, and encodes the result.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prost_types::Struct;
use tonic::{Request, Response, Status};

use crate::construct::{self, Registration};
use crate::engine::{Engine, Log};
use crate::package::{self, Origin};
use crate::pb::check_request::AutonamingOptions;
use crate::pb::check_request::autonaming_options::Mode;
use crate::pb::resource_provider_server::ResourceProvider;
use crate::provider::{
    Autonaming, CheckRequest, Checked, CreateRequest, DeleteRequest, DiffRequest, Instance, Provider, Reply,
    Stored, UpdateRequest,
};
use crate::redact::{Redactor, RunSecrets, Secrets};
use crate::urn::Urn;
use crate::value::{Properties, Value};
use crate::{pb, reply, wire};

type Answer<T> = Result<Response<T>, Status>;

pub(crate) struct Service<P> {
    provider: Arc<P>,
    connection: Mutex<Connection>,
}

#[derive(Clone)]
struct Connection {
    engine: Option<Engine>,
    updates_after_import: bool,
    /// The provider's own, if CheckConfig has been called.
    checked_urn: Option<Urn>,
    /// As a resource names its provider.
    reference: Option<String>,
    secrets: Arc<RunSecrets>,
}

/// One request being decoded. It learns the secrets of all the inputs that pass through it.
struct Call<P> {
    connection: Connection,
    provider: Arc<P>,
    urn: Urn,
    secrets: Secrets,
}

impl<P: Provider> Service<P> {
    pub(crate) fn new(provider: P, engine: Option<Engine>) -> Self {
        let connection = Connection {
            engine,
            updates_after_import: false,
            checked_urn: None,
            reference: None,
            secrets: Arc::default(),
        };
        Self { provider: Arc::new(provider), connection: Mutex::new(connection) }
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call(&self, urn: String) -> Call<P> {
        Call {
            connection: self.connection().clone(),
            provider: self.provider.clone(),
            urn: Urn::new(urn),
            secrets: Secrets::default(),
        }
    }

    fn attach_to(&self, address: &str) -> Result<(), Status> {
        if !address.is_empty() {
            let invalid =
                |_| Status::invalid_argument(format!("the engine's address {address} is not host:port"));
            self.connection().engine = Some(Engine::at(address).map_err(invalid)?);
        }
        Ok(())
    }
}

impl<P: Provider> Call<P> {
    fn decode(&mut self, wire: Option<Struct>) -> Result<Properties, Status> {
        let properties = decode(wire)?;
        self.secrets.learn(&properties, &P::is_property_name);
        Ok(properties)
    }

    /// An object in the configuration comes as JSON text, and a message quotes only a part of that.
    fn decode_config(&mut self, wire: Option<Struct>) -> Result<Properties, Status> {
        let config = self.decode(wire)?;
        let object = |(name, value): (&String, &Value)| {
            let object =
                wire::decode_json(value.reveal().as_str().filter(|it| it.trim_start().starts_with('{'))?)?;
            Some((name.clone(), object.concealed_if(value.has_secret())))
        };
        self.secrets.learn(&config.iter().filter_map(object).collect(), &P::is_property_name);
        Ok(config)
    }

    fn redactor(&self) -> Redactor {
        Redactor::of(self.secrets.texts().chain(self.connection.secrets.config.texts()))
    }

    fn log(self) -> Log {
        self.connection.secrets.add(&self.urn, self.secrets);
        Log {
            of_config: Arc::new(Redactor::of(self.connection.secrets.config.texts())),
            secrets: self.connection.secrets,
            engine: self.connection.engine,
            updates_after_import: self.connection.updates_after_import,
            urn: self.urn,
            has_status: Arc::default(),
        }
    }

    fn stored(
        &mut self,
        id: String,
        inputs: Option<Struct>,
        outputs: Option<Struct>,
    ) -> Result<Stored, Status> {
        let outputs = decode(outputs)?;
        self.secrets.learn(&P::remembered_secrets(&outputs), &P::is_property_name);
        Ok(Stored { urn: self.urn.clone(), id, inputs: self.decode(inputs)?, outputs })
    }

    /// tonic drops a handler whose caller has gone, which could lose track of a write to the
    /// cloud. A task of its own runs on, and turns a panic into an error.
    async fn run<T, F, M>(
        self,
        handler: impl FnOnce(Arc<P>, Log) -> F,
        encode: fn(T, &Redactor) -> M,
    ) -> Answer<M>
    where
        T: Send + 'static,
        F: Reply<T> + 'static,
    {
        let (provider, log) = (self.provider.clone(), self.log());
        let outcome = tokio::spawn(handler(provider, log.clone())).await;
        log.clear_status().await;
        match outcome {
            // A result holds nothing of other resources.
            Ok(Ok(result)) => {
                let own = Redactor::of(log.secrets().texts().chain(log.secrets.config.texts()));
                Ok(Response::new(encode(result, &own)))
            }
            Ok(Err(error)) => Err(reply::status(error, &log.secrets.redactor())),
            Err(crash) => Err(Status::internal(log.secrets.redactor().redact(&format!(
                "a bug in the provider: {crash}. \
            Please report it"
            )))),
        }
    }
}

#[tonic::async_trait]
impl<P: Provider> ResourceProvider for Service<P> {
    async fn handshake(
        &self,
        request: Request<pb::ProviderHandshakeRequest>,
    ) -> Answer<pb::ProviderHandshakeResponse> {
        self.attach_to(&request.get_ref().engine_address)?;
        self.connection().updates_after_import = request.get_ref().invoke_with_preview;
        Ok(Response::new(pb::ProviderHandshakeResponse {
            accept_secrets: true,
            accept_resources: true,
            accept_outputs: true,
            supports_autonaming_configuration: true,
        }))
    }

    async fn attach(&self, request: Request<pb::PluginAttach>) -> Answer<()> {
        self.attach_to(&request.get_ref().address).map(Response::new)
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Answer<pb::PluginInfo> {
        Ok(Response::new(pb::PluginInfo { version: P::VERSION.into() }))
    }

    async fn get_schema(&self, _: Request<pb::GetSchemaRequest>) -> Answer<pb::GetSchemaResponse> {
        Ok(Response::new(pb::GetSchemaResponse { schema: package::schema(P::SCHEMA) }))
    }

    async fn check_config(&self, request: Request<pb::CheckRequest>) -> Answer<pb::CheckResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        self.connection().checked_urn = Some(call.urn.clone());
        let inputs = call.decode_config(request.news)?;
        let checked = Checked { failures: self.provider.check_config(&inputs), inputs };
        Ok(Response::new(reply::checked(checked, &call.redactor())))
    }

    async fn diff_config(&self, request: Request<pb::DiffRequest>) -> Answer<pb::DiffResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let olds = call.decode(request.old_inputs.or(request.olds))?;
        let diff = self.provider.diff_config(&olds, &call.decode(request.news)?);
        Ok(Response::new(reply::diff(diff, &call.redactor())))
    }

    async fn configure(&self, request: Request<pb::ConfigureRequest>) -> Answer<pb::ConfigureResponse> {
        let request = request.into_inner();
        let mut call = self.call(String::new());
        let config = call.decode_config(request.args)?;
        self.connection().reference =
            request.urn.as_ref().zip(request.id.as_ref()).map(|(urn, id)| format!("{urn}::{id}"));
        let urn = request.urn.map(Urn::new).or(self.connection().checked_urn.take());
        self.provider
            .configure(config, Instance { id: request.id, urn: urn.filter(|urn| !urn.name().is_empty()) })
            .map_err(|error| reply::status(error, &call.redactor()))?;
        self.connection().secrets = Arc::new(RunSecrets::new(call.secrets));
        Ok(Response::new(pb::ConfigureResponse {
            accept_secrets: true,
            accept_resources: true,
            accept_outputs: true,
            supports_autonaming_configuration: true,
            supports_preview: true,
        }))
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Answer<pb::CheckResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let request = CheckRequest {
            urn: call.urn.clone(),
            old_inputs: call.decode(request.olds)?,
            inputs: call.decode(request.news)?,
            seed: request.random_seed,
            autonaming: request.autonaming.map_or(Autonaming::ProviderChooses, autonaming),
        };
        call.run(|provider, log| async move { provider.check(request, log).await }, reply::checked).await
    }

    async fn diff(&self, request: Request<pb::DiffRequest>) -> Answer<pb::DiffResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let request = DiffRequest {
            old: call.stored(request.id, request.old_inputs, request.olds)?,
            inputs: call.decode(request.news)?,
            ignore_changes: request.ignore_changes,
        };
        call.run(|provider, log| async move { provider.diff(request, log).await }, reply::diff).await
    }

    async fn create(&self, request: Request<pb::CreateRequest>) -> Answer<pb::CreateResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let request = CreateRequest {
            urn: call.urn.clone(),
            inputs: call.decode(request.properties)?,
            timeout: timeout(request.timeout),
            preview: request.preview,
        };
        call.run(
            |provider, log| async move { provider.create(request, log).await },
            |created, _| pb::CreateResponse {
                id: created.id,
                properties: Some(wire::encode(&created.outputs)),
            },
        )
        .await
    }

    async fn read(&self, request: Request<pb::ReadRequest>) -> Answer<pb::ReadResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let stored = call.stored(request.id, request.inputs, request.properties)?;
        call.run(
            |provider, log| async move { provider.read(stored, log).await },
            |found, _| reply::read(found),
        )
        .await
    }

    async fn update(&self, request: Request<pb::UpdateRequest>) -> Answer<pb::UpdateResponse> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let diff = DiffRequest {
            old: call.stored(request.id, request.old_inputs, request.olds)?,
            inputs: call.decode(request.news)?,
            ignore_changes: request.ignore_changes,
        };
        let request = UpdateRequest { diff, timeout: timeout(request.timeout), preview: request.preview };
        call.run(
            |provider, log| async move { provider.update(request, log).await },
            |outputs, _| pb::UpdateResponse { properties: Some(wire::encode(&outputs)) },
        )
        .await
    }

    async fn delete(&self, request: Request<pb::DeleteRequest>) -> Answer<()> {
        let request = request.into_inner();
        let mut call = self.call(request.urn);
        let old = call.stored(request.id, request.old_inputs, request.properties)?;
        let request = DeleteRequest { old, timeout: timeout(request.timeout) };
        call.run(|provider, log| async move { provider.delete(request, log).await }, |(), _| ()).await
    }

    async fn construct(&self, request: Request<pb::ConstructRequest>) -> Answer<pb::ConstructResponse> {
        let mut request = request.into_inner();
        let decoded = construct::decode(&mut request).map_err(malformed)?;
        let mut call = self.call(String::new());
        call.secrets.learn(&decoded.inputs.properties, &P::is_property_name);
        let component =
            self.provider.construct(&decoded).map_err(|error| reply::status(error, &call.redactor()))?;

        let origin = Origin::of(P::VERSION, call.connection.reference.clone());
        let registration = Registration::begin(request, origin).await?;
        let log = Log { urn: Urn::new(&registration.urn), ..call.log() };
        for warning in &component.warnings {
            log.warn(warning).await;
        }
        registration.complete(component).await.map(Response::new)
    }

    async fn invoke(&self, request: Request<pb::InvokeRequest>) -> Answer<pb::InvokeResponse> {
        let request = request.into_inner();
        let mut call = self.call(String::new());
        let arguments = call.decode(request.args)?;
        call.run(
            |provider, log| async move {
                Ok(log.secrets.concealed_in(provider.invoke(request.tok, arguments).await?))
            },
            |result, _| pb::InvokeResponse { r#return: Some(wire::encode(&result)) },
        )
        .await
    }

    async fn cancel(&self, _: Request<()>) -> Answer<()> {
        self.provider.cancel();
        Ok(Response::new(()))
    }
}

fn decode(wire: Option<Struct>) -> Result<Properties, Status> {
    wire::decode(wire).map_err(malformed)
}

fn malformed(error: wire::DecodeError) -> Status {
    Status::invalid_argument(error.to_string())
}

fn autonaming(options: AutonamingOptions) -> Autonaming {
    match options.mode() {
        Mode::Disable => Autonaming::Disabled,
        Mode::Enforce => Autonaming::Enforced(options.proposed_name),
        Mode::Propose if options.proposed_name.is_empty() => Autonaming::ProviderChooses,
        Mode::Propose => Autonaming::Proposed(options.proposed_name),
    }
}

/// Capped at a year, so that adding it to the present cannot overflow.
fn timeout(seconds: f64) -> Option<Duration> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(YEAR)))
}
