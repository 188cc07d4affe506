# Builds that watch for faults, each in a folder of its own. The Makefile includes this.

SANITIZER_CC ?= clang-19
SANITIZED := $(BUILD)/sanitized
RACES := $(BUILD)/races

# The counters guide libFuzzer, and cost so little that one build serves it and the tests. The check
# on function pointers reads a tag before each function, which generated code does not have.
sanitized = $(again) BUILD=$(SANITIZED) CC='$(SANITIZER_CC)' LLVM_LINK=shared \
    CFLAGS='-O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all \
            -fno-sanitize=function -fsanitize-coverage=inline-8bit-counters,pc-table'

# A sanitizer's usual exit status is 1, which tests take for a proper refusal. Guard pages and
# allocations that fail are also tested, so those must behave as they normally do.
watch := ASAN_OPTIONS=exitcode=99:handle_segv=0:allocator_may_return_null=1:malloc_context_size=8 \
         UBSAN_OPTIONS=exitcode=99:print_stacktrace=1

test-sanitized:
	@$(install) build test sanitize
	@+$(sanitized) test-programs
	@$(watch) $(SANITIZED)/tests/all --jobs $(JOBS) $(if $(TESTS),--filter '$(TESTS)')

# Criterion cannot run under ThreadSanitizer, so this is a program of its own.
$(RACES): tests/races/races.c $(wildcard src/runtime/*.[ch])
	$(call say,CC,$<) mkdir -p $(@D) && $(SANITIZER_CC) -std=c11 -D_GNU_SOURCE -Isrc $(WARNINGS) \
	    -O1 -g -fsanitize=thread $(filter %.c,$^) -o $@

test-races:
	@$(install) sanitize
	@+$(again) $(RACES)
	@TSAN_OPTIONS=halt_on_error=1 $(RACES)

INPUT_KINDS := algorithm schedule ir npy
INPUT_SOURCES := $(wildcard tests/fuzz/inputs/*.c)
INPUT_OBJECTS := $(INPUT_SOURCES:%.c=$(BUILD)/%.o)
$(INPUT_OBJECTS): private FLAGS += $(TEST_FLAGS)
-include $(INPUT_OBJECTS:.o=.d)
lint-tidy: $(INPUT_SOURCES:%=$(BUILD)/lint/%.tidy)

$(INPUT_KINDS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/inputs/%.o \
                                  $(BUILD)/tests/fuzz/inputs/trial.o $(BUILD)/compiler.a
	$(call say,LINK,$@) $(link) -fsanitize=fuzzer $(LLVM_shared)

KINDS ?= $(INPUT_KINDS)
fuzz-inputs:
	@$(install) build sanitize
	@+$(sanitized) all $(KINDS:%=$(SANITIZED)/fuzz-%)
	@printf '%s\n' $(KINDS) | \
	    xargs -n 1 -P $(JOBS) tests/fuzz/inputs/run $(SANITIZED) $(or $(FOR),60) $(or $(SEED),0)

.PHONY: test-sanitized test-races fuzz-inputs
