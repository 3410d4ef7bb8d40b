//! The script that puts hooks, files and the proxy in place on Amazon Linux.
//!
//! It runs inside cloud-init, so it waits only for units that AL2's kubelet would: most others wait for cloud-init.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::boot::SANDBOX_IMAGE;
use super::hooks::{CONTAINERD, KUBELET};
use super::text::{self, shell_word, shell_words};
use super::units::{Units, program_path};
use super::{Bootstrap, Proxy, container};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{Hook, Kubelet};
use crate::value::json;

const UNITS: &str = "/etc/systemd/system";
const PROXY_VARIABLES: &str = "/etc/eksnodes/proxy.env";
const KUBELET_EDITOR: &str = "/opt/eksnodes/configure-kubelet";

/// `None` if there is nothing to set up.
pub(super) fn script(node: &Bootstrap) -> Option<String> {
    let (units, is_al2) = (Units::of(node), node.os == OperatingSystem::AL2);
    let mut script = Script::default();
    // These come first, so that if a later step fails, an essential hook still holds the kubelet back.
    for (unit, ties) in units.ties() {
        script.put(&format!("{UNITS}/{unit}.d/50-eksnodes-hooks.conf"), 0o644, format!("[Unit]\n{ties}"));
    }
    if let Some(proxy) = &node.proxy {
        script.set_up_proxy(proxy, node, &units);
    }
    let edits_kubelet = is_al2 && node.kubelet != Kubelet::default();
    if edits_kubelet {
        script.configure_kubelet(&node.kubelet, &units);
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
        script.put(&format!("{UNITS}/{}", hook.unit()), 0o644, units.file(hook));
    }
    let has_units = !node.hooks.is_empty() || node.files.iter().any(|file| file.path.contains("/systemd/"));
    if node.proxy.is_some() || edits_kubelet || has_units {
        script.line("systemctl daemon-reload");
    }
    if is_al2 && node.stripes_instance_store {
        script.line("setup-local-disks raid0");
    }
    script.start_and_stop(node, &units);
    script.await_hooks(&units.due_before_bootstrap());
    (!script.0.is_empty()).then(|| {
        format!("#!/bin/bash\n# shellcheck disable=SC2016\nset -euo pipefail\nput() {{ install -D -m \"$1\" /dev/stdin \"$2\"; }}\n{}", script.0)
    })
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

    /// `bootstrap.sh` overwrites the reservations in the kubelet's file, and a flag would replace a whole map.
    /// So ours are merged into that file each time that the kubelet is about to start.
    fn configure_kubelet(&mut self, settings: &Kubelet, units: &Units) {
        let settings = shell_word(&json::to_json(settings).to_string());
        let editor = format!(
            "#!/bin/bash\nset -euo pipefail\nconfig=/etc/kubernetes/kubelet/kubelet-config.json\n\
             merged=$(jq --argjson ours {settings} '. * $ours' \"$config\")\nprintf '%s\\n' \"$merged\" >\"$config\"\n"
        );
        self.put(KUBELET_EDITOR, 0o700, editor);
        for unit in units.names_of(KUBELET) {
            self.put(
                &format!("{UNITS}/{unit}.d/50-eksnodes-config.conf"),
                0o644,
                format!("[Service]\nExecStartPre={KUBELET_EDITOR}\n"),
            );
        }
    }

    fn set_up_proxy(&mut self, proxy: &Proxy, node: &Bootstrap, units: &Units) {
        // Written so that systemd and a shell read it alike.
        let variables: String =
            proxy.variables_in_both_cases().map(|(name, value)| format!("{name}='{value}'\n")).collect();
        self.put(PROXY_VARIABLES, 0o600, variables);

        let is_al2 = node.os == OperatingSystem::AL2;
        let hooks = node.active_hooks().map(Hook::unit).filter(|unit| unit.ends_with(".service"));
        for unit in [CONTAINERD]
            .into_iter()
            .chain(units.names_of(KUBELET))
            .chain(is_al2.then_some(SANDBOX_IMAGE))
            .chain(hooks)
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

    /// One that fails is made to fail at once from then on, or the kubelet's start would run it a second time.
    fn await_hooks(&mut self, hooks: &[&Hook]) {
        const AWAIT: &str = r#"systemctl start "${early[@]}" || for unit in "${early[@]}"; do
  systemctl is-failed --quiet "$unit" || continue
  put 0644 "/run/systemd/system/$unit.d/50-eksnodes-failed.conf" <<<$'[Unit]\nAssertPathExists=!/'
  systemctl daemon-reload
done"#;
        if !hooks.is_empty() {
            self.line(&format!("early=({})\n{AWAIT}", shell_words(hooks.iter().map(|hook| hook.unit()))));
        }
    }

    fn start_and_stop(&mut self, node: &Bootstrap, units: &Units) {
        for hook in node.hooks.iter().filter(|hook| hook.is_disabled()) {
            // The image need not have such a unit.
            let unit = shell_word(hook.unit());
            self.line(&format!("systemctl disable {unit} || true\nsystemctl stop --no-block {unit} || true"));
        }
        let due = units.due_now();
        for hook in node.active_hooks().filter(|hook| !hook.is_template()) {
            let has_own_install =
                hook.directive("WantedBy").chain(hook.directive("RequiredBy")).next().is_some();
            let verb = match (due.contains(&hook), hook.is_raw()) {
                (_, true) if has_own_install => "enable",
                (true, true) => "add-wants multi-user.target",
                (true, false) => "enable",
                (false, _) => continue,
            };
            self.line(&format!("systemctl {verb} {}", shell_word(hook.unit())));
        }
        if !due.is_empty() {
            self.line(&format!(
                "systemctl start --no-block {}",
                shell_words(due.iter().map(|hook| hook.unit()))
            ));
        }
        for unit in units.to_restart() {
            self.line(&format!("systemctl try-restart --no-block {} || true", shell_word(unit)));
        }
    }
}
