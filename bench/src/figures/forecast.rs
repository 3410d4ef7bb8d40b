//! The preview of a roll of every group in a large cluster, and of an edit that disturbs none.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use eksnodes_sim::{ControlPlane, KubeCall, Simulator, seed};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::cluster::{self, REPLICAS};
use super::{Contenders, against_kubectl, median};
use crate::drivers::{Engine, Group, Kubectl, replay};
use crate::report::Row;
use crate::{procfs, workload};

const GROUPS: usize = 50;
const NODES_PER_GROUP: usize = 2;
const PODS: usize = 5000;
const ROUNDS: usize = 5;
const MEMORY_TARGET_MIB: f64 = 64.0;
const KUBECTL_TARGET: f64 = 0.2;
const CPU_TARGET: f64 = 11.0;
const CPU_TARGET_OF_COPIES: f64 = 12.0;

struct Stack<'a> {
    plugin: &'a Path,
    aws: &'a Simulator,
    kubernetes: &'a ControlPlane,
    groups: Vec<Group>,
    /// How many times over its cluster has the pods of the control plane.
    copies: usize,
}

struct Preview {
    seconds: f64,
    cpu_seconds: f64,
    peak_rss_mib: f64,
    calls: Vec<KubeCall>,
    messages: Vec<String>,
}

pub async fn forecast(contenders: &Contenders, kubernetes: &ControlPlane) -> Result<Vec<Row>> {
    let (plugin, aws) = (&contenders.plugin, &cluster::fresh_aws(kubernetes)?);
    let stack = Stack::deploy(plugin, aws, kubernetes, 1).await?;
    kubernetes.sync()?;
    let (pods, rounds) = contenders.effort(PODS, ROUNDS);
    let few_pods = pods / 10;

    cluster::deploy_daemon_sets(kubernetes, GROUPS * NODES_PER_GROUP)?;
    cluster::deploy_with_constraints(kubernetes, 0..few_pods / REPLICAS)?;
    let (mut few, mut many, mut listings) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rounds {
        few.push(stack.preview_roll().await?);
    }
    cluster::deploy_with_constraints(kubernetes, few_pods / REPLICAS..pods / REPLICAS)?;
    let kubectl = Kubectl::warmed_up(&contenders.kubernetes, kubernetes, aws)?;
    for _ in 0..rounds {
        many.push(stack.preview_roll().await?);
        listings
            .push(kubectl.run(&["get", "pods,nodes,pdb,daemonsets,pv", "-A", "-o", "json"])?.as_secs_f64());
    }
    let harmless = stack.preview("tags", json!({"team": "another"})).await?;
    let (once, tenfold) =
        (replayed(plugin, kubernetes, 1, rounds).await?, replayed(plugin, kubernetes, 10, rounds).await?);

    let figure = format!("The forecast for {pods} pods and {GROUPS} changed groups");
    let seconds = [median(many.iter().map(|it| it.seconds)), median(listings)];
    Ok(vec![
        against_kubectl(figure, "get", KUBECTL_TARGET, seconds),
        memory(few_pods, &few, &many),
        lists(&many),
        cpu_time("Its CPU time".into(), CPU_TARGET, few_pods, [&few, &many]),
        cpu_time(
            format!("Its CPU time at {} pods", pods * 10),
            CPU_TARGET_OF_COPIES,
            pods,
            [&once, &tenfold],
        ),
        Row {
            figure: "Calls to Kubernetes in a preview that disturbs nothing".into(),
            target: "0".into(),
            is_met: harmless.calls.is_empty(),
            plugin: harmless.calls.len().to_string(),
            ..Row::default()
        },
    ])
}

/// The previews of so many `copies` of the cluster, whose groups are as many times as large.
async fn replayed(
    plugin: &Path,
    kubernetes: &ControlPlane,
    copies: usize,
    rounds: usize,
) -> Result<Vec<Preview>> {
    let aws = Simulator::start(workload::instant_aws())?;
    aws.set_api_server(seed::CLUSTER, replay(kubernetes, copies)?)?;
    let (stack, mut previews) = (Stack::deploy(plugin, &aws, kubernetes, copies).await?, Vec::new());
    for _ in 0..rounds {
        previews.push(stack.preview_roll().await?);
    }
    Ok(previews)
}

