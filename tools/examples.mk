# The examples, each copied as a user would and with its dependencies installed.

examples_with = $(patsubst examples/%/$(1),%,$(wildcard examples/*/$(1)))
EXAMPLES := $(call examples_with,Pulumi.yaml)
NODEJS_EXAMPLES := $(call examples_with,package.json)
PYTHON_EXAMPLES := $(call examples_with,requirements.txt)
GO_EXAMPLES := $(call examples_with,go.mod)
JAVA_EXAMPLES := $(call examples_with,pom.xml)

runtime = $(firstword \
	$(if $(filter $(1),$(NODEJS_EXAMPLES)),nodejs) \
	$(if $(filter $(1),$(PYTHON_EXAMPLES)),python) \
	$(if $(filter $(1),$(GO_EXAMPLES)),go) \
	$(if $(filter $(1),$(JAVA_EXAMPLES)),java) \
	yaml)
installed = $(patsubst %,build/examples/%/.done,$(1))
sdk_of = $(call sdk,$(call runtime,$(1)))
copy_example = scripts/new-project examples/$(1) "$(dir $(call sdk_of,$(1)))" "$(2)"

# The others start from links to the first one's packages, which leaves npm little to do.
FIRST_NODEJS := $(call installed,typescript)
install_nodejs = $(if $(filter $(FIRST_NODEJS),$^),cp -al $(CURDIR)/$(FIRST_NODEJS:.done=node_modules) . \
	&& rm node_modules/.package-lock.json &&) npm install $(NPM_FLAGS)
# A .pth file lends the environment pip and Pulumi's own SDK, which are slow to install.
install_python = python3 -m venv --without-pip venv \
	&& realpath ../../python-runtime/lib/python3*/site-packages > "$$(echo venv/lib/python3*/site-packages)/runtime.pth" \
	&& venv/bin/python -m pip install $(PIP_FLAGS) --no-build-isolation \
		--constraint ../../../tools/python/constraints.txt --requirement requirements.txt
# The language host lists every module before a run; after this it needs no network to do so.
# With -trimpath, Go's build cache serves every copy of the project.
install_go = go list -m all > /dev/null && go mod download && go build -trimpath -o /dev/null .
install_java = mvn $(MAVEN_FLAGS) compile
install_yaml = true

$(call installed,$(PYTHON_EXAMPLES)): $(PYTHON_RUNTIME)
$(filter-out $(FIRST_NODEJS),$(call installed,$(NODEJS_EXAMPLES))): $(FIRST_NODEJS)

.SECONDEXPANSION:
$(call installed,$(EXAMPLES)): build/examples/%/.done: \
		$$(call sdk_of,$$*) $$(wildcard examples/$$*/* examples/$$*/src/main/java/*/*) scripts/new-project
	rm -rf $(@D)
	$(call copy_example,$*,$(@D))
	cd $(@D) && $(install_$(call runtime,$*))
	touch $@
