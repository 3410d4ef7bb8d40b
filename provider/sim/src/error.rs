//! Refusals, with the codes and HTTP statuses that AWS gives them.

use crate::Service;

pub(crate) type Result<T, E = AwsError> = std::result::Result<T, E>;

/// An error as AWS would report it. The code is AWS's; the wording is the simulator's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct AwsError {
    pub code: String,
    pub message: String,
}

impl AwsError {
    pub(crate) fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// SDKs decide whether to retry from the status as well as the code.
    pub(crate) fn http_status(&self, service: Service) -> u16 {
        match self.code.as_str() {
            "InternalServerError" | "InternalError" | "InternalFailure" => 500,
            "ServerException" | "ResourceContention" => 500,
            "ServiceUnavailableException" | "ServiceUnavailable" | "Unavailable" => 503,
            "RequestLimitExceeded" => 503,
            _ if service == Service::Ssm => 400,
            "AuthFailure" => 401,
            "AccessDeniedException" | "AccessDenied" | "UnauthorizedOperation" => 403,
            "ExpiredTokenException" | "ExpiredToken" | "MissingAuthenticationToken" => 403,
            code::NOT_FOUND | "NoSuchEntity" | "NotFoundException" | "UnknownOperationException" => 404,
            code::IN_USE => 409,
            "DryRunOperation" => 412,
            "ThrottlingException" | "TooManyRequestsException" => 429,
            _ => 400,
        }
    }
}

/// The codes that many rules share.
pub(crate) mod code {
    // EKS
    pub const INVALID_PARAMETER: &str = "InvalidParameterException";
    pub const INVALID_REQUEST: &str = "InvalidRequestException";
    pub const IN_USE: &str = "ResourceInUseException";
    pub const NOT_FOUND: &str = "ResourceNotFoundException";
    pub const OVER_QUOTA: &str = "ResourceLimitExceededException";
    // EC2
    pub const INVALID_VALUE: &str = "InvalidParameterValue";
    pub const INVALID_COMBINATION: &str = "InvalidParameterCombination";
    pub const MISSING_PARAMETER: &str = "MissingParameter";
    // Auto Scaling and STS
    pub const VALIDATION: &str = "ValidationError";
}

/// Returns an [`AwsError`] with a code and a formatted message.
macro_rules! refuse {
    ($code:expr, $($message:tt)+) => {
        return Err($crate::AwsError::new($code, format!($($message)+)))
    };
}

/// Refuses unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $code:expr, $($message:tt)+) => {
        if !$condition {
            $crate::error::refuse!($code, $($message)+);
        }
    };
}

pub(crate) use {ensure, refuse};
