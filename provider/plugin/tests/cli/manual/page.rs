//! The manual's pages, and the programs in them. CONTRIBUTING.md says what each kind of code block means.

use std::fs;

use eksnodes_sim::seed;

use crate::harness::toolchain;

pub struct Page {
    /// From the repository's root.
    pub path: String,
    pub text: String,
}

pub enum Step {
    File { name: String, content: String },
    Program { source: String, is_an_edit: bool, messages: Vec<String> },
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self { path: path.into(), text: fs::read_to_string(toolchain::source(path)).unwrap() }
    }

    pub fn all_in(folder: &str) -> Vec<Self> {
        let entries = fs::read_dir(toolchain::source(folder)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names.filter(|name| name.rsplit('.').next() == Some("md")));
        names.sort();
        names.iter().map(|name| Self::read(&format!("{folder}/{name}"))).collect()
    }

    /// Each code block's language, and its lines without the indentation of a list.
    pub fn blocks(&self) -> Vec<(&str, Vec<&str>)> {
        let (mut blocks, mut lines) = (Vec::new(), self.text.lines());
        while let Some(line) = lines.next() {
            if let Some((margin, language)) = line.split_once("```") {
                let body = lines.by_ref().take_while(|line| line.trim() != "```");
                blocks.push((language, body.map(|line| line.get(margin.len()..).unwrap_or("")).collect()));
            }
        }
        blocks
    }

    pub fn steps(&self) -> Vec<Step> {
        let (mut steps, mut program) = (Vec::new(), String::new());
        for (language, lines) in self.blocks() {
            let content = lines.join("\n") + "\n";
            match (language, lines[0].strip_prefix("// ")) {
                ("ts", Some(name)) => steps.push(Step::File { name: name.into(), content }),
                ("ts" | "diff", _) => {
                    let is_an_edit = language == "diff";
                    program = if is_an_edit { edited(program, &lines) } else { self.completed(content) };
                    steps.push(Step::Program { source: program.clone(), is_an_edit, messages: Vec::new() });
                }
                ("text", _) => match steps.last_mut() {
                    Some(Step::Program { messages, .. }) => {
                        messages.extend(lines.into_iter().map(String::from))
                    }
                    _ => panic!("{} has a text block that follows no program", self.path),
                },
                _ => {}
            }
        }
        steps
    }

    /// With what docs/concepts.md says that the examples leave out.
    fn completed(&self, snippet: String) -> String {
        if snippet.starts_with("import ") {
            return snippet;
        }
        let cluster = match self.path.as_str() {
            "docs/how-to/al2-to-al2023.md" => "legacy",
            "docs/how-to/kubernetes-upgrade.md" => "next",
            _ => seed::CLUSTER,
        };
        format!(
            "import * as eksnodes from \"@eksnodes/pulumi\";\nimport * as pulumi from \"@pulumi/pulumi\";\n\
             const clusterName = {cluster:?}, nodeRoleArn = {:?}, privateSubnetIds = {:?};\n{snippet}",
            seed::NODE_ROLE,
            seed::SUBNETS
        )
    }
}

fn edited(mut program: String, diff: &[&str]) -> String {
    for hunk in diff.split(|line| *line == " ...") {
        let without = |sign| -> String {
            hunk.iter().filter(|line| !line.starts_with(sign)).flat_map(|line| [&line[1..], "\n"]).collect()
        };
        let (old, new) = (without('+'), without('-'));
        assert_eq!(program.matches(&old).count(), 1, "these lines must stand once in the program:\n{old}");
        program = program.replace(&old, &new);
    }
    program
}
