# `make help` lists the commands. tools/toolchain.mk has the rules for what they need.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := help
.PHONY: help demo test test-cli test-user-data lint lint-rust lint-python lint-typescript lint-go lint-shell \
	build schema sdks sim install project clean

EXAMPLE ?= typescript

# Most tests wait on other processes for half of their time.
export RUST_TEST_THREADS ?= 4

include tools/toolchain.mk

ifeq ($(filter $(EXAMPLE),$(EXAMPLES)),)
$(error There is no example "$(EXAMPLE)". Choose from: $(EXAMPLES))
endif

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo "Examples: $(EXAMPLES)"

demo: build $(PULUMI) $(call installed,$(EXAMPLE)) ## Run an example against the simulator [EXAMPLE=typescript]
	@PATH="$(PULUMI_DIR):$$PATH" scripts/demo build/examples/$(EXAMPLE) "$(PLUGIN)" $(VERSION) "$(SIMULATOR)"

TEST_TOOLS := $(PULUMI) $(PYTHON_TOOLS) $(call installed,$(EXAMPLES))

test: lint $(TEST_TOOLS) $(CHECKERS) ## Run the linters and every test
	$(PYTHON_BIN)/python scripts/compare_proto.py proto
	cargo test --workspace

test-cli: $(TEST_TOOLS) ## Run only the tests that drive the Pulumi CLI [FILTER=name]
	cargo test --workspace --test cli -- $(FILTER)

test-user-data: $(CHECKERS) ## Run only the tests that boot rendered user data in a scratch root [FILTER=name]
	cargo test -p eksnodes-model --test user_data -- $(FILTER)

lint: lint-rust lint-python lint-typescript lint-go lint-shell ## Run the linters and type checkers

lint-rust:
	cargo fmt --check
	cargo clippy --workspace --all-targets -- -D warnings

TEST_PROGRAMS := $(wildcard provider/plugin/tests/cli/programs/*.py)
PYTHON_SCRIPTS = $(filter-out $(TEST_PROGRAMS),$(shell find scripts provider tools -name '*.py'))

# mypy takes the examples one at a time: each is a module named __main__, with its own packages.
lint-python: $(PYTHON_TOOLS) $(call installed,$(PYTHON_EXAMPLES))
	$(PYTHON_BIN)/ruff check
	$(PYTHON_BIN)/ruff format --check
	$(PYTHON_BIN)/mypy $(PYTHON_SCRIPTS)
	$(PYTHON_BIN)/mypy --python-executable build/examples/python/venv/bin/python $(TEST_PROGRAMS)
	for example in $(PYTHON_EXAMPLES); do \
		$(PYTHON_BIN)/mypy --python-executable build/examples/$$example/venv/bin/python examples/$$example/*.py; \
	done

lint-typescript: $(NODE_TOOLS) $(call installed,$(NODEJS_EXAMPLES))
	cp tools/node/eslint.config.mjs build/node/
	$(NODE_BIN)/eslint --config build/node/eslint.config.mjs --max-warnings 0 \
		tools/node $(addprefix build/examples/,$(NODEJS_EXAMPLES))
	for example in $(NODEJS_EXAMPLES); do $(NODE_BIN)/tsc --noEmit --project build/examples/$$example; done

lint-go: $(call installed,$(GO_EXAMPLES))
	unformatted=$$(gofmt -d tools $(addprefix examples/,$(GO_EXAMPLES))) && [[ -z $$unformatted ]] \
		|| { echo "$$unformatted"; exit 1; }
	for module in tools/pulumi $(addprefix build/examples/,$(GO_EXAMPLES)); do go -C $$module vet ./...; done

lint-shell: $(PYTHON_TOOLS)
	$(PYTHON_BIN)/shellcheck $$(grep -rlE '^#!.*\b(ba)?sh$$' .ci examples/*/*.sh scripts tools provider/model/tests/user_data)

# Always the whole workspace: another selection has other features, and compiles the AWS SDK again.
build: ## Build the plugin and the simulator
	cargo build --workspace

schema: build ## Write sdk-gen/schema.json again, after a change to the inputs or outputs
	"$(CARGO_BIN)/eksnodes-sdk-gen" > sdk-gen/schema.json

sdks: $(call sdk,nodejs python go) ## Generate the TypeScript, Python and Go SDKs in build/sdks

sim: build ## Start the simulator, until Ctrl-C [PORT=any free one]
	@"$(SIMULATOR)" serve $(if $(PORT),--port $(PORT))

install: build $(PULUMI) ## Install the plugin into your own Pulumi
	"$(PULUMI_DIR)/pulumi" plugin install resource eksnodes $(VERSION) --file "$(PLUGIN)" --reinstall

project: $(call sdk,$(call runtime,$(EXAMPLE))) ## Copy an example and its SDK to a new folder: DIR=path [EXAMPLE=typescript]
	$(if $(DIR),,$(error Name the new folder: make project EXAMPLE=$(EXAMPLE) DIR=path))
	scripts/new-project examples/$(EXAMPLE) $(<D) "$(DIR)"

clean: ## Remove build/. Cargo's output, which is slow to rebuild, is left to `cargo clean`
	rm -rf build
