//! The program behind `make test-aws`, against the simulator.

use std::fs;
use std::time::Duration;

use eksnodes_sim::{ControlPlane, Effect, Fault, Operation, Options, Service, Simulator, seed};
use serde_json::json;

use crate::harness::toolchain::{self, PLUGIN, VERSION};
use crate::harness::{Run, Sandbox};
use crate::peers;

/// An account with a group and a template that belong to somebody else.
struct Account {
    aws: Simulator,
    sandbox: Sandbox,
}

impl Account {
    fn new(options: Options, kubernetes: Option<&ControlPlane>) -> Self {
        let aws = Simulator::start(options).unwrap();
        if let Some(kubernetes) = kubernetes {
            kubernetes.attach(&aws, seed::CLUSTER).unwrap();
            kubernetes.set_access_entry(seed::CALLER, &[ControlPlane::ADMINS]);
        }
        peers::named(&aws, "eksctl").create(&aws);
        Self { aws, sandbox: Sandbox::new() }
    }

    /// With `answer` typed at the prompt.
    fn start(&self, answer: &str, arguments: &[&str]) -> Run {
        let mut command = self.sandbox.command("bash");
        command.args(["-c", r#"exec "$@" <<<"$0""#, answer]).arg(toolchain::built("python/bin/python"));
        command.args(["-B", "-m", "acceptance"]).args(arguments).args(["--cluster", seed::CLUSTER]);
        Run::start(
            command.env("PYTHONPATH", toolchain::source("")).env("AWS_ENDPOINT_URL", self.aws.endpoint()),
        )
    }

    fn run(&self, answer: &str, parts: &[&str]) -> Run {
        let given = ["--node-role", seed::NODE_ROLE, "--plugin", PLUGIN, "--version", VERSION];
        self.start(
            answer,
            &[&["run", "--report", "report/report.md"], &given[..], &["--parts"], parts].concat(),
        )
    }

    fn report(&self) -> String {
        fs::read_to_string(self.sandbox.folder("report").join("report.md")).unwrap()
    }

    #[track_caller]
    fn assert_as_found(&self) {
        let groups = self.aws.node_groups();
        assert_eq!(Vec::from_iter(groups.iter().map(|it| (&*it.name, it.updates.len()))), [("eksctl", 0)]);
        assert_eq!(self.aws.launch_templates().len(), 1);
        assert_eq!(self.aws.call(Service::Iam, "ListRoles", json!({})).unwrap()["Roles"], json!([]));
    }
}

#[test]
fn a_whole_run_passes_and_finds_what_the_simulator_assumes() {
    let kubernetes = ControlPlane::start(&toolchain::built("kubernetes/bin")).unwrap();
    let account = Account::new(Options::default(), Some(&kubernetes));
    let outcome = account.run(seed::CLUSTER, &[]).finish().succeeded();
    outcome.printed("Account: 123456789012\nRegion:  us-west-2").printed("one US dollar");

    let report = account.report();
    assert_eq!(
        [report.matches("**passed**").count(), report.matches(": as assumed").count()],
        [10, 13],
        "{report}"
    );
    assert_eq!(kubernetes.ended_under().unwrap(), []);
    account.assert_as_found();
    for call in account.aws.writes().iter().filter(|call| call.action.starts_with("Create")) {
        let makes_a_thing =
            ["CreateNodegroup", "CreateLaunchTemplate", "CreateRole"].contains(&&*call.action);
        assert!(!makes_a_thing || call.params.to_string().contains("\"demo/"), "not tagged: {call:?}");
    }
}

#[test]
fn the_report_flags_a_simulator_that_answers_the_other_way() {
    let options = Options {
        pushes_stale_size: true,
        copies_tags: true,
        refuses_old_releases: true,
        refuses_old_versions: true,
        names_dated_releases: false,
        role_lag: Duration::from_secs(2),
        refuses_untyped_volumes: false,
        ..Options::default()
    };
    let account = Account::new(options, None);
    account.aws.fail_next(Operation::Delete, "InternalFailure");
    account.run(seed::CLUSTER, &["1", "2", "3", "4", "5", "6", "8", "9", "10", "11"]).finish().succeeded();

    let report = account.report();
    assert!(report.contains("differ from the simulator's: 1, 2, 3, 5, 6, 8, 10, 11."), "{report}");
    assert!(
        report.contains("## Question 3: DIFFERS") && report.contains("## Question 4: as assumed"),
        "{report}"
    );
    account.assert_as_found();
}

#[test]
fn a_failure_is_reported_without_the_accounts_names_and_cleaned_up() {
    let account = Account::new(Options::default(), None);
    let names = [seed::ACCOUNT, seed::NODE_ROLE, seed::SUBNETS[0], "demo", "10.0.3.7"];
    let others =
        ["sg-demo-1", "AB.gr7.eks.amazonaws.com", "2600:1f14::7", "/home/al/x", "budget shop/ledger"];
    let names = [&names[..], &others].concat();
    let failure = eksnodes_sim::Failure::new("AccessDenied").message(names.join(" "));
    account.aws.fail_next(Operation::VersionUpdate, failure);
    account.aws.inject(Fault::on("CreateRole", Effect::AccessDenied));
    account.run(seed::CLUSTER, &["3", "7"]).finish().failed();

    let report = account.report();
    assert!(report.contains("ACCOUNT ARN ID CLUSTER ADDRESS"), "{report}");
    assert_eq!(report.matches("NOT ANSWERED").count(), 2, "{report}");
    assert!(names.iter().all(|name| !report.contains(name)), "{report}");
    account.assert_as_found();
}

#[test]
fn nothing_is_made_unless_the_run_is_confirmed() {
    let account = Account::new(Options::default(), None);
    account.run("yes", &["1"]).finish().failed().printed("Nothing was changed");
    account.run(seed::CLUSTER, &["steps"]).finish().failed().printed("Kubernetes API");
    assert_eq!(account.aws.writes(), []);
}

#[test]
fn a_role_that_would_leave_aws_auth_is_named_before_the_confirmation() {
    let aws = Simulator::start(Options::default()).unwrap();
    aws.set_authentication_mode(seed::CLUSTER, "CONFIG_MAP").unwrap();
    let account = Account { aws, sandbox: Sandbox::new() };
    account.run("no", &["1"]).finish().failed().printed("remove it from aws-auth").printed("set SUBNETS");
}

#[test]
fn another_failure_answers_no_question_and_a_lost_report_skips_no_clean_up() {
    let account = Account::new(Options { group_quota: 2, ..Options::default() }, None);
    account.run(seed::CLUSTER, &["10"]).finish().failed();
    assert!(account.report().contains("## Question 10: NOT ANSWERED"), "{}", account.report());
    account.run(seed::CLUSTER, &["2", "--report", "/dev/null/report.md"]).finish().failed();
    account.assert_as_found();
}

#[test]
fn ctrl_c_cleans_up_and_so_does_a_second_command_after_a_kill() {
    let account = Account::new(Options::default(), None);
    for signal in ["INT", "KILL"] {
        // By then Pulumi has made a template and a group, with a role that the run has made.
        account.aws.inject(Fault::on("SuspendProcesses", Effect::Stall));
        let mut run = account.run(seed::CLUSTER, &["7"]);
        assert!(account.aws.wait_for_stall(Duration::from_secs(300)), "{}", run.finish());
        run.signal(signal);
        run.finish().failed();
        account.aws.clear_faults();
        if signal == "KILL" {
            account.start("", &["clean"]).finish().failed().printed("IAM role eksnodes-acceptance-");
            assert_eq!(account.aws.node_groups().len(), 2);
            // This cluster has no Kubernetes API in which to look for namespaces.
            account.start(seed::CLUSTER, &["clean"]).finish().failed().printed("something may be left");
        }
        account.assert_as_found();
    }
}
