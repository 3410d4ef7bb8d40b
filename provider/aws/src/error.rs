//! One error for every service, and the one place where AWS's codes are classified.

use aws_sdk_eks::config::http::HttpResponse;
use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};

pub type Result<T> = std::result::Result<T, Error>;

const NOT_FOUND: [&str; 11] = [
    "ResourceNotFoundException",
    "InvalidAMIID.Malformed",
    "InvalidAMIID.NotFound",
    "InvalidAMIID.Unavailable",
    "InvalidCapacityReservationId.Malformed",
    "InvalidCapacityReservationId.NotFound",
    "InvalidPlacementGroup.Unknown",
    "InvalidLaunchTemplateId.NotFound",
    "InvalidLaunchTemplateId.VersionNotFound",
    "InvalidLaunchTemplateName.NotFoundException",
    // What EC2 says of a well-formed id that it never gave out.
    "InvalidLaunchTemplateId.Malformed",
];
const THROTTLED: [&str; 4] =
    ["Throttling", "ThrottlingException", "TooManyRequestsException", "RequestLimitExceeded"];
const DENIED: [&str; 3] = ["AccessDenied", "AccessDeniedException", "UnauthorizedOperation"];
const UNSEEN: [&str; 5] = ["not exist", "not found", "not be found", "be assumed", "no version"];
const UNAUTHENTICATED: [&str; 7] = [
    "AuthFailure",
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "RequestExpired",
    "UnrecognizedClientException",
];

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("no AWS region is set")]
    NoRegion,
    #[error("the AWS SDK was built without an HTTP client")]
    NoHttpClient,
    #[error("the certificate bundle {path} cannot be used: {problem}")]
    BadCaBundle { path: String, problem: String },
    #[error("{call} failed with {code}: {message}")]
    Refused { call: &'static str, status: u16, code: String, message: String },
    #[error("{call} got no answer: {cause}")]
    NoAnswer { call: &'static str, cause: String },
    #[error("the answer to {call} has no {field}")]
    Incomplete { call: &'static str, field: &'static str },
    #[error("the cluster has Kubernetes version {0}, which this version of eksnodes does not know")]
    NewVersion(String),
}

impl Error {
    fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Refused { code, .. } if codes.contains(&code.as_str()))
    }

    /// EKS is busy with the group, its name is taken, or a placement group still has instances.
    pub fn is_in_use(&self) -> bool {
        self.has_code(&["ResourceInUseException", "InvalidPlacementGroup.InUse"])
    }

    /// The cluster has as many node groups as the account may have in one.
    pub fn is_over_quota(&self) -> bool {
        self.has_code(&["ResourceLimitExceededException"])
    }

    /// Auto Scaling is at work on the group, or somebody else is changing it.
    pub fn is_scaling(&self) -> bool {
        self.has_code(&["ScalingActivityInProgress", "ResourceContention"])
    }

    pub(crate) fn is_duplicate(&self) -> bool {
        self.has_code(&["InvalidPlacementGroup.Duplicate"])
    }

    pub fn is_not_found(&self) -> bool {
        self.has_code(&NOT_FOUND)
    }

    pub fn is_denied(&self) -> bool {
        self.has_code(&DENIED)
    }

    /// EC2's complaint about EKS's tags, in an account that shows instances their tags by default.
    pub fn is_about_metadata_tags(&self) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains("is not a valid tag key"))
    }

    /// The answer was whole, and lacked something without which it is of no use.
    pub fn is_incomplete(&self) -> bool {
        matches!(self, Self::Incomplete { .. })
    }

    pub fn is_unauthenticated(&self) -> bool {
        self.has_code(&UNAUTHENTICATED)
    }

    /// The same call may well succeed later. The SDK has already used up its own retries.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused { status, code, message, .. } => {
                *status >= 500 || self.has_code(&THROTTLED) || is_disguised_throttling(code, message)
            }
            Self::NoAnswer { .. } => true,
            Self::NoRegion
            | Self::NoHttpClient
            | Self::BadCaBundle { .. }
            | Self::Incomplete { .. }
            | Self::NewVersion(_) => false,
        }
    }

    /// EKS cannot see a template yet that was made moments ago. It has no code for that, nor for the next two.
    pub fn may_be_propagation_lag(&self) -> bool {
        self.mentions(&["template", "autoscalinggroup"]) && self.mentions(&UNSEEN)
    }

    /// EKS cannot see the node role, or its policies. IAM takes a while to show new ones.
    pub fn may_be_a_new_role(&self) -> bool {
        self.mentions(&["role"]) && (self.mentions(&UNSEEN) || self.mentions(&["managed policies"]))
    }

    /// EKS will not create a group at the Kubernetes version that it was given.
    pub fn is_about_a_new_groups_version(&self) -> bool {
        matches!(self, Self::Refused { call: "eks:CreateNodegroup", .. })
            && self.mentions(&["kubernetes version"])
    }

    /// EKS will not roll to the Kubernetes version or the release that it was given.
    pub fn is_about_the_release(&self) -> bool {
        matches!(self, Self::Refused { call: "eks:UpdateNodegroupVersion", .. })
            && self.mentions(&["release", "kubernetes version"])
    }

    fn mentions(&self, words: &[&str]) -> bool {
        let Self::Refused { status: 400, message, .. } = self else { return false };
        words.iter().any(|word| message.to_lowercase().contains(word))
    }
}

/// Whether an answer, in any service's protocol, says to slow down.
pub(crate) fn is_throttling(response: &HttpResponse) -> bool {
    if response.status().is_success() {
        return false;
    }
    let code = response.headers().get("x-amzn-errortype").unwrap_or_default();
    let body = String::from_utf8_lossy(response.body().bytes().unwrap_or_default());
    THROTTLED.iter().any(|throttled| code.contains(throttled) || body.contains(throttled))
        || is_disguised_throttling(code, &body)
}

/// EKS sometimes throttles with an ordinary HTTP 400, which the SDK would not retry.
fn is_disguised_throttling(code: &str, message: &str) -> bool {
    let message = message.to_lowercase();
    code.starts_with("InvalidRequestException")
        && (message.contains("request limit")
            || message.contains("requestlimit")
            || message.contains("rate exceeded"))
}

/// Names the call that a result came from.
pub(crate) trait During<T> {
    fn during(self, call: &'static str) -> Result<T>;
}

impl<T, E> During<T> for std::result::Result<T, SdkError<E, HttpResponse>>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    fn during(self, call: &'static str) -> Result<T> {
        self.map_err(|error| match error.raw_response().map(|response| response.status().as_u16()) {
            // Part of a refusal is no refusal.
            Some(status @ 300..) if !matches!(error, SdkError::ResponseError(_)) => Error::Refused {
                call,
                status,
                code: error.code().map_or_else(|| format!("HTTP {status}"), String::from),
                message: error.message().unwrap_or("no message").into(),
            },
            _ => Error::NoAnswer { call, cause: causes(&error) },
        })
    }
}

/// The SDK's own text is only "dispatch failure"; the reason is further down the chain.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Turns "there is no such thing" into `None`.
pub(crate) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

/// The SDK makes every field optional, even those without which an answer is of no use.
pub(crate) fn present<T>(value: Option<T>, call: &'static str, field: &'static str) -> Result<T> {
    value.ok_or(Error::Incomplete { call, field })
}
