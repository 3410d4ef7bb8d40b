//! The calls that Pulumi's engine makes for a resource, without the engine. It writes the whole
//! state after each step, and would take many minutes over a thousand groups.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use eksnodes_rpc::pb::diff_response::DiffChanges;
use eksnodes_rpc::{Value, pb, wire};
use eksnodes_sim::Simulator;
use prost_types::Struct;
use serde_json::{Value as Json, json};

use super::Plugin;
use crate::workload;

/// One command's worth of calls, to a process of its own.
pub struct Engine {
    pub plugin: Plugin,
}

/// A group as the stack's state has it.
#[derive(Clone)]
pub struct Group {
    name: String,
    id: String,
    program: Json,
    inputs: Option<Struct>,
    outputs: Option<Struct>,
}

impl Group {
    pub fn name_in_eks(&self) -> &str {
        self.id.split_once(':').map_or(&self.id, |(_, name)| name)
    }
}

impl Engine {
    pub async fn start(binary: &Path, aws: &Simulator) -> Result<Self> {
        let plugin = Plugin::start(binary, aws).await?;
        // Most figures have no control plane. The groups of the others set their own mode.
        let args = Some(encoded(&json!({"drain": {"mode": "Off"}}))?);
        plugin.client().configure(pb::ConfigureRequest { args, id: Some("bench".into()), urn: None }).await?;
        Ok(Self { plugin })
    }

    pub async fn create(&self, name: String) -> Result<Group> {
        let program = workload::inputs(&name);
        self.create_from(name, program).await
    }

    pub async fn create_from(&self, name: String, program: Json) -> Result<Group> {
        let inputs = self.check(&name, &program, None).await?;
        let request = pb::CreateRequest { urn: urn(&name), properties: inputs.clone(), ..Default::default() };
        let created = self.plugin.client().create(request).await?.into_inner();
        Ok(Group { name, id: created.id, program, inputs, outputs: created.properties })
    }

    pub async fn preview_unchanged(&self, group: Group) -> Result<()> {
        let name = group.name.clone();
        let (_, diff) = self.diff(group).await?;
        ensure!(diff.changes() == DiffChanges::DiffNone, "{name} has changed: {diff:?}");
        Ok(())
    }

    /// Of an edit that sets `input` to `value`.
    pub async fn preview_update(&self, group: &Group, input: &str, value: &Json) -> Result<()> {
        let (mut edited, Group { name, id, inputs, outputs, .. }) = (group.clone(), group.clone());
        edited.program[input] = value.clone();
        let (news, diff) = self.diff(edited).await?;
        ensure!(diff.changes() == DiffChanges::DiffSome, "{name} has not changed");
        let request = pb::UpdateRequest {
            id,
            urn: urn(&name),
            olds: outputs,
            old_inputs: inputs,
            news,
            preview: true,
            ..Default::default()
        };
        self.plugin.client().update(request).await?;
        Ok(())
    }

    /// Gives the checked inputs too.
    async fn diff(
        &self,
        Group { name, id, program, inputs, outputs }: Group,
    ) -> Result<(Option<Struct>, pb::DiffResponse)> {
        let news = self.check(&name, &program, inputs.clone()).await?;
        let request = pb::DiffRequest {
            id,
            urn: urn(&name),
            olds: outputs,
            old_inputs: inputs,
            news: news.clone(),
            ..Default::default()
        };
        Ok((news, self.plugin.client().diff(request).await?.into_inner()))
    }

    pub async fn refresh(&self, Group { name, id, inputs, outputs, .. }: Group) -> Result<()> {
        let request = pb::ReadRequest { id, urn: urn(&name), properties: outputs, inputs };
        ensure!(!self.plugin.client().read(request).await?.get_ref().id.is_empty(), "{name} is gone");
        Ok(())
    }

    pub async fn delete(&self, Group { name, id, inputs, outputs, .. }: Group) -> Result<()> {
        let request =
            pb::DeleteRequest { id, urn: urn(&name), properties: outputs, old_inputs: inputs, timeout: 0.0 };
        self.plugin.client().delete(request).await?;
        Ok(())
    }

    async fn check(&self, name: &str, program: &Json, olds: Option<Struct>) -> Result<Option<Struct>> {
        let request = pb::CheckRequest {
            urn: urn(name),
            olds,
            news: Some(encoded(program)?),
            random_seed: name.into(),
            autonaming: None,
        };
        let checked = self.plugin.client().check(request).await?.into_inner();
        ensure!(checked.failures.is_empty(), "{name} was refused: {:?}", checked.failures);
        Ok(checked.inputs)
    }
}

fn encoded(properties: &Json) -> Result<Struct> {
    let properties = properties.as_object().context("the properties are no object")?.clone();
    Ok(wire::encode(&properties.into_iter().map(|(key, json)| (key, Value::from(json))).collect()))
}

fn urn(name: &str) -> String {
    format!("urn:pulumi:bench::bench::eksnodes:index:ManagedNodeGroup::{name}")
}
