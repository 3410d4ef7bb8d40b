//! Users' text: tidying what editors add to it, and quoting it so that it stays text.

/// Without a byte order mark, with Unix line endings and with a final newline. A checkout on
/// Windows then runs the same, and has the same digest.
pub(crate) fn tidy(text: &str) -> String {
    let mut tidied = without_bom(text).replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n");
    if !tidied.ends_with('\n') {
        tidied.push('\n');
    }
    tidied
}

/// [`tidy`] for a Unix script, which would not even start otherwise. Any other text stays exact.
pub(crate) fn tidy_if_script(text: &str) -> String {
    if without_bom(text).starts_with("#!") { tidy(text) } else { text.into() }
}

/// [`tidy`] for a whole user data document, whose kind is told by its very first characters.
/// Indented string literals often put blank lines before those.
pub(crate) fn tidy_document(text: &str) -> String {
    let tidied = tidy(text);
    if tells_its_kind(tidied.trim_start()) { tidied.trim_start().into() } else { tidied }
}

/// Whether it starts as a script, cloud-init's YAML or a MIME document does.
pub(crate) fn tells_its_kind(document: &str) -> bool {
    ["#", "MIME-Version:", "Content-Type:"].iter().any(|mark| document.starts_with(mark))
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// A script that the kernel can run. Indented string literals often put blank lines before `#!`.
pub(super) fn executable(script: &str) -> String {
    match script.trim_start() {
        trimmed if trimmed.starts_with("#!") => trimmed.into(),
        _ => format!("#!/bin/bash\n{script}"),
    }
}

/// One word for a POSIX shell.
pub(super) fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@,+".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

pub(super) fn shell_words<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| shell_word(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A double-quoted string for YAML and TOML alike, both of which read JSON's escapes.
pub(super) fn double_quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', r"\u007f")
}

/// ASCII `text` in lines that any MIME parser will take.
pub(super) fn wrapped(text: &str) -> String {
    const WIDTH: usize = 900;
    text.as_bytes().chunks(WIDTH).map(|line| format!("{}\n", String::from_utf8_lossy(line))).collect()
}

/// A file may have use for a few NULs. UTF-16 gives one to each letter.
pub(crate) fn seems_to_be_utf16(text: &str) -> bool {
    text.matches('\0').count() > text.len() / 3
}
