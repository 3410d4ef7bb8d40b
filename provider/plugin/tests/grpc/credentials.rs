//! Each way of signing in to AWS, and of reaching it.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use eksnodes_sim::{Options, Pace, Simulator, seed};
use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::harness::kubernetes::self_signed;
use crate::harness::mishaps::with_enough_time;
use crate::harness::{Plugin, Stack, secret, with};

const ROLE: &str = "arn:aws:iam::123456789012:role/deployer";
const BASE: &str = "[profile base]\naws_access_key_id = base\naws_secret_access_key = s\n";

/// A machine with nothing of AWS on it but what a test puts there.
struct Machine {
    home: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Machine {
    fn new() -> Self {
        Self { home: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// Gives the file's path.
    fn write(&self, name: &str, content: &str) -> String {
        let path = self.home.path().join(name);
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    fn set(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// With the profile `prod`, which has the region and these `settings`.
    fn profile(self, settings: &str) -> Self {
        let path = self.write("config", &format!("{BASE}[profile prod]\nregion = us-west-2\n{settings}\n"));
        self.set("AWS_CONFIG_FILE", &path)
    }

    /// Only the provider's configuration leads to the simulator.
    fn stack(&self, config: Json) -> Stack {
        let mut stack = Stack::new();
        stack.plugin = Arc::new(Plugin::start_with(self.variables.clone()));
        stack.config = with(&json!({"endpointUrl": stack.aws.endpoint(), "maxRetries": "0"}), config);
        stack
    }

    /// The keys that a deployment signs with, in turn.
    #[track_caller]
    fn signers(&self, config: Json) -> Vec<String> {
        let mut stack = self.stack(config);
        stack.up(&json!({})).succeeded();
        signers(&stack)
    }
}

fn signers(stack: &Stack) -> Vec<String> {
    let mut keys: Vec<String> = stack.aws.journal().into_iter().map(|call| call.access_key).collect();
    keys.dedup();
    keys
}

fn keys() -> Json {
    json!({"region": seed::REGION, "accessKey": secret("configured"), "secretKey": secret("s"), "token": "t"})
}

#[test]
fn region_keys_and_endpoint_are_enough() {
    assert_eq!(Machine::new().signers(keys()), ["configured"]);
}

#[test]
fn a_missing_region_says_how_to_set_one() {
    Machine::new()
        .stack(json!({}))
        .preview(&json!({}))
        .failed_with(&["no AWS region is set", "eksnodes:region"]);
}

#[test]
fn a_named_profile_wins_over_keys_in_the_environment() {
    let machine = Machine::new().profile("aws_access_key_id = from-profile\naws_secret_access_key = s");
    let machine = machine.set("AWS_ACCESS_KEY_ID", "from-environment").set("AWS_SECRET_ACCESS_KEY", "s");
    assert_eq!(machine.signers(json!({"profile": "prod"})), ["from-profile"]);
}

#[test]
fn a_role_profile_needs_no_other_region_and_follows_the_endpoint() {
    let machine = Machine::new().profile(&format!("role_arn = {ROLE}\nsource_profile = base"));
    assert_eq!(machine.signers(json!({"profile": "prod"})), ["base", "ASIASIMULATED0000001"]);
    assert_eq!(machine.set("AWS_PROFILE", "prod").signers(json!({})), ["base", "ASIASIMULATED0000001"]);
}

#[test]
fn a_web_identity_is_exchanged_for_a_role() {
    let machine = Machine::new();
    let token = machine.write("token", seed::WEB_IDENTITY_TOKEN);
    let machine = machine.set("AWS_WEB_IDENTITY_TOKEN_FILE", &token).set("AWS_ROLE_ARN", ROLE);
    assert_eq!(machine.signers(json!({"region": seed::REGION})), ["", "ASIASIMULATED0000001"]);
}

#[cfg(unix)]
#[test]
fn a_credential_process_is_run() {
    let machine = Machine::new().set("PATH", "/usr/bin:/bin");
    let keys = json!({"Version": 1, "AccessKeyId": "from-process", "SecretAccessKey": "s"});
    let process = format!("credential_process = cat {}", machine.write("keys.json", &keys.to_string()));
    assert_eq!(machine.profile(&process).signers(json!({"profile": "prod"})), ["from-process"]);
}

#[test]
fn the_session_of_aws_login_is_used() {
    let machine = Machine::new();
    let session = json!({
        "accessToken": {
            "accessKeyId": "from-login", "secretAccessKey": "s", "sessionToken": "t",
            "accountId": seed::ACCOUNT, "expiresAt": "2999-01-01T00:00:00Z",
        },
        "tokenType": "aws_sigv4", "refreshToken": "r", "idToken": "i", "clientId": "c", "dpopKey": "k",
    });
    let name = String::from_iter(Sha256::digest(seed::CALLER).iter().map(|byte| format!("{byte:02x}")));
    machine.write(&format!("{name}.json"), &session.to_string());
    let cache = machine.home.path().display().to_string();
    let machine = machine
        .set("AWS_LOGIN_CACHE_DIRECTORY", &cache)
        .profile(&format!("login_session = {}", seed::CALLER));
    assert_eq!(machine.signers(json!({"profile": "prod"})), ["from-login"]);
}

#[test]
fn mfa_is_named_only_if_the_role_cannot_be_had_without() {
    let on =
        |role| Machine::new().profile(&format!("role_arn = {role}\nsource_profile = base\nmfa_serial = x"));
    assert_eq!(on(ROLE).signers(json!({"profile": "prod"})).len(), 2);
    let machine = on(seed::UNTRUSTED_ROLE);
    let mut stack = machine.stack(json!({"profile": "prod"}));
    stack.preview(&json!({})).failed_with(&["AccessDenied", "has mfa_serial", "export-credentials"]);
}

#[test]
fn a_role_is_assumed_once_a_run() {
    let mut stack = Stack::new();
    let role = json!({"roleArn": ROLE, "sessionName": "ci", "externalId": 12345});
    stack.config = json!({"assumeRole": role.to_string()});
    stack.up(&json!({"enableIMDSv2": true})).succeeded();
    let request = stack.request("AssumeRole");
    assert_eq!([&request["RoleSessionName"], &request["ExternalId"]], ["ci", "12345"]);
    assert!(matches!(&signers(&stack)[..], [base, assumed] if base == seed::ACCESS_KEY && assumed != base));
}

#[test]
fn a_session_that_ends_in_mid_wait_is_renewed() {
    with_enough_time(|seconds| {
        // An expiry is in whole seconds, and the creation lasts until the first session is surely over.
        let length = Duration::from_secs_f64(seconds + 1.0);
        let options =
            Options { session_length: Some(length), pace: Pace::Clock(length), ..Options::default() };
        let mut stack = Stack::with_options(options);
        stack.config["assumeRole"] = json!({"roleArn": ROLE});
        stack.up(&json!({})).error.is_none() && stack.aws.calls("AssumeRole").len() > 1
    });
}

/// Serves the simulator under a certificate that nobody trusts. Gives the URL, and that certificate.
fn behind_tls(aws: &Simulator) -> (String, String) {
    let (tls, certificate) = self_signed();
    let (listener, target) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), aws.endpoint().replace("http://", ""));
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, tls) =
                (TcpStream::connect(&target).unwrap(), ServerConnection::new(tls.clone()).unwrap());
            thread::spawn(move || relay(StreamOwned::new(tls, client), server));
        }
    });
    (url, certificate)
}

