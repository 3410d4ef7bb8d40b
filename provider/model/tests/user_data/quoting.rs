//! Any text survives each format's quoting.
//!
//! Starting a checker costs far more than a case does, so each run carries a batch of seeded cases.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value as Json, json};

use crate::cases::Group;
use crate::fixtures::seeded;
use crate::harness::node::Part;
use crate::harness::powershell::Windows;
use crate::harness::tools::read_all;
use crate::linux::boot;

const SYNTAX: [&str; 36] = [
    "'",
    "\"",
    "'''",
    "\"\"\"",
    "\\",
    "\\\n",
    "`",
    "$",
    "$(false)",
    "${x}",
    "%",
    "%n",
    "!",
    "#",
    ";",
    "*",
    " ",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\u{1}",
    "\u{7f}",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "’",
    "”",
    "=",
    ": ",
    "\n%\n",
    "\n---\n",
    "\nEND_OF_FILE\n",
    "\n--EKSNODES\n",
    "\n--EKSNODES--\n",
    "</powershell>",
];

fn samples<T>(count: usize, strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::new(seeded());
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Without NUL, which Check refuses wherever it cannot go.
fn any_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        4 => prop::sample::select(&SYNTAX[..]).prop_map(String::from),
        2 => "[ -~]{1,6}",
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat().replace('\0', ""))
}

/// Batches that take turns at being ASCII, since anything else changes how the whole script travels.
fn batches(count: usize, size: usize) -> impl Iterator<Item = Vec<String>> {
    samples(count, prop::collection::vec(any_text(), size)).into_iter().enumerate().map(|(turn, texts)| {
        let is_kept = move |c: char| turn % 2 == 0 || matches!(c, '\n' | ' '..=',' | '.'..='~');
        texts.iter().map(|text| text.chars().filter(|c| is_kept(*c)).collect()).collect()
    })
}

/// The words, as a user would quote them in `bootstrapExtraArgs`.
fn command_line(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}' ", word.replace('\'', r#"'"'"'"#))).collect()
}

/// A command line's own line endings are tidied.
fn without_carriage_returns(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| text.replace('\r', "")).collect()
}

fn files(folder: &str, texts: &[String]) -> Vec<Json> {
    // The dot keeps a text from being taken for a script, whose line endings are tidied.
    let file = |(n, text)| json!({"path": format!("{folder}/{n}"), "content": format!(".{text}")});
    texts.iter().enumerate().map(file).collect()
}

#[test]
fn shell_words_and_here_documents() {
    for texts in batches(10, 30) {
        let environment: Map<_, _> =
            texts.iter().enumerate().map(|(n, text)| (format!("V{n}"), json!(text))).collect();
        let arguments = without_carriage_returns(&texts);
        let node = boot(
            Group::on("AL2").pinned(),
            &json!({
                "fileAssets": files("/srv", &texts),
                "bootstrapExtraArgs": command_line(&arguments),
                "hooks": [{"name": "job", "execContainer": {"image": "a", "command": texts, "environment": environment}}],
            }),
        );
        let run = node.run("job.service").pop().unwrap();
        for (n, text) in texts.iter().enumerate() {
            assert_eq!(node.root.read(&format!("/srv/{n}")), format!(".{text}"));
            assert!(run.has(&format!("--env=V{n}={text}")), "{text:?}");
        }
        for (words, sent) in [(&run.words, &texts), (&node.calls.last().unwrap().words, &arguments)] {
            assert_eq!(words[words.len() - sent.len()..], sent[..]);
        }
    }
}

/// Check admits only such characters to a proxy's URL and to the kubelet's flags.
#[test]
fn systemd_environment() {
    for (password, flags) in
        samples(8, ("[!%&(-.0-9:;<=>@A-Z\\[\\]^_a-z{-~]{80}", "(--x=[!#-&(-\\[\\]-~]{40} ){8}"))
    {
        let url = format!("http://user:{password}@proxy.example");
        let words: Vec<String> = flags.split_whitespace().map(String::from).collect();
        let inputs = json!({"egressProxy": {"url": url}, "kubeletExtraArgs": command_line(&words)});
        let node = boot(Group::on("AL2").pinned(), &inputs);
        let call = node.calls.last().unwrap();
        assert_eq!(call.variable("HTTPS_PROXY"), Some(&*url));

        node.write_kubelet_flags(call);
        let environment = node.unit("kubelet.service").environment(&node.root);
        for wanted in [format!("HTTPS_PROXY={url}"), format!("KUBELET_EXTRA_ARGS={}", words.join(" "))] {
            assert!(environment.contains(&wanted), "no {wanted} in {environment:#?}");
        }
    }
}

