# The Python package, as the wheel takes it: $(BUILD)/python has the package and the command, each with
# LLVM linked in. Its tests and mypy share one virtual environment.

PYTHON ?= python3
PACKAGE := $(BUILD)/python/tegel
NATIVE_SOURCES := $(wildcard src/python/native/*.c)
NATIVE_OBJECTS := $(NATIVE_SOURCES:%.c=$(BUILD)/%.o)
NATIVE_TIDIED := $(NATIVE_SOURCES:%=$(BUILD)/lint/%.tidy)
PACKAGE_FILES := $(patsubst src/%,$(BUILD)/%,$(wildcard $(addprefix src/python/tegel/*.,py pyi typed)))
TOOLS := $(BUILD)/venv/installed

python: $(PACKAGE_FILES) $(PACKAGE)/_native.abi3.so $(BUILD)/python/bin/tegel
	@:

$(BUILD)/python-found: scripts/packages | $(BUILD)/packages-found
	@PYTHON='$(PYTHON)' scripts/packages check python && touch $@

$(NATIVE_OBJECTS): | $(BUILD)/python-found
$(NATIVE_OBJECTS) $(NATIVE_TIDIED): private FLAGS += \
    -isystem '$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')'
-include $(NATIVE_OBJECTS:.o=.d)

$(PACKAGE_FILES): $(BUILD)/%: src/%
	@mkdir -p $(@D) && ln -sf '$(abspath $<)' $@

$(PACKAGE)/_native.abi3.so: private LIBRARIES := -shared -lm -lpthread \
    -Wl,--version-script=src/python/native/exports.map,--build-id,--gc-sections,-z,nodelete
$(PACKAGE)/_native.abi3.so: $(NATIVE_OBJECTS) $(BUILD)/compiler.a
$(BUILD)/python/bin/tegel: $(BUILD)/src/cli/main.o $(BUILD)/compiler.a
$(PACKAGE)/_native.abi3.so $(BUILD)/python/bin/tegel:
	$(call say,LINK,$@) mkdir -p $(@D) && $(link) -s $(LLVM_static)

$(TOOLS): tests/python/requirements.txt
	$(call say,PIP,$<) $(PYTHON) -m venv $(@D) && \
	    $(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $< && touch $@

# A manylinux wheel. Its command has every library inside, and auditwheel copies in the module's.
WHEEL := $(abspath $(BUILD))/wheel
$(WHEEL)-tools/installed:
	$(call say,PIP,auditwheel) $(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet \
	    --disable-pip-version-check auditwheel==6.8.2 patchelf==0.19.3.0 && touch $@

wheel:
	@$(install) build python bundle
	@+$(again) python $(BUNDLE)/tegel $(WHEEL)-tools/installed
	$(call say,WHEEL,$(WHEEL)) $(RM) -r $(WHEEL) $(WHEEL)-plain && export PATH="$(WHEEL)-tools/bin:$$PATH" && \
	    TEGEL_BUILD='$(abspath $(BUILD))' TEGEL_COMMAND='$(abspath $(BUNDLE))/tegel' \
	    pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(WHEEL)-plain . && \
	    auditwheel repair --wheel-dir $(WHEEL) $(WHEEL)-plain/*.whl

# The wheel's test runs pip, which runs make: this gives it the objects that are built already.
test-python:
	@$(install) build python test bundle
	@+$(again) python $(DRIVER) $(TOOLS)
	@+TEGEL_BUILD='$(abspath $(BUILD))' PYTHONPATH='$(abspath $(BUILD))/python' \
	    $(BUILD)/venv/bin/pytest --quiet $(if $(ONLY),-k '$(ONLY)')

lint-types: $(TOOLS)
	$(call say,MYPY,src/python) $(BUILD)/venv/bin/mypy --no-error-summary --cache-dir $(BUILD)/lint/mypy

lint-tidy: $(NATIVE_TIDIED)

.PHONY: python wheel test-python lint-types
