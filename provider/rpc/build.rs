//! Compiles `proto/` with protox, so that no `protoc` has to be installed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto");
    let services = ["provider", "engine", "resource"].map(|name| format!("pulumirpc/{name}.proto"));
    let descriptors = protox::compile(services, ["../../proto"])?;
    tonic_prost_build::configure().btree_map(".").compile_fds(descriptors)?;
    Ok(())
}
