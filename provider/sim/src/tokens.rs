//! Idempotency tokens: a repeated call gets the first call's reply and does nothing.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Service;
use crate::error::code::{INVALID_PARAMETER, INVALID_VALUE};
use crate::error::{Result, ensure};
use crate::wire::Request;

/// Tokens never expire, so one derived from the inputs alone replays a failed update or a deleted
/// group for ever. AWS does not say how long it keeps them.
#[derive(Default)]
pub(crate) struct Tokens(BTreeMap<(String, String), Answered>);

struct Answered {
    params: Value,
    reply: Value,
}

impl Tokens {
    /// The earlier reply, if the request repeats one that succeeded.
    pub fn replay(&self, request: &Request) -> Result<Option<Value>> {
        let Some(token) = token(request) else { return Ok(None) };
        let (lengths, invalid, mismatch) = match request.service {
            Service::Eks => (33..=126, INVALID_PARAMETER, INVALID_PARAMETER),
            _ => (1..=128, INVALID_VALUE, "IdempotentParameterMismatch"),
        };
        ensure!(
            token.is_ascii() && lengths.contains(&token.len()),
            invalid,
            "The client token must have {lengths:?} ASCII characters"
        );
        let Some(first) = self.0.get(&(request.action.clone(), token.to_owned())) else { return Ok(None) };
        ensure!(first.params == request.params, mismatch, "The client token was used with other parameters");
        Ok(Some(first.reply.clone()))
    }

    pub fn remember(&mut self, request: &Request, reply: &Value) {
        if let Some(token) = token(request) {
            let answered = Answered { params: request.params.clone(), reply: reply.clone() };
            self.0.insert((request.action.clone(), token.to_owned()), answered);
        }
    }
}

fn token(request: &Request) -> Option<&str> {
    match request.service {
        Service::Eks => request.params.get("clientRequestToken")?.as_str(),
        Service::Ec2 => request.params.get("ClientToken")?.as_str(),
        _ => None,
    }
}
