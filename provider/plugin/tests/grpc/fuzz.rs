//! Arbitrary property trees at every call: no panic, no hang, and no secret in any message.

use std::collections::BTreeSet;
use std::time::Duration;

use eksnodes_model::config::Config;
use eksnodes_model::functions::{InstanceTypeQuery, NodeImageQuery};
use eksnodes_model::inputs::Inputs;
use eksnodes_model::set::SetInputs;
use eksnodes_model::value::types::{Record, Type};
use eksnodes_rpc::pb;
use eksnodes_sim::{Options, Pace};
use fastrand::Rng;
use serde_json::{Value as Json, json};
use tonic::{Code, Response, Status};

use crate::harness::construct::Monitor;
use crate::harness::{Stack, UNKNOWN, encode, required, secret, with};

const ROUNDS: u64 = 240;
/// In every secret text, and in no other.
const MARKER: &str = "hunter";
const TEXTS: [&str; 20] = [
    "",
    " ",
    "a",
    "1.33",
    "1.",
    "m5.large",
    "/dev/xvdf",
    "/a/b",
    "kubelet",
    "$Latest",
    "--max-pods",
    "'",
    "\\",
    "\0",
    "é\u{feff}\r\n",
    "a.b/c=d:e",
    "[",
    "http://a:b@c",
    "99999999999999999999",
    "1e999",
];
const NUMBERS: [f64; 12] =
    [0.0, 1.0, -1.0, 2.5, 20.0, 100.0, 65_536.0, 2_147_483_647.0, 2_147_483_648.0, 9e18, 1e308, -1e308];

struct Trees(Rng);

impl Trees {
    /// Mostly of the right type, so that the rules behind the type check are reached too.
    fn value(&mut self, kind: &Type, hidden: bool, depth: u32) -> Json {
        let random = &mut self.0;
        let pick = random.u32(..100);
        match kind {
            _ if pick < 4 => UNKNOWN.into(),
            _ if pick < 12 && !hidden => secret(self.value(kind, true, depth)),
            _ if pick < 17 && depth < 20 => self.anything(hidden, depth + 1),
            Type::Boolean => random.bool().into(),
            Type::Integer { .. } => NUMBERS[random.usize(..NUMBERS.len())].into(),
            Type::Word(vocabulary) if !hidden => {
                vocabulary.words[random.usize(..vocabulary.words.len())].value.clone().into()
            }
            Type::String | Type::Word(_) => self.text(hidden).into(),
            Type::List { item, .. } => {
                (0..random.usize(..4)).map(|_| self.value(item, hidden, depth + 1)).collect()
            }
            Type::Map(item) => (0..random.usize(..3))
                .map(|_| (self.text(hidden), self.value(item, hidden, depth + 1)))
                .collect(),
            Type::Record(record) => self.fields(record, record.fields.len(), hidden, depth + 1),
            Type::Any => self.anything(hidden, depth + 1),
        }
    }

    fn anything(&mut self, hidden: bool, depth: u32) -> Json {
        let nested = [
            Type::List { item: Box::new(Type::Any), max: None, ordered: true },
            Type::Map(Box::new(Type::Any)),
        ];
        let flat = [Type::Boolean, Type::String, Type::Integer { min: 0, max: 0 }];
        let kinds: Vec<&Type> = flat.iter().chain(nested.iter().filter(|_| depth < 20)).collect();
        let kind = kinds[self.0.usize(..kinds.len())];
        self.value(kind, hidden, depth)
    }

    fn text(&mut self, hidden: bool) -> String {
        let mut piece = || TEXTS[self.0.usize(..TEXTS.len())];
        if hidden { format!("{}{MARKER}{}", piece(), piece()) } else { piece().into() }
    }

    fn fields(&mut self, record: &Record, most: usize, hidden: bool, depth: u32) -> Json {
        let count = self.0.usize(1..=most);
        let chosen = self.0.choose_multiple(record.fields.iter(), count);
        chosen.into_iter().map(|field| (field.name.clone(), self.value(&field.kind, hidden, depth))).collect()
    }

    /// `json` with one of its values, at any depth, replaced by anything.
    fn damaged(&mut self, json: &Json) -> Json {
        let Some(entries) = json.as_object().filter(|entries| !entries.is_empty() && self.0.u32(..5) > 0)
        else {
            return self.anything(false, 18);
        };
        let (key, value) = entries.iter().nth(self.0.usize(..entries.len())).unwrap();
        with(json, json!({key: self.damaged(value)}))
    }
}

