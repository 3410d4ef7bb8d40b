//! Routes the engine's calls to their handlers.

use std::sync::{Arc, Mutex, PoisonError};

use eksnodes_model::MANAGED_NODE_GROUP;
use eksnodes_model::config::Config;
use eksnodes_model::inputs::{DRAIN_VARIABLE, Drain, Inputs};
use eksnodes_rpc::{
    CheckRequest, Checked, Component, ConstructRequest, CreateRequest, DeleteRequest, Diff, DiffRequest,
    Error, Instance, Log, Properties, Provider, Resource, Stored, UpdateRequest, Urn,
};

use crate::handlers;
use crate::session::{Session, config};

#[derive(Default)]
pub struct EksNodes {
    session: Mutex<Option<Arc<Session>>>,
}

impl EksNodes {
    fn session(&self) -> Result<Arc<Session>, Error> {
        let session = self.session.lock().unwrap_or_else(PoisonError::into_inner).clone();
        session.ok_or_else(|| Error::Plain("the provider has not been configured".into()))
    }

    fn session_for(&self, urn: &Urn) -> Result<Arc<Session>, Error> {
        if urn.type_token() != MANAGED_NODE_GROUP {
            let token = urn.type_token();
            return Err(Error::Plain(format!(
                "eksnodes has no resource \"{token}\". Use {MANAGED_NODE_GROUP}."
            )));
        }
        self.session().inspect(|session| session.learn_stack(urn))
    }
}

impl Provider for EksNodes {
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const SCHEMA: &'static str = include_str!("../../../sdk-gen/schema.json");

    fn is_property_name(key: &str) -> bool {
        Inputs::record().mentions(key) || Config::record().mentions(key) || key == "settings"
    }

    fn remembered_secrets(outputs: &Properties) -> Properties {
        handlers::remembered_secrets(outputs)
    }

    fn check_config(&self, properties: &Properties) -> Vec<String> {
        config::parse(properties).1.abridged().failures.iter().map(ToString::to_string).collect()
    }

    fn diff_config(&self, olds: &Properties, news: &Properties) -> Diff {
        // The engine asks again after each group's Check, when the provider has been configured. That is left to
        // Diff, which knows where the group really is.
        config::diff(olds, news, self.session().is_err())
    }

    fn configure(&self, properties: Properties, instance: Instance) -> Result<(), Error> {
        let (config, problems) = config::parse(&properties);
        problems.into_result().map_err(Error::Plain)?;
        let drain =
            Drain::from_variable(&std::env::var(DRAIN_VARIABLE).unwrap_or_default()).map_err(Error::Plain)?;
        let session = Session::new(config, drain, config::default_tags(&properties), instance);
        *self.session.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(session));
        Ok(())
    }

    fn cancel(&self) {
        if let Ok(session) = self.session() {
            session.cancellation.cancel();
        }
    }

    async fn check(&self, request: CheckRequest, log: Log) -> Result<Checked, Error> {
        let session = self.session_for(&request.urn)?;
        let checked = session.unless_cancelled(handlers::check(&session, request, &log)).await;
        session.warn_of_aws_settings(&log).await;
        checked
    }

    async fn diff(&self, request: DiffRequest, log: Log) -> Result<Diff, Error> {
        let session = self.session_for(&request.old.urn)?;
        session.unless_cancelled(handlers::diff(&session, request, &log)).await
    }

    async fn create(&self, request: CreateRequest, log: Log) -> Result<Resource, Error> {
        handlers::create(&*self.session_for(&request.urn)?, request, &log).await
    }

    async fn read(&self, request: Stored, log: Log) -> Result<Option<Resource>, Error> {
        let session = self.session_for(&request.urn)?;
        session.unless_cancelled(handlers::read(&session, request, &log)).await
    }

    async fn update(&self, request: UpdateRequest, log: Log) -> Result<Properties, Error> {
        handlers::update(&*self.session_for(&request.diff.old.urn)?, request, &log).await
    }

    async fn delete(&self, request: DeleteRequest, log: Log) -> Result<(), Error> {
        handlers::delete(&*self.session_for(&request.old.urn)?, request, &log).await
    }

    fn construct(&self, request: &ConstructRequest) -> Result<Component, Error> {
        handlers::construct(request)
    }

    async fn invoke(&self, function: String, arguments: Properties) -> Result<Properties, Error> {
        let session = self.session()?;
        session.unless_cancelled(handlers::invoke(&session, &function, &arguments)).await
    }
}