#[test]
fn yaml() {
    let cases = samples(
        200,
        prop::collection::vec("--x[!#-&(-\\[\\]-~]{0,20}|[!#-&(-,.-\\[\\]-~]{1,4}|null|no|0x1", 8),
    );
    // Check refuses a word that is neither a flag nor follows one.
    let after_flags = |words: Vec<String>| words.into_iter().flat_map(|word| ["--v".into(), word]).collect();
    let cases: Vec<Vec<String>> = cases.into_iter().map(after_flags).collect();
    let render = |flags: &Vec<String>| {
        Group::on("AL2023").user_data(&json!({"kubeletExtraArgs": command_line(flags)}))
    };
    let documents: Vec<Vec<Part>> = read_all("mime", &cases.iter().map(render).collect::<Vec<_>>());
    for (flags, parts) in cases.iter().zip(documents) {
        assert_eq!(parts[0].yaml.as_ref().unwrap()["spec"]["kubelet"]["flags"], json!(flags));
    }
}

#[test]
fn mime() {
    let text = |text: &String| format!("#cloud-config\n{}.\n", text.replace('\r', ""));
    let cases: Vec<Vec<String>> = batches(100, 3).map(|texts| texts.iter().map(text).collect()).collect();
    let render = |texts: &Vec<String>| {
        let parts: Vec<_> =
            texts.iter().map(|text| json!({"contentType": "text/cloud-config", "content": text})).collect();
        Group::on("AL2023").user_data(&json!({"nodeadmExtraOptions": parts}))
    };
    let documents: Vec<Vec<Part>> = read_all("mime", &cases.iter().map(render).collect::<Vec<_>>());
    for (texts, parts) in cases.iter().zip(documents) {
        assert_eq!(parts.into_iter().map(|part| part.text).collect::<Vec<_>>(), *texts);
    }
}

#[test]
fn toml() {
    let document = |texts: Vec<String>| {
        let [key, value, item] = [0, 1, 2].map(|n| format!("{}.", texts[n]));
        let table = json!({key.clone(): value, "list": [item, "\0"], "tables": [{key: value}]});
        json!({"settings": {"kernel": {"modules": table}}})
    };
    let cases: Vec<Json> = batches(300, 3).map(document).collect();
    let render =
        |settings| Group::on("Bottlerocket").pinned().user_data(&json!({"bottlerocketSettings": settings}));
    let documents: Vec<Json> = read_all("toml", &cases.iter().map(render).collect::<Vec<_>>());
    for (sent, read) in cases.iter().zip(documents) {
        assert_eq!(read["settings"]["kernel"], sent["settings"]["kernel"]);
    }
}

#[test]
fn powershell() {
    for texts in batches(4, 60) {
        // The dot keeps a word from being taken for a parameter's name.
        let arguments: Vec<_> =
            without_carriage_returns(&texts).iter().map(|text| format!(".{text}")).collect();
        let line = format!("-KubeProxyExtraArgs a -ExcludedSnatCIDRs b {}", command_line(&arguments));
        let inputs = json!({"fileAssets": files("C:/srv", &texts), "maxPods": 9, "bootstrapExtraArgs": line});
        let node = Windows::new();
        assert_eq!(node.boot(&Group::on("Windows").pinned().user_data(&inputs), ""), "");
        assert_eq!(node.bootstrap_arguments()["others"], json!(arguments));
        for (n, text) in texts.iter().enumerate() {
            assert_eq!(node.root.read(&format!("/C:/srv/{n}")), format!(".{text}"));
        }
    }
}