/// The text of the call's error, if it had one.
async fn answer<T>(
    call: impl Future<Output = Result<Response<T>, Status>>,
    told: impl FnOnce(T) -> String,
) -> String {
    match tokio::time::timeout(Duration::from_secs(120), call).await.expect("the call hung") {
        Ok(response) => told(response.into_inner()),
        Err(status) => {
            assert!(matches!(status.code(), Code::Unknown | Code::InvalidArgument), "{status}");
            assert!(!status.message().contains("transport"), "{status}");
            status.message().into()
        }
    }
}

#[test]
fn no_tree_causes_a_panic_a_hang_or_a_leak() {
    let mut stack = Stack::with_options(Options { pace: Pace::Polls(0), ..Options::default() });
    let valid = with(&required(), json!({"enableIMDSv2": true, "diskSize": 30, "labels": {"a": "b"}}));
    stack.deploy(&valid);
    let (mut deletions, mut damaged_deletions) = (0, 0);
    let failures = |checked: pb::CheckResponse| format!("{:?}", checked.failures);
    let paths = |diff: pb::DiffResponse| format!("{diff:?}");

    for seed in 0..ROUNDS {
        let (mut trees, stored) = (Trees(Rng::with_seed(seed)), stack.resource.clone().unwrap());
        let news = with(&stored.inputs, trees.fields(Inputs::record(), 3, false, 0));
        let (olds, outputs) = match seed % 4 {
            0 => (with(&stored.inputs, trees.fields(Inputs::record(), 3, false, 0)), stored.outputs.clone()),
            1 => (
                stored.inputs.clone(),
                with(&stored.outputs, json!({"__state": trees.damaged(&stored.state()).to_string()})),
            ),
            _ => (stored.inputs.clone(), stored.outputs.clone()),
        };
        // Whatever else it says, the configuration must not lead away from the simulator.
        let config =
            with(&trees.fields(Config::record(), 3, false, 0), json!({"endpointUrl": stack.aws.endpoint()}));
        println!("seed {seed}: {news} after {olds} with {} under {config}", outputs["__state"]);
        // Under the stored group's name, every Create would be refused.
        let renamed = with(&news, json!({"__generatedName": format!("workers-{seed:08x}")}));
        let [news, renamed, olds, outputs, config, sane] =
            [news, renamed, olds, outputs, config, stack.config.clone()].map(|json| encode(&json));
        let (id, urn, timeout) =
            (stored.id.clone(), stack.urn.clone(), NUMBERS[seed as usize % NUMBERS.len()]);

        let said = stack.plugin.call(async |client| {
            let check = |olds, news| pb::CheckRequest { urn: urn.clone(), olds, news, ..Default::default() };
            let ignore_changes =
                vec![trees.text(false), "*".repeat(seed as usize % 2), "hooks[*].script".into()];
            let diff = pb::DiffRequest {
                id: id.clone(),
                urn: urn.clone(),
                olds: outputs.clone(),
                old_inputs: olds.clone(),
                news: news.clone(),
                ignore_changes,
            };
            let mut said = answer(client.check_config(check(None, config.clone())), failures).await;
            said += &answer(
                client.diff_config(pb::DiffRequest {
                    old_inputs: sane.clone(),
                    news: config.clone(),
                    ..Default::default()
                }),
                paths,
            )
            .await;
            for args in [config, sane] {
                said += &answer(client.configure(pb::ConfigureRequest { args, id: None, urn: None }), |_| {
                    String::new()
                })
                .await;
            }
            said += &answer(client.check(check(None, news.clone())), failures).await;
            said += &answer(client.check(check(olds.clone(), news.clone())), failures).await;
            said += &answer(client.diff(diff), paths).await;
            let mut created = None;
            for preview in [true, false] {
                let update = pb::UpdateRequest {
                    id: id.clone(),
                    urn: urn.clone(),
                    olds: outputs.clone(),
                    old_inputs: olds.clone(),
                    news: news.clone(),
                    timeout,
                    preview,
                    ignore_changes: vec![],
                };
                said += &answer(client.update(update), |_| String::new()).await;
                let create = pb::CreateRequest {
                    urn: format!("{urn}{seed}"),
                    properties: renamed.clone(),
                    timeout,
                    preview,
                };
                let keep = |made: pb::CreateResponse| {
                    created = Some(made).filter(|_| !preview);
                    String::new()
                };
                said += &answer(client.create(create), keep).await;
            }
            said += &answer(
                client.read(pb::ReadRequest {
                    id: id.clone(),
                    urn: urn.clone(),
                    properties: outputs.clone(),
                    inputs: news.clone(),
                }),
                |_| String::new(),
            )
            .await;
            // What was just made, the group under a state that may be damaged, or no state at all.
            let (id, urn, properties) = match created {
                Some(made) => (made.id, format!("{urn}{seed}"), made.properties),
                None if seed % 4 == 1 => (id.clone(), urn.clone(), outputs),
                None => (trees.text(false), urn.clone(), news.clone()),
            };
            let delete = pb::DeleteRequest { id, urn, properties, old_inputs: news, timeout };
            Ok(Response::new(said + &answer(client.delete(delete), |_| String::new()).await))
        });
        assert_no_leak(&stack, &said.unwrap());

        deletions += stack.aws.calls("DeleteNodegroup").len();
        stack.aws.settle();
        if stack.aws.node_groups().iter().all(|group| group.arn != stored.outputs["arn"]) {
            damaged_deletions += 1;
            stack.resource = None;
            stack.up(&valid).succeeded();
        }
        stack.aws.clear_journal();
    }
    assert!(damaged_deletions > 0 && deletions > damaged_deletions, "Delete hardly got as far as AWS");
}

