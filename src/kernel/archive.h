/* Static libraries, in the format of GNU's `ar`. */
#pragma once

#include "base/text.h"

/* An archive of one 64-bit ELF object, with the index of its symbols that a linker wants. */
Text archive_of_object(const char *name, const Text *object);
