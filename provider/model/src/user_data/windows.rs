//! User data for Windows: one PowerShell block, written for Windows PowerShell 5.1.
//!
//! EKS appends its own part to the same block. So ours changes no preference, and a hook runs in a
//! process of its own, where `exit` cannot skip what follows.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::pack::{self, Packing};
use super::{Bootstrap, Join, Proxy};
use crate::inputs::Hook;

const HOOKS: &str = r"$env:ProgramData\eksnodes\hooks";
/// Without it, Windows PowerShell reads a script in the system's code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The kubelet's own on Windows.
const EVICTION_DEFAULTS: [(&str, &str); 3] =
    [("memory.available", "500Mi"), ("nodefs.available", "10%"), ("imagefs.available", "15%")];

const WRITE_FILE: &str = "\
function Write-EksNodesFile($Path, $Data, [switch]$Gzip) {
  $from = New-Object IO.MemoryStream(, [Convert]::FromBase64String($Data))
  if ($Gzip) { $from = New-Object IO.Compression.GZipStream($from, [IO.Compression.CompressionMode]::Decompress) }
  $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($Path))
  $to = [IO.File]::Create($Path)
  $from.CopyTo($to)
  $to.Close()
}";

pub(super) fn render(node: &Bootstrap, packing: Packing) -> Option<String> {
    let mut lines: Vec<String> = node.proxy.iter().flat_map(proxy).collect();
    if !node.files.is_empty() || node.active_hooks().next().is_some() {
        lines.push(WRITE_FILE.into());
    }
    lines.extend(node.files.iter().map(|file| write_file(&literal(&file.path), &file.content, packing)));
    lines.extend(node.active_hooks().flat_map(|each| hook(each, packing)));
    lines.extend(node.join.as_ref().map(|join| bootstrap_call(node, join)));
    (!lines.is_empty()).then(|| format!("<powershell>\n{}\n</powershell>\n", lines.join("\n")))
}

/// Services see the machine's variables only after a reboot, so each gets its own as well.
fn proxy(proxy: &Proxy) -> Vec<String> {
    let variables = proxy.variables().map(|(name, value)| literal(&format!("{name}={value}"))).join(", ");
    vec![
        format!("$eksNodesProxy = {variables}"),
        "foreach ($pair in $eksNodesProxy) {
  $name, $value = $pair -split '=', 2
  'Process', 'Machine' | ForEach-Object { [Environment]::SetEnvironmentVariable($name, $value, $_) }
}
foreach ($service in 'containerd', 'kubelet') {
  $null = reg.exe add \"HKLM\\SYSTEM\\CurrentControlSet\\Services\\$service\" /v Environment /t REG_MULTI_SZ /d ($eksNodesProxy -join '\\0') /f
}
Get-Service containerd -ErrorAction SilentlyContinue | Where-Object Status -eq Running | Restart-Service -Force"
            .into(),
    ]
}

fn hook(hook: &Hook, packing: Packing) -> Vec<String> {
    // Check allows nothing in a name that PowerShell would expand.
    let (name, script) = (hook.short_name(), hook.script.as_deref().unwrap_or_default());
    let path = format!("\"{HOOKS}\\{name}.ps1\"");
    let mut lines = vec![
        write_file(&path, format!("{BYTE_ORDER_MARK}{script}").as_bytes(), packing),
        format!("powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File {path}"),
    ];
    if hook.is_essential() {
        lines.push(format!("if ($LASTEXITCODE -ne 0) {{ throw 'The essential hook {name} failed.' }}"));
    }
    lines
}

fn write_file(path: &str, content: &[u8], packing: Packing) -> String {
    match (packing != Packing::Plain)
        .then(|| pack::gzip(content))
        .filter(|packed| packed.len() < content.len())
    {
        Some(packed) => format!("Write-EksNodesFile {path} '{}' -Gzip", BASE64_STANDARD.encode(packed)),
        None => format!("Write-EksNodesFile {path} '{}'", BASE64_STANDARD.encode(content)),
    }
}

fn reservation_flags(node: &Bootstrap) -> impl Iterator<Item = String> {
    let maps = [
        ("kube-reserved", '=', node.kubelet.kube_reserved.clone()),
        ("system-reserved", '=', node.kubelet.system_reserved.clone()),
        ("eviction-hard", '<', node.eviction_thresholds(&EVICTION_DEFAULTS)),
    ];
    maps.into_iter().filter_map(|(name, sign, map)| {
        let entries = Vec::from_iter(map?.iter().map(|(key, value)| format!("{key}{sign}{value}")));
        Some(format!("--{name}={}", entries.join(",")))
    })
}

fn bootstrap_call(node: &Bootstrap, join: &Join) -> String {
    let dns = join.dns_address();
    let flags = Vec::from_iter(reservation_flags(node).chain(node.kubelet_flags())).join(" ");
    let ours = [
        ("-EKSClusterName", &join.cluster_name),
        ("-APIServerEndpoint", &join.cluster.endpoint),
        ("-Base64ClusterCA", &join.cluster.certificate_authority),
        ("-DNSClusterIP", &dns),
        ("-ServiceCIDR", &join.cluster.service_cidr),
        ("-KubeletExtraArgs", &flags),
    ];
    let is_overridden = |name: &str| node.bootstrap_args.iter().any(|word| word.eq_ignore_ascii_case(name));
    let ours = ours.into_iter().filter(|(name, value)| !value.is_empty() && !is_overridden(name));
    let is_parameter = |word: &str| {
        word.strip_prefix('-')
            .is_some_and(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()))
    };
    let theirs = node.bootstrap_args.iter().map(|word| match word.split_once(':') {
        Some((name, switch @ ("$true" | "$false"))) if is_parameter(name) => format!("{name}:{switch}"),
        Some((name, value)) if is_parameter(name) => format!("{name}:{}", literal(value)),
        _ if is_parameter(word) => word.clone(),
        _ => literal(word),
    });
    let arguments: Vec<String> =
        ours.map(|(name, value)| format!("{name} {}", literal(value))).chain(theirs).collect();
    format!(r#"& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" {}"#, arguments.join(" "))
}

/// An expression for `text` that is ASCII, and cannot be taken for a tag of the user data.
fn literal(text: &str) -> String {
    match text.chars().all(|c| matches!(c, ' '..='~')) && !(text.contains('<') && text.contains('>')) {
        true => format!("'{}'", text.replace('\'', "''")),
        false => format!(
            "([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('{}')))",
            BASE64_STANDARD.encode(text)
        ),
    }
}
