# The SDKs, generated from the schema that the plugin serves, and their packed forms.
# A folder is finished when it holds a .done file.

SDK_LANGUAGES := nodejs python go java dotnet
sdk = $(patsubst %,build/sdks/%/.done,$(filter $(SDK_LANGUAGES),$(1)))

# Replaced only when it differs, so that switching branches seldom rebuilds anything below.
build/schema.json: FORCE
	@mkdir -p $(@D)
	@cmp -s sdk-gen/schema.json $@ || cp sdk-gen/schema.json $@

from_schema = python3 -c 'import json, sys; sys.stdout.write(json.load(sys.stdin)$(1))' < build/schema.json

# Only some generators write the schema's README, and not all of those where packing looks for it.
define finish_sdk
$(call from_schema,["language"]["$(subst dotnet,csharp,$(notdir $(@D)))"]["readme"]) > $(@D)/README.md
cp LICENSE $(@D)
touch $@
endef

$(call sdk,python go): build/sdks/%/.done: build/schema.json $(GEN_SDKS)
	rm -rf $(@D)
	$(GEN_SDKS:.done=)/gen-sdks $< $* $(@D)
	$(finish_sdk)

# Compiled here, beside the tools' node_modules, so that a project needs no install script.
$(call sdk,nodejs): build/schema.json $(GEN_SDKS) $(NODE_WORKSPACE)
	rm -rf $(@D) build/node/sdk
	$(GEN_SDKS:.done=)/gen-sdks $< nodejs build/node/sdk
	$(NODE_BIN)/tsc --project build/node/sdk --outDir $(@D) --sourceMap false --declarationMap false
	cp build/node/sdk/package.json $(@D)
	cd $(@D) && npm pkg delete devDependencies scripts
	$(finish_sdk)

$(call sdk,java): $(call pulumi_for,java)
$(call sdk,dotnet): $(call pulumi_for,dotnet)
$(call sdk,java dotnet): build/sdks/%/.done: build/schema.json scripts/gen_hosted_sdk.py
	rm -rf $(@D)
	$(WITH_PULUMI) python3 scripts/gen_hosted_sdk.py build/schema.json $* $(@D)
	$(finish_sdk)

# --- Each folder in build/packed gets one file for `make dist`

PACKED_SDKS := $(patsubst %,build/packed/%/.done,nodejs python go)

pack_nodejs = npm pack $(NPM_FLAGS) --pack-destination $(@D) ./$(@D)/.source
pack_python = build/python-runtime/bin/python -m pip wheel $(PIP_FLAGS) --no-deps --no-build-isolation \
	--wheel-dir $(@D) ./$(@D)/.source
pack_go = tar -czf $(@D)/eksnodes-go-v$$($(call from_schema,["version"])).tar.gz \
	--owner=0 --group=0 -C $(@D)/.source $$(ls $(<D))

build/packed/python/.done: $(PYTHON_RUNTIME)

# From a copy, which leaves out .done and takes the litter of the build.
$(PACKED_SDKS): build/packed/%/.done: build/sdks/%/.done
	rm -rf $(@D)
	mkdir -p $(@D)/.source
	cp -R $(<D)/* $(@D)/.source
	$(pack_$*)
	touch $@
