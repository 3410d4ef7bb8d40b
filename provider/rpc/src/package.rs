//! What the plugin's archive says of it.
//!
//! One binary serves every host, so the address that it is hosted at is not compiled in. It is in the copy of the
//! schema that is packed beside the executable.

use std::{env, fs};

/// Without such a copy, that is the `built_in` one.
pub(crate) fn schema(built_in: &str) -> String {
    let packed = env::current_exe().and_then(|it| fs::read_to_string(it.with_extension("json")));
    packed.unwrap_or_else(|_| built_in.into())
}

/// What a resource is registered with, so that the engine finds this very plugin on any machine.
pub(crate) struct Origin {
    pub version: &'static str,
    pub download_url: String,
    /// The provider that the engine has started this process for, which newer ones tell.
    pub provider: Option<String>,
}

impl Origin {
    pub(crate) fn of(version: &'static str, provider: Option<String>) -> Self {
        let packed = serde_json::from_str::<serde_json::Value>(&schema("")).unwrap_or_default();
        Self {
            version,
            download_url: packed["pluginDownloadURL"].as_str().unwrap_or_default().into(),
            provider,
        }
    }
}
