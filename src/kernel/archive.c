#include "kernel/archive.h"

#include <ar.h>
#include <arpa/inet.h>
#include <elf.h>
#include <string.h>

/* Returns how many global symbols the object defines, having added their terminated names. */
static uint32_t list_symbols(const char *object, Text *names)
{
    const Elf64_Ehdr *file = (const void *)object;
    const Elf64_Shdr *sections = (const void *)(object + file->e_shoff), *table = sections;
    while (table->sh_type != SHT_SYMTAB)
        table++;
    const Elf64_Sym *symbols = (const void *)(object + table->sh_offset);
    uint32_t count = 0;
    for (size_t i = table->sh_info; i < table->sh_size / sizeof *symbols; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF)
            continue;
        const char *name = object + sections[table->sh_link].sh_offset + symbols[i].st_name;
        text_append(names, name, strlen(name) + 1);
        count++;
    }
    return count;
}

static void add_member(Text *archive, const char *name, const Text *contents)
{
    text_format(archive, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG,
                arena_format(archive->arena, "%s/", name), 0, 0, 0, *name ? 644 : 0,
                contents->length);
    text_append(archive, contents->bytes, contents->length);
    text_append(archive, "\n", contents->length % 2);
}

/* The index is a count, each symbol's member as an offset, and then the names. */
Text archive_of_object(const char *name, const Text *object)
{
    Text names = {.arena = object->arena}, index = names, archive = names;
    uint32_t count = list_symbols(object->bytes, &names);
    text_append(&names, "", names.length % 2);
    size_t member = SARMAG + sizeof(struct ar_hdr) + sizeof count * (1 + count) + names.length;
    for (uint32_t i = 0; i <= count; i++) {
        uint32_t word = htonl(i ? (uint32_t)member : count);
        text_append(&index, (const char *)&word, sizeof word);
    }
    text_append(&index, names.bytes, names.length);
    text_add(&archive, ARMAG);
    add_member(&archive, "", &index);
    add_member(&archive, name, object);
    return archive;
}
