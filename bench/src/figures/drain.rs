//! Moving every pod off one group's nodes, by the plugin and by `kubectl drain`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use eksnodes_sim::{ControlPlane, Simulator, seed};
use serde_json::json;
use tokio::time::sleep;

use super::cluster::{self, REPLICAS};
use super::{Contenders, against_kubectl, forecast, median};
use crate::drivers::{Engine, Group, Kubectl};
use crate::report::Row;

const PODS: usize = 200;
const PODS_PER_NODE: usize = 20;
const ROUNDS: usize = 3;
const KUBECTL_TARGET: f64 = 0.3;
/// For ten times the pods.
const READING_TARGET: f64 = 15.0;
/// In requests a second.
const WAITING_TARGET: f64 = 1.0;

/// A group that is full of pods, and an empty one beside it.
struct Scene<'a> {
    plugin: &'a Path,
    kubernetes: &'a ControlPlane,
    aws: Simulator,
    old: Group,
    old_nodes: Vec<String>,
    workloads: Vec<String>,
}

pub async fn drain(contenders: &Contenders) -> Result<Vec<Row>> {
    let kubernetes = &ControlPlane::start(&contenders.kubernetes)?;
    let mut rows = race(contenders, kubernetes).await?;
    rows.push(reading(contenders, kubernetes).await?);
    rows.push(waiting(contenders, kubernetes).await?);
    rows.extend(forecast::forecast(contenders, kubernetes).await?);
    Ok(rows)
}

async fn race(contenders: &Contenders, kubernetes: &ControlPlane) -> Result<Vec<Row>> {
    let (pods, rounds) = contenders.effort(PODS, ROUNDS);
    let (mut ours, mut theirs, mut broken_budgets) = (Vec::new(), Vec::new(), 0);
    for _ in 0..rounds {
        let scene = Scene::set(pods, &contenders.plugin, kubernetes).await?;
        let started = Instant::now();
        scene.delete().await?;
        ours.push(started.elapsed().as_secs_f64());
        broken_budgets += scene.broken_budgets()?;

        let scene = Scene::set(pods, &contenders.plugin, kubernetes).await?;
        let kubectl = Kubectl::warmed_up(&contenders.kubernetes, kubernetes, &scene.aws)?;
        let selector = format!("eks.amazonaws.com/nodegroup={}", scene.old.name_in_eks());
        theirs.push(kubectl.run(&["drain", "--selector", &selector])?.as_secs_f64());
        scene.broken_budgets()?;
    }
    let figure = format!("Draining {} nodes with {pods} pods", pods / PODS_PER_NODE);
    Ok(vec![
        against_kubectl(figure, "drain", KUBECTL_TARGET, [ours, theirs].map(median)),
        Row {
            figure: "Budgets broken by those drains".into(),
            target: "0".into(),
            is_met: broken_budgets == 0,
            plugin: broken_budgets.to_string(),
            ..Row::default()
        },
    ])
}

async fn reading(contenders: &Contenders, kubernetes: &ControlPlane) -> Result<Row> {
    let objects_read = async |pods| -> Result<usize> {
        let scene = Scene::set(pods, &contenders.plugin, kubernetes).await?;
        kubernetes.set_access_entry(seed::CALLER, &[ControlPlane::ADMINS, ControlPlane::METERED]);
        scene.delete().await?;
        ensure!(scene.broken_budgets()? == 0, "the drain of {pods} pods broke a budget");
        Ok(kubernetes.journal()?.iter().map(|call| call.objects).sum())
    };
    let (pods, _) = contenders.effort(PODS, ROUNDS);
    let (few, many) = (objects_read(pods).await?, objects_read(10 * pods).await?);
    ensure!(few >= pods, "only {few} objects were counted, for {pods} pods");
    let ratio = many as f64 / few as f64;
    Ok(Row {
        figure: format!("Objects read by a drain of {} pods", 10 * pods),
        target: format!("{READING_TARGET} × those at {pods} pods"),
        is_met: ratio <= READING_TARGET,
        plugin: format!("{many}, {ratio:.1} × {few}"),
        ..Row::default()
    })
}

/// Every budget is shut, so the drain has nothing to do but to look again.
async fn waiting(contenders: &Contenders, kubernetes: &ControlPlane) -> Result<Row> {
    let (pods, _) = contenders.effort(PODS, ROUNDS);
    let scene = Scene::set(pods, &contenders.plugin, kubernetes).await?;
    for (namespace, name) in scene.workloads.iter().filter_map(|workload| workload.split_once('/')) {
        let budget = format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets/{name}");
        kubernetes.patch(&budget, &json!({"spec": {"maxUnavailable": 0}}))?;
    }
    let window = Duration::from_secs(if contenders.is_trial { 6 } else { 60 });
    let count = async {
        sleep(window / 6).await;
        kubernetes.clear_journal()?;
        sleep(window).await;
        kubernetes.journal().map(|calls| calls.len())
    };
    let requests = tokio::select! {
        outcome = scene.delete() => bail!("the drain did not wait: {outcome:?}"),
        requests = count => requests?,
    };
    let rate = requests as f64 / window.as_secs_f64();
    Ok(Row {
        figure: "Requests a second while a drain only waits".into(),
        target: WAITING_TARGET.to_string(),
        is_met: rate <= WAITING_TARGET,
        plugin: format!("{rate:.2}"),
        ..Row::default()
    })
}

impl<'a> Scene<'a> {
    async fn set(pods: usize, plugin: &'a Path, kubernetes: &'a ControlPlane) -> Result<Self> {
        let (aws, nodes) = (cluster::fresh_aws(kubernetes)?, pods / PODS_PER_NODE);
        let setup = Engine::start(plugin, &aws).await?;
        let old = setup.create_from("old".into(), cluster::group("old", nodes)).await?;
        let old_nodes = aws.nodes(seed::CLUSTER, old.name_in_eks()).into_iter().map(|it| it.name).collect();
        kubernetes.sync()?;
        let deployments = 0..pods / REPLICAS;
        cluster::deploy(kubernetes, deployments.clone())?;
        setup.create_from("new".into(), cluster::group("new", nodes)).await?;
        kubernetes.sync()?;
        kubernetes.forget_lowest_ready();
        kubernetes.clear_journal()?;
        let workloads = deployments.map(cluster::deployment).collect();
        Ok(Self { plugin, kubernetes, aws, old, old_nodes, workloads })
    }

    /// By a new process, whose start is counted as kubectl's is.
    async fn delete(&self) -> Result<()> {
        Engine::start(self.plugin, &self.aws).await?.delete(self.old.clone()).await
    }

    /// Fails unless every pod has moved.
    fn broken_budgets(&self) -> Result<usize> {
        let Self { kubernetes, workloads, old_nodes, .. } = self;
        ensure!(kubernetes.ended_under()?.is_empty(), "an instance was ended under its pods");
        workloads.iter().try_for_each(|workload| kubernetes.wait_until_ready(workload, REPLICAS))?;
        let mut hosts = kubernetes.pods().into_iter().filter_map(|pod| pod.node);
        ensure!(!hosts.any(|node| old_nodes.contains(&node)), "pods were left behind");
        Ok(workloads.iter().filter(|workload| kubernetes.lowest_ready(workload) < REPLICAS - 1).count())
    }
}
