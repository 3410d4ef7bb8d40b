//! `pulumi-resource-eksnodes`: the plugin that Pulumi starts.

mod config;
mod failure;
mod handlers;
mod lookups;
mod memo;
mod memory;
mod outputs;
mod provider;
mod run;
mod session;
mod survey;

use std::io::Write;
use std::process::ExitCode;

// The work is nearly all waiting, and each further thread would bring a heap of its own.
#[tokio::main(worker_threads = 1)]
async fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    match eksnodes_rpc::serve(provider::EksNodes::default(), arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // `eprintln!` would panic if the engine has closed the pipe.
            let _unheard = writeln!(std::io::stderr(), "pulumi-resource-eksnodes: {error}");
            ExitCode::FAILURE
        }
    }
}
