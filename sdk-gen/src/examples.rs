//! The programs that the SDKs show in their documentation.
//!
//! Each is a file of its own, so that `make lint` checks it against the generated SDK.

use eksnodes_model::PACKAGE;
use serde_json::Value as Json;

/// Where a description's examples start. Each generator keeps only its own language of what follows.
pub const START: &str = "\n\n{{% examples %}}";

/// The registry and the SDKs expect it last.
const IMPORT: &str = "

## Import

A running group is imported by its id, `CLUSTER:GROUP`. That writes nothing to AWS, and disturbs no node. First make the tool \
that created the group let go of it, or that tool will delete the nodes when you remove the group there.

```sh
$ pulumi import eksnodes:index:ManagedNodeGroup workers my-cluster:workers-4f2a
```
";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    TypeScript,
    Python,
    Go,
    Java,
    Yaml,
}

impl Language {
    fn fence(self) -> &'static str {
        match self {
            Self::TypeScript => "typescript",
            Self::Python => "python",
            Self::Go => "go",
            Self::Java => "java",
            Self::Yaml => "yaml",
        }
    }
}

/// One use of a resource or a function, in several languages.
pub struct Example {
    subject: &'static str,
    title: &'static str,
    programs: &'static [(Language, &'static str)],
}

macro_rules! snippets {
    ($name:literal) => {
        &[
            (Language::TypeScript, include_str!(concat!("../snippets/", $name, ".ts"))),
            (Language::Python, include_str!(concat!("../snippets/", $name, ".py"))),
            (Language::Go, include_str!(concat!("../snippets/", $name, "/main.go"))),
            (Language::Yaml, include_str!(concat!("../snippets/", $name, ".yaml"))),
        ]
    };
}

pub const MANAGED_NODE_GROUP: Example = Example {
    subject: "ManagedNodeGroup",
    title: "A group whose disks can grow without replacing it",
    programs: &[
        (Language::TypeScript, include_str!("../../examples/typescript/index.ts")),
        (Language::Python, include_str!("../../examples/python/__main__.py")),
        (Language::Go, include_str!("../../examples/go/main.go")),
        (Language::Java, include_str!("../../examples/java/src/main/java/nodes/App.java")),
        (Language::Yaml, include_str!("../../examples/yaml/Pulumi.yaml")),
    ],
};

const ALL: [Example; 5] = [
    MANAGED_NODE_GROUP,
    Example {
        subject: "NodeGroupSet",
        title: "A system group, and a Spot group in each of two zones",
        programs: snippets!("node_group_set"),
    },
    Example {
        subject: "getNodeImage",
        title: "The newest image for a Kubernetes version",
        programs: snippets!("get_node_image"),
    },
    Example {
        subject: "getInstanceTypes",
        title: "The types with 2 vCPUs and 8 GiB",
        programs: snippets!("get_instance_types"),
    },
    Example {
        subject: "getDrainForecast",
        title: "What removing a group would meet",
        programs: snippets!("get_drain_forecast"),
    },
];

impl Example {
    /// The program in `language`, as a block of Markdown.
    pub fn fenced(&self, language: Language) -> Option<String> {
        let (_, code) = self.programs.iter().find(|(its_language, _)| *its_language == language)?;
        Some(format!("```{}\n{code}```\n", language.fence()))
    }

    fn section(&self) -> String {
        let blocks: String =
            self.programs.iter().filter_map(|(language, _)| self.fenced(*language)).collect();
        let example = ["{{% example %}}\n### ", self.title, "\n\n", &blocks, "{{% /example %}}"].concat();
        [START, "## Example Usage", &example, "{{% /examples %}}"].join("\n")
    }
}

/// Appends each example to the description of its subject, and says how a group is imported.
pub fn add_to(package: &mut Json) {
    for example in ALL {
        for kind in ["resources", "functions"] {
            let path = format!("/{kind}/{PACKAGE}:index:{}/description", example.subject);
            if let Some(Json::String(description)) = package.pointer_mut(&path) {
                description.push_str(&example.section());
                description.extend((example.subject == MANAGED_NODE_GROUP.subject).then_some(IMPORT));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_resource_and_function_has_an_example() {
        let package = crate::published().unwrap();
        let subjects = ["resources", "functions"].into_iter().filter_map(|kind| package[kind].as_object());
        for (token, subject) in subjects.flatten() {
            for fence in ["```typescript\n", "```python\n", "```go\n", "```yaml\n"] {
                assert!(subject["description"].as_str().unwrap().contains(fence), "{token} lacks {fence}");
            }
        }
    }
}