fn relay(mut client: StreamOwned<ServerConnection, TcpStream>, mut server: TcpStream) -> io::Result<()> {
    fn pass(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
        let mut buffer = [0; 16_384];
        match from.read(&mut buffer) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => to.write_all(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            Err(error) => Err(error),
        }
    }
    for socket in [&client.sock, &server] {
        socket.set_read_timeout(Some(Duration::from_millis(5)))?;
    }
    loop {
        pass(&mut client, &mut server)?;
        pass(&mut server, &mut client)?;
    }
}

#[test]
fn a_private_authority_is_trusted_from_the_variable_or_the_profile() {
    let aws = Simulator::start(Options::default()).unwrap();
    let (url, certificate) = behind_tls(&aws);
    let files = Machine::new();
    let bundle = files.write("bundle.pem", &certificate);
    let preview = |machine: Machine, settings: &str| {
        let machine = machine.profile(&format!("role_arn = {ROLE}\nsource_profile = base\n{settings}"));
        machine.stack(json!({"profile": "prod", "endpointUrl": url})).preview(&json!({}))
    };
    preview(Machine::new().set("AWS_CA_BUNDLE", &bundle), "").succeeded();
    preview(Machine::new(), &format!("ca_bundle = {bundle}")).succeeded();

    let other = files.write("other.pem", &behind_tls(&aws).1);
    preview(Machine::new().set("AWS_CA_BUNDLE", &other), "").failed_with(&["certificate"]);
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    for path in [files.write("empty.pem", ""), files.write("damaged.pem", damaged), "/missing.pem".into()] {
        preview(Machine::new().set("AWS_CA_BUNDLE", &path), "")
            .failed_with(&[&path, "Correct AWS_CA_BUNDLE"]);
    }
}
