# `make help` lists the commands. tools/*.mk have the rules for what they need.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := help
.PHONY: help demo demo-drain test run-first-lane run-second-lane test-quick test-cli test-drain test-search test-oracle test-mutants test-aws clean-aws test-java test-opentofu test-user-data lint build build-plugin build-dev build-release schema sdks \
	pin-release bench opentofu dist dist-dev sim sim-drain install project clean

EXAMPLE ?= typescript
LANGUAGES = nodejs python go
PROFILE = release
DOWNLOAD_URL =
REPOSITORY =
SEARCH = drain lifecycle

# Most tests wait on other processes or on timers for much of their time.
export RUST_TEST_THREADS ?= 8

include tools/toolchain.mk tools/sdks.mk tools/examples.mk tools/lint.mk

ifeq ($(filter $(EXAMPLE),$(EXAMPLES)),)
$(error There is no example "$(EXAMPLE)". Choose from: $(EXAMPLES))
endif
ifneq ($(filter-out $(SDK_LANGUAGES),$(LANGUAGES)),)
$(error There is no SDK for "$(filter-out $(SDK_LANGUAGES),$(LANGUAGES))". Choose from: $(SDK_LANGUAGES))
endif
ifeq ($(filter $(PROFILE),dev release),)
$(error There is no profile "$(PROFILE)". Choose from: dev release)
endif

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo "Examples: $(EXAMPLES)"

DEMO_TOOLS := $(call pulumi_for,$(call runtime,$(EXAMPLE))) $(call installed,$(EXAMPLE))

demo: build-plugin $(DEMO_TOOLS) ## Run an example against the simulator [EXAMPLE=typescript]
	@$(WITH_PULUMI) scripts/demo build/examples/$(EXAMPLE) "$(PLUGIN)" $(VERSION) "$(SIMULATOR)"

demo-drain: build-plugin $(call pulumi_for,yaml) $(call installed,yaml) $(KUBERNETES) ## See a bad image undo itself, on a local control plane
	@$(WITH_PULUMI) scripts/demo-drain build/examples/yaml "$(PLUGIN)" $(VERSION) "$(SIMULATOR)" $(KUBERNETES_BIN)

TEST_TOOLS := dist-dev $(call pulumi_for,yaml) $(OLDEST_PULUMI) $(PYTHON_TOOLS) $(POLICY_SDK) $(KUBERNETES) \
	$(call installed,$(filter-out $(JAVA_EXAMPLES),$(EXAMPLES)))

test: lint $(TEST_TOOLS) $(CHECKERS) ## Run the linters and every test but Java's and OpenTofu's
	$(PYTHON_BIN)/python scripts/compare_proto.py proto
	$(MAKE) --no-print-directory --jobs=2 --output-sync --keep-going run-first-lane run-second-lane

# Two lanes of about the same length, so that one keeps the cores busy while the other waits.
run-first-lane:
	cargo test --workspace --no-fail-fast --test drain --test grpc

run-second-lane:
	nice cargo test --workspace --no-fail-fast

# The model's user_data tests are left out, because they need tools that are downloaded.
test-quick: ## Run only the tests that need neither the AWS SDK nor Pulumi
	cargo test -p eksnodes-drain -p eksnodes-kube -p eksnodes-model -p eksnodes-rpc -p eksnodes-sim -p eksnodes-wait -p eksnodes-sdk-gen \
		--lib --bins --test model --test aws --test in_memory

test-cli: $(TEST_TOOLS) ## Run only the tests that drive the Pulumi CLI [FILTER=name]
	cargo test --workspace --test cli -- $(FILTER)

test-drain: $(call pulumi_for,yaml) $(call installed,python yaml) $(KUBERNETES) ## Run only the tests that drain on a real control plane [FILTER=name]
	cargo test --workspace --test control_plane --test drain -- $(FILTER)

# The drain's search only computes, so it is worth an optimised build. That needs no AWS SDK.
search_drain := --release -p eksnodes-drain --test in_memory
search_lifecycle := --workspace --test grpc

test-search: ## Play random histories, or replay one [SEARCH="drain lifecycle"] [HISTORIES=20000 and 2000] [SEED=first or only]
	$(foreach search,$(SEARCH),EKSNODES_HISTORIES=$(HISTORIES) EKSNODES_SEED=$(SEED) cargo test \
		$(or $(search_$(search)),$(error There is no search "$(search)". Choose from: drain lifecycle)) -- --ignored --nocapture search::;)

test-oracle: $(KUBERNETES) ## Hold the forecast against the real scheduler, on random clusters and edits [CASES=1000] [SEED=first]
	EKSNODES_CASES=$(CASES) EKSNODES_SEED=$(SEED) cargo test --workspace --test drain -- --ignored --nocapture oracle::

test-mutants: ## Put known faults back into a copy of the source, and see that a search catches each [SEARCH="drain lifecycle"]
	CARGO_TARGET_DIR="$(CARGO_TARGET)" python3 scripts/test_mutants.py build/mutants $(SEARCH)

ACCEPTANCE = $(WITH_PULUMI) $(PYTHON_BIN)/python -B -m acceptance
ifneq ($(and $(filter test-aws clean-aws,$(MAKECMDGOALS)),$(if $(CLUSTER),,unset)),)
$(error Name the cluster: make $(MAKECMDGOALS) CLUSTER=name$(if $(filter test-aws,$(MAKECMDGOALS)), NODE_ROLE=arn))
endif

test-aws: build-plugin $(call pulumi_for,yaml) $(PYTHON_TOOLS) ## Try the plugin on a real cluster, for a dollar: CLUSTER=name NODE_ROLE=arn [SUBNETS="a b"] [PARTS="steps 1 2"]
	@$(ACCEPTANCE) run --cluster "$(CLUSTER)" --node-role "$(NODE_ROLE)" --subnets $(SUBNETS) --parts $(PARTS) \
		--plugin "$(PLUGIN)" --version $(VERSION) --report build/acceptance.md

