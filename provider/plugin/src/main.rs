//! `pulumi-resource-eksnodes`: the plugin that Pulumi starts.

// To prove that a handler is `Send`, the compiler descends through its futures into the SDK's.
#![recursion_limit = "256"]

// Layers: each imports only those before it. The blank lines keep rustfmt from sorting them.
mod failure;

mod lookups;

mod session;

mod execute;

mod discover;

mod handlers;

mod provider;

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use tokio::runtime::Builder;

/// EC2's client is compiled without optimisation, and a poll of its futures has overflowed Tokio's
/// 2 MiB. Only the pages that are touched take up memory.
const THREAD_STACK_BYTES: usize = 16 << 20;
/// The work is nearly all waiting, and each further thread would bring a stack and a heap of its own.
const WORKER_THREADS: usize = 1;

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    match serve(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // `eprintln!` would panic if the engine has closed the pipe.
            let _unheard = writeln!(std::io::stderr(), "pulumi-resource-eksnodes: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(arguments: impl Iterator<Item = String>) -> Result<(), Box<dyn Error>> {
    let runtime = Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .thread_stack_size(THREAD_STACK_BYTES)
        .enable_all()
        .build()?;
    Ok(runtime.block_on(eksnodes_rpc::serve(provider::EksNodes::default(), arguments))?)
}
