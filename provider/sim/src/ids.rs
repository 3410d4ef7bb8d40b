//! Identifiers that look like AWS's and are the same on every run.

pub(crate) struct Ids(fastrand::Rng);

impl Ids {
    pub fn seeded_by(text: &str) -> Self {
        // FNV-1a, because the standard library's hash may change between releases.
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(fastrand::Rng::with_seed(text.bytes().fold(0xcbf2_9ce4_8422_2325, mix)))
    }

    /// An EC2 id such as `lt-0123456789abcdef0`.
    pub fn ec2(&mut self, prefix: &str) -> String {
        format!("{prefix}-0{}", self.hex(16))
    }

    pub fn uuid(&mut self) -> String {
        [8, 4, 4, 4, 12].map(|digits| self.hex(digits)).join("-")
    }

    fn hex(&mut self, digits: usize) -> String {
        (0..digits).map(|_| self.0.digit(16)).collect()
    }
}

/// Whether EC2 would look the id up, rather than call it malformed.
pub(crate) fn is_well_formed(id: &str, prefix: &str) -> bool {
    id.strip_prefix(prefix)
        .and_then(|rest| rest.strip_prefix('-'))
        .is_some_and(|hex| matches!(hex.len(), 8 | 17) && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
