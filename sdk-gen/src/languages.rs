//! What each language's generator is told.

use serde_json::{Value as Json, json};

pub fn settings() -> Json {
    json!({
        "nodejs": {"packageName": "@eksnodes/pulumi", "respectSchemaVersion": true},
        "python": {
            "packageName": "pulumi_eksnodes",
            "inputTypes": "classes-and-dicts",
            "pyproject": {"enabled": true},
            "respectSchemaVersion": true,
        },
        "go": {
            "importBasePath": "example.com/eksnodes/sdk/go/eksnodes",
            "generateResourceContainerTypes": true,
            "respectSchemaVersion": true,
        },
    })
}
