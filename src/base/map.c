#include "base/map.h"

#include "base/budget.h"

#include <string.h>

enum { KEY_BYTES_PER_STEP = 32 };

typedef struct {
    void *value;
    char key[];
} Entry;

/* The hash is here so that passing over another key's cell does not wait for its entry to load. */
struct MapCell {
    uint32_t hash, size;
    Entry *entry;
};

static uint32_t hash_bytes(const char *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, bytes + at, 8);
        else
            memcpy(&word, bytes + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return (uint32_t)hash;
}

/* The cell that holds the key, or the empty one where it belongs. */
static MapCell *probe(const Map *map, const void *key, size_t size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        MapCell *cell = &map->cells[at & (map->capacity - 1)];
        if (!cell->entry ||
            (cell->hash == hash && cell->size == size && !memcmp(cell->entry->key, key, size)))
            return cell;
    }
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->cells = NEW_ARRAY(map->arena, MapCell, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        MapCell cell = old.cells[i];
        if (cell.entry)
            *probe(map, cell.entry->key, cell.size, cell.hash) = cell;
    }
}

void **map_slot(Map *map, const void *key, size_t size)
{
    budget_spend(1 + (int64_t)size / KEY_BYTES_PER_STEP);
    if (map->count * 2 >= map->capacity)
        grow(map);
    uint32_t hash = hash_bytes(key, size);
    MapCell *cell = probe(map, key, size, hash);
    if (!cell->entry) {
        *cell = (MapCell){hash, (uint32_t)size, arena_alloc(map->arena, sizeof(Entry) + size)};
        memcpy(cell->entry->key, key, size);
        map->count++;
    }
    return &cell->entry->value;
}

void *map_find(const Map *map, const void *key, size_t size)
{
    budget_spend(1 + (int64_t)size / KEY_BYTES_PER_STEP);
    const Entry *entry = map->count ? probe(map, key, size, hash_bytes(key, size))->entry : NULL;
    return entry ? entry->value : NULL;
}

void *map_get(const Map *map, const void *pointer)
{
    return map_find(map, (const void *)&pointer, sizeof pointer);
}

void map_put(Map *map, const void *pointer, const void *value)
{
    *map_slot(map, (const void *)&pointer, sizeof pointer) = (void *)value;
}

void *map_get_name(const Map *map, const char *name)
{
    return map_find(map, name, strlen(name));
}

void map_put_name(Map *map, const char *name, const void *value)
{
    *map_slot(map, name, strlen(name)) = (void *)value;
}
