# The programs that the Makefile's commands need, built on demand.

quoted = '$(subst ','\'',$(1))'

# --- The cache

# What does not depend on our source is kept in the user's cache folder, and build/NAME links to it.
# `$(call cached,COMMAND)` is the recipe for build/NAME.done: COMMAND fills $$out, and runs again only
# when it or the content of a prerequisite changes. FORCE has the link checked on every run.
# nice gives the cores first to the AWS SDK, which takes longest and cannot use more than one for most of that time.
cached = @nice -n 19 python3 tools/cached.py $(@:.done=) $(call quoted,$(strip $(1))) $(filter-out FORCE,$^)

.PHONY: FORCE

# --- Cargo's output

cargo_metadata = $(shell cargo metadata --no-deps --format-version 1 \
	| python3 -c 'import json, sys; metadata = json.load(sys.stdin); print(metadata$(1))')
CARGO_TARGET = $(call cargo_metadata,["target_directory"])
CARGO_BIN = $(CARGO_TARGET)/debug
VERSION = $(call cargo_metadata,["packages"][0]["version"])
PLUGIN = $(CARGO_BIN)/pulumi-resource-eksnodes
SIMULATOR = $(CARGO_BIN)/eksnodes-sim

# --- The Pulumi CLI: the one on PATH, or else the pinned one

NEWER_HOSTS := yaml java dotnet
PULUMI_ON_PATH := $(shell command -v pulumi)
ifeq ($(PULUMI_ON_PATH),)
PULUMI := build/pulumi/.done
PULUMI_DIR := $(CURDIR)/build/pulumi
bundled_host = $(addprefix build/pulumi/pulumi-language-,$(filter yaml dotnet,$(1)))
else
PULUMI :=
PULUMI_DIR := $(shell dirname "$(PULUMI_ON_PATH)")
bundled_host =
endif

# The CLI with a runtime's host. Java's is a plugin apart, which any CLI would otherwise download.
pulumi_for = $(PULUMI) $(call bundled_host,$(1)) $(if $(filter java,$(1)),build/go-tools/java-host.done)
WITH_PULUMI := PATH="$(PULUMI_DIR):$(CURDIR)/build/go-tools/java-host:$$PATH"

PULUMI_SDK := github.com/pulumi/pulumi/sdk/v3
sdk_module = $$(go list -m -f '{{.$(1)}}' $(PULUMI_SDK))

# Nobody debugs these, and their debug information is a good part of the time that they take to build.
GO_TOOL_FLAGS := -gcflags=all=-dwarf=false
go_build = go build $(GO_TOOL_FLAGS) -ldflags "-s -w $(1)"

# Three Go modules, because the CLI and the two sets of hosts need different versions of Pulumi's own.
build/go-tools/cli.done: $(wildcard tools/pulumi/go.*) FORCE
	$(call cached,echo "Building the Pulumi CLI: about five minutes the first time." && cd tools/pulumi \
		&& $(call go_build,-X $(PULUMI_SDK)/go/common/version.Version=$(call sdk_module,Version)) -o "$$out/" tool)

build/go-tools/language-hosts.done: $(wildcard tools/language-hosts/go.*) FORCE
	$(call cached,cd tools/language-hosts && $(call go_build) -o "$$out/" tool \
		&& install -m 755 "$(call sdk_module,Dir)/python/cmd/pulumi-language-python-exec" "$$out/")

$(NEWER_HOSTS:%=build/go-tools/%-host.done): build/go-tools/%-host.done: $(wildcard tools/newer-hosts/go.*) FORCE
	$(call cached,cd tools/newer-hosts \
		&& $(call go_build) -o "$$out/pulumi-language-$*" $$(go list tool | grep pulumi-language-$*))

