//! Ways to read and to run user data without touching this machine.

pub mod kubelet;
pub mod node;
pub mod powershell;
pub mod root;
pub mod systemd;
pub mod tools;
