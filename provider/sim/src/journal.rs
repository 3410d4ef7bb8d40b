//! The record of calls received over HTTP.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Service;
use crate::wire::Request;

/// One HTTP request. Each retry is a call of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// Counts from 1, and keeps counting when the journal is cleared.
    pub number: u64,
    pub service: Service,
    pub action: String,
    /// Whether the action is one that changes something.
    pub write: bool,
    /// The parameters under their wire names. Query parameters are nested, so `Tag.1.Key=a` is
    /// `{"Tag": [{"Key": "a"}]}`, and what EKS takes in the URL is merged into its body.
    pub params: Value,
    pub region: String,
    pub access_key: String,
    pub outcome: Outcome,
    /// For a write: the groups that EKS was rolling or deleting when it arrived.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub under_way: Vec<String>,
}

/// What became of a [`Call`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Ok,
    /// Refused by a rule or by a fault. Nothing changed.
    Error {
        code: String,
        message: String,
    },
    /// It took effect, but the caller has had no reply, or only part of one.
    ReplyLost,
    /// It has not taken effect, and never will if the caller has gone.
    Stalled,
}

impl Call {
    /// The action as IAM names it, such as `eks:CreateNodegroup`.
    pub fn iam_action(&self) -> String {
        format!("{}:{}", self.service, self.action)
    }

    pub fn error_code(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Error { code, .. } => Some(code),
            _ => None,
        }
    }

    pub fn took_effect(&self) -> bool {
        matches!(self.outcome, Outcome::Ok | Outcome::ReplyLost)
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    pub calls: Vec<Call>,
    received: u64,
}

impl Journal {
    /// Records a call that has yet to be answered, and returns its number.
    pub fn open(&mut self, request: &Request, under_way: Vec<String>) -> u64 {
        self.received += 1;
        self.calls.push(Call {
            number: self.received,
            service: request.service,
            action: request.action.clone(),
            write: request.is_write(),
            params: request.params.clone(),
            region: request.region.clone(),
            access_key: request.access_key.clone(),
            outcome: Outcome::Stalled,
            under_way,
        });
        self.received
    }

    pub fn close(&mut self, number: u64, outcome: Outcome) {
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.number == number) {
            call.outcome = outcome;
        }
    }
}