clean-aws: $(PYTHON_TOOLS) ## Delete what a test-aws that was killed has left: CLUSTER=name
	@$(ACCEPTANCE) clean --cluster "$(CLUSTER)"

test-java: $(call pulumi_for,java) $(call installed,$(JAVA_EXAMPLES)) ## Compile the Java SDK, and run its example
	cargo test --workspace --test cli -- --ignored --exact examples::java

test-opentofu: $(OPENTOFU) $(call pulumi_for,yaml) $(call installed,python yaml) ## Install OpenTofu, and run the test that uses it
	cargo test --workspace --test cli -- --ignored opentofu::

test-user-data: $(CHECKERS) $(PYTHON_TOOLS) ## Run only the tests that boot rendered user data in a scratch root [FILTER=name]
	cargo test -p eksnodes-model --test user_data -- $(FILTER)

lint: $(LINTS) ## Run the linters and type checkers

# Always the whole workspace: another selection has other features, and compiles the AWS SDK again.
build: ## Build the plugin, the simulator and the tools
	cargo build --workspace

build-plugin:
	cargo build --workspace --bin pulumi-resource-eksnodes --bin eksnodes-sim

build-dev: build

build-release:
	cargo build --release -p eksnodes

schema: build ## Write sdk-gen/schema.json, docs/reference.md, the table in docs/updates.md and the registry's pages
	"$(CARGO_BIN)/eksnodes-sdk-gen" > sdk-gen/schema.json
	"$(CARGO_BIN)/eksnodes-sdk-gen" reference > docs/reference.md
	"$(CARGO_BIN)/eksnodes-sdk-gen" effects docs/updates.md
	"$(CARGO_BIN)/eksnodes-sdk-gen" registry docs

pin-release: export EKSNODES_PIN_RELEASE = $(or $(RELEASE),$(VERSION))
pin-release: $(KUBERNETES) ## Record the states and the schema of this build, for later ones to be tested against [RELEASE=its version]
	cargo test --workspace --test grpc -- released::recorder
	cargo test --workspace --test drain -- --ignored released::

sdks: $(call sdk,$(LANGUAGES)) ## Generate SDKs in build/sdks [LANGUAGES="nodejs python go", or java, dotnet]

PROFILE_BIN = $(CARGO_TARGET)/$(PROFILE:dev=debug)
DIST := build/dist$(if $(filter dev,$(PROFILE)),-dev)

dist: build-$(PROFILE) $(PACKED_SDKS) ## Pack the plugin, the schema and four SDKs in build/dist [DOWNLOAD_URL= REPOSITORY=] [PROFILE=release]
	@[[ $(schema_version) == $(VERSION) ]] || { echo "The schema is not at Cargo's version: run make schema." >&2; exit 1; }
	rm -rf $(DIST)
	python3 scripts/pack_plugin.py "$(PROFILE_BIN)" $(SCHEMA) $(DIST) $(if $(filter dev,$(PROFILE)),--fast)
	cp $(SCHEMA) $(PACKED_SDKS:.done=*) $(DIST)
	scripts/write-checksums $(DIST) $(VERSION)

# The prerequisites keep the other makes from building what this one is building.
# The tests reach that host through a proxy of their own.
dist-dev: build $(PACKED_SDKS)
	$(MAKE) --no-print-directory --assume-old=build dist PROFILE=dev
	$(MAKE) --no-print-directory --assume-old=build dist PROFILE=dev DIST=build/hosted/dist-dev \
		DOWNLOAD_URL=http://downloads.invalid/eksnodes/ REPOSITORY=https://git.invalid/acme/eksnodes.git

# Built apart from the plugin, whose dependencies would otherwise gain features and be compiled again.
bench: build-$(PROFILE) $(call pulumi_for,yaml) $(KUBERNETES) ## Measure the plugin [PARTS="startup commands scale throttling drain size"]
	$(if $(filter release,$(PROFILE)),cargo build --release -p eksnodes-bench)
	@$(WITH_PULUMI) "$(PROFILE_BIN)/eksnodes-bench" --plugin "$(PROFILE_BIN)/pulumi-resource-eksnodes" \
		--kubernetes $(KUBERNETES_BIN) $(or $(PARTS),$(addprefix --opentofu=,$(realpath build/opentofu)))

opentofu: $(OPENTOFU) ## Install OpenTofu and terraform-provider-aws (1.5 GB), for make bench to measure too

sim: build-plugin ## Start the simulator, until Ctrl-C [PORT=any free one]
	@scripts/run-simulator "$(SIMULATOR)" $(or $(PORT),0)

sim-drain: build-plugin $(KUBERNETES) ## The same, with a Kubernetes control plane
	@scripts/run-simulator "$(SIMULATOR)" $(or $(PORT),0) $(KUBERNETES_BIN)

install: build-plugin $(PULUMI) ## Install the plugin into your own Pulumi
	"$(PULUMI_DIR)/pulumi" plugin install resource eksnodes $(VERSION) --file "$(PLUGIN)" --reinstall

project: $(call sdk_of,$(EXAMPLE)) ## Copy an example and its SDK to a new folder: DIR=path [EXAMPLE=typescript]
	$(if $(DIR),,$(error Name the new folder: make project EXAMPLE=$(EXAMPLE) DIR=path))
	$(call copy_example,$(EXAMPLE),$(DIR))

clean: ## Remove build/. Cargo's output and the tools in ~/.cache/eksnodes, which are slow to rebuild, stay
	rm -rf build
