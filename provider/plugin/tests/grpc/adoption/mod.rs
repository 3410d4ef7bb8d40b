//! Importing groups that other tools made, and living with them afterwards.

mod corrections;
mod every_input;
mod every_peer;
mod first_program;
mod later_edits;
mod later_inputs;
mod sharing;

use eksnodes_sim::LaunchTemplate;
use serde_json::Value as Json;

use crate::harness::Stack;
use crate::peers::{self, Peer};

/// A stack that has just imported that peer's group.
fn imported(name: &str) -> (Stack, Peer) {
    let mut stack = Stack::with_options(peers::options());
    let peer = peers::named(&stack.aws, name);
    peer.create(&stack.aws);
    stack.import(&peer.id()).succeeded();
    (stack, peer)
}

/// [`imported`], with the printed program deployed. Gives that program.
fn adopted(name: &str) -> (Stack, Json) {
    let (mut stack, _) = imported(name);
    let program = printed(&stack);
    stack.assert_settled(&program);
    (stack, program)
}

/// The inputs that `pulumi import` would print.
fn printed(stack: &Stack) -> Json {
    let mut inputs = stack.resource.as_ref().unwrap().inputs.clone();
    inputs.as_object_mut().unwrap().retain(|name, _| !name.starts_with("__"));
    inputs
}

fn template(stack: &Stack) -> LaunchTemplate {
    stack.aws.launch_template(&stack.group().launch_template.unwrap().id).unwrap()
}

/// The contents of the version that the nodes run.
fn data_in_use(stack: &Stack) -> Json {
    template(stack).versions[&stack.group().launch_template.unwrap().version].data.clone()
}