#[track_caller]
fn assert_no_leak(stack: &Stack, said: &str) {
    let said = format!("{said}{:?}", stack.plugin.take_messages());
    assert!(!said.to_lowercase().contains(MARKER), "{said}");
}

#[test]
fn nor_does_one_at_construct_or_invoke() {
    const ANSWERED: &str = "answered";
    let mut stack = Stack::new();
    stack.run(|_, _| Ok(())).succeeded();
    let monitor = stack.plugin.serve_monitor(Monitor::default());
    let set = json!({"clusterName": "demo", "defaults": {"nodeRoleArn": required()["nodeRoleArn"]}, "groups": {"a": {}}});
    let functions = [
        (
            "getNodeImage",
            Record::of::<NodeImageQuery>(),
            json!({"amiType": "BOTTLEROCKET_x86_64", "version": "1.33"}),
        ),
        ("getInstanceTypes", Record::of::<InstanceTypeQuery>(), json!({"vcpus": 2, "memoryGib": 8})),
    ];
    let mut seen = BTreeSet::new();

    for seed in 0..ROUNDS {
        let mut trees = Trees(Rng::with_seed(seed));
        let (function, record, valid) = &functions[seed as usize % 2];
        let arguments = with(valid, trees.fields(record.as_ref().unwrap(), 2, false, 0));
        // A set of random members is hardly ever valid, so every other one has just a few odd inputs.
        let inputs = match seed % 2 {
            0 => with(&set, trees.fields(SetInputs::record(), 2, false, 0)),
            _ => with(&set, json!({"groups": {"a": trees.fields(Inputs::record(), 3, false, 0)}})),
        };
        println!("seed {seed}: {function} of {arguments}, and a set of {inputs}");
        let invoke =
            pb::InvokeRequest { tok: format!("eksnodes:index:{function}"), args: encode(&arguments) };
        let construct = pb::ConstructRequest {
            monitor_endpoint: monitor.clone(),
            r#type: "eksnodes:index:NodeGroupSet".into(),
            name: "set".into(),
            inputs: encode(&inputs),
            ..Default::default()
        };
        let said = stack.plugin.call(async |client| {
            let invoked = answer(client.invoke(invoke), |_| ANSWERED.into()).await;
            Ok(Response::new([invoked, answer(client.construct(construct), |_| ANSWERED.into()).await]))
        });
        for (call, said) in [*function, "Construct"].into_iter().zip(said.unwrap()) {
            assert_no_leak(&stack, &said);
            seen.insert((call, said == ANSWERED));
        }
    }
    assert_eq!(seen.len(), 6, "each call must both answer and refuse: {seen:?}");
}

#[test]
fn inputs_past_the_limits_are_refused() {
    let deep = (0..20).fold(json!(1), |inner, _| json!({"a": inner}));
    let mut stack = Stack::new();
    stack.assert_refused(
        &json!({"bottlerocketSettings": deep}),
        &["is nested 21 levels deep, and the limit is 16"],
    );
    stack.assert_refused(
        &json!({"securityGroupIds": vec!["sg-1"; 10_000]}),
        &["the limit for one input is 10000"],
    );
    stack.assert_refused(&json!({"userData": "x".repeat(5 << 20)}), &["the limit for one input is 1 MiB"]);
}
