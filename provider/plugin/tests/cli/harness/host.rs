//! The web folder that `make dist-dev` names as the host of its second set of files.
//!
//! Its name cannot be resolved, and its port is not known when they are packed. So it is served as a proxy, through
//! which the CLI then has to send whatever else it wants from the web.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::toolchain;

pub struct Host {
    proxy: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Host {
    pub const URL: &str = "http://downloads.invalid/eksnodes";
    pub const FOLDER: &str = "hosted/dist-dev";

    pub fn start() -> Self {
        let (listener, requests) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (proxy, heard) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
        std::thread::spawn(move || listener.incoming().for_each(|client| answer(client.unwrap(), &heard)));
        Self { proxy, requests }
    }

    /// Lets `pulumi` download plugins, from here alone.
    pub fn serving(&self, mut pulumi: Command) -> Command {
        pulumi.env_remove("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION");
        pulumi
            .envs(["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"].map(|name| (name, &self.proxy)));
        pulumi
    }

    /// The addresses that have been asked for.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(mut client: TcpStream, heard: &Mutex<Vec<String>>) {
    let head =
        Vec::from_iter(BufReader::new(&client).lines().map_while(Result::ok).take_while(|it| !it.is_empty()));
    let address = head[0].split(' ').nth(1).unwrap();
    heard.lock().unwrap().push(address.into());
    let name = address.strip_prefix(Host::URL).and_then(|path| path.strip_prefix('/'));
    let file = name.and_then(|name| fs::read(toolchain::built(Host::FOLDER).join(name)).ok());
    let (status, body) = file.map_or(("404 Not Found", vec![]), |body| ("200 OK", body));
    write!(client, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())
        .unwrap();
    client.write_all(&body).unwrap();
}
