/* Reads the line table of a traced object, to say which op each stretch of machine code came from.
 * The object is our own: 64-bit ELF with DWARF 4, and all of its functions in one section. */
#include "llvm/llvm.h"

#include "base/bug.h"

#include <elf.h>
#include <string.h>

enum { EXTENDED = 0, COPY = 1, ADVANCE_ADDRESS = 2, ADVANCE_LINE = 3, CONSTANT_ADVANCE = 8 };
enum { END_SEQUENCE = 1, SET_ADDRESS = 2 };

typedef struct __attribute__((packed)) {
    uint32_t length;
    uint16_t version;
    uint32_t header_length;
    uint8_t instruction_bytes, operations, is_statement;
    int8_t line_base;
    uint8_t line_range, opcode_base;
    uint8_t operand_counts[];
} LineHeader;

static const Elf64_Shdr *section_at(const Code *code, int number)
{
    const Elf64_Ehdr *header = (const void *)code->bytes;
    return (const Elf64_Shdr *)(code->bytes + header->e_shoff) + number;
}

static const Elf64_Shdr *section_find(const Code *code, const char *name)
{
    const Elf64_Ehdr *header = (const void *)code->bytes;
    const char *names = code->bytes + section_at(code, header->e_shstrndx)->sh_offset;
    for (int i = 0; i < header->e_shnum; i++)
        if (strcmp(names + section_at(code, i)->sh_name, name) == 0)
            return section_at(code, i);
    return NULL;
}

static int64_t entry_offset(const Code *code)
{
    const Elf64_Shdr *table = section_find(code, ".symtab");
    const Elf64_Sym *symbols = (const void *)(code->bytes + table->sh_offset);
    const char *names = code->bytes + section_at(code, (int)table->sh_link)->sh_offset;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (strcmp(names + symbols[i].st_name, code->symbol) == 0)
            return (int64_t)symbols[i].st_value;
    BUG("the object has no %s", code->symbol);
}

static int64_t read_number(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    int shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        shift += 7;
    } while (byte & 0x80);
    return (int64_t)(is_signed && byte & 0x40 && shift < 64 ? value | ~(uint64_t)0 << shift
                                                            : value);
}

Stretches code_stretches(Arena *arena, const Code *code)
{
    Stretches stretches = {0};
    const Elf64_Shdr *section = section_find(code, ".debug_line");
    const Elf64_Shdr *relocations = section_find(code, ".rela.debug_line");
    if (!section || !relocations)
        return stretches;
    const Elf64_Rela *relocation = (const void *)(code->bytes + relocations->sh_offset);
    const LineHeader *header = (const void *)(code->bytes + section->sh_offset);
    const uint8_t *bytes = (const uint8_t *)header,
                  *end = bytes + sizeof(uint32_t) + header->length;
    const uint8_t *at = bytes + offsetof(LineHeader, instruction_bytes) + header->header_length;

    int64_t address = 0, line = 1, unit = header->instruction_bytes;
    while (at < end) {
        int opcode = *at++, special = opcode - header->opcode_base;
        bool adds_row = special >= 0 || opcode == COPY;
        if (special >= 0) {
            address += unit * (special / header->line_range);
            line += header->line_base + special % header->line_range;
        } else if (opcode == EXTENDED) {
            int64_t length = read_number(&at, false);
            if (*at == SET_ADDRESS)
                address = relocation++->r_addend - entry_offset(code);
            if ((adds_row = *at == END_SEQUENCE))
                line = 0;
            at += length;
        } else if (opcode == ADVANCE_ADDRESS) {
            address += unit * read_number(&at, false);
        } else if (opcode == ADVANCE_LINE) {
            line += read_number(&at, true);
        } else if (opcode == CONSTANT_ADVANCE) {
            address += unit * ((UINT8_MAX - header->opcode_base) / header->line_range);
        } else {
            for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
                read_number(&at, false);
        }
        if (adds_row)
            VEC_PUSH(arena, stretches, (Stretch){address, code_op(code, line)});
    }
    return stretches;
}
