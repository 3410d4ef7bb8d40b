//! One group as a release left it: in the stack's state, and in AWS.

use std::fs;
use std::path::{Path, PathBuf};

use eksnodes_sim::{ApiServer, Operation, Options, Service, Simulator, seed};
use serde_json::{Value as Json, from_value, json};

use crate::harness::{Stack, Stored};

pub const GROUPS: &str = "groups.jsonl";
pub const SCHEMA: &str = "schema.json";

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/grpc/released")
}

pub fn versions() -> Vec<String> {
    let entries = fs::read_dir(folder()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let versions = Vec::from_iter(entries.map(|entry| entry.file_name().into_string().unwrap()));
    assert!(!versions.is_empty());
    versions
}

pub fn read(version: &str, file: &str) -> String {
    fs::read_to_string(folder().join(version).join(file)).unwrap()
}

pub struct Fixture {
    pub name: String,
    pub urn: String,
    pub provider_id: String,
    pub config: Json,
    /// Of the last run, whether or not that finished.
    pub program: Json,
    pub ending: Ending,
    /// The defaults and the groups of the set that it is a member of.
    pub set: Option<(Json, Json)>,
    pub resource: Option<Stored>,
    pub refuses_untyped_volumes: bool,
    /// Its user data holds the API servers that the simulator named at 0.1.0.
    pub has_invalid_api_servers: bool,
    pub writes: Vec<Write>,
    /// Of the groups that those writes lead to.
    pub arns: Vec<String>,
}

/// A service, an action and its parameters.
pub type Write = (Service, String, Json);

/// How the last run ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Finished,
    /// It was stopped between two writes.
    Stopped,
    /// It was stopped while EKS was at work on the last write.
    StillRunning,
    /// The last write began a roll, which failed.
    RollFailed,
}

impl Ending {
    fn named(name: &str) -> Self {
        let all = [Self::Finished, Self::Stopped, Self::StillRunning, Self::RollFailed];
        all.into_iter().find(|ending| format!("{ending:?}") == name).unwrap()
    }
}

impl Fixture {
    pub fn of(version: &str) -> Vec<Self> {
        let parse = |line: &str| Self { has_invalid_api_servers: version == "0.1.0", ..Self::parse(line) };
        read(version, GROUPS).lines().map(parse).collect()
    }

    pub fn all() -> impl Iterator<Item = Self> {
        versions().into_iter().flat_map(|version| Self::of(&version))
    }

    pub fn parse(line: &str) -> Self {
        let json: Json = line.parse().unwrap();
        let text = |value: &Json| value.as_str().unwrap().to_owned();
        Self {
            name: text(&json["name"]),
            urn: text(&json["urn"]),
            provider_id: text(&json["providerId"]),
            config: json["config"].clone(),
            program: json["program"].clone(),
            ending: Ending::named(&text(&json["ending"])),
            set: from_value(json["set"].clone()).unwrap(),
            resource: json["resource"].is_object().then(|| Stored {
                id: text(&json["resource"]["id"]),
                inputs: json["resource"]["inputs"].clone(),
                outputs: json["resource"]["outputs"].clone(),
                has_init_errors: json["resource"]["hasInitErrors"] == true,
            }),
            refuses_untyped_volumes: json["refusesUntypedVolumes"] == true,
            has_invalid_api_servers: false,
            writes: from_value(json["writes"].clone()).unwrap(),
            arns: from_value(json["arns"].clone()).unwrap(),
        }
    }

    pub fn line(&self) -> String {
        let resource = self.resource.as_ref().map(|it| {
            json!({"id": it.id, "inputs": it.inputs, "outputs": it.outputs, "hasInitErrors": it.has_init_errors})
        });
        let rest = json!({
            "urn": self.urn, "providerId": self.provider_id, "config": self.config, "program": self.program,
            "ending": format!("{:?}", self.ending), "set": self.set, "resource": resource,
            "refusesUntypedVolumes": self.refuses_untyped_volumes, "writes": self.writes, "arns": self.arns,
        });
        // The name comes first, for those who read the file.
        format!("{{\"name\":{},{}\n", json!(self.name), &rest.to_string()[1..])
    }

    pub fn restore(&self) -> Stack {
        println!("{}", self.name);
        self.restore_quietly()
    }

    pub fn restore_quietly(&self) -> Stack {
        let options = Options { refuses_untyped_volumes: self.refuses_untyped_volumes, ..Options::default() };
        let mut stack = Stack::with_options(options);
        if self.has_invalid_api_servers {
            for cluster in [seed::CLUSTER, seed::LEGACY_CLUSTER, seed::NEXT_CLUSTER, seed::IPV6_CLUSTER] {
                stack.aws.set_api_server(cluster, ApiServer::invalid(cluster)).unwrap();
            }
        }
        for (number, (service, action, params)) in (1..).zip(&self.writes) {
            let ending = if number == self.writes.len() { self.ending } else { Ending::Finished };
            if ending == Ending::RollFailed {
                stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
            }
            stack.aws.call(*service, action, params.clone()).unwrap();
            if ending != Ending::StillRunning {
                stack.aws.settle();
            }
        }
        assert_eq!(
            arns(&stack.aws),
            self.arns,
            "the simulator must draw the ids that it drew at the release"
        );
        (stack.urn, stack.provider_id) = (self.urn.clone(), self.provider_id.clone());
        (stack.config, stack.resource) = (self.config.clone(), self.resource.clone());
        stack
    }

    /// The plugin's own bookkeeping, secret or not.
    pub fn state(&self) -> Option<Json> {
        let stored = &self.resource.as_ref()?.outputs["__state"];
        Some(stored.get("value").unwrap_or(stored).as_str().unwrap().parse().unwrap())
    }
}

pub fn arns(aws: &Simulator) -> Vec<String> {
    aws.node_groups().into_iter().map(|group| group.arn).collect()
}
