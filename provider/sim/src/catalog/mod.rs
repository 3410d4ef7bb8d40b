//! What AWS offers everyone: instance types and node images.

mod ami_type;
mod image;
mod instance_type;

use std::fmt;
use std::str::FromStr;

pub(crate) use ami_type::{AmiType, Family, Variant};
pub(crate) use image::{Image, Images};
pub(crate) use instance_type::{Accelerator, InstanceType};

use crate::AwsError;
use crate::error::code::INVALID_PARAMETER;
use crate::error::refuse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arch {
    X86,
    Arm,
}

impl Arch {
    pub fn ec2_name(self) -> &'static str {
        match self {
            Self::X86 => "x86_64",
            Self::Arm => "arm64",
        }
    }

    pub fn kubernetes_name(self) -> &'static str {
        match self {
            Self::X86 => "amd64",
            Self::Arm => "arm64",
        }
    }
}

/// A Kubernetes minor version: `Minor(33)` is 1.33.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Minor(pub u16);

impl FromStr for Minor {
    type Err = AwsError;

    fn from_str(text: &str) -> Result<Self, AwsError> {
        match text.strip_prefix("1.").and_then(|minor| minor.parse().ok()).map(Self) {
            Some(minor) if minor.to_string() == text => Ok(minor),
            _ => refuse!(INVALID_PARAMETER, "'{text}' is not a Kubernetes version such as 1.33"),
        }
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
