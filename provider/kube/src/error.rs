//! Why a request came to nothing.

use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the cluster's endpoint is not an HTTPS URL")]
    BadEndpoint,
    #[error("the cluster's certificate authority {0}")]
    BadAuthority(&'static str),
    #[error("kubernetes.proxyUrl is not an HTTP URL")]
    BadProxy,
    #[error("no token for Kubernetes could be made: {0}")]
    NoToken(String),
    #[error(
        "the Kubernetes API has a certificate that is not signed by the cluster's certificate authority: {0}"
    )]
    Untrusted(String),
    #[error("Kubernetes did not answer the request to {action} within {} seconds", after.as_secs())]
    TimedOut { action: &'static str, after: Duration },
    #[error("Kubernetes did not answer the request to {action}: {cause}")]
    NoAnswer { action: &'static str, cause: String },
    #[error("Kubernetes refused to {action}, with HTTP {status}: {message}")]
    Refused { action: &'static str, status: u16, message: String, retry_after: Duration },
    #[error("Kubernetes's answer to the request to {action} cannot be read at line {line}, column {column}")]
    Illegible { action: &'static str, line: usize, column: usize },
    #[error("the request to {action} finds more than {most} of them, which is the most that eksnodes reads")]
    TooMany { action: &'static str, most: usize },
}

impl Error {
    /// Whether the same request may succeed with nothing but time. A 401 is also how a hiccup of STS looks.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(status, 401 | 408..=410 | 429 | 500..),
            Self::NoToken(_) | Self::TimedOut { .. } | Self::NoAnswer { .. } | Self::Illegible { .. } => true,
            Self::BadEndpoint
            | Self::BadAuthority(_)
            | Self::BadProxy
            | Self::Untrusted(_)
            | Self::TooMany { .. } => false,
        }
    }

    pub fn retry_after(&self) -> Duration {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { Duration::ZERO }
    }

    pub fn is_unrecognised(&self) -> bool {
        matches!(self, Self::Refused { status: 401, .. })
    }
}

/// The connector's own text is only "io error"; the reason is at the end of the chain.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
