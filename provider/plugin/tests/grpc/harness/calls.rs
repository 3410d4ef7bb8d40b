//! The engine's calls, one by one, and what it stores of each answer.

use eksnodes_rpc::pb;
use prost::Message;
use serde_json::Value as Json;
use tonic::Status;

use super::{Condemned, Outcome, Stack, Stored, decode, encode};

impl Stack {
    /// Configure makes the plugin forget the last run, as a new process would.
    pub(super) fn configure(&self, id: &str) -> Result<(), String> {
        self.plugin.forget_cancel();
        let request = pb::ConfigureRequest {
            urn: None,
            args: encode(&self.config),
            id: self.sends_provider_id.then(|| id.into()),
        };
        self.plugin.call(async |client| client.configure(request).await).map(drop).map_err(text)
    }

    pub(super) fn diff_config(&self, olds: &Json) -> Result<pb::DiffResponse, String> {
        let request = pb::DiffRequest {
            urn: "urn:pulumi:test::app::pulumi:providers:eksnodes::default".into(),
            olds: encode(olds),
            old_inputs: encode(olds),
            news: encode(&self.config),
            ..Default::default()
        };
        self.plugin.call(async |client| client.diff_config(request).await).map_err(text)
    }

    pub fn check(&mut self, olds: &Json, news: &Json) -> Result<Json, String> {
        self.seed += 1;
        let request = pb::CheckRequest {
            urn: self.urn.clone(),
            olds: encode(olds),
            news: encode(news),
            random_seed: format!("{} {}", self.provider_id, self.seed).into(),
            autonaming: self.autonaming.clone(),
        };
        let checked = self.plugin.call(async |client| client.check(request).await).map_err(text)?;
        let reasons: Vec<String> = checked.failures.into_iter().map(|failure| failure.reason).collect();
        if reasons.is_empty() { Ok(decode(checked.inputs)) } else { Err(reasons.join("\n")) }
    }

    pub fn diff(&self, old: &Stored, news: &Json) -> Result<pb::DiffResponse, String> {
        let request = pb::DiffRequest {
            id: old.id.clone(),
            urn: self.urn.clone(),
            olds: encode(&old.outputs),
            old_inputs: encode(&old.inputs),
            news: encode(news),
            ignore_changes: self.ignore_changes.clone(),
        };
        self.plugin.call(async |client| client.diff(request).await).map_err(text)
    }

    pub fn create(&mut self, inputs: Json, preview: bool, outcome: &mut Outcome) -> Result<(), String> {
        let request = pb::CreateRequest {
            urn: self.urn.clone(),
            properties: encode(&inputs),
            timeout: self.timeout,
            preview,
        };
        let (id, properties, error) = match self.plugin.call(async |client| client.create(request).await) {
            Ok(created) => (created.id, created.properties, None),
            Err(status) => {
                partial(status).map(|left| (left.id, left.properties, Some(left.reasons.concat())))?
            }
        };
        assert_eq!(id.is_empty(), preview);
        outcome.outputs = decode(properties);
        let stored =
            Stored { id, inputs, outputs: outcome.outputs.clone(), has_init_errors: error.is_some() };
        let provider = self.stored_provider();
        self.condemned.extend(self.resource.take().map(|stored| Condemned { stored, provider }));
        self.store(stored);
        error.map_or(Ok(()), Err)
    }

    pub fn update(
        &mut self,
        old: Stored,
        inputs: Json,
        preview: bool,
        outcome: &mut Outcome,
    ) -> Result<(), String> {
        let request = pb::UpdateRequest {
            id: old.id.clone(),
            urn: self.urn.clone(),
            olds: encode(&old.outputs),
            old_inputs: encode(&old.inputs),
            news: encode(&inputs),
            ignore_changes: self.ignore_changes.clone(),
            timeout: self.timeout,
            preview,
        };
        let (inputs, properties, error) = match self.plugin.call(async |client| client.update(request).await)
        {
            Ok(updated) => (inputs, updated.properties, None),
            Err(status) => {
                partial(status).map(|left| (old.inputs, left.properties, Some(left.reasons.concat())))?
            }
        };
        outcome.outputs = decode(properties);
        self.store(Stored {
            id: old.id,
            inputs,
            outputs: outcome.outputs.clone(),
            has_init_errors: error.is_some(),
        });
        error.map_or(Ok(()), Err)
    }

    pub(super) fn read(&self, old: &Stored) -> Result<Option<Stored>, String> {
        let (id, urn) = (old.id.clone(), self.urn.clone());
        let request =
            pb::ReadRequest { id, urn, properties: encode(&old.outputs), inputs: encode(&old.inputs) };
        let (id, inputs, outputs, has_init_errors) =
            match self.plugin.call(async |client| client.read(request).await) {
                Ok(read) => (read.id, read.inputs, read.properties, false),
                Err(status) => partial(status).map(|left| (left.id, left.inputs, left.properties, true))?,
            };
        Ok((!id.is_empty()).then(|| Stored {
            id,
            inputs: decode(inputs),
            outputs: decode(outputs),
            has_init_errors,
        }))
    }

    pub fn call_function(&self, function: &str, arguments: &Json) -> Result<Json, String> {
        let request =
            pb::InvokeRequest { tok: format!("eksnodes:index:{function}"), args: encode(arguments) };
        let answer = self.plugin.call(async |client| client.invoke(request).await);
        Ok(decode(answer.map_err(text)?.r#return))
    }

    /// The same, in a run of its own.
    pub fn invoke(&mut self, function: &str, arguments: &Json) -> Outcome {
        self.run(|stack, outcome| stack.call_function(function, arguments).map(|it| outcome.outputs = it))
    }

    pub fn delete(&self, old: &Stored) -> Result<(), String> {
        let request = pb::DeleteRequest {
            id: old.id.clone(),
            urn: self.urn.clone(),
            properties: encode(&old.outputs),
            old_inputs: encode(&old.inputs),
            timeout: self.timeout,
        };
        self.plugin.call(async |client| client.delete(request).await).map_err(text)
    }
}

fn text(status: Status) -> String {
    assert_ne!(status.code(), tonic::Code::Internal, "{status}");
    status.message().into()
}

/// The state that came with an error, or else the error's text.
fn partial(status: Status) -> Result<pb::ErrorResourceInitFailed, String> {
    let details = tonic_types::Status::decode(status.details()).unwrap();
    let Some(detail) = details.details.first() else { return Err(text(status)) };
    assert_eq!(details.code, status.code() as i32, "grpc-go would drop the details");
    assert_eq!(detail.type_url, "type.googleapis.com/pulumirpc.ErrorResourceInitFailed");
    Ok(pb::ErrorResourceInitFailed::decode(&*detail.value).unwrap())
}
