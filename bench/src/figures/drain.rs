//! Moving every pod off one group's nodes, by the plugin and by `kubectl drain`.

use std::time::Instant;

use anyhow::{Result, ensure};
use eksnodes_sim::{ControlPlane, seed};

use super::cluster::{self, REPLICAS};
use super::{Contenders, against_kubectl, forecast, median};
use crate::drivers::{Engine, Kubectl};
use crate::report::Row;

const NODES: usize = 10;
const PODS: usize = 200;
const ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Drainer {
    Plugin,
    Kubectl,
}

struct Outcome {
    seconds: f64,
    broken_budgets: usize,
}

pub async fn drain(contenders: &Contenders) -> Result<Vec<Row>> {
    let (pods, rounds) = contenders.effort(PODS, ROUNDS);
    let kubernetes = &ControlPlane::start(&contenders.kubernetes)?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        ours.push(round(Drainer::Plugin, pods, contenders, kubernetes).await?);
        theirs.push(round(Drainer::Kubectl, pods, contenders, kubernetes).await?);
    }
    let broken: usize = ours.iter().map(|outcome| outcome.broken_budgets).sum();
    let [ours, theirs] = [ours, theirs].map(|rounds| median(rounds.iter().map(|outcome| outcome.seconds)));
    let mut rows = vec![
        against_kubectl(format!("Draining {NODES} nodes with {pods} pods"), "drain", ours, theirs),
        Row {
            figure: "Budgets broken by those drains".into(),
            target: "0".into(),
            is_met: broken == 0,
            plugin: broken.to_string(),
            ..Row::default()
        },
    ];
    rows.extend(forecast::forecast(contenders, kubernetes).await?);
    Ok(rows)
}

async fn round(
    drainer: Drainer,
    pods: usize,
    contenders: &Contenders,
    kubernetes: &ControlPlane,
) -> Result<Outcome> {
    let (plugin, bin) = (&contenders.plugin, &contenders.kubernetes);
    let (aws, deployments) = (&cluster::fresh_aws(kubernetes)?, 0..pods / REPLICAS);
    let setup = Engine::start(plugin, aws).await?;
    let old = setup.create_from("old".into(), cluster::group("old", NODES)).await?;
    let name = old.name_in_eks().to_owned();
    let old_nodes = Vec::from_iter(aws.nodes(seed::CLUSTER, &name).into_iter().map(|node| node.name));
    kubernetes.sync()?;
    cluster::deploy(kubernetes, deployments.clone())?;
    setup.create_from("new".into(), cluster::group("new", NODES)).await?;
    let kubectl = Kubectl::warmed_up(bin, kubernetes, aws)?;
    kubernetes.sync()?;
    kubernetes.forget_lowest_ready();

    let started = Instant::now();
    match drainer {
        Drainer::Plugin => Engine::start(plugin, aws).await?.delete(old).await?,
        Drainer::Kubectl => {
            kubectl.run(&["drain", "--selector", &format!("eks.amazonaws.com/nodegroup={name}")])?;
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    eprintln!("  {drainer:?} drained in {seconds:.1} s");

    ensure!(kubernetes.ended_under()?.is_empty(), "an instance was ended under its pods");
    let mut broken_budgets = 0;
    for workload in deployments.map(cluster::deployment) {
        kubernetes.wait_until_ready(&workload, REPLICAS)?;
        broken_budgets += usize::from(kubernetes.lowest_ready(&workload) < REPLICAS - 1);
    }
    let mut hosts = kubernetes.pods().into_iter().filter_map(|pod| pod.node);
    ensure!(!hosts.any(|node| old_nodes.contains(&node)), "{drainer:?} left pods behind");
    Ok(Outcome { seconds, broken_budgets })
}
