//! Making calls go wrong on purpose.

use serde_json::Value;

use crate::error::code::INVALID_REQUEST;
use crate::wire::Request;
use crate::{AwsError, Service};

/// An [`Effect`], and the calls that suffer it. By default that is the first matching call only.
///
/// SDKs retry throttling, server errors and lost replies, and each attempt counts as a call.
///
/// ```
/// # use eksnodes_sim::{Effect, Fault};
/// let second_and_third = Fault::on("CreateLaunchTemplateVersion", Effect::Throttle).skip(1).times(2);
/// let locked_out = Fault::on_any(Effect::AccessDenied).always();
/// ```
#[derive(Clone, Debug)]
pub struct Fault {
    target: Target,
    effect: Effect,
    skip: usize,
    times: usize,
}

#[derive(Clone, Debug)]
enum Target {
    Action(String),
    Reads,
    Writes,
    Everything,
}

/// What a [`Fault`] does to a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Refuses the call with this code, and the HTTP status that goes with it.
    Error(String),
    /// Refuses the call with its service's own throttling error.
    Throttle,
    /// Like `Throttle`, but EKS answers HTTP 400 `InvalidRequestException`, which SDKs do not retry.
    ThrottleAsBadRequest,
    /// Refuses the call as its service does when IAM denies it.
    AccessDenied,
    /// Refuses the call as its service does when the session has expired.
    ExpiredCredentials,
    /// Carries the call out, then closes the connection without answering.
    LoseReply,
    /// Holds the call back until it is released. It is then carried out, unless the caller has gone.
    Stall,
    /// Carries the call out, and holds the reply back until it is released.
    StallReply,
    /// Carries the call out and sends the reply's headers, and holds its body back until it is released.
    StallBody,
    /// Carries the call out, and sends the first half of the reply's body as if that were all of it.
    CutShort,
    /// Like `CutShort`, but `Content-Length` promises the whole body, and the connection then closes.
    CutOff,
    /// A read is answered as it would have been before the latest write to the group, Auto Scaling group,
    /// template or placement group that it names. In a list, the one written last lags. A write is told
    /// that what it names does not exist, if the latest write to that made it. Template versions count.
    Stale,
    /// A read of something by name is told that it does not exist, and a list comes back empty.
    /// Writes are carried out as usual.
    Missing,
    /// Carries the call out, and says this value at this JSON pointer into the reply. See [`Effect::reword`].
    Reword(String, Value),
    /// Lets `DeleteLaunchTemplateVersions` succeed as a call while these versions fail in it.
    FailVersions(Vec<u64>),
}

impl Fault {
    /// Strikes an action: `"DeleteTags"` in any service, or `"ec2:DeleteTags"` in one.
    pub fn on(action: impl Into<String>, effect: Effect) -> Self {
        Self { target: Target::Action(action.into()), ..Self::on_any(effect) }
    }

    /// Strikes the `n`th write from now, whatever its action, counting from 1.
    pub fn on_write(n: usize, effect: Effect) -> Self {
        Self { target: Target::Writes, skip: n.saturating_sub(1), ..Self::on_any(effect) }
    }

    /// Strikes the `n`th read from now, whatever its action, counting from 1.
    pub fn on_read(n: usize, effect: Effect) -> Self {
        Self { target: Target::Reads, ..Self::on_write(n, effect) }
    }

    /// Strikes any call.
    pub fn on_any(effect: Effect) -> Self {
        Self { target: Target::Everything, effect, skip: 0, times: 1 }
    }

    /// Lets this many matching calls pass first.
    #[must_use]
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Strikes this many matching calls in a row.
    #[must_use]
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Strikes until the faults are cleared.
    #[must_use]
    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }

    fn matches(&self, request: &Request) -> bool {
        match &self.target {
            Target::Action(name) => match name.split_once(':') {
                Some((service, action)) => service == request.service.name() && action == request.action,
                None => *name == request.action,
            },
            Target::Reads => !request.is_write(),
            Target::Writes => request.is_write(),
            Target::Everything => true,
        }
    }
}

impl Effect {
    /// Shorthand for [`Effect::Error`].
    pub fn error(code: impl Into<String>) -> Self {
        Self::Error(code.into())
    }

    /// Shorthand for [`Effect::Reword`], such as `Effect::reword("/update/status", "Paused")`. The pointer
    /// has wire names, and lists by index in XML too. If its parent is not in the reply, nothing changes.
    pub fn reword(pointer: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::Reword(pointer.into(), value.into())
    }

    /// The error with which the call is turned away, if this effect does that.
    pub(crate) fn refusal(&self, request: &Request) -> Option<AwsError> {
        use Service::{AutoScaling, Ec2, Eks, Iam, Ssm, Sts};
        let Request { service, action, .. } = request;
        Some(match self {
            Self::Error(code) => AwsError::new(code, format!("The simulator was told to fail {action}")),
            Self::ThrottleAsBadRequest if *service == Eks => {
                AwsError::new(INVALID_REQUEST, "Request limit exceeded.")
            }
            Self::Throttle | Self::ThrottleAsBadRequest => match service {
                Eks => AwsError::new("TooManyRequestsException", "Too Many Requests"),
                Ec2 => AwsError::new("RequestLimitExceeded", "Request limit exceeded."),
                Ssm => AwsError::new("ThrottlingException", "Rate exceeded"),
                AutoScaling | Sts | Iam => AwsError::new("Throttling", "Rate exceeded"),
            },
            Self::AccessDenied => {
                let code = match service {
                    Eks | Ssm => "AccessDeniedException",
                    Ec2 => "UnauthorizedOperation",
                    AutoScaling | Sts | Iam => "AccessDenied",
                };
                AwsError::new(code, format!("The caller is not authorized to perform {service}:{action}"))
            }
            Self::ExpiredCredentials => {
                let code = match service {
                    Eks | Ssm => "ExpiredTokenException",
                    Ec2 => "RequestExpired",
                    AutoScaling | Sts | Iam => "ExpiredToken",
                };
                AwsError::new(code, "The security token of the request has expired")
            }
            Self::LoseReply
            | Self::Stall
            | Self::StallReply
            | Self::StallBody
            | Self::CutShort
            | Self::CutOff
            | Self::Stale
            | Self::Missing
            | Self::Reword(..)
            | Self::FailVersions(_) => return None,
        })
    }
}

/// Sets the field at `pointer`, or with a null takes it out.
pub(crate) fn reword(reply: &mut Value, pointer: &str, value: &Value) {
    let Some((parent, name)) = pointer.rsplit_once('/') else { return };
    match reply.pointer_mut(parent) {
        Some(Value::Object(fields)) if value.is_null() => drop(fields.remove(name)),
        Some(Value::Object(fields)) => drop(fields.insert(name.to_owned(), value.clone())),
        _ => reply.pointer_mut(pointer).into_iter().for_each(|item| item.clone_from(value)),
    }
}

#[derive(Default)]
pub(crate) struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        self.0.push(fault);
    }

    /// Counts the request against every fault that it matches. The oldest that is due strikes.
    pub fn strike(&mut self, request: &Request) -> Option<Effect> {
        let mut effect = None;
        for fault in self.0.iter_mut().filter(|fault| fault.times > 0 && fault.matches(request)) {
            if fault.skip > 0 {
                fault.skip -= 1;
            } else if effect.is_none() {
                fault.times -= 1;
                effect = Some(fault.effect.clone());
            }
        }
        effect
    }
}
