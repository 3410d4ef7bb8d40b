# Everything that the Makefile's commands need, built on demand under build/.
# A folder is finished when it holds a .done file.

# --- Cargo's output

cargo_metadata = $(shell cargo metadata --no-deps --format-version 1 \
	| python3 -c 'import json, sys; metadata = json.load(sys.stdin); print(metadata$(1))')
CARGO_BIN = $(call cargo_metadata,["target_directory"])/debug
VERSION = $(call cargo_metadata,["packages"][0]["version"])
PLUGIN = $(CARGO_BIN)/pulumi-resource-eksnodes
SIMULATOR = $(CARGO_BIN)/eksnodes-sim

# --- The Pulumi CLI: the one on PATH, or else the pinned one

PULUMI_ON_PATH := $(shell command -v pulumi)
ifeq ($(PULUMI_ON_PATH),)
PULUMI := build/pulumi/.done
PULUMI_DIR := $(CURDIR)/build/pulumi
else
PULUMI :=
PULUMI_DIR := $(shell dirname "$(PULUMI_ON_PATH)")
endif

PULUMI_SDK := github.com/pulumi/pulumi/sdk/v3

# Two Go modules, because the CLI and the language hosts need different versions of Pulumi's own.
build/pulumi/.done: $(wildcard tools/pulumi/go.* tools/language-hosts/go.*)
	@echo "Building the Pulumi CLI, which takes about five minutes the first time."
	rm -rf $(@D)
	cd tools/pulumi && go build -o ../../$(@D)/ \
		-ldflags "-X $(PULUMI_SDK)/go/common/version.Version=$$(go list -m -f '{{.Version}}' $(PULUMI_SDK))" tool
	cd tools/language-hosts && go build -o ../../$(@D)/ tool && install -m 755 \
		"$$(go list -m -f '{{.Dir}}' $(PULUMI_SDK))/python/cmd/pulumi-language-python-exec" ../../$(@D)/
	touch $@

# --- Linters, compilers and test servers

PYTHON_TOOLS := build/python/.done
PYTHON_BIN := build/python/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check \
	--constraint "$(CURDIR)/tools/python/constraints.txt"

$(PYTHON_TOOLS): tools/python/requirements.txt tools/python/constraints.txt
	python3 -m venv --clear $(@D)
	$(PYTHON_BIN)/python $(PIP_INSTALL) --no-compile --requirement $<
	touch $@

# cloud-init, systemd, PowerShell and bubblewrap, for the tests of rendered user data.
CHECKERS := build/checkers/.done

$(CHECKERS): tools/checkers/install.py $(PYTHON_TOOLS)
	rm -rf $(@D)
	$(PYTHON_BIN)/python $< $(@D)
	touch $@

NODE_TOOLS := build/node/.done
NODE_BIN := build/node/node_modules/.bin
NPM_FLAGS := --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error

$(NODE_TOOLS): tools/node/package.json tools/node/package-lock.json
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci $(NPM_FLAGS)
	touch $@

# --- The schema and the SDKs

sdk = $(patsubst %,build/sdks/%/.done,$(1))

# Replaced only when it differs, so that most edits to the Rust code rebuild nothing below.
build/schema.json: build
	@mkdir -p $(@D)
	@"$(CARGO_BIN)/eksnodes-sdk-gen" > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

build/gen-sdks: $(wildcard tools/pulumi/go.* tools/pulumi/gen-sdks/*.go)
	go -C tools/pulumi build -o ../../$@ ./gen-sdks
	touch $@

$(call sdk,python go): build/sdks/%/.done: build/schema.json build/gen-sdks
	rm -rf $(@D)
	build/gen-sdks $< $* $(@D)
	touch $@

# Compiled here, beside the tools' node_modules, so that a project needs no install script.
$(call sdk,nodejs): build/schema.json build/gen-sdks $(NODE_TOOLS)
	rm -rf $(@D) build/node/sdk
	build/gen-sdks $< nodejs build/node/sdk
	$(NODE_BIN)/tsc --project build/node/sdk --outDir $(@D) --sourceMap false --declarationMap false
	cp build/node/sdk/package.json $(@D)
	cd $(@D) && npm pkg delete devDependencies scripts
	touch $@

# --- The examples, each copied as a user would and with its dependencies installed

examples_with = $(patsubst examples/%/$(1),%,$(wildcard examples/*/$(1)))
EXAMPLES := $(call examples_with,Pulumi.yaml)
NODEJS_EXAMPLES := $(call examples_with,package.json)
PYTHON_EXAMPLES := $(call examples_with,requirements.txt)
GO_EXAMPLES := $(call examples_with,go.mod)

runtime = $(strip \
	$(if $(filter $(1),$(NODEJS_EXAMPLES)),nodejs) \
	$(if $(filter $(1),$(PYTHON_EXAMPLES)),python) \
	$(if $(filter $(1),$(GO_EXAMPLES)),go))
installed = $(patsubst %,build/examples/%/.done,$(1))

install_nodejs = npm install $(NPM_FLAGS)
install_python = python3 -m venv venv && venv/bin/python $(PIP_INSTALL) --requirement requirements.txt
# The language host lists every module before a run; after this it needs no network to do so.
install_go = go list -m all > /dev/null && go mod download && go build -o /dev/null .

$(call installed,$(PYTHON_EXAMPLES)): tools/python/constraints.txt

.SECONDEXPANSION:
$(call installed,$(EXAMPLES)): build/examples/%/.done: \
		$$(call sdk,$$(call runtime,$$*)) $$(wildcard examples/$$*/*) scripts/new-project
	rm -rf $(@D)
	scripts/new-project examples/$* $(<D) $(@D)
	cd $(@D) && $(install_$(call runtime,$*))
	touch $@
