//! Many groups at once, in an AWS that is slow and takes few calls.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::Result;
use eksnodes_sim::{Options, Simulator};
use futures::future::join_all;

use super::Contenders;
use crate::drivers::Engine;
use crate::report::Row;
use crate::workload;

const GROUPS: usize = 200;
const CALLS_PER_SECOND: u32 = 10;
const LATENCY: Duration = Duration::from_millis(100);

pub async fn throttling(contenders: &Contenders) -> Result<Vec<Row>> {
    let calls_per_second = NonZeroU32::new(CALLS_PER_SECOND);
    let aws = Simulator::start(Options { calls_per_second, latency: LATENCY, ..workload::instant_aws() })?;
    let engine = Engine::start(&contenders.plugin, &aws).await?;

    let started = Instant::now();
    let outcomes = join_all(workload::names(GROUPS).map(|name| engine.create(name))).await;
    let seconds = started.elapsed().as_secs();

    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    match failures.first() {
        Some(failure) => eprintln!("The first failure: {failure}"),
        None => workload::verify(&aws, GROUPS)?,
    }
    let journal = aws.journal();
    let refused = journal.iter().filter(|call| !call.took_effect()).count();
    Ok(vec![Row {
        figure: format!("{GROUPS} groups at {CALLS_PER_SECOND} calls a second, each {LATENCY:?} late"),
        target: "No failure".into(),
        is_met: failures.is_empty(),
        plugin: format!(
            "{} failed; {seconds} s; {refused} of {} calls throttled",
            failures.len(),
            journal.len()
        ),
        ..Row::default()
    }])
}
