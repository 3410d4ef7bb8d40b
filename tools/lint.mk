# Each language's linters and type checkers.

LINTS := $(addprefix lint-,rust python typescript go java shell yaml)
.PHONY: $(LINTS)

# Whole programs with no project of their own, which are checked in a copy of an example's.
PROGRAM_FOLDERS := provider/plugin/tests/cli/programs sdk-gen/snippets
programs = $(wildcard $(addsuffix /$(1),$(PROGRAM_FOLDERS)))

SHIPPED_SOURCES := $(patsubst %,provider/%/src,rpc model aws kube drain plugin)

# Clippy takes the compiler's place for our own crates, so one build serves the lints and the tests.
# `cargo clippy` finds the same, but first spends ten minutes on the AWS SDK again.
LINTED_BUILDS := lint-rust test test-cli test-drain test-java test-opentofu test-user-data
$(LINTED_BUILDS): export RUSTC_WORKSPACE_WRAPPER := clippy-driver
$(LINTED_BUILDS): export CLIPPY_ARGS := -Dwarnings

lint-rust:
	cargo fmt --check
	@if grep -rnE '\b(os|signal)::(unix|linux|fd)\b|\bUnix(Listener|Stream|Datagram)\b|\b(libc|nix)::' $(SHIPPED_SOURCES); then \
		echo "The plugin is released for Windows too." >&2; exit 1; fi
	cargo build --workspace --all-targets
	cargo build --workspace --test drain --test grpc

PYTHON_SCRIPTS = $(filter-out $(call programs,*.py),$(shell find acceptance scripts provider tools -name '*.py'))
mypy_in = $(PYTHON_BIN)/mypy --python-executable build/examples/$(1)/venv/bin/python

# Several runs of mypy, since each takes one module of a name, and one environment.
lint-python: $(PYTHON_TOOLS) $(POLICY_SDK) $(call installed,$(PYTHON_EXAMPLES))
	$(PYTHON_BIN)/ruff check
	$(PYTHON_BIN)/ruff format --check
	$(PYTHON_BIN)/mypy --explicit-package-bases $(PYTHON_SCRIPTS)
	PYTHONPATH=$(POLICY_SDK:.done=) $(call mypy_in,python) --explicit-package-bases $(call programs,*.py)
	for example in $(PYTHON_EXAMPLES); do $(call mypy_in,$$example) examples/$$example/*.py; done

TYPESCRIPT_PROJECTS := build/lint/typescript $(addprefix build/examples/,$(filter-out typescript,$(NODEJS_EXAMPLES)))

lint-typescript: $(NODE_WORKSPACE) $(call installed,$(NODEJS_EXAMPLES))
	rm -rf build/lint/typescript
	mkdir -p build/lint/typescript
	cp --parents examples/typescript/*.ts $(call programs,*.ts) build/lint/typescript
	cd build/lint/typescript && ln -s ../../examples/typescript/{node_modules,package.json} . \
		&& echo '{"extends": "../../examples/typescript/tsconfig.json", "files": [], "include": ["**/*.ts"]}' > tsconfig.json
	cp tools/node/eslint.config.mjs build/node/
	$(NODE_BIN)/eslint --config build/node/eslint.config.mjs --max-warnings 0 tools/node $(TYPESCRIPT_PROJECTS)
	for project in $(TYPESCRIPT_PROJECTS); do $(NODE_BIN)/tsc --noEmit --project $$project; done

lint-go: $(call installed,$(GO_EXAMPLES))
	unformatted=$$(gofmt -d tools $(addprefix examples/,$(GO_EXAMPLES)) $(call programs,*/*.go)) \
		&& [[ -z $$unformatted ]] || { echo "$$unformatted"; exit 1; }
	go -C tools/pulumi vet $(GO_TOOL_FLAGS) ./...
	rm -rf build/lint/go
	mkdir -p build/lint/go
	cp --parents examples/go/*.go $(call programs,*/*.go) build/lint/go
	cp -R build/examples/go/{go.mod,go.sum,sdks} build/lint/go
	for module in build/lint/go $(addprefix build/examples/,$(GO_EXAMPLES)); do go -C $$module vet -trimpath ./...; done

lint-java: $(CHECKSTYLE)
	java -classpath 'build/checkstyle/*' -Dorg.checkstyle.google.severity=error \
		com.puppycrawl.tools.checkstyle.Main -c /google_checks.xml $(JAVA_EXAMPLES:%=examples/%/src)

lint-shell: $(PYTHON_TOOLS)
	$(PYTHON_BIN)/shellcheck $$(grep -rlE '^#!.*\b(ba)?sh$$' .ci examples/*/*.sh scripts tools provider/model/tests/user_data)

lint-yaml: $(PYTHON_TOOLS) $(ACTIONLINT)
	$(PYTHON_BIN)/yamllint --strict --config-file tools/yamllint.yaml \
		.github tools/yamllint.yaml examples/*/Pulumi.yaml scripts/*.yaml $(call programs,*.yaml)
	build/actionlint/bin/actionlint -shellcheck $(PYTHON_BIN)/shellcheck .github/workflows/*.yml
