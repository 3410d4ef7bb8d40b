//! What each language's generator is told.

use serde_json::{Value as Json, json};

use crate::examples::{Language, MANAGED_NODE_GROUP};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Only the generators for Node.js and Python know `readme`. `make sdks` writes it out for all of them.
pub fn settings() -> Json {
    json!({
        "nodejs": {
            "packageName": "@eksnodes/pulumi",
            "respectSchemaVersion": true,
            "readme": readme(include_str!("../readmes/nodejs.md"), Some(Language::TypeScript)),
        },
        "python": {
            "packageName": "pulumi_eksnodes",
            "inputTypes": "classes-and-dicts",
            "pyproject": {"enabled": true},
            "respectSchemaVersion": true,
            "readme": readme(include_str!("../readmes/python.md"), Some(Language::Python)),
        },
        "go": {
            "importBasePath": "example.com/eksnodes/sdk/go/eksnodes",
            "generateResourceContainerTypes": true,
            // Without it, a plain map of plain objects refers to a type that is not generated.
            "generateExtraInputTypes": true,
            "respectSchemaVersion": true,
            "readme": readme(include_str!("../readmes/go.md"), Some(Language::Go)),
        },
        "java": {
            // Sources alone, which a program compiles with its own.
            "buildFiles": "none",
            "readme": readme(include_str!("../readmes/java.md"), Some(Language::Java)),
        },
        "csharp": {
            "namespaces": {"eksnodes": "EksNodes"},
            "packageReferences": {"Pulumi": "3.*"},
            "respectSchemaVersion": true,
            "readme": readme(include_str!("../readmes/dotnet.md"), None),
        },
    })
}

fn readme(installing: &str, language: Option<Language>) -> String {
    let common = include_str!("../readmes/common.md");
    let example = language.and_then(|language| MANAGED_NODE_GROUP.fenced(language));
    let example = example.map(|code| format!("\n## Example\n\n{code}")).unwrap_or_default();
    format!("{common}\n{installing}").replace("{version}", VERSION) + &example
}
