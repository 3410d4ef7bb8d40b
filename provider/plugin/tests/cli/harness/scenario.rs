//! A stack whose groups are declared as JSON, together with its simulator.

use std::rc::Rc;
use std::time::Duration;

use eksnodes_sim::{Call, LaunchTemplate, NodeGroup, Options, Service, Simulator, Status};
use serde_json::{Value, json};

use super::{Outcome, Run, Stack};

const TIME_TO_STALL: Duration = Duration::from_secs(300);

/// Commands here skip the preview, and leave it to the test to say how they must end.
pub struct Scenario {
    pub stack: Stack,
    pub aws: Rc<Simulator>,
    make_stack: fn(&str, &str) -> Stack,
}

impl Scenario {
    pub fn new() -> Self {
        Self::with_options(Options::default())
    }

    pub fn with_options(options: Options) -> Self {
        Self::on(Rc::new(Simulator::start(options).unwrap()), Stack::of_python)
    }

    pub fn on_oldest_cli() -> Self {
        Self::on(Rc::new(Simulator::start(Options::default()).unwrap()), Stack::of_python_on_oldest_cli)
    }

    /// A stack with one group, `workers`, that is up.
    #[track_caller]
    pub fn deployed(inputs: &Value) -> Self {
        let scenario = Self::new();
        scenario.declare(inputs).up().succeeded();
        scenario
    }

    /// A stack of the same name and project, in another backend and the same AWS account.
    pub fn namesake(&self) -> Self {
        Self::on(Rc::clone(&self.aws), self.make_stack)
    }

    fn on(aws: Rc<Simulator>, make_stack: fn(&str, &str) -> Stack) -> Self {
        let stack = make_stack(include_str!("../programs/declared_groups.py"), aws.endpoint());
        // The host looks for SDKs with `python -m pip list`, a third of each run. This program uses none.
        stack.write_file("pip.py", "print([])");
        Self { stack, aws, make_stack }
    }

    /// Makes the program one group, `workers`.
    pub fn declare(&self, inputs: &Value) -> &Self {
        self.declare_all(&json!({"workers": inputs}))
    }

    /// Makes the program these groups, as `declared_groups.py` reads them.
    pub fn declare_all(&self, groups: &Value) -> &Self {
        self.stack.write_file("groups.json", &groups.to_string());
        self
    }

    /// Makes the program one set, `nodes`, as `declared_set.py` reads it.
    pub fn declare_set(&self, inputs: &Value) -> &Self {
        self.stack.write_file("__main__.py", include_str!("../programs/declared_set.py"));
        self.declare_all(inputs)
    }

    /// Each call of `action` in the journal, as the key in that set of the group that it names.
    pub fn members_in(&self, action: &str) -> Vec<String> {
        let key = |call: Call| {
            let name = call.params["nodegroupName"].as_str().unwrap();
            name.strip_prefix("nodes-").unwrap().rsplit_once('-').unwrap().0.to_owned()
        };
        self.aws.calls(action).into_iter().map(key).collect()
    }

    pub fn start(&self, args: &[&str]) -> Run {
        self.stack.spawn(&[args, &["--yes", "--skip-preview"]].concat())
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.start(args).finish()
    }

    #[track_caller]
    pub fn up(&self) -> Outcome {
        self.run(&["up"])
    }

    #[track_caller]
    pub fn preview(&self) -> Outcome {
        self.stack.spawn(&["preview"]).finish()
    }

    /// Starts `up`, and returns once one of its calls has stalled.
    #[track_caller]
    pub fn up_until_stalled(&self) -> Run {
        let run = self.start(&["up"]);
        assert!(self.aws.wait_for_stall(TIME_TO_STALL), "no call stalled in {}", run.finish());
        run
    }

    /// Starts `up`, and returns once it has shown `status`.
    #[track_caller]
    pub fn up_until(&self, status: &str) -> Run {
        let mut run = self.start(&["up"]);
        run.wait_for_output(status);
        run
    }

