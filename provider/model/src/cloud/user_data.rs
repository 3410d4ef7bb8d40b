//! User data as EC2 stores it.

use base64::prelude::{BASE64_STANDARD, Engine};

/// EC2's limit, counted after compression and before base64.
pub const MAX_USER_DATA: usize = 16_384;

/// What a launch template hands to a new instance. It may hold secrets, so it has no `Debug` text.
#[derive(Clone, PartialEq)]
pub struct UserData(pub(crate) Vec<u8>);

impl UserData {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn to_base64(&self) -> String {
        BASE64_STANDARD.encode(&self.0)
    }

    pub fn from_base64(text: &str) -> Option<Self> {
        BASE64_STANDARD.decode(text).ok().filter(|bytes| !bytes.is_empty()).map(Self)
    }
}

impl std::fmt::Debug for UserData {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "UserData({} bytes)", self.0.len())
    }
}
