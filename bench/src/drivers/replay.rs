//! A stand-in for the API server of a cluster that is some times as large as a real one.
//!
//! Two cores take too long to schedule 50,000 pods. This serves copies of the real cluster's objects, under other names.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, anyhow};
use eksnodes_sim::{ApiServer, ControlPlane};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

const PAGE_SIZE: usize = 500;
/// Each with whether it is copied. A DaemonSet has a pod on each copy of a node.
const LISTS: [(&str, bool); 5] = [
    ("/api/v1/nodes", true),
    ("/api/v1/pods", true),
    ("/api/v1/persistentvolumes", true),
    ("/apis/policy/v1/poddisruptionbudgets", true),
    ("/apis/apps/v1/daemonsets", false),
];

/// The items of each list, by its path.
type Lists = BTreeMap<&'static str, Vec<String>>;

/// It serves until the benchmark ends.
pub fn replay(kubernetes: &ControlPlane, copies: usize) -> Result<ApiServer> {
    let mut lists = Lists::new();
    for (path, is_copied) in LISTS {
        let list = kubernetes.get(path)?;
        let items = Vec::from_iter(
            list["items"].as_array().context("a list has no items")?.iter().map(ToString::to_string),
        );
        // The names of nodes and of namespaces.
        let renamed = |item: &String, copy| {
            item.replace("\"ip-", &format!("\"ip-{copy}-")).replace("\"team-", &format!("\"team-{copy}-"))
        };
        let copies = (0..if is_copied { copies } else { 1 })
            .flat_map(|copy| items.iter().map(move |it| renamed(it, copy)));
        lists.insert(path, copies.collect());
    }

    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
    let key = own.signing_key.serialize_der().try_into().map_err(|error| anyhow!("{error}"))?;
    let tls = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key)?;
    let (listener, tls, lists) = (TcpListener::bind("127.0.0.1:0")?, Arc::new(tls), Arc::new(lists));
    let endpoint = format!("https://{}", listener.local_addr()?);
    thread::spawn(move || {
        for (client, lists) in listener.incoming().flatten().zip(std::iter::repeat(lists)) {
            if let (Ok(connection), Ok(())) = (ServerConnection::new(tls.clone()), client.set_nodelay(true)) {
                thread::spawn(move || converse(BufReader::new(StreamOwned::new(connection, client)), &lists));
            }
        }
    });
    Ok(ApiServer::new(&endpoint, &own.cert.pem()))
}

fn converse(mut stream: BufReader<impl Read + Write>, lists: &Lists) -> io::Result<()> {
    loop {
        let head =
            Vec::from_iter(stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.read_exact(&mut vec![0; length.unwrap_or(0)])?;
        // What is no list is a review of access.
        let reply = page(target, lists).unwrap_or_else(|| json!({"status": {"allowed": true}}).to_string());
        stream.get_mut().write_all(
            format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{reply}", reply.len()).as_bytes(),
        )?;
    }
}

fn page(target: &str, lists: &Lists) -> Option<String> {
    let (path, query) = target.split_once('?')?;
    let start = query.split_once("continue=").map_or(Some(0), |(_, position)| position.parse().ok())?;
    let rest = lists.get(path)?.get(start..)?;
    let next = if rest.len() > PAGE_SIZE { (start + PAGE_SIZE).to_string() } else { String::new() };
    Some(format!(
        r#"{{"metadata":{{"continue":"{next}"}},"items":[{}]}}"#,
        rest[..rest.len().min(PAGE_SIZE)].join(",")
    ))
}
