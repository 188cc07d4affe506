/* A hash map from byte strings to pointers, in an arena. It serves for interning too.
 * It cannot be iterated, so addresses never decide the order of any output. */
#pragma once

#include "base/arena.h"

typedef struct MapCell MapCell;

/* `(Map){.arena = arena}` is empty. */
typedef struct {
    Arena *arena;
    MapCell *cells;
    size_t count, capacity;
} Map;

/* Where the key's value is kept, NULL at first. The key is copied, and the slot never moves. */
void **map_slot(Map *map, const void *key, size_t size);
/* The key's value, or NULL. */
void *map_find(const Map *map, const void *key, size_t size);

/* The same, keyed by an address. */
void *map_get(const Map *map, const void *pointer);
void map_put(Map *map, const void *pointer, const void *value);

/* The same, keyed by a string's text. */
void *map_get_name(const Map *map, const char *name);
void map_put_name(Map *map, const char *name, const void *value);
