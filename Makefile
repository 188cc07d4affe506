BUILD ?= build
CFLAGS ?= -O2 -g
LLVM_CONFIG ?= $(firstword $(foreach v,19 20 21 22,$(shell command -v llvm-config-$(v))))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
FLAGS := -std=c11 -D_GNU_SOURCE -ffp-contract=off -fPIC -Isrc -I$(BUILD)/generated \
         -isystem $(shell $(LLVM_CONFIG) --includedir) $(WARNINGS)
LIBRARIES := $(shell $(LLVM_CONFIG) --ldflags --libs) -lpng -ljpeg -lm -lpthread

SOURCES := $(filter-out src/cli/main.c,$(shell find src -name '*.c' | sort))
TESTS := $(shell find tests -name '*.c' | sort)
EMBEDDED := $(sort $(wildcard schedules/lib/*.sched) \
                   $(shell find src -name '*.alg' -o -name '*.template'))
PARSERS := $(patsubst grammar/%.y,$(BUILD)/generated/%.c,$(wildcard grammar/*.y))
LEXERS := $(patsubst grammar/%.re,$(BUILD)/generated/%.c,$(wildcard grammar/*.re))
GENERATED := $(PARSERS) $(LEXERS) $(BUILD)/generated/embedded_files.c
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(GENERATED:.c=.o)

all: $(BUILD)/tegel

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(PARSERS:.c=.h)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/generated/%.c $(BUILD)/generated/%.h: grammar/%.y
	@mkdir -p $(@D)
	bison -Wall --header=$(@D)/$*.h -o $(@D)/$*.c $<

$(BUILD)/generated/%.c: grammar/%.re
	@mkdir -p $(@D)
	re2c -W --no-generation-date -o $@ $<

# The folders are prerequisites so that removing a file is noticed.
$(BUILD)/generated/embedded_files.c: src/base/embed.sh $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	sh $< $(EMBEDDED) >$@.part && mv $@.part $@

$(BUILD)/compiler.a: $(OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/tegel: $(BUILD)/src/cli/main.o $(BUILD)/compiler.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# One file of tests: make build/tests/unit/base/map
$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/compiler.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -lcriterion -o $@

clean:
	$(RM) -r $(BUILD)

.PHONY: all clean
.SECONDARY:
-include $(OBJECTS:.o=.d) $(TESTS:%.c=$(BUILD)/%.d) $(BUILD)/src/cli/main.d
