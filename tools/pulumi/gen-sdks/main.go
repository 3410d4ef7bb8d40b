// Command gen-sdks writes one language's SDK from a Pulumi schema, with Pulumi's own generators.
//
// It stands in for `pulumi package gen-sdk`, which needs newer language hosts than the ones that
// can be built as Go tools.
//
// Usage:
//
//	gen-sdks SCHEMA nodejs|python|go OUT_DIR
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// toolName appears in the header of every generated file.
const toolName = "eksnodes gen-sdks"

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: gen-sdks SCHEMA nodejs|python|go OUT_DIR")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "gen-sdks:", err)
		os.Exit(1)
	}
}

func run(schemaPath, language, outDir string) error {
	pkg, err := loadPackage(schemaPath)
	if err != nil {
		return fmt.Errorf("loading %s: %w", schemaPath, err)
	}
	files, err := generate(pkg, language)
	if err != nil {
		return fmt.Errorf("generating the %s SDK: %w", language, err)
	}
	return writeFiles(outDir, files)
}

func loadPackage(path string) (*schema.Package, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var spec schema.PackageSpec
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	// The schema refers to no other package, so no plugin has to be loaded.
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	if err != nil {
		return nil, err
	}
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	// Makes each SDK usable as it is: manifests carry the real version, and Go's gets a go.mod.
	pkg.SupportPack = true
	return pkg, nil
}

func generate(pkg *schema.Package, language string) (map[string][]byte, error) {
	switch language {
	case "nodejs":
		const compileOnInstall = false
		return nodejs.GeneratePackage(toolName, pkg, nil, nil, compileOnInstall, nil)
	case "python":
		return python.GeneratePackage(toolName, pkg, nil, nil)
	case "go":
		return gogen.GeneratePackage(toolName, pkg, nil)
	default:
		return nil, fmt.Errorf("unknown language %q: use nodejs, python or go", language)
	}
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
