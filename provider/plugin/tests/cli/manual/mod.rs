//! The examples in the README and under `docs/`, run as a reader would run them.

mod links;
mod page;

use std::fs;

use eksnodes_sim::{Options, Service, Simulator};
use serde_json::json;

use self::page::{Page, Step};
use crate::harness::{Scenario, Stack, toolchain};

const TSC: &str = "node_modules/typescript/bin/tsc";

/// The examples of the page on migrating need pulumi-eks.
fn guides() -> Vec<Page> {
    let pages = Page::all_in("docs").into_iter().filter(|page| page.path != "docs/migrating.md");
    pages.chain([Page::read("README.md")]).collect()
}

fn project() -> (Stack, Simulator) {
    let aws = Simulator::start(Options::default()).unwrap();
    let template =
        json!({"LaunchTemplateName": "company-base", "LaunchTemplateData": {"EbsOptimized": "true"}});
    aws.call(Service::Ec2, "CreateLaunchTemplate", template).unwrap();
    (Stack::of_example("typescript", aws.endpoint()), aws)
}

fn save(stack: &Stack, name: &str, content: &str) {
    let stand_in = toolchain::source("provider/plugin/tests/cli/programs/aws_stand_in.ts");
    stack.write_file("aws.ts", &fs::read_to_string(stand_in).unwrap());
    stack.write_file(name, &content.replace("\"@pulumi/aws\"", "\"./aws\""));
}

fn follow(page: &Page) {
    let steps = page.steps();
    if steps.is_empty() {
        return;
    }
    println!("{}", page.path);
    let (stack, _aws) = project();
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::File { name, content } => save(&stack, name, content),
            Step::Program { source, messages, .. } => {
                save(&stack, "index.ts", source);
                let is_edited_next =
                    matches!(steps.get(index + 1), Some(Step::Program { is_an_edit: true, .. }));
                let outcome = match (is_edited_next, messages.is_empty()) {
                    (true, true) => stack.up_without_preview(),
                    (true, false) => stack.up(),
                    (false, _) => stack.run(&["preview"]),
                };
                messages.iter().fold(outcome, |outcome, message| outcome.printed(message));
            }
        }
    }
}

#[test]
fn the_guides_preview_as_they_say() {
    guides().iter().for_each(follow);
}

#[test]
fn the_how_to_pages_preview_as_they_say() {
    Page::all_in("docs/how-to").iter().for_each(follow);
}

#[test]
fn every_example_has_the_right_types() {
    let (stack, _aws) = project();
    let pages = guides().into_iter().chain(Page::all_in("docs/how-to"));
    let mut files = Vec::new();
    for page in pages.filter(|page| !page.path.ends_with("unit-tests.md")) {
        for (index, step) in page.steps().into_iter().enumerate() {
            let (name, content) = match step {
                Step::File { name, content } => (name, content),
                Step::Program { source, .. } => {
                    (format!("{}-{index}.ts", page.path.replace('/', "-")), source)
                }
            };
            save(&stack, &name, &content);
            files.push(name);
        }
    }
    assert!(files.len() > 30, "{files:?}");
    stack.write_file("all.json", &json!({"extends": "./tsconfig.json", "files": files}).to_string());
    stack.run_tool("node", &[TSC, "--noEmit", "--project", "all.json"]);
}

#[test]
fn a_failing_check_of_ones_own_holds_the_fleet_back_on_every_run() {
    let source = Page::read("docs/how-to/own-check.md").blocks()[0].1.join("\n");
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_python(&source, aws.endpoint());
    stack.up_without_preview();
    stack.write_file("__main__.py", &source.replace("1.33.3-20260120", "1.33.9-20260520"));
    for (status, rolls) in [(1, 1), (1, 1), (0, 2)] {
        stack.write_file("smoke-test.sh", &format!("exit {status}"));
        let outcome = stack.spawn(&["up", "--yes", "--skip-preview"]).finish();
        drop(if status == 0 { outcome.succeeded() } else { outcome.failed() });
        assert_eq!(aws.calls("UpdateNodegroupVersion").len(), rolls);
    }
}

#[test]
fn the_unit_test_passes() {
    let (stack, _aws) = project();
    for step in Page::read("docs/how-to/unit-tests.md").steps() {
        match step {
            Step::File { name, content } => stack.write_file(&name, &content),
            Step::Program { source, .. } => stack.write_file("index.ts", &source),
        }
    }
    let settings =
        stack.read_file("tsconfig.json").replace("\"index.ts\"", "\"index.ts\", \"index.test.ts\"");
    stack.write_file("tsconfig.json", &settings);
    stack.run_tool("node", &[TSC]);
    stack.run_tool("node", &["--test", "bin/index.test.js"]).printed("pass 1");
}

#[test]
fn the_policy_pack_stops_pods_from_reaching_the_nodes_role() {
    let page = Page::read("docs/how-to/ci.md");
    let pack = page.blocks().into_iter().find(|(language, _)| *language == "python").unwrap().1.join("\n");
    let scenario = Scenario::on_oldest_cli();
    scenario.declare_all(&json!({"workers": {"enableIMDSv2": true}}));
    scenario.stack.up_under_policy(&pack).failed().printed("httpPutResponseHopLimit to 1");
    scenario.declare_all(
        &json!({"workers": {"metadataOptions": {"httpTokens": "required", "httpPutResponseHopLimit": 1}}}),
    );
    scenario.stack.up_under_policy(&pack).succeeded();
}
