//! Runs the simulator, or looks into one that is running.

mod endpoint;
mod report;

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use eksnodes_sim::{
    Call, ControlPlane, JOURNAL_PATH, Kubelets, NODES_PATH, Node, Options, Pace, Simulator, seed,
};
use endpoint::Endpoint;

/// A local stand-in for the AWS APIs behind EKS managed node groups. It is not AWS.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve on 127.0.0.1 until stopped; the first line of output is the endpoint
    Serve(Serve),
    /// Print the shell commands that point a program at the simulator
    Env(Target),
    /// List the nodes and their disks
    Nodes(Listing),
    /// List the calls received
    Journal {
        #[command(flatten)]
        listing: Listing,
        /// Leave out the calls that only read
        #[arg(long)]
        writes: bool,
    },
}

#[derive(Args)]
struct Serve {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// How long creating, updating or deleting a node group takes [default: until the second poll]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    seconds_per_operation: Option<Duration>,
    /// How long each call waits for its answer
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "0")]
    latency: Duration,
    /// Throttle calls beyond this rate, counted over all services together [default: no limit]
    #[arg(long, value_name = "CALLS")]
    calls_per_second: Option<NonZeroU32>,
    /// The most node groups in one cluster
    #[arg(long, value_name = "GROUPS", default_value_t = Options::default().group_quota)]
    group_quota: usize,
    /// Give the cluster `demo` a real control plane, from the etcd and kube-* programs in this folder; the
    /// second line of output is then the path of its kubeconfig
    #[arg(long, value_name = "FOLDER")]
    kubernetes: Option<PathBuf>,
}

#[derive(Args)]
struct Target {
    /// The URL that `serve` printed
    #[arg(long, env = "AWS_ENDPOINT_URL", value_name = "URL")]
    endpoint: Endpoint,
}

#[derive(Args)]
struct Listing {
    #[command(flatten)]
    target: Target,
    /// Print everything that is known, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot listen on port {port}: {source}")]
    Listen { port: u16, source: io::Error },
    #[error("no simulator answers at {endpoint} ({source}); start one with `eksnodes-sim serve`")]
    Fetch { endpoint: Endpoint, source: ureq::Error },
    #[error("cannot run Kubernetes: {0}")]
    Kubernetes(io::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

fn main() -> ExitCode {
    match run(Cli::parse().command, &mut io::stdout()) {
        // A reader such as `head` has seen enough.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("eksnodes-sim: {error}");
            ExitCode::FAILURE
        }
        Ok(()) => ExitCode::SUCCESS,
    }
}

fn run(command: Command, out: &mut impl Write) -> Result<(), Error> {
    match command {
        Command::Serve(Serve {
            port,
            seconds_per_operation,
            latency,
            calls_per_second,
            group_quota,
            kubernetes,
        }) => {
            let defaults = Options::default();
            let pace = seconds_per_operation.map_or(defaults.pace, Pace::Clock);
            let options = Options { port, pace, latency, calls_per_second, group_quota, ..defaults };
            let simulator = Simulator::start(options).map_err(|source| Error::Listen { port, source })?;
            let control_plane = kubernetes.map(|bin| attach(&bin, &simulator)).transpose();
            let control_plane = control_plane.map_err(Error::Kubernetes)?;
            writeln!(out, "{}", simulator.endpoint())?;
            if let Some(control_plane) = &control_plane {
                writeln!(out, "{}", control_plane.kubeconfig().display())?;
                return report_losses(control_plane, out);
            }
            loop {
                std::thread::park();
            }
        }
        Command::Env(Target { endpoint }) => {
            writeln!(out, "unset AWS_PROFILE AWS_SESSION_TOKEN")?;
            for (name, value) in seed::environment(&endpoint.to_string()) {
                writeln!(out, "export {name}='{value}'")?;
            }
        }
        Command::Nodes(listing) => {
            let nodes: Vec<Node> = listing.target.endpoint.fetch(NODES_PATH)?;
            listing.print(out, &nodes, report::nodes)?;
        }
        Command::Journal { listing, writes } => {
            let mut calls: Vec<Call> = listing.target.endpoint.fetch(JOURNAL_PATH)?;
            calls.retain(|call| call.write || !writes);
            listing.print(out, &calls, report::journal)?;
        }
    }
    Ok(())
}

fn attach(bin: &Path, simulator: &Simulator) -> io::Result<ControlPlane> {
    let control_plane = ControlPlane::start(bin)?;
    control_plane.attach(simulator, seed::CLUSTER)?;
    control_plane.set_access_entry(seed::CALLER, &[ControlPlane::ADMINS]);
    // Slow enough to watch.
    control_plane.set_kubelets(Kubelets { pod_start: Duration::from_secs(1), ..Kubelets::default() });
    Ok(control_plane)
}

fn report_losses(control_plane: &ControlPlane, out: &mut impl Write) -> Result<(), Error> {
    let mut reported = 0;
    loop {
        for pod in control_plane.ended_under().unwrap_or_default().into_iter().skip(reported) {
            writeln!(out, "an instance ended under the pod {}/{}", pod.namespace, pod.name)?;
            reported += 1;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

impl Listing {
    fn print<T: serde::Serialize>(
        &self,
        out: &mut impl Write,
        items: &[T],
        table: fn(&[T]) -> String,
    ) -> io::Result<()> {
        let text = if self.json { serde_json::to_string_pretty(items)? } else { table(items) };
        writeln!(out, "{text}")
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, such as 2 or 0.5")
}
