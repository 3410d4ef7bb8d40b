//! Runs today's build, and notes what it leaves.

use std::time::Duration;
use std::{env, fs, thread};

use eksnodes_sim::{Call, Effect, Fault, Operation, Options, Service};
use serde_json::Value as Json;

use super::fixture::{self, Ending, Fixture, Write};
use super::{cases, schema, upgrades};
use crate::harness::Stack;

pub struct Recorder {
    pub stack: Stack,
    pub set: Option<(Json, Json)>,
    options: Options,
    /// What others wrote before the first run, which the journal does not see.
    groundwork: Vec<Write>,
}

impl Recorder {
    pub fn new(options: Options) -> Self {
        let mut stack = Stack::with_options(options);
        // Far from where a restored stack starts, so that a replacement draws a new name.
        stack.seed = 1_000_000;
        Self { stack, set: None, options, groundwork: Vec::new() }
    }

    pub fn prepare(&mut self, service: Service, action: &str, params: Json) {
        self.stack.aws.call(service, action, params.clone()).unwrap();
        self.stack.aws.settle();
        self.groundwork.push((service, action.into(), params));
    }

    pub fn deploy(&mut self, name: &str, program: &Json) -> Fixture {
        println!("{name}");
        self.stack.deploy(program);
        self.fixture(name, program, Ending::Finished)
    }

    pub fn fail_roll(&mut self, name: &str, program: &Json) -> Fixture {
        self.stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
        self.stack.up(program).failed_with(&["PodEvictionFailure"]);
        self.fixture(name, program, Ending::RollFailed)
    }

    pub fn cancel_roll(&mut self, name: &str, program: &Json) -> Fixture {
        self.stack.aws.hold(Operation::VersionUpdate);
        let plugin = self.stack.plugin.clone();
        thread::scope(|scope| {
            scope.spawn(|| {
                plugin.await_message("rolling the nodes");
                plugin.cancel();
            });
            self.stack.up(program).failed_with(&["cancelled"]);
        });
        self.fixture(name, program, Ending::StillRunning)
    }

    /// Kills the plugin while the first call of `action` suffers `stall`.
    pub fn kill_at(&mut self, action: &str, stall: Effect, name: &str, program: &Json) -> Fixture {
        let ending = if stall == Effect::StallReply { Ending::StillRunning } else { Ending::Stopped };
        self.stack.aws.inject(Fault::on(action, stall));
        let (plugin, aws) = (self.stack.plugin.clone(), self.stack.aws.clone());
        thread::scope(|scope| {
            scope.spawn(|| {
                assert!(aws.wait_for_stall(Duration::from_secs(120)));
                plugin.kill();
            });
            assert!(self.stack.up(program).error.is_some());
        });
        self.fixture(name, program, ending)
    }

    pub fn fixture(&self, name: &str, program: &Json, ending: Ending) -> Fixture {
        let calls = self.stack.aws.writes().into_iter().filter(Call::took_effect);
        let writes = calls.map(|call| (call.service, call.action, call.params));
        Fixture {
            has_invalid_api_servers: false,
            name: name.into(),
            urn: self.stack.urn.clone(),
            provider_id: self.stack.provider_id.clone(),
            config: self.stack.config.clone(),
            program: program.clone(),
            ending,
            set: self.set.clone(),
            resource: self.stack.resource.clone(),
            refuses_untyped_volumes: self.options.refuses_untyped_volumes,
            writes: self.groundwork.iter().cloned().chain(writes).collect(),
            arns: fixture::arns(&self.stack.aws),
        }
    }
}

/// It runs between releases too, so that the recorder still works when it is needed.
#[test]
fn what_this_build_leaves_can_be_recorded_and_restored() {
    let lines: String = cases::record().iter().map(Fixture::line).collect();
    let fixtures = Vec::from_iter(lines.lines().map(Fixture::parse));
    for fixture in &fixtures {
        let mut stack = fixture.restore();
        stack.up(&fixture.program).succeeded();
        assert_eq!(stack.aws.writes().is_empty(), fixture.ending == Ending::Finished);
    }

    if let Some(release) = env::var_os("EKSNODES_PIN_RELEASE") {
        upgrades::assert_every_input_is_set(&fixtures, schema::TODAY);
        let folder = fixture::folder().join(release);
        assert!(!folder.exists(), "{} is already recorded. Raise the version first.", folder.display());
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(fixture::GROUPS), lines).unwrap();
        fs::write(folder.join(fixture::SCHEMA), schema::TODAY).unwrap();
    }
}
