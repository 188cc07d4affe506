# make                 builds build/tegel, and never installs anything
# make library         builds build/libtegel.so and build/include/tegel.h
# make install         puts both under PREFIX, within DESTDIR; `make uninstall` takes them away
# make python          builds the Python package, for PYTHONPATH=build/python
# make wheel           builds a manylinux wheel in build/wheel/
# make demo            runs one image filter under several schedules
# make test            runs the tests, or some: make test TESTS='golden/*'
# make test-python     runs only the Python package's, or some: ONLY=dask
# make test-sanitized  runs them under AddressSanitizer and UndefinedBehaviorSanitizer
# make test-races      runs the runtime under ThreadSanitizer
# make golden-update   rewrites the golden tests' expected output, or some: ONLY=part/of/a/path
# make maths-sweep     holds the maths library to its bounds at every f32, or one function: ONLY=exp
# make fuzz            tries random programs and schedules: make fuzz FOR=3600 SEED=1, in seconds
# make fuzz-ptx        the same for each kind of card, through a driver that interprets PTX
# make fuzz-grad       holds random programs' gradients to central differences: SEED=1 SEEDS=5000
# make fuzz-planted    shows that the fuzzer finds each of the bugs in tests/fuzz/planted
# make fuzz-inputs     feeds the readers damaged text and arrays: make fuzz-inputs FOR=600 KINDS=ir
# make lint            runs the formatter and the linters; `make format` applies the formatter
# make gpu-bundle      builds build/gpu-bundle/, to take to a machine with a GPU; `make bench-gpu` runs it
# make bench           times tegel beside its peers, or some cases: make bench CASES='blur matmul'
#                      STUDY=jobs, steps, models, training, neighbours or auto runs that study instead
#
# demo, test, lint and bench first install the Debian or Ubuntu packages that are missing.

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
ifndef LLVM_CONFIG
LLVM_CONFIG := $(shell scripts/packages llvm-config)
endif
# `static` takes seconds longer to link, and gives a tegel that starts three times as fast. `either`
# tries that and falls back on `shared`, since not every LLVM comes with static libraries.
LLVM_LINK ?= $(if $(filter -O0,$(CFLAGS)),shared,either)
# WERROR=1 makes warnings errors, V=1 shows each command, and QUIET=1 shows none.

llvm = $(if $(LLVM_CONFIG),$(shell $(LLVM_CONFIG) $(1)))
say = $(if $(V),,@$(if $(QUIET),,printf '  %-6s %s\n' $(1) $(2);))

# What is installed decides the variables here, so a second make does the building.
again = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
install = CC='$(CC)' LLVM_CONFIG='$(LLVM_CONFIG)' scripts/packages install

GENERATED := $(BUILD)/generated
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
            -Wno-missing-field-initializers $(if $(WERROR),-Werror)
FLAGS := -std=c11 -D_GNU_SOURCE -ffp-contract=off -fPIC -Isrc -I$(GENERATED) \
         $(addprefix -isystem ,$(call llvm,--includedir)) $(WARNINGS)
TEST_FLAGS := -Itests -DSOURCE_FOLDER='"$(CURDIR)"' -DBUILD_FOLDER='"$(abspath $(BUILD))"'

LLD := -llldELF -llldCommon
LLVM_shared = $(LLD) $(call llvm,--link-shared --ldflags --libs) -Wl,-rpath,$(call llvm,--libdir) \
    -l:libstdc++.so.6 -l:libz.so.1 -l:libzstd.so.1
# LLD would bring in every code generator, and Polly, for optimising that it is never asked to do.
UNUSED = _Z18getPollyPluginInfov $(foreach target,$(filter-out X86 AArch64 NVPTX,$(call llvm,--targets-built)), \
    $(addprefix LLVMInitialize$(target),Target TargetInfo TargetMC AsmPrinter AsmParser))
LLVM_ARCHIVES = $(LLD) $(UNUSED:%=-Wl,--defsym=%=LLVMInitializeX86TargetInfo) $(filter-out -lPolly%, \
    $(call llvm,--link-static --ldflags --libs x86 aarch64 nvptx orcjit passes lto option \
    $(filter dtlto,$(call llvm,--components)) 2>/dev/null))
LLVM_static = $(LLVM_ARCHIVES) -l:libstdc++.so.6 -l:libz.so.1 -l:libzstd.so.1
LLVM_either = $(LLVM_static) 2>/dev/null || $(link) $(LLVM_shared)
LIBRARIES := -lpng -ljpeg -lexif -lm -lpthread

