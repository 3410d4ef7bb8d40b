//! The four programs, and the files that they read.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::api::Api;
use super::{ControlPlane, gate, wait_for};

pub(super) const KUBECONFIG: &str = "kubeconfig.json";
pub(super) const AUDIT_LOG: &str = "audit.log";

const NAMES: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const CONTROLLERS: [&str; 12] = [
    "daemonset",
    "deployment",
    "disruption",
    "garbage-collector",
    "job",
    "namespace",
    "node-lifecycle",
    "pod-garbage-collector",
    "replicaset",
    "serviceaccount",
    "statefulset",
    "taint-eviction",
];

/// Runs a program until its own input closes, which happens however this process ends.
const WATCHDOG: &str = r#"folder=$1; shift; trap '' HUP INT TERM
"$@" & read -r _; kill -KILL $!; wait; rm -rf "$folder""#;

pub(super) struct Programs {
    pub endpoint: String,
    /// In PEM.
    pub authority: String,
    pub admin_token: String,
    bin: PathBuf,
    /// The API server's and etcd's two, kept from others until the programs start.
    ports: Vec<TcpListener>,
    watchdogs: Vec<Child>,
    folder: TempDir,
}

impl Programs {
    pub fn prepare(bin: &Path) -> io::Result<Self> {
        if let Some(missing) = NAMES.iter().map(|name| bin.join(name)).find(|path| !path.is_file()) {
            let problem =
                format!("{} is missing; `make build/kubernetes.done` installs it", missing.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, problem));
        }
        let ports = (0..3).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let ports = ports.collect::<io::Result<Vec<_>>>()?;
        let folder = tempfile::Builder::new().prefix("eksnodes-kubernetes-").tempdir()?;
        let (authority, certificate, key) = certificates().map_err(io::Error::other)?;
        fs::write(folder.path().join("authority.pem"), &authority)?;
        fs::write(folder.path().join("server.pem"), certificate)?;
        fs::write(folder.path().join("server.key"), key)?;
        Ok(Self {
            endpoint: format!("https://{}", ports[0].local_addr()?),
            authority,
            admin_token: (0..32).map(|_| fastrand::alphanumeric()).collect(),
            bin: bin.canonicalize()?,
            ports,
            watchdogs: Vec::new(),
            folder,
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn start(&mut self, gate: &str, api: &Api) -> io::Result<()> {
        self.configure(gate)?;
        let ports = self.ports.drain(..).map(|it| it.local_addr().map(|address| address.port()));
        let ports = ports.collect::<io::Result<Vec<_>>>()?;
        let [etcd, peer] = [ports[1], ports[2]].map(|port| format!("http://127.0.0.1:{port}"));
        self.run(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} \
                 --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        )?;
        // It takes an elliptic-curve public key only from a certificate.
        self.run(
            "kube-apiserver",
            &format!(
                "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={} --etcd-servers={etcd} \
                 --endpoint-reconciler-type=none --service-cluster-ip-range=172.20.0.0/16 \
                 --tls-cert-file=server.pem --tls-private-key-file=server.key --anonymous-auth=false \
                 --service-account-issuer=simulator --service-account-key-file=server.pem \
                 --service-account-signing-key-file=server.key --token-auth-file=tokens.csv \
                 --authentication-token-webhook-config-file=authenticate.json \
                 --authentication-token-webhook-version=v1 --authentication-token-webhook-cache-ttl=0s \
                 --authorization-config=authorization.json --audit-policy-file=audit.json \
                 --audit-log-path={AUDIT_LOG} --audit-log-maxsize=10000",
                ports[0]
            ),
        )?;
        self.wait("kube-apiserver", || api.get("/api/v1/namespaces/default").is_ok() && api.is_ready())?;

        let common = format!(
            "--kubeconfig={KUBECONFIG} --secure-port=0 --leader-elect=false --kube-api-qps=500 --kube-api-burst=500"
        );
        self.run("kube-scheduler", &common)?;
        // The long grace period spares the nodes their heartbeats.
        self.run(
            "kube-controller-manager",
            &format!(
                "{common} --flex-volume-plugin-dir=volumes --node-monitor-grace-period=86400s \
                 --node-monitor-period=500ms --controllers={}",
                CONTROLLERS.map(|name| format!("{name}-controller")).join(",")
            ),
        )?;
        self.wait("kube-controller-manager", || {
            api.get("/api/v1/namespaces/default/serviceaccounts/default").is_ok()
        })
    }

    fn configure(&self, gate: &str) -> io::Result<()> {
        let write = |name, json: Value| fs::write(self.file(name), json.to_string());
        fs::write(self.file("tokens.csv"), format!("{},admin,admin,system:masters\n", self.admin_token))?;
        let server = json!({ "server": self.endpoint, "certificate-authority": self.file("authority.pem") });
        write(KUBECONFIG, kubeconfig(&server, &json!({ "token": self.admin_token })))?;
        for (name, path) in [("authenticate.json", gate::AUTHENTICATE), ("admit.json", gate::ADMIT)] {
            write(name, kubeconfig(&json!({ "server": format!("{gate}{path}") }), &json!({})))?;
        }
        let webhook = json!({
            "timeout": "30s",
            "cacheAuthorizedRequests": false,
            "cacheUnauthorizedRequests": false,
            "subjectAccessReviewVersion": "v1",
            "matchConditionSubjectAccessReviewVersion": "v1",
            "failurePolicy": "Deny",
            "connectionInfo": { "type": "KubeConfigFile", "kubeConfigFile": self.file("admit.json") },
        });
        write(
            "authorization.json",
            json!({
                "apiVersion": "apiserver.config.k8s.io/v1",
                "kind": "AuthorizationConfiguration",
                "authorizers": [
                    { "type": "Webhook", "name": "faults", "webhook": webhook },
                    { "type": "RBAC", "name": "rbac" },
                ],
            }),
        )?;
        write(
            "audit.json",
            json!({
                "apiVersion": "audit.k8s.io/v1",
                "kind": "Policy",
                "omitStages": ["RequestReceived"],
                "omitManagedFields": true,
                "rules": [
                    { "level": "None", "userGroups": ["system:masters"] },
                    { "level": "RequestResponse", "userGroups": [ControlPlane::METERED], "verbs": ["list"] },
                    { "level": "Request" },
                ],
            }),
        )
    }

    fn run(&mut self, name: &str, flags: &str) -> io::Result<()> {
        let log = File::create(self.file(&format!("{name}.log")))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG, "watchdog"]).arg(self.folder.path()).arg(self.bin.join(name));
        command.args(flags.split_whitespace()).current_dir(self.folder.path());
        command.env_clear().env("PATH", "/usr/bin:/bin");
        self.watchdogs.push(command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?);
        Ok(())
    }

    fn wait(&self, name: &str, is_up: impl FnMut() -> bool) -> io::Result<()> {
        wait_for(name, is_up).map_err(|error| {
            let log = fs::read_to_string(self.file(&format!("{name}.log"))).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let end = lines[lines.len().saturating_sub(10)..].join("\n");
            io::Error::other(format!("{error}, whose log ends:\n{end}"))
        })
    }
}

impl Drop for Programs {
    fn drop(&mut self) {
        // Waiting closes a child's input first.
        for watchdog in self.watchdogs.iter_mut().rev() {
            let _ = watchdog.wait();
        }
    }
}

fn kubeconfig(cluster: &Value, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "simulator", "cluster": cluster }],
        "users": [{ "name": "simulator", "user": user }],
        "contexts": [{ "name": "simulator", "context": { "cluster": "simulator", "user": "simulator" } }],
        "current-context": "simulator",
    })
}

/// An authority, the server's certificate and its key, in PEM.
fn certificates() -> Result<(String, String, String), rcgen::Error> {
    let mut authority = CertificateParams::new([])?;
    authority.distinguished_name.push(DnType::CommonName, "kubernetes");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let mut server = CertificateParams::new(["127.0.0.1".to_owned()])?;
    server.distinguished_name.push(DnType::CommonName, "kube-apiserver");
    let key = KeyPair::generate()?;
    Ok((authority.pem(), server.signed_by(&key, &authority)?.pem(), key.serialize_pem()))
}
