BUILD ?= build
CFLAGS ?= -O2 -g
LLVM_CONFIG ?= $(firstword $(foreach v,19 20 21 22,$(shell command -v llvm-config-$(v))))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
FLAGS := -std=c11 -D_GNU_SOURCE -ffp-contract=off -fPIC -Isrc -I$(BUILD)/generated \
         -isystem $(shell $(LLVM_CONFIG) --includedir) $(WARNINGS)
LIBRARIES := $(shell $(LLVM_CONFIG) --ldflags --libs) -lpng -ljpeg -lm -lpthread

SOURCES := $(filter-out src/cli/main.c,$(shell find src -name '*.c' | sort))
TESTS := $(shell find tests -name '*.c' | sort)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

all: $(BUILD)/tegel

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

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
