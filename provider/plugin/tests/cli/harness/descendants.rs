//! The processes that a command has started, such as Pulumi's plugins.

use std::process::Command;

use super::process::{TIME_LIMIT, poll};

#[derive(Clone, Debug, PartialEq)]
pub struct Descendant {
    id: u32,
    command_line: String,
}

impl Descendant {
    pub(super) fn all_of(ancestor: u32) -> Vec<Self> {
        let running = running();
        let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
        while let Some(parent) = parents.pop() {
            for (_, child) in running.iter().filter(|(its_parent, _)| *its_parent == parent) {
                parents.push(child.id);
                found.push(child.clone());
            }
        }
        found
    }

    pub fn is_the_plugin(&self) -> bool {
        self.command_line.contains("pulumi-resource-eksnodes")
    }

    /// `kill -9`, unless it has ended and its id may be another's.
    pub fn kill(&self) {
        if self.is_running() {
            Command::new("bash").args(["-c", &format!("kill -s KILL {}", self.id)]).output().unwrap();
        }
    }

    /// Waits for it to end. False if it never does.
    pub fn ends(&self) -> bool {
        poll(TIME_LIMIT, || !self.is_running())
    }

    fn is_running(&self) -> bool {
        running().iter().any(|(_, process)| process == self)
    }
}

/// Each process with its parent's id. Zombies are left out: in a container, nobody may reap an orphan.
fn running() -> Vec<(u32, Descendant)> {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "ppid=,pid=,stat=,args="]).output();
    let parse = |line: &str| {
        let mut words = line.split_whitespace();
        let (parent, id, state) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?);
        let command_line = words.collect::<Vec<_>>().join(" ");
        (!state.starts_with('Z')).then_some((parent, Descendant { id, command_line }))
    };
    String::from_utf8_lossy(&listing.expect("these tests need `ps`").stdout)
        .lines()
        .filter_map(parse)
        .collect()
}
