/* The compiler's dialects, all together. */
#pragma once

#include "ir/ir.h"

/* A context in which every dialect is registered. */
Context *dialects_context(Arena *arena);
