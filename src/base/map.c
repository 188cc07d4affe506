#include "base/map.h"

#include <string.h>

struct MapEntry {
    void *value;
    uint32_t hash, size;
    char key[];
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
static MapEntry **probe(const Map *map, const void *key, size_t size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        MapEntry **cell = &map->entries[at & (map->capacity - 1)];
        const MapEntry *entry = *cell;
        if (!entry ||
            (entry->hash == hash && entry->size == size && !memcmp(entry->key, key, size)))
            return cell;
    }
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 4 : 16;
    map->entries = NEW_ARRAY(map->arena, MapEntry *, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        MapEntry *entry = old.entries[i];
        if (entry)
            *probe(map, entry->key, entry->size, entry->hash) = entry;
    }
}

void **map_slot(Map *map, const void *key, size_t size)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    uint32_t hash = hash_bytes(key, size);
    MapEntry **cell = probe(map, key, size, hash);
    if (!*cell) {
        *cell = arena_alloc(map->arena, sizeof(MapEntry) + size);
        (*cell)->hash = hash;
        (*cell)->size = (uint32_t)size;
        memcpy((*cell)->key, key, size);
        map->count++;
    }
    return &(*cell)->value;
}

void *map_find(const Map *map, const void *key, size_t size)
{
    const MapEntry *entry = map->count ? *probe(map, key, size, hash_bytes(key, size)) : NULL;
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