# Built into the compiler, and found by these paths: see src/base/embedded.h.
EMBEDDED := $(sort $(wildcard library/*.alg schedules/lib/*.sched src/*/templates/* src/*/*/templates/* src/runtime/*.[ch]) \
                   $(shell find src -name '*.alg' -o -name '*.template'))

PARSERS := $(patsubst grammar/%.y,$(GENERATED)/%.c,$(wildcard grammar/*.y))
LEXERS := $(patsubst grammar/%.re,$(GENERATED)/%.c,$(wildcard grammar/*.re))
SOURCES := $(filter-out src/cli/main.c src/python/%,$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(PARSERS:.c=.o) $(LEXERS:.c=.o) $(GENERATED)/embedded.o
TEST_SOURCES := $(filter-out tests/driver/% tests/fuzz/% tests/races/%,$(sort $(shell find tests -name '*.c' 2>/dev/null)))
TEST_OBJECTS := $(TEST_SOURCES:%.c=$(BUILD)/%.o)
TEST_SUPPORT := $(filter $(BUILD)/tests/support/%,$(TEST_OBJECTS))
C_FILES = $(sort $(shell find $(wildcard src tests bench examples) -name '*.[ch]'))

all: $(BUILD)/tegel
	@:

$(BUILD)/packages-found: scripts/packages
	@CC='$(CC)' LLVM_CONFIG='$(LLVM_CONFIG)' scripts/packages check build
	@mkdir -p $(GENERATED) && touch $@

# Generated sources. Naming them here keeps make from deleting them as intermediate.

generated: $(PARSERS) $(PARSERS:.c=.h) $(LEXERS)

$(GENERATED)/%.c $(GENERATED)/%.h: grammar/%.y | $(BUILD)/packages-found
	$(call say,BISON,$<) bison -Wall -Werror --header=$(GENERATED)/$*.h -o $(GENERATED)/$*.c $<

$(GENERATED)/%.c: grammar/%.re | $(BUILD)/packages-found
	$(call say,RE2C,$<) re2c -W --no-generation-date -o $@ $<

# Named by the list's checksum, so that removing a file rebuilds the table too.
EMBEDDED_LIST := $(GENERATED)/embedded-$(firstword $(shell echo $(EMBEDDED) | cksum))
$(EMBEDDED_LIST): | $(BUILD)/packages-found
	@$(RM) $(GENERATED)/embedded-* && touch $@

# Generated libraries in one program share the runtime's weak symbols. So each name ends in a checksum
# of the runtime's sources, and a library that another version of tegel made keeps to its own.
RUNTIME := $(sort $(wildcard src/runtime/*.[ch]))
$(GENERATED)/runtime-names.h: $(RUNTIME) | $(BUILD)/packages-found
	@sum=$$(cat $^ | cksum | cut -d ' ' -f 1) && grep -ohE '\btegel_[a-z0-9_]+' $(filter %.h,$^) | \
	    LC_ALL=C sort -u | sed "s/.*/#define & &_$$sum/" > $@

# The runtime as generated libraries have it, whatever CFLAGS is. src/kernel/library.c has the same
# flags, for when it cannot use this.
$(GENERATED)/library-runtime.o: $(GENERATED)/runtime-names.h $(RUNTIME)
	$(call say,CC,$@) printf '#include "%s"\n' $(RUNTIME:src/%=%) | $(CC) -std=c11 -O2 -fPIC -include $< \
	    -D_GNU_SOURCE -DTEGEL_IN_LIBRARY -DTEGEL_WITHOUT_DLPACK -Isrc -c -x c - -o $@

# The same, with what a C compiler would add to a shared library.
$(GENERATED)/shared-runtime.o: $(GENERATED)/library-runtime.o
	$(call say,LINK,$@) $(CC) -r -nostdlib $$($(CC) -print-file-name=crtbeginS.o) $< \
	    -l:libc_nonshared.a -lgcc $$($(CC) -print-file-name=crtendS.o) -o $@

$(GENERATED)/embedded.c: scripts/embed $(EMBEDDED) $(EMBEDDED_LIST) $(GENERATED)/shared-runtime.o
	$(call say,EMBED,$@) scripts/embed runtime.o=$(@D)/library-runtime.o shared-runtime.o=$(lastword $^) \
	    runtime-names.h=$(@D)/runtime-names.h $(EMBEDDED) > $@

# The compiler

compile = mkdir -p $(@D) && $(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
link = $(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/%.o: %.c | $(BUILD)/packages-found $(PARSERS:.c=.h)
	$(call say,CC,$<) $(compile)

$(GENERATED)/%.o: $(GENERATED)/%.c | $(PARSERS:.c=.h)
	$(call say,CC,$<) $(compile)

$(BUILD)/compiler.a: $(OBJECTS)
	$(call say,AR,$@) $(RM) $@ && $(AR) qcs $@ $^

# At a fixed address, LLVM's tables need no relocating, which would be most of the time to start.
$(BUILD)/tegel: private LIBRARIES += -no-pie -Wl,--gc-sections
$(BUILD)/tegel: $(BUILD)/src/cli/main.o $(BUILD)/compiler.a
	$(call say,LINK,$@) $(link) $(LLVM_$(LLVM_LINK))

# libtegel, linked with LLVM as LLVM_LINK says. The pool's threads are in it, so it is never unloaded,
# and saved machine code knows it by its build id.

SONAME := libtegel.so.0
API_OBJECTS := $(filter $(BUILD)/src/api/%,$(OBJECTS))

.PHONY: library
library: $(BUILD)/libtegel.so $(BUILD)/include/tegel.h
	@:

$(BUILD)/$(SONAME): private LIBRARIES := -shared -lm -lpthread -Wl,-soname,$(SONAME) \
    -Wl,--version-script=src/api/exports.map,--build-id,--gc-sections,-z,nodelete \
    $(if $(findstring -fsanitize,$(CFLAGS)),,-z defs)
$(BUILD)/$(SONAME): $(API_OBJECTS) $(BUILD)/compiler.a | src/api/exports.map
	$(call say,LINK,$@) $(link) $(LLVM_$(LLVM_LINK))

$(BUILD)/libtegel.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/include/tegel.h: src/api/tegel.h src/runtime/public.h
	@mkdir -p $(@D) && sed -e '/"runtime.public.h"/{r src/runtime/public.h' -e 'd;}' $< > $@

# Installing

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

.PHONY: installable install uninstall
installable: all library $(BUILD)/tegel.1

$(BUILD)/tegel.1: scripts/manual share/tegel.1.in $(BUILD)/tegel
	$(call say,MAN,$@) scripts/manual $(BUILD)/tegel > $@

install: installable
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall:
	@scripts/install $@ $(BUILD)

# A tegel that needs only the C library, which must stay dynamic for it to open the CUDA driver.

BUNDLE := $(BUILD)/gpu-bundle

$(BUNDLE)/tegel: $(BUILD)/src/cli/main.o $(BUILD)/compiler.a
	$(call say,LINK,$@) mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ -s -static-libgcc \
	    -Wl,--gc-sections,-Bstatic $(LLVM_ARCHIVES) -lstdc++ -lpng -ljpeg -lexif -lz -lzstd -Wl,-Bdynamic -lm -lpthread

.PHONY: gpu-bundle bench-gpu
gpu-bundle:
	@$(install) build bundle
	@+$(again) $(BUNDLE)/tegel
	@$(RM) -r $(BUNDLE)/examples $(BUNDLE)/schedules && mkdir $(BUNDLE)/examples
	@cp examples/*.alg bench/gpu/*.alg $(BUNDLE)/examples && cp bench/gpu/*.py $(BUNDLE)
	@cp -r schedules $(BUNDLE) && cp -r schedules/matmul_f16 $(BUNDLE)/schedules/matmul_relu

bench-gpu: gpu-bundle
	@$(BUNDLE)/run.py $(CASES)

# Tests

$(TEST_OBJECTS): private FLAGS += $(TEST_FLAGS)
# A program that loads libtegel needs the same sanitizers.
$(BUILD)/tests/cli/cuda.o $(BUILD)/tests/cli/install.o: private FLAGS += \
    -DLIBRARY_CC='"$(CC) $(filter -fsanitize=%,$(CFLAGS))"'

$(BUILD)/tests/support.a: $(TEST_SUPPORT)
	$(call say,AR,$@) mkdir -p $(@D) && $(RM) $@ && $(AR) qcs $@ $^

$(BUILD)/tests/all: $(TEST_OBJECTS) $(BUILD)/compiler.a
	$(call say,LINK,$@) $(link) $(LLVM_shared) -lcriterion

# One file of tests: make build/tests/unit/base/map
$(filter-out $(TEST_SUPPORT:.o=),$(TEST_OBJECTS:.o=)): %: %.o $(BUILD)/tests/support.a $(BUILD)/compiler.a
	$(call say,LINK,$@) $(link) $(LLVM_shared) -lcriterion

# The tests' stand-in for NVIDIA's driver. It is built in one way whatever CFLAGS is, since programs
# with no sanitizer load it.
DRIVER := $(BUILD)/driver/libcuda.so.1
DRIVER_SOURCES := $(wildcard tests/driver/*.c)
DRIVER_OBJECTS := $(patsubst %.c,$(BUILD)/driver/%.o,$(DRIVER_SOURCES) \
    $(addprefix src/base/,arena.c budget.c bug.c diagnostic.c map.c source.c text.c vec.c))
$(DRIVER) $(DRIVER_OBJECTS): private override CFLAGS := -Itests -O2 -g1 -fvisibility=hidden
-include $(DRIVER_OBJECTS:.o=.d)

$(DRIVER_OBJECTS): $(BUILD)/driver/%.o: %.c | $(BUILD)/packages-found
	$(call say,CC,$<) $(compile)

$(DRIVER_SOURCES:%.c=$(BUILD)/%.o): private FLAGS += $(TEST_FLAGS)
$(DRIVER): $(DRIVER_OBJECTS)
	$(call say,LINK,$@) $(CC) -shared $^ -lm -lpthread -Wl,-z,defs,-soname,$(@F) -o $@

FUZZ_SOURCES := $(wildcard tests/fuzz/differential/*.c)
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(BUILD)/%.o)
$(FUZZ_OBJECTS): private FLAGS += $(TEST_FLAGS)
-include $(FUZZ_OBJECTS:.o=.d)

AARCH64_CC ?= aarch64-linux-gnu-gcc
$(BUILD)/fuzz-guest.o: tests/fuzz/guest/guest.c $(wildcard src/runtime/*.[ch])
	$(call say,CC,$<) $(AARCH64_CC) -std=c11 -D_GNU_SOURCE -DTEGEL_IN_LIBRARY -Isrc -O1 $(WARNINGS) -r $(filter %.c,$^) -o $@

$(BUILD)/fuzz: $(FUZZ_OBJECTS) $(BUILD)/compiler.a
	$(call say,LINK,$@) $(link) $(LLVM_$(LLVM_LINK))

# Fuzzers that each have one bug: a copy of the file that the script's first line names, as the script
# edits it, is linked in that file's place.
PLANTED := $(patsubst tests/fuzz/%.sed,$(BUILD)/%,$(wildcard tests/fuzz/planted/*.sed))
$(PLANTED:=.c): $(BUILD)/%.c: tests/fuzz/%.sed $(BUILD)/compiler.a
	@mkdir -p $(@D) && file=$$(sed -n '1s/^# //p' $<) && sed -f $< $$file > $@ && \
	if cmp -s $$file $@; then echo "$< no longer changes $$file" >&2; exit 1; fi

$(PLANTED): %: %.c $(FUZZ_OBJECTS) $(BUILD)/compiler.a
	$(call say,LINK,$@) $(link) $(FLAGS) $(LLVM_$(LLVM_LINK))

demo:
	@$(install) build
	@+$(again) all
	@demo/run $(BUILD)

# NVIDIA's assembler: the one on the path, or else the one in NVIDIA's wheel.
$(BUILD)/ptxas:
	$(call say,PTXAS,$@) mkdir -p $(@D) && found=$$(command -v ptxas) || { \
	    $(install) python && python3 -m venv $@-wheel && \
	    $@-wheel/bin/pip install --quiet --disable-pip-version-check --no-deps nvidia-cuda-nvcc==13.0.88 && \
	    found=$$(find '$(abspath $@)-wheel' -type f -name ptxas); } && ln -sf "$$found" $@

.PHONY: test-programs
test-programs: installable $(BUILD)/ptxas $(DRIVER) $(BUILD)/tests/all $(BUILD)/fuzz $(BUILD)/fuzz-guest.o
	@:

test:
	@$(install) build test
	@+$(again) test-programs
	@+status=0; $(if $(TESTS)$(findstring -fsanitize,$(CFLAGS)),,$(again) test-python || status=1;) \
	    $(BUILD)/tests/all --jobs $(JOBS) $(if $(TESTS),--filter '$(TESTS)') && exit $$status

golden-update:
	@+GOLDEN_UPDATE=1 $(MAKE) --no-print-directory test TESTS='golden/*'

maths-sweep:
	@+MATHS_SWEEP=1 $(MAKE) --no-print-directory test TESTS='maths/*'

fuzz:
	@$(install) build test
	@+$(again) $(BUILD)/fuzz $(BUILD)/fuzz-guest.o
	@$(BUILD)/fuzz --seconds $(or $(FOR),60) --seed $(or $(SEED),$$(date +%s)000) --out $(BUILD)/faults \
	    --jobs $(JOBS) $(addprefix --seeds ,$(SEEDS)) $(addprefix --programs ,$(PROGRAMS))

fuzz-ptx:
	@$(install) build test
	@+$(again) $(BUILD)/fuzz $(DRIVER)
	@for card in 80 86 90; do \
	    DRIVER_CARD=$$card LD_LIBRARY_PATH=$(BUILD)/driver $(BUILD)/fuzz --target cuda --jobs $(JOBS) \
	        --seconds $(or $(FOR),20) --seed $(or $(SEED),$$(date +%s))$${card}000 --out $(BUILD)/faults \
	        $(addprefix --seeds ,$(SEEDS)) || { echo "It was DRIVER_CARD=$$card"; exit 1; }; \
	done

fuzz-grad:
	@$(install) build test
	@+$(again) $(BUILD)/tests/unit/tools/grad
	@GRAD_FIRST=$(or $(SEED),$$(date +%s)) GRAD_SEEDS=$(or $(SEEDS),1000) $(BUILD)/tests/unit/tools/grad

fuzz-planted:
	@+$(again) $(PLANTED)
	@for fuzzer in $(PLANTED); do \
	    echo "$$fuzzer"; \
	    $$fuzzer --seconds 600 --target host --no-shrink --out $(BUILD)/planted > $$fuzzer.log; \
	    grep '^FAULT' $$fuzzer.log && grep 'programs were right' $$fuzzer.log || exit 1; \
	done

bench:
	@$(install) build $(if $(filter jobs training models steps neighbours,$(STUDY)),python)
	@+$(again) all $(if $(filter jobs training models steps neighbours,$(STUDY)),python)
	@bench/run $(addprefix --study ,$(STUDY)) $(CASES)

# Linters. Versions differ in what they accept, so these are fixed.

CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19
RUFF := $(BUILD)/lint/venv/bin/ruff

lint:
	@$(install) build test python lint
	@+$(again) --keep-going lint-format lint-order lint-python lint-types lint-tidy

lint-format:
	$(call say,FORMAT,'src tests') $(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-order:
	$(call say,ORDER,src) scripts/argument-order && scripts/include-order

lint-python: $(RUFF)
	$(call say,RUFF,.) $(RUFF) check --quiet --no-cache && $(RUFF) format --quiet --no-cache --diff

lint-tidy: $(patsubst %,$(BUILD)/lint/%.tidy,$(SOURCES) src/cli/main.c $(TEST_SOURCES) $(FUZZ_SOURCES) $(DRIVER_SOURCES))

# The object file stands for the headers that the source includes.
$(BUILD)/lint/%.c.tidy: %.c $(BUILD)/%.o $(wildcard .clang-tidy tests/.clang-tidy)
	$(call say,TIDY,$<) $(CLANG_TIDY) --quiet $< -- $(FLAGS) $(TEST_FLAGS) -fno-caret-diagnostics
	@mkdir -p $(@D) && touch $@

$(RUFF):
	$(call say,PIP,ruff) python3 -m venv $(BUILD)/lint/venv && $(@D)/pip install --quiet --disable-pip-version-check ruff==0.14.14

format: $(RUFF)
	$(call say,FORMAT,'src tests') $(CLANG_FORMAT) -i $(C_FILES) && $(RUFF) format --quiet --no-cache

include src/python/rules.mk
include tests/sanitizers.mk

clean:
	$(RM) -r $(BUILD)

.PHONY: all generated demo test golden-update maths-sweep fuzz fuzz-ptx fuzz-grad fuzz-planted bench lint lint-format lint-order lint-python lint-tidy format clean
.DELETE_ON_ERROR:
.SUFFIXES:
-include $(OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d) $(BUILD)/src/cli/main.d
