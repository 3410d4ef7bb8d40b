//! EKS's bearer tokens: presigned calls of `GetCallerIdentity`, checked as its authenticator and STS would.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::{clock, seed};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const SIGNED_HEADERS: &str = "host;x-k8s-aws-id";
const LIFE_SECONDS: u64 = 900;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Signer {
    pub access_key: String,
    pub has_session_token: bool,
}

/// `None` unless the token was signed lately, for this cluster, with the seeded secret.
pub(super) fn signer(token: &str, cluster: &str, now: u64) -> Option<Signer> {
    let encoded = token.strip_prefix("k8s-aws-v1.").filter(|_| token.len() <= 4096)?;
    let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    let (host, query) = url.strip_prefix("https://")?.split_once("/?")?;
    let mut params = BTreeMap::new();
    for (key, value) in form_urlencoded::parse(query.as_bytes()).into_owned() {
        if params.insert(key, value).is_some() {
            return None;
        }
    }
    let signature = params.remove("X-Amz-Signature")?;
    let param = |key: &str| params.get(key).map_or("", String::as_str);

    let (access_key, scope) = param("X-Amz-Credential").split_once('/')?;
    let [day, region, "sts", "aws4_request"] = scope.split('/').collect::<Vec<_>>()[..] else { return None };
    let date = param("X-Amz-Date");
    let has_session_token = params.contains_key("X-Amz-Security-Token");
    let is_well_formed = params.len() == 7 + usize::from(has_session_token)
        && [param("Action"), param("Version")] == ["GetCallerIdentity", "2011-06-15"]
        && [param("X-Amz-Algorithm"), param("X-Amz-SignedHeaders")] == [ALGORITHM, SIGNED_HEADERS]
        && param("X-Amz-Expires").parse().is_ok_and(|seconds: u64| seconds <= LIFE_SECONDS)
        && is_sts(host, region)
        && date.starts_with(day)
        && (&*stamp(now - LIFE_SECONDS)..=&*stamp(now + LIFE_SECONDS)).contains(&date);

    let escape = |text| utf8_percent_encode(text, RESERVED);
    let query: Vec<_> =
        params.iter().map(|(key, value)| format!("{}={}", escape(key), escape(value))).collect();
    let request = format!(
        "GET\n/\n{}\nhost:{host}\nx-k8s-aws-id:{cluster}\n\n{SIGNED_HEADERS}\n{}",
        query.join("&"),
        hex::encode(Sha256::digest(""))
    );
    let to_sign = format!("{ALGORITHM}\n{date}\n{scope}\n{}", hex::encode(Sha256::digest(request)));
    let secret = format!("AWS4{}", seed::SECRET_KEY).into_bytes();
    let expected = scope.split('/').chain([&*to_sign]).fold(secret, |key, part| hmac(&key, part));
    (is_well_formed && hex::encode(expected) == signature)
        .then(|| Signer { access_key: access_key.to_owned(), has_session_token })
}

fn is_sts(host: &str, region: &str) -> bool {
    let regional = ["sts.{}.amazonaws.com", "sts-fips.{}.amazonaws.com", "sts.{}.api.aws"];
    regional.iter().any(|form| form.replace("{}", region) == host)
        || (host, region) == ("sts.amazonaws.com", "us-east-1")
}

/// The form of `X-Amz-Date`, which sorts as time does.
fn stamp(timestamp: u64) -> String {
    clock::iso8601(timestamp).replace(['-', ':'], "").replace(".000", "")
}

/// For keys of at most one block.
fn hmac(key: &[u8], message: &str) -> Vec<u8> {
    let padded = |pad: u8| Vec::from_iter((0..64).map(|index| key.get(index).unwrap_or(&0) ^ pad));
    let inner = Sha256::new().chain_update(padded(0x36)).chain_update(message).finalize();
    Sha256::new().chain_update(padded(0x5c)).chain_update(inner).finalize().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Signed by botocore for the cluster `demo`.
    const URL: &str = "https://sts.us-west-2.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15\
        &X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=simulator%2F20261225%2Fus-west-2%2Fsts%2Faws4_request\
        &X-Amz-Date=20261225T201720Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
        &X-Amz-Signature=c1cdc5705c8a8b908a506175afba2ec7e7851a54e1523f2da74068003951126d";
    const SIGNED_AT: u64 = 1_798_229_840;

    fn is_accepted(url: &str, cluster: &str, age: u64) -> bool {
        let token = format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url));
        signer(&token, cluster, SIGNED_AT + age).is_some()
    }

    #[test]
    fn a_token_is_good_for_its_own_cluster_for_fifteen_minutes() {
        assert!(is_accepted(URL, "demo", 0) && is_accepted(URL, "demo", 900));
        assert!(!is_accepted(URL, "demo", 901));
        assert!(!is_accepted(URL, "next", 0));
    }

    #[test]
    fn a_token_that_was_altered_is_refused() {
        for (from, to) in [("Expires=60", "Expires=61"), ("=simulator", "=another"), ("https", "http")] {
            assert!(!is_accepted(&URL.replace(from, to), "demo", 0), "{to}");
        }
    }
}
