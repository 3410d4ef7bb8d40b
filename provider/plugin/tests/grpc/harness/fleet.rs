//! Many groups in one run of one plugin, all at the same moment.

use std::thread;

use eksnodes_sim::{Options, Simulator};
use serde_json::Value as Json;

use super::{Outcome, Stack};

/// Every command must succeed for every group.
pub struct Fleet {
    /// Configures the plugin for each run, and has no group of its own.
    engine: Stack,
    members: Vec<Stack>,
}

impl Fleet {
    pub fn of(groups: usize, options: Options) -> Self {
        let engine = Stack::with_options(options);
        let member = |number| {
            let mut member = engine.clone();
            member.urn += &format!("-{number}");
            member
        };
        Self { members: (0..groups).map(member).collect(), engine }
    }

    pub fn aws(&self) -> &Simulator {
        &self.engine.aws
    }

    pub fn configure_with(&mut self, config: Json) {
        self.engine.config = config;
    }

    pub fn preview(&mut self, inputs: &Json) -> Outcome {
        self.run(|member| member.clone().register(inputs, true, false, &mut Outcome::default()))
    }

    pub fn up(&mut self, inputs: &Json) {
        self.run(|member| member.register(inputs, false, false, &mut Outcome::default()));
    }

    pub fn refresh(&mut self) {
        self.run(|member| member.read(member.resource.as_ref().unwrap()).map(|read| member.resource = read));
    }

    pub fn destroy_one_by_one(&mut self) {
        let delete = |member: &mut Stack| member.resource.take().map_or(Ok(()), |old| member.delete(&old));
        self.engine.run(|_, _| self.members.iter_mut().try_for_each(delete)).succeeded();
    }

    fn run(&mut self, work: impl Fn(&mut Stack) -> Result<(), String> + Sync) -> Outcome {
        let at_once = |_: &mut _, _: &mut _| {
            thread::scope(|scope| {
                let threads =
                    Vec::from_iter(self.members.iter_mut().map(|member| scope.spawn(|| work(member))));
                threads.into_iter().try_for_each(|thread| thread.join().unwrap())
            })
        };
        self.engine.run(at_once).succeeded()
    }
}
