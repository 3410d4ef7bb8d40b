//! A provider with the plugin's schema that does nothing. What a program costs with it is Pulumi's own.

use eksnodes_rpc::{
    CheckRequest, Checked, Component, ConstructRequest, CreateRequest, DeleteRequest, Diff, DiffRequest,
    Error, LaunchError, Log, Properties, Provider, Resource, Stored, UpdateRequest,
};

#[tokio::main(worker_threads = 1)]
async fn main() -> Result<(), LaunchError> {
    eksnodes_rpc::serve(Floor, std::env::args().skip(1)).await
}

struct Floor;

impl Provider for Floor {
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const SCHEMA: &'static str = include_str!("../../../sdk-gen/schema.json");

    fn is_property_name(_: &str) -> bool {
        false
    }

    fn check_config(&self, _: &Properties) -> Vec<String> {
        Vec::new()
    }

    fn diff_config(&self, _: &Properties, _: &Properties) -> Diff {
        Diff::default()
    }

    fn configure(&self, _: Properties, _: eksnodes_rpc::Instance) -> Result<(), Error> {
        Ok(())
    }

    fn cancel(&self) {}

    async fn check(&self, request: CheckRequest, _: Log) -> Result<Checked, Error> {
        Ok(Checked { inputs: request.inputs, failures: Vec::new() })
    }

    async fn diff(&self, _: DiffRequest, _: Log) -> Result<Diff, Error> {
        Ok(Diff::default())
    }

    async fn create(&self, request: CreateRequest, _: Log) -> Result<Resource, Error> {
        let id = if request.preview { "" } else { request.urn.name() };
        Ok(Resource { id: id.into(), outputs: request.inputs, inputs: None })
    }

    async fn read(&self, stored: Stored, _: Log) -> Result<Option<Resource>, Error> {
        Ok(Some(Resource { id: stored.id, outputs: stored.outputs, inputs: Some(stored.inputs) }))
    }

    async fn update(&self, request: UpdateRequest, _: Log) -> Result<Properties, Error> {
        Ok(request.diff.inputs)
    }

    async fn delete(&self, _: DeleteRequest, _: Log) -> Result<(), Error> {
        Ok(())
    }

    fn construct(&self, _: &ConstructRequest) -> Result<Component, Error> {
        Err(Error::Plain("the floor has no components".into()))
    }

    async fn invoke(&self, _: String, _: Properties) -> Result<Properties, Error> {
        Err(Error::Plain("the floor has no functions".into()))
    }
}
