//! Rules for characters that come with text from a web page or in the wrong encoding, and that nobody can see.

use crate::check::Rule;
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::user_data::text::{seems_to_be_utf16, without_bom};
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] = &[no_nuls, no_lookalikes];

fn no_nuls(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    // Its byte order mark starts so.
    if resolver
        .draft
        .known_part::<String>("userData")
        .is_some_and(|it| ["//4", "//5", "//6", "//7"].iter().any(|mark| it.starts_with(mark)))
    {
        problems.fail("userData", "is the base64 of text that was saved as UTF-16", "Save it as UTF-8");
    }
    let garbled = resolver.file_contents().filter(|(_, content)| seems_to_be_utf16(content));
    for (path, text) in resolver.programs().into_iter().chain(garbled) {
        if let Some(at) = text.find('\0') {
            let what = format!(
                "has a NUL character on line {}, so it may have been saved as UTF-16",
                line_at(&text, at)
            );
            problems.fail(path, what, "Save it as UTF-8");
        }
    }
    Ok(())
}

fn no_lookalikes(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    // PowerShell takes them for what they look like.
    if resolver.os()? == OperatingSystem::Windows {
        return Ok(());
    }
    for (path, text) in resolver.programs() {
        let text = without_bom(&text);
        let found = Vec::from_iter(
            text.lines().zip(1..).filter_map(|(line, number)| Lookalike::first_in(line, number)),
        );
        let first_block = text.lines().position(opens_a_block).map_or(usize::MAX, |index| index + 1);
        let sure = found.iter().find(|it| it.breaks_its_line && it.line <= first_block);
        if let Some(Lookalike { character, name, line, .. }) = sure.or(found.first()) {
            let report = if sure.is_some() { Problems::fail } else { Problems::warn };
            let what = format!(
                "has {name} (U+{:04X}) on line {line}, which the node does not take for the plain one",
                u32::from(*character)
            );
            report(problems, path, what, "It may have come with pasted text. Type that line again");
        }
    }
    Ok(())
}

/// What follows may be any text: a here-document, a long string or a block of YAML.
fn opens_a_block(line: &str) -> bool {
    ["<<", "\"\"\"", "'''", ": |", ": >"].iter().any(|mark| line.contains(mark))
}

fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].split('\n').count()
}

struct Lookalike {
    character: char,
    name: &'static str,
    line: usize,
    /// Whether it stands where only syntax can: in a command's name or a key, or at the start of a flag.
    breaks_its_line: bool,
}

impl Lookalike {
    fn first_in(text: &str, line: usize) -> Option<Self> {
        let code = text.split(" #").next().filter(|code| !code.trim_start().starts_with('#'))?;
        let code = code.trim_start_matches([' ', '\t']);
        let first_quote = code.find(['"', '\'']).unwrap_or(code.len());
        code.char_indices().find_map(|(at, character)| {
            let (before, after, is_quoted) =
                (&code[..at], &code[at + character.len_utf8()..], at > first_quote);
            let starts_a_flag = || {
                (before.is_empty() || before.ends_with(' '))
                    && after.starts_with(|c: char| c == '-' || c.is_ascii_lowercase())
            };
            let name = match character {
                '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
                '\u{2000}'..='\u{200a}' | '\u{3000}' => "a typographic space",
                '\u{200b}' | '\u{2060}' | '\u{feff}' => "a zero-width space",
                '\u{2010}'..='\u{2014}' | '\u{2212}' if starts_a_flag() && !is_quoted => "a typographic dash",
                '\u{2018}' | '\u{201c}' if !is_quoted => "a typographic quote",
                _ => return None,
            };
            // A byte order mark may start the text of a file that a script writes.
            let is_syntax = (!before.contains(' ') || after.starts_with('-')) && character != '\u{feff}';
            Some(Self { character, name, line, breaks_its_line: is_syntax && !is_quoted })
        })
    }
}
