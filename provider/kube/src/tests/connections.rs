//! TLS and the proxy, against servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use aws_smithy_http_client::proxy::ProxyConfig;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use eksnodes_model::cloud::kubernetes::NodeScope;
use rcgen::{CertifiedKey, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{ENDPOINT, Renewable};
use crate::connector::connector;
use crate::{Error, Kube};

fn identity() -> CertifiedKey<KeyPair> {
    rcgen::generate_simple_self_signed(["127.0.0.1".into(), "api.invalid".into()]).unwrap()
}

fn authority(identities: &[&CertifiedKey<KeyPair>]) -> String {
    BASE64_STANDARD.encode(String::from_iter(identities.iter().map(|identity| identity.cert.pem())))
}

fn head(stream: impl Read) -> String {
    BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

/// Answers one request with an empty list. It gives its address, and the requests that it has read.
fn serve(identity: &CertifiedKey<KeyPair>, is_a_proxy: bool) -> (String, JoinHandle<Vec<String>>) {
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = thread::spawn(move || {
        let (mut socket, mut heads) = (listener.accept().unwrap().0, Vec::new());
        if is_a_proxy {
            heads.push(head(&socket));
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        }
        let mut stream = StreamOwned::new(ServerConnection::new(Arc::new(config)).unwrap(), socket);
        heads.push(head(&mut stream));
        let body = r#"{"metadata":{},"items":[]}"#;
        let _unheard = write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        heads
    });
    (address, server)
}

fn direct(address: &str, authority: &str) -> Kube {
    let connector = connector(authority, ProxyConfig::disabled()).unwrap();
    Kube::over(connector, &format!("https://{address}"), Renewable).unwrap()
}

#[tokio::test]
async fn either_authority_of_a_rotation_is_trusted_and_no_other() {
    let (old, new) = (identity(), identity());
    for own in [&old, &new] {
        assert!(
            direct(&serve(own, false).0, &authority(&[&old, &new]))
                .nodes(NodeScope::Cluster)
                .await
                .unwrap()
                .is_empty()
        );
    }
    let (address, server) = serve(&new, false);
    let error = direct(&address, &authority(&[&old])).nodes(NodeScope::Cluster).await.unwrap_err();
    assert!(matches!(error, Error::Untrusted(_)), "{error}");
    assert_eq!(server.join().unwrap(), [""]);
}

#[tokio::test]
async fn a_proxy_tunnels_with_its_own_password_and_never_sees_the_token() {
    let identity = identity();
    let (address, server) = serve(&identity, true);
    let proxy = format!("http://me:pw@{address}");
    let kube = Kube::new(ENDPOINT, &authority(&[&identity]), Some(&proxy), Renewable).unwrap();
    assert!(kube.nodes(NodeScope::Cluster).await.unwrap().is_empty());
    let [tunnel, request] = server.join().unwrap().try_into().unwrap();
    assert!(tunnel.starts_with("CONNECT api.invalid:443 ") && tunnel.contains("Basic bWU6cHc="), "{tunnel}");
    assert!(request.contains("Bearer first") && !tunnel.contains("Bearer"), "{request}");
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_hangs_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let kube = direct(&listener.local_addr().unwrap().to_string(), &authority(&[&identity()]));
    assert!(kube.nodes(NodeScope::Cluster).await.unwrap_err().to_string().ends_with("within 5 seconds"));
}

#[test]
fn a_bad_authority_endpoint_or_proxy_is_an_error() {
    let good = identity().cert.pem();
    let framed = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    let bad = [
        String::new(),
        "text".into(),
        framed("AAAA"),
        framed("?"),
        good[..100].into(),
        good.clone() + &framed("AAAA"),
    ];
    for authority in bad.iter().map(|pem| BASE64_STANDARD.encode(pem)).chain(["?".into()]) {
        let error = Kube::new(ENDPOINT, &authority, None, Renewable).err();
        assert!(matches!(error, Some(Error::BadAuthority(_))), "{authority}");
    }
    let good = BASE64_STANDARD.encode(good);
    for endpoint in ["", "http://api.invalid", "https://a b"] {
        assert_eq!(Kube::new(endpoint, &good, None, Renewable).err(), Some(Error::BadEndpoint));
    }
    assert_eq!(Kube::new(ENDPOINT, &good, Some("proxy"), Renewable).err(), Some(Error::BadProxy));
}
