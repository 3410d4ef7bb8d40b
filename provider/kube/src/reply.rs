//! What the API server has answered.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

const LONGEST_MESSAGE: usize = 500;

// No `Debug`: the body can hold secrets.
pub(crate) struct Reply {
    pub action: &'static str,
    pub status: u16,
    pub retry_after: Duration,
    pub body: Vec<u8>,
}

/// The `Status` object that comes with a refusal.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Refusal {
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    kind: String,
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    reason: String,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn decoded<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.is_success() {
            return Err(self.error());
        }
        // The decoder's own message would quote the value.
        serde_json::from_slice(&self.body).map_err(|error| Error::Illegible {
            action: self.action,
            line: error.line(),
            column: error.column(),
        })
    }

    pub fn refusal(&self) -> Refusal {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn error(&self) -> Error {
        let message = self.refusal().message().unwrap_or_else(|| "no message".into());
        Error::Refused { action: self.action, status: self.status, message, retry_after: self.retry_after }
    }
}

impl Refusal {
    /// On one line and of bounded length, since a webhook can write anything there.
    pub fn message(&self) -> Option<String> {
        let letters = self.message.trim().chars().take(LONGEST_MESSAGE);
        let line: String = letters.map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
        Some(line).filter(|line| !line.is_empty())
    }

    pub fn has_cause(&self, reason: &str) -> bool {
        self.details.causes.iter().any(|cause| cause.reason == reason)
    }

    pub fn is_about_a_budget(&self) -> bool {
        self.details.kind.starts_with("poddisruptionbudget")
    }

    /// A webhook or a policy objects to this one request, whatever rights its sender has.
    pub fn is_from_admission(&self) -> bool {
        ["admission webhook", "ValidatingAdmissionPolicy"].iter().any(|words| self.message.contains(words))
    }
}