    /// The simulator's only group.
    #[track_caller]
    pub fn group(&self) -> NodeGroup {
        self.group_named("")
    }

    /// The simulator's only group whose name starts with `prefix`.
    #[track_caller]
    pub fn group_named(&self, prefix: &str) -> NodeGroup {
        let mut groups = self.aws.node_groups();
        groups.retain(|group| group.name.starts_with(prefix));
        assert_eq!(
            groups.len(),
            1,
            "{:?}",
            groups.iter().map(|it| (&it.name, it.status)).collect::<Vec<_>>()
        );
        groups.remove(0)
    }

    #[track_caller]
    pub fn template_of(&self, group: &NodeGroup) -> LaunchTemplate {
        self.aws.launch_template(&group.launch_template.as_ref().unwrap().id).unwrap()
    }

    /// The state of the stack's only group.
    #[track_caller]
    pub fn stored(&self) -> Value {
        let mut groups = self.stack.node_groups();
        assert_eq!(groups.len(), 1, "{groups:#?}");
        groups.remove(0)
    }

    /// Makes an EKS call on `group` as someone else, and lets it finish.
    #[track_caller]
    pub fn by_hand(&self, group: &NodeGroup, action: &str, request: Value) {
        let target = json!({"clusterName": group.cluster, "nodegroupName": group.name});
        self.aws.call(Service::Eks, action, with(&target, request)).unwrap();
        self.aws.settle();
    }

    /// Asserts that AWS and the state hold the same healthy groups, with nothing left over or pending.
    #[track_caller]
    pub fn assert_converged(&self) {
        let (groups, stored) = (self.aws.node_groups(), self.stack.node_groups());
        assert_eq!(
            sorted(groups.iter().map(|group| group.arn.as_str())),
            sorted(stored.iter().map(|state| state["outputs"]["arn"].as_str().unwrap())),
            "the groups in AWS, and in the state"
        );
        for state in &stored {
            assert!(state["initErrors"].is_null() && state["delete"].is_null(), "unfinished: {state:#}");
        }
        for group in &groups {
            assert_eq!(group.status, Status::Active, "{}", group.name);
            assert!(!group.tags.contains_key("eksnodes:pending"), "{} is still pending", group.name);
        }
        let templates = self.aws.launch_templates();
        assert_eq!(
            sorted(templates.iter().map(|template| (&template.id, template.default_version))),
            sorted(groups.iter().flat_map(|group| &group.launch_template).map(|it| (&it.id, it.version))),
            "the templates with their defaults, and the versions in use"
        );
    }

    /// [`Scenario::assert_converged`] on one group, which it returns.
    #[track_caller]
    pub fn converged(&self) -> NodeGroup {
        self.assert_converged();
        self.group()
    }

    #[track_caller]
    pub fn assert_nothing_left(&self) {
        self.assert_converged();
        assert!(self.aws.node_groups().is_empty());
    }

    /// Runs `commands`, and asserts that they attempt no write to AWS.
    #[track_caller]
    pub fn without_writes<T>(&self, commands: impl FnOnce() -> T) {
        let before = self.aws.writes().len();
        commands();
        assert_eq!(self.aws.writes()[before..], []);
    }
}

/// The inputs of a group with a launch template, whose nodes a new `disk_size` rolls.
pub fn templated(disk_size: u32) -> Value {
    json!({"enableIMDSv2": true, "diskSize": disk_size})
}

/// `base` with the keys of `edits` added or overwritten.
pub fn with(base: &Value, mut edits: Value) -> Value {
    let mut merged = base.clone();
    merged.as_object_mut().unwrap().append(edits.as_object_mut().unwrap());
    merged
}

/// The size of each node's root volume.
pub fn disk_sizes(group: &NodeGroup) -> Vec<u32> {
    group.nodes.iter().map(|node| node.disks[0].size).collect()
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items
}
