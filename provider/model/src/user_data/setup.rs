//! The script that puts hooks, files and the proxy in place on Amazon Linux.
//!
//! It runs inside cloud-init, so it never waits for a unit: most of them wait for cloud-init.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::hooks::{BootOrder, CONTAINERD, KUBELET};
use super::text::{self, shell_word, shell_words};
use super::{Bootstrap, Proxy, container};
use crate::eks::ami::OperatingSystem;
use crate::inputs::Hook;

const UNITS: &str = "/etc/systemd/system";
const PROGRAMS: &str = "/opt/eksnodes/hooks";
const PROXY_VARIABLES: &str = "/etc/eksnodes/proxy.env";
/// EKS gives a node fifteen minutes to join.
const SECONDS_FOR_A_HOOK: u32 = 600;

/// `None` if there is nothing to set up.
pub(super) fn script(node: &Bootstrap) -> Option<String> {
    let order = BootOrder::of(node.active_hooks());
    let mut script = Script::default();

    // These come first, so that if a later step fails, an essential hook still holds the kubelet back.
    for unit in [KUBELET, CONTAINERD] {
        let ties: String = node.active_hooks().map(|hook| ties_to(unit, hook, &order)).collect();
        if !ties.is_empty() {
            script.put(&format!("{UNITS}/{unit}.d/50-eksnodes-hooks.conf"), 0o644, format!("[Unit]\n{ties}"));
        }
    }
    if let Some(proxy) = &node.proxy {
        script.set_up_proxy(proxy, node);
    }
    for file in &node.files {
        script.put(&file.path, file.mode, &file.content);
    }
    for hook in node.active_hooks() {
        let container = hook
            .exec_container
            .as_ref()
            .map(|run| container::script(hook.short_name(), run, node.proxy.as_ref()));
        if let Some(program) = container.or(hook.script.as_deref().map(text::executable)) {
            script.put(&program_path(hook), 0o700, program);
        }
        script.put(&format!("{UNITS}/{}", hook.unit()), 0o644, unit_file(hook, &order));
    }
    if node.proxy.is_some()
        || !node.hooks.is_empty()
        || node.files.iter().any(|file| file.path.contains("/systemd/"))
    {
        script.line("systemctl daemon-reload");
    }
    script.start_and_stop(node, &order);
    (!script.0.is_empty()).then(|| {
        format!("#!/bin/bash\n# shellcheck disable=SC2016\nset -euo pipefail\nput() {{ install -D -m \"$1\" /dev/stdin \"$2\"; }}\n{}", script.0)
    })
}

/// The lines by which `unit` pulls `hook` in. They hold at every boot, and need nothing started now.
fn ties_to(unit: &str, hook: &Hook, order: &BootOrder) -> String {
    let name = hook.unit();
    if order.precedes(name, unit) {
        let strength = if hook.is_essential() && unit == KUBELET { "Requires" } else { "Wants" };
        format!("{strength}={name}\nAfter={name}\n")
    } else if unit == KUBELET && order.precedes(CONTAINERD, name) {
        // Started now, it would bring up containerd or the kubelet before they are configured.
        format!("Wants={name}\n")
    } else {
        String::new()
    }
}

fn program_path(hook: &Hook) -> String {
    format!("{PROGRAMS}/{}", hook.short_name())
}

fn unit_file(hook: &Hook, order: &BootOrder) -> String {
    if let Some(whole) = hook.manifest.as_ref().filter(|_| hook.is_raw()) {
        return whole.clone();
    }
    let mut lines = vec!["[Unit]".into(), format!("Description=eksnodes hook {}", hook.short_name())];
    for earlier in ["network-online.target"].into_iter().chain(hook.prerequisites()) {
        // Restarts travel along `Requires=`, and both bootstraps restart containerd.
        let strength =
            if earlier == CONTAINERD || earlier == "network-online.target" { "Wants" } else { "Requires" };
        lines.extend([format!("{strength}={earlier}"), format!("After={earlier}")]);
    }
    lines.extend(hook.before.iter().flatten().map(|later| format!("Before={later}")));

    lines.push("[Service]".into());
    let holds_up_the_node = hook.successors().next().is_some() && order.precedes(hook.unit(), KUBELET);
    if hook.manifest.is_none() || (holds_up_the_node && hook.runs_to_an_end()) {
        // Otherwise the kubelet waits only for the fork, and each restart of it runs the hook again.
        lines.extend(["Type=oneshot".into(), "RemainAfterExit=yes".into()]);
        lines.extend(
            order.precedes(hook.unit(), KUBELET).then(|| format!("TimeoutStartSec={SECONDS_FOR_A_HOOK}")),
        );
    }
    // The blank line ends a manifest whose last line is continued.
    let body = hook.manifest.clone().unwrap_or_else(|| format!("ExecStart={}\n", program_path(hook)));
    format!("{}\n{body}\n[Install]\nWantedBy=multi-user.target\n", lines.join("\n"))
}