# Copies, because the CLI follows links to itself and then looks for hosts in that folder.
build/pulumi/.done: build/go-tools/cli.done build/go-tools/language-hosts.done
	rm -rf $(@D)
	mkdir -p $(@D)
	cp $(^:.done=/*) $(@D)
	touch $@

build/pulumi/pulumi-language-%: build/go-tools/%-host.done build/pulumi/.done
	cp -f $(<:.done=)/$(@F) $@

GEN_SDKS := build/go-tools/gen-sdks.done

$(GEN_SDKS): $(wildcard tools/pulumi/go.* tools/pulumi/gen-sdks/*.go) FORCE
	$(call cached,cd tools/pulumi && $(call go_build) -o "$$out/" ./gen-sdks)

# --- From PyPI

PYTHON_TOOLS := build/python.done
PYTHON_BIN := build/python/bin
PIP_FLAGS := --quiet --disable-pip-version-check
virtualenv = python3 -m venv "$$out" && "$$out/bin/python" -m pip install $(PIP_FLAGS) \
	--constraint tools/python/constraints.txt $(1)

$(PYTHON_TOOLS): tools/python/requirements.txt tools/python/constraints.txt FORCE
	$(call cached,$(call virtualenv,--no-compile --requirement $<))

# What it takes to build and run the Python SDK, and nothing else.
PYTHON_RUNTIME := build/python-runtime.done

$(PYTHON_RUNTIME): tools/python/constraints.txt FORCE
	$(call cached,$(call virtualenv,--upgrade pulumi setuptools))

POLICY_SDK := build/policy-sdk.done

$(POLICY_SDK): tools/python/policy.txt FORCE | $(PYTHON_RUNTIME)
	$(call cached,build/python-runtime/bin/python -m pip install $(PIP_FLAGS) --no-deps --target "$$out" --requirement $<)

# --- From conda-forge and Debian

conda_install = $(PYTHON_BIN)/python tools/conda/install.py $< $(1)

CHECKERS := build/checkers.done

$(CHECKERS): tools/conda/checkers.txt tools/conda/install.py tools/checkers/install.py FORCE | $(PYTHON_TOOLS)
	$(call cached,python3 tools/checkers/install.py "$$out/debian" && $(call conda_install,"$$out/conda"))

OLDEST_PULUMI := build/oldest-pulumi.done
ACTIONLINT := build/actionlint.done
KUBERNETES := build/kubernetes.done
KUBERNETES_BIN := build/kubernetes/bin

$(OLDEST_PULUMI) $(ACTIONLINT) $(KUBERNETES): build/%.done: tools/conda/%.txt tools/conda/install.py FORCE | $(PYTHON_TOOLS)
	$(call cached,$(call conda_install,"$$out"))

OPENTOFU := build/opentofu.done

# The provider is filed under a host that cannot exist, so that OpenTofu has nowhere else to look for it.
$(OPENTOFU): tools/conda/opentofu.txt tools/conda/install.py FORCE | $(PYTHON_TOOLS)
	$(call cached,$(call conda_install,"$$out") && mv "$$out"/plugins/* "$$out/plugins/mirror.invalid")

# --- From Maven Central

MAVEN_FLAGS := --batch-mode --quiet
CHECKSTYLE := build/checkstyle.done

$(CHECKSTYLE): tools/java/pom.xml FORCE
	$(call cached,mvn $(MAVEN_FLAGS) --file $< dependency:copy-dependencies -DoutputDirectory="$$out")

# --- From npm

NODE_TOOLS := build/node-tools.done
NODE_BIN := build/node-tools/node_modules/.bin
NPM_FLAGS := --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error

$(NODE_TOOLS): tools/node/package.json tools/node/package-lock.json FORCE
	$(call cached,cp tools/node/package*.json "$$out" && cd "$$out" && npm ci $(NPM_FLAGS))

# A folder of this clone's own, from which Node.js finds those packages.
NODE_WORKSPACE := build/node/.linked

$(NODE_WORKSPACE): $(NODE_TOOLS)
	rm -rf $(@D)
	mkdir -p $(@D)
	ln -s ../node-tools/node_modules $(@D)/node_modules
	touch $@