impl<'a> Stack<'a> {
    async fn deploy(
        plugin: &'a Path,
        aws: &'a Simulator,
        kubernetes: &'a ControlPlane,
        copies: usize,
    ) -> Result<Self> {
        let setup = Engine::start(plugin, aws).await?;
        let create = |name: String| {
            let mut inputs = cluster::group(&name, NODES_PER_GROUP * copies);
            // The copies of the nodes must be in groups of the same names.
            inputs["nodeGroupName"] = name.as_str().into();
            setup.create_from(name, inputs)
        };
        Ok(Self {
            plugin,
            aws,
            kubernetes,
            copies,
            groups: try_join_all(workload::names(GROUPS).map(create)).await?,
        })
    }

    /// By a new process, whose start is counted as kubectl's is.
    async fn preview(&self, input: &str, value: Value) -> Result<Preview> {
        self.kubernetes.clear_journal()?;
        let started = Instant::now();
        let engine = Engine::start(self.plugin, self.aws).await?;
        try_join_all(self.groups.iter().map(|group| engine.preview_update(group, input, &value))).await?;
        let (seconds, process) = (started.elapsed().as_secs_f64(), engine.plugin.id()?);
        Ok(Preview {
            seconds,
            cpu_seconds: procfs::cpu_time(process)?.as_secs_f64(),
            peak_rss_mib: procfs::peak_rss_mib(process)?,
            calls: self.kubernetes.journal()?,
            messages: engine.plugin.messages(),
        })
    }

    /// It counts only if the groups' messages account for every pod.
    async fn preview_roll(&self) -> Result<Preview> {
        let preview = self.preview("diskSize", 60.into()).await?;
        let moved = |message: &String| {
            let (before, _) = message.split_once(" pods of ").or(message.split_once(" pod of "))?;
            before.rsplit(' ').next()?.parse::<usize>().ok()
        };
        let all = self.kubernetes.pods().iter().filter(|pod| !pod.may_stay).count() * self.copies;
        let told = preview.messages.iter().filter_map(moved).sum::<usize>();
        ensure!(told == all, "the forecasts have {told} of {all} pods, as in {:?}", preview.messages.first());
        Ok(preview)
    }
}

fn memory(few_pods: usize, few: &[Preview], many: &[Preview]) -> Row {
    let [few, peak] =
        [few, many].map(|previews| previews.iter().map(|it| it.peak_rss_mib).fold(0.0, f64::max));
    Row {
        figure: "Its peak RSS".into(),
        target: format!("{MEMORY_TARGET_MIB} MiB"),
        is_met: peak <= MEMORY_TARGET_MIB,
        plugin: format!("{peak:.1} MiB, and {few:.1} at {few_pods} pods"),
        ..Row::default()
    }
}

fn lists(previews: &[Preview]) -> Row {
    let most = |counts: fn(&KubeCall) -> bool| {
        let count = |it: &Preview| it.calls.iter().filter(|call| call.verb == "list" && counts(call)).count();
        previews.iter().map(count).max().unwrap_or_default()
    };
    let (lists, pages) = (most(|call| !call.uri.contains("continue=")), most(|_| true));
    Row {
        figure: "Its lists of nodes, pods, budgets, DaemonSets and volumes".into(),
        target: "Each once, in pages".into(),
        is_met: lists == 5 && most(|call| !call.uri.contains("limit=")) == 0,
        plugin: format!("{lists} lists in {pages} pages"),
        ..Row::default()
    }
}

fn cpu_time(figure: String, target: f64, few_pods: usize, previews: [&[Preview]; 2]) -> Row {
    let [few, many] = previews.map(|previews| median(previews.iter().map(|preview| preview.cpu_seconds)));
    Row {
        figure,
        target: format!("{target} × that at {few_pods} pods"),
        is_met: many / few <= target,
        plugin: format!("{many:.2} s, {:.1} × {few:.2} s", many / few),
        ..Row::default()
    }
}