#[derive(Default)]
struct Script(String);

impl Script {
    fn line(&mut self, line: &str) {
        let _infallible = writeln!(self.0, "{line}");
    }

    /// Writes a file. Text goes as it is, which compresses best.
    fn put(&mut self, path: &str, mode: u32, content: impl AsRef<[u8]>) {
        let put = format!("put {mode:04o} {}", shell_word(path));
        let is_text = |text: &&str| !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
        let (decode, body) = match std::str::from_utf8(content.as_ref()).ok().filter(is_text) {
            Some(text) if text.ends_with('\n') || text.is_empty() => (None, text.to_owned()),
            Some(text) => (Some("head -c -1"), format!("{text}\n")),
            None => (Some("base64 -d"), text::wrapped(&BASE64_STANDARD.encode(content))),
        };
        let mut end = String::from("END_OF_FILE");
        while body.contains(&end) {
            end = format!("END_OF_FILE_{}", crate::value::json::short_hash(format!("{end}{body}")));
        }
        match decode {
            Some(decode) => self.line(&format!("{decode} <<'{end}' | {put}\n{body}{end}")),
            None => self.line(&format!("{put} <<'{end}'\n{body}{end}")),
        }
    }

    fn set_up_proxy(&mut self, proxy: &Proxy, node: &Bootstrap) {
        // Written so that systemd and a shell read it alike.
        let variables: String =
            proxy.variables_in_both_cases().map(|(name, value)| format!("{name}='{value}'\n")).collect();
        self.put(PROXY_VARIABLES, 0o600, variables);

        let is_al2 = node.os == OperatingSystem::AL2;
        let hooks = node.active_hooks().map(Hook::unit).filter(|unit| unit.ends_with(".service"));
        for unit in
            [CONTAINERD, KUBELET].into_iter().chain(is_al2.then_some("sandbox-image.service")).chain(hooks)
        {
            self.put(
                &format!("{UNITS}/{unit}.d/50-eksnodes-proxy.conf"),
                0o644,
                format!("[Service]\nEnvironmentFile={PROXY_VARIABLES}\n"),
            );
        }
        if is_al2 {
            // EKS calls bootstrap.sh from a process that inherits nothing from this one.
            self.line(&format!("sed -i '1a set -a; . {PROXY_VARIABLES}; set +a' /etc/eks/bootstrap.sh"));
        }
    }

    fn start_and_stop(&mut self, node: &Bootstrap, order: &BootOrder) {
        for hook in node.hooks.iter().filter(|hook| hook.is_disabled()) {
            // The image need not have such a unit.
            let unit = shell_word(hook.unit());
            self.line(&format!("systemctl disable {unit} || true\nsystemctl stop --no-block {unit} || true"));
        }
        if node.proxy.is_some() && node.os == OperatingSystem::AL2 {
            self.line(&format!("systemctl try-restart --no-block {CONTAINERD}"));
        }
        let independent: Vec<&Hook> =
            node.active_hooks().filter(|hook| ties_to(KUBELET, hook, order).is_empty()).collect();
        for hook in node.active_hooks() {
            let has_own_install =
                hook.directive("WantedBy").chain(hook.directive("RequiredBy")).next().is_some();
            let verb = match (independent.contains(&hook), hook.is_raw()) {
                (_, true) if has_own_install => "enable",
                (true, true) => "add-wants multi-user.target",
                (true, false) => "enable",
                (false, _) => continue,
            };
            self.line(&format!("systemctl {verb} {}", shell_word(hook.unit())));
        }
        if !independent.is_empty() {
            self.line(&format!(
                "systemctl start --no-block {}",
                shell_words(independent.iter().map(|hook| hook.unit()))
            ));
        }
    }
}
