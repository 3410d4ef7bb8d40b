# The SDKs, generated from the schema that the plugin serves, and their packed forms.
# A folder is finished when it holds a .done file.

# What is made for a host is kept apart, since the examples import the Go module by its usual name.
OUT := build$(if $(DOWNLOAD_URL)$(REPOSITORY),/hosted)
SCHEMA := $(OUT)/schema.json

SDK_LANGUAGES := nodejs python go java dotnet
sdk = $(patsubst %,$(OUT)/sdks/%/.done,$(filter $(SDK_LANGUAGES),$(1)))

# Unexpanded, for the ${VERSION} and the like that Pulumi fills in.
$(SCHEMA): FORCE
	@python3 scripts/host_schema.py $@ --download-url $(call quoted,$(value DOWNLOAD_URL)) --repository $(call quoted,$(REPOSITORY))

from_schema = python3 -c 'import json, sys; sys.stdout.write(json.load(sys.stdin)$(1))' < $(SCHEMA)
schema_version = $$($(call from_schema,["version"]))

# Only some generators write the schema's README, and not all of those where packing looks for it.
define finish_sdk
$(call from_schema,["language"]["$(subst dotnet,csharp,$(notdir $(@D)))"]["readme"]) > $(@D)/README.md
cp LICENSE $(@D)
touch $@
endef

# Go's host learns which plugin a module needs from a file at its root.
$(call sdk,python go): $(OUT)/sdks/%/.done: $(SCHEMA) $(GEN_SDKS)
	rm -rf $(@D)
	$(GEN_SDKS:.done=)/gen-sdks $< $* $(@D)
	$(if $(filter go,$*),cp $(@D)/eksnodes/pulumi-plugin.json $(@D))
	$(finish_sdk)

NODE_SOURCE := build/node/$(notdir $(OUT))-sdk

# Compiled here, beside the tools' node_modules, so that a project needs no install script.
$(call sdk,nodejs): $(SCHEMA) $(GEN_SDKS) $(NODE_WORKSPACE)
	rm -rf $(@D) $(NODE_SOURCE)
	$(GEN_SDKS:.done=)/gen-sdks $< nodejs $(NODE_SOURCE)
	$(NODE_BIN)/tsc --project $(NODE_SOURCE) --outDir $(@D) --sourceMap false --declarationMap false
	cp $(NODE_SOURCE)/package.json $(@D)
	cd $(@D) && npm pkg delete devDependencies scripts
	$(finish_sdk)

$(call sdk,java): $(call pulumi_for,java)
$(call sdk,dotnet): $(call pulumi_for,dotnet)
$(call sdk,java dotnet): $(OUT)/sdks/%/.done: $(SCHEMA) scripts/gen_hosted_sdk.py
	rm -rf $(@D)
	$(WITH_PULUMI) python3 scripts/gen_hosted_sdk.py $< $* $(@D)
	$(finish_sdk)

# --- Each folder in build/packed gets one SDK's files for `make dist`

PACKED_SDKS := $(patsubst %,$(OUT)/packed/%/.done,nodejs python go java)

pack_nodejs = npm pack $(NPM_FLAGS) --pack-destination $(@D) ./$(@D)/.source
pack_python = build/python-runtime/bin/python -m pip wheel $(PIP_FLAGS) --no-deps --no-build-isolation \
	--wheel-dir $(@D) ./$(@D)/.source
pack_go = tar -czf $(@D)/eksnodes-go-v$(schema_version).tar.gz \
	--owner=0 --group=0 -C $(@D)/.source $$(ls $(<D))
pack_java = sed "s/@VERSION@/$(schema_version)/" tools/java/sdk-pom.xml \
	| tee $(@D)/eksnodes-$(schema_version).pom > $(@D)/.source/pom.xml \
	&& mvn $(MAVEN_FLAGS) --file $(@D)/.source compile jar:jar && cp $(@D)/.source/target/*.jar $(@D)

$(OUT)/packed/python/.done: $(PYTHON_RUNTIME)
$(OUT)/packed/java/.done: tools/java/sdk-pom.xml

# From a copy, which leaves out .done and takes the litter of the build.
$(PACKED_SDKS): $(OUT)/packed/%/.done: $(OUT)/sdks/%/.done
	rm -rf $(@D)
	mkdir -p $(@D)/.source
	cp -R $(<D)/* $(@D)/.source
	$(pack_$*)
	touch $@
