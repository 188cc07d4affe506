/* From a mnemonic such as ld.global.nc.v4.f32 to its opcode, modifiers and types. */
#include "driver/machine.h"

#include <string.h>

_Static_assert(MODIFIER_COUNT <= 64, "an instruction has a bit for each");

static bool is_word(const char *known, const char *word, size_t length)
{
    return strncmp(known, word, length) == 0 && !known[length];
}

bool type_decode(const char *word, size_t length, Type *type)
{
    static const struct {
        const char *name;
        Type type;
    } types[] = {
        {"pred", {KIND_BITS, 1}},
        {"b8", {KIND_BITS, 8}},
        {"b16", {KIND_BITS, 16}},
        {"b32", {KIND_BITS, 32}},
        {"b64", {KIND_BITS, 64}},
        {"u8", {KIND_UNSIGNED, 8}},
        {"u16", {KIND_UNSIGNED, 16}},
        {"u32", {KIND_UNSIGNED, 32}},
        {"u64", {KIND_UNSIGNED, 64}},
        {"s8", {KIND_SIGNED, 8}},
        {"s16", {KIND_SIGNED, 16}},
        {"s32", {KIND_SIGNED, 32}},
        {"s64", {KIND_SIGNED, 64}},
        {"f16", {KIND_FLOAT, 16}},
        {"f32", {KIND_FLOAT, 32}},
        {"f64", {KIND_FLOAT, 64}},
        {"bf16", {KIND_BFLOAT, 16}},
        {"f16x2", {KIND_FLOAT, 16, true}},
        {"u16x2", {KIND_UNSIGNED, 16, true}},
        {"s16x2", {KIND_SIGNED, 16, true}},
        {"bf16x2", {KIND_BFLOAT, 16, true}},
    };
    for (int i = 0; i < COUNT_OF(types); i++)
        if (is_word(types[i].name, word, length)) {
            *type = types[i].type;
            return true;
        }
    return false;
}

/* The one with the longest name that the mnemonic starts with. */
static const Opcode *find_opcode(const char *mnemonic)
{
    static const Opcode *const tables[] = {control_opcodes, integer_opcodes, float_opcodes,
                                           memory_opcodes,  warp_opcodes,    barrier_opcodes,
                                           copy_opcodes,    matrix_opcodes};
    const Opcode *best = NULL;
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const Opcode *opcode = tables[i]; opcode->name; opcode++) {
            size_t length = strlen(opcode->name);
            if (strncmp(opcode->name, mnemonic, length) == 0 && strchr(".", mnemonic[length]) &&
                (!best || length > strlen(best->name)))
                best = opcode;
        }
    return best;
}

/* In the list, # stands for a number. */
static bool is_listed(const char *list, const char *word, size_t length)
{
    while (*list) {
        const char *at = word;
        for (; at < word + length && (*list == *at || *list == '#'); list++)
            at += *list == '#' ? strspn(at, "0123456789") : 1;
        if (at == word + length && strchr(" ", *list))
            return true;
        list += strcspn(list, " ");
        list += *list == ' ';
    }
    return false;
}

static bool add_modifier(Instruction *instruction, const char *word, size_t length)
{
    static const char *const names[] = {
#define NAME(word) #word,
        MODIFIERS(NAME)
#undef NAME
    };
    if (!is_listed(instruction->opcode->modifiers, word, length))
        return false;
    /* There are no clusters, so shared::cta and shared::cluster are both shared. */
    length = strcspn(word, ".:");
    for (int i = 0; i < MODIFIER_COUNT; i++)
        instruction->modifiers |= (uint64_t)is_word(names[i], word, length) << i;
    return true;
}

bool instruction_decode(Instruction *instruction)
{
    if (!(instruction->opcode = find_opcode(instruction->mnemonic)))
        return false;
    for (const char *word = instruction->mnemonic + strlen(instruction->opcode->name); *word++;) {
        size_t length = strcspn(word, ".");
        if (instruction->type_count < COUNT_OF(instruction->types) &&
            type_decode(word, length, &instruction->type))
            instruction->types[instruction->type_count++] = instruction->type;
        else if (!add_modifier(instruction, word, length))
            return false;
        word += length;
    }
    return true;
}
