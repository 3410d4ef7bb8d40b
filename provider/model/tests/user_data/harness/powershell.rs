//! The first boot of a Windows node, as far as PowerShell on Linux can act it out.

use serde_json::Value as Json;

use super::root::{Call, Root};
use super::tools::stdout;

const DRIVER: &str = include_str!("run_user_data.ps1");

/// Bound by name, as EKS's script binds them.
const BOOTSTRAP: &str =
    "param($EKSClusterName, $APIServerEndpoint, $Base64ClusterCA, $DNSClusterIP, $ServiceCIDR,
  $KubeletExtraArgs, $KubeProxyExtraArgs, $ExcludedSnatCIDRs)
record
@{ named = $PSBoundParameters; others = $args } | ConvertTo-Json | Set-Content /bootstrap.json";

pub struct Windows {
    pub root: Root,
}

impl Windows {
    pub fn new() -> Self {
        let root = Root::new();
        for program in ["powershell.exe", "record", "reg.exe"] {
            root.stand_in(&format!("/usr/bin/{program}"));
        }
        root.write("/ProgramFiles/Amazon/EKS/Start-EKSBootstrap.ps1", BOOTSTRAP);
        root.write("/run_user_data.ps1", DRIVER);
        Self { root }
    }

    /// Parses and runs the block, followed by `eks_part` as when EKS merges. Returns any errors.
    #[track_caller]
    pub fn boot(&self, user_data: &str, eks_part: &str) -> String {
        assert!(user_data.is_ascii(), "the launch agent may misread {user_data}");
        let block = user_data.strip_prefix("<powershell>").unwrap().strip_suffix("</powershell>\n").unwrap();
        assert!(!block.contains("powershell>"), "a tag inside {block}");
        self.root.write("/user-data.ps1", format!("{block}{eks_part}\n"));
        let mut command = self.root.command("env");
        command.args(["POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"]);
        command.args(["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "/checkers/conda/powershell/pwsh"]);
        stdout(command.args([
            "-NoProfile",
            "-NonInteractive",
            "-File",
            "/run_user_data.ps1",
            "/user-data.ps1",
        ]))
    }

    /// The `named` and `others` arguments of the bootstrap script.
    #[track_caller]
    pub fn bootstrap_arguments(&self) -> Json {
        serde_json::from_str(&self.root.read("/bootstrap.json")).unwrap()
    }

    /// The script that a call to `powershell.exe` was given.
    #[track_caller]
    pub fn script_of(&self, call: &Call) -> String {
        self.root.read(call.values("-File")[0])
    }
}
