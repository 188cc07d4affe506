# Two C programs that use tegel, which must be installed. `make run` builds and runs both.
#
#   sharpen   links a kernel that was compiled ahead of time, and needs nothing of tegel to run
#   embed     compiles a kernel as it runs, with libtegel

TEGEL ?= tegel
CFLAGS ?= -O2 -Wall -Wextra

all: sharpen embed

run: all
	./sharpen
	./embed

# This also writes unsharp.h, and unsharp.d, which lists every file that was read.
unsharp.a:
	$(TEGEL) compile ../unsharp.alg ../../schedules/unsharp/cpu.sched -MD -o $@

sharpen: sharpen.c unsharp.a
	$(CC) $(CFLAGS) $^ -pthread -o $@

# The run path lets it start from a prefix that the loader does not search.
embed: embed.c
	$(CC) $(CFLAGS) $< $(shell pkg-config --cflags --libs tegel) \
	    -Wl,-rpath,$(shell pkg-config --variable=libdir tegel) -o $@

clean:
	$(RM) sharpen embed unsharp.a unsharp.h unsharp.d

.PHONY: all run clean
-include unsharp.d
