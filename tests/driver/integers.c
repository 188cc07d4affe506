/* Arithmetic on integers, operations on bits, comparisons and moves. Where floats have an
 * instruction of the same name, it is handed to floats.c. */
#include "driver/machine.h"

typedef __int128 Wide;

/* The number that a source stands for. */
static Wide number(Type type, uint64_t bits)
{
    bits = type_extend(type, bits);
    return type.kind == KIND_SIGNED ? (Wide)(int64_t)bits : (Wide)bits;
}

/* Defines a LaneFunction by its value for the numbers a and b, of `bits` bits. */
#define ARITHMETIC(name, on_floats, value)                                                       \
    static uint64_t name(const Instruction *instruction, const uint64_t *sources)                \
    {                                                                                            \
        LaneFunction *other = on_floats;                                                         \
        Type type = {instruction->type.kind, instruction->type.bits};                            \
        if (other && type_is_float(type))                                                        \
            return other(instruction, sources);                                                  \
        uint64_t whole = 0;                                                                      \
        for (int shift = 0; shift <= 16 * instruction->type.is_pair; shift += 16) {              \
            Wide a = number(type, sources[0] >> shift), b = number(type, sources[1] >> shift);   \
            int bits = type.bits;                                                                \
            (void)b;                                                                             \
            Wide result = value;                                                                 \
            whole |= low_bits(HAS(instruction, relu) && result < 0 ? 0 : result, bits) << shift; \
        }                                                                                        \
        return whole;                                                                            \
    }

/* A count of bits is a u32, whatever is shifted. */
static int shift_count(uint64_t source, int bits)
{
    return (uint32_t)source < (uint32_t)bits ? (int)source : bits;
}

static uint64_t reversed(uint64_t value, int bits)
{
    uint64_t result = 0;
    for (int i = 0; i < bits; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

/* What division by zero gives is up to the card, so it is poison here. */
ARITHMETIC(divide, float_divide, b ? a / b : POISON)
ARITHMETIC(remainder_of, NULL, b ? a % b : POISON)
ARITHMETIC(negate, float_negate, -a)
ARITHMETIC(absolute, float_absolute, a < 0 ? -a : a)
ARITHMETIC(minimum, float_minimum, a < b ? a : b)
ARITHMETIC(maximum, float_maximum, a > b ? a : b)
ARITHMETIC(sum, float_add, a + b)
ARITHMETIC(difference, float_subtract, a - b)
ARITHMETIC(bits_and, NULL, (a & b))
ARITHMETIC(bits_or, NULL, a | b)
ARITHMETIC(bits_xor, NULL, a ^ b)
ARITHMETIC(bits_not, NULL, ~a)
ARITHMETIC(shift_left, NULL, (unsigned __int128)a << shift_count(sources[1], bits))
ARITHMETIC(shift_right, NULL, a >> shift_count(sources[1], bits))
ARITHMETIC(count_ones, NULL, __builtin_popcountll((uint64_t)a))
ARITHMETIC(leading_zeros, NULL, a ? __builtin_clzll((uint64_t)a) - (64 - bits) : bits)
ARITHMETIC(reverse, NULL, reversed((uint64_t)a, bits))

/* Also mul, whose third source is 0. */
static uint64_t multiply_add(const Instruction *instruction, const uint64_t *sources)
{
    Type type = instruction->type;
    unsigned __int128 product =
        (unsigned __int128)number(type, sources[0]) * (unsigned __int128)number(type, sources[1]);
    if (HAS(instruction, hi))
        product >>= type.bits;
    type.bits <<= HAS(instruction, wide);
    return type_extend(type, (uint64_t)product + sources[2]);
}

static uint64_t multiply(const Instruction *instruction, const uint64_t *sources)
{
    return (type_is_float(instruction->type) ? float_multiply : multiply_add)(instruction, sources);
}

/* add.cc, sub.cc, and addc and subc, which also take the carry in. */
static void run_with_carry(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    const char *name = instruction->opcode->name;
    bool gives = name[3] == '.' || HAS(instruction, cc);
    int bits = instruction->type.bits;
    uint64_t *carry = warp->registers[REGISTER_CARRY];
    EACH_LANE (lane, lanes) {
        Wide a = low_bits(operand_row(warp, 1, 0)[lane], bits);
        Wide b =
            (Wide)low_bits(operand_row(warp, 2, 0)[lane], bits) + (name[3] == 'c' && carry[lane]);
        Wide result = name[0] == 'a' ? a + b : a - b;
        operand_row(warp, 0, 0)[lane] = type_extend(instruction->type, (uint64_t)result);
        if (gives)
            carry[lane] = result >> bits != 0;
    }
}

/* The manual takes a field's start and length modulo 256, but a card does so only for 32 bits. */
static int field_number(Type type, uint64_t source)
{
    return shift_count(type.bits == 32 ? source & 0xff : source, type.bits);
}

/* The field's length is cut at the value's top, and a signed one repeats its last bit. */
static uint64_t extract_field(const Instruction *instruction, const uint64_t *sources)
{
    Type type = instruction->type;
    int first = field_number(type, sources[1]);
    int length = field_number(type, sources[2]);
    uint64_t field = (uint64_t)(number(type, sources[0]) >> first);
    return length ? type_extend((Type){type.kind, length}, field) : 0;
}

static uint64_t insert_field(const Instruction *instruction, const uint64_t *sources)
{
    int first = field_number(instruction->type, sources[2]);
    int length = field_number(instruction->type, sources[3]);
    if (first >= instruction->type.bits)
        return sources[1];
    uint64_t mask = low_bits(UINT64_MAX, length) << first;
    return type_extend(instruction->type, (sources[1] & ~mask) | (sources[0] << first & mask));
}

static uint64_t joined(const uint64_t *sources)
{
    return sources[1] << 32 | (uint32_t)sources[0];
}

static uint64_t funnel_shift(const Instruction *instruction, const uint64_t *sources)
{
    int count = HAS(instruction, clamp) ? shift_count(sources[2], 32) : (int)(sources[2] & 31);
    return HAS(instruction, l) ? joined(sources) << count >> 32
                               : (uint32_t)(joined(sources) >> count);
}

/* Each digit of the selector picks a byte, or with its top bit that byte's sign. */
static uint64_t permute_bytes(const Instruction *instruction, const uint64_t *sources)
{
    (void)instruction;
    uint64_t result = 0;
    for (int i = 0; i < 4; i++) {
        uint64_t digit = sources[2] >> 4 * i, byte = joined(sources) >> 8 * (digit & 7) & 0xff;
        result |= (digit & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t logic_by_table(const Instruction *instruction, const uint64_t *sources)
{
    (void)instruction;
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (sources[3] >> row & 1)
            result |= (row & 4 ? sources[0] : ~sources[0]) & (row & 2 ? sources[1] : ~sources[1]) &
                      (row & 1 ? sources[2] : ~sources[2]);
    return (uint32_t)result;
}

/* dp4a, and dp2a, whose first source has halves, and which takes two bytes of the second. */
static uint64_t dot_product(const Instruction *instruction, const uint64_t *sources)
{
    int count = HAS(instruction, lo) || HAS(instruction, hi) ? 2 : 4;
    Type first = {instruction->types[0].kind, 32 / count}, second = {instruction->types[1].kind, 8};
    uint64_t total = sources[2], bytes = sources[1] >> 16 * HAS(instruction, hi);
    for (int i = 0; i < count; i++)
        total +=
            type_extend(first, sources[0] >> first.bits * i) * type_extend(second, bytes >> 8 * i);
    return (uint32_t)total;
}

ARITHMETIC(compare, float_compare,
           HAS(instruction, eq)   ? a == b
           : HAS(instruction, ne) ? a != b
           : HAS(instruction, lt) ? a < b
           : HAS(instruction, le) ? a <= b
           : HAS(instruction, gt) ? a > b
                                  : a >= b)

/* A second result is the first's opposite, or for a pair that of the high halves. */
static void run_set_predicate(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    const uint64_t *a = operand_row(warp, 1, 0), *b = operand_row(warp, 2, 0);
    EACH_LANE (lane, lanes) {
        uint64_t holds = compare(instruction, (uint64_t[]){a[lane], b[lane]});
        holds |= (uint64_t)(!instruction->type.is_pair && !holds) << 1;
        if (instruction->operand_count > 3) {
            uint64_t other = operand_row(warp, 3, 0)[lane] & 1 ? 3 : 0;
            holds = HAS(instruction, and)  ? holds & other
                    : HAS(instruction, or) ? holds | other
                                           : holds ^ other;
        }
        for (int i = 0; i < instruction->operands[0].items.count; i++)
            operand_row(warp, 0, i)[lane] = holds >> i & 1;
    }
}

static uint64_t select_one(const Instruction *instruction, const uint64_t *sources)
{
    return type_extend(instruction->type, sources[2] & 1 ? sources[0] : sources[1]);
}

/* A vector on either side is packed or unpacked, the low part first. */
static void run_move(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    int results = instruction->operands[0].items.count;
    int sources = instruction->operands[1].items.count, bits = type_bits(instruction->type);
    int given = bits / sources, taken = bits / results;
    EACH_LANE (lane, lanes) {
        Wide whole = 0;
        for (int i = 0; i < sources; i++)
            whole |= (Wide)low_bits(operand_row(warp, 1, i)[lane], given) << given * i;
        for (int i = 0; i < results; i++, whole >>= taken)
            operand_row(warp, 0, i)[lane] = low_bits((uint64_t)whole, taken);
    }
}

const Opcode integer_opcodes[] = {
    {"add", "rn ftz", sum},
    {"sub", "rn ftz", difference},
    {"mul", "lo hi wide rn ftz", multiply},
    {"mad", "lo hi wide", multiply_add},
    {"div", "rn approx full ftz", divide},
    {"rem", "", remainder_of},
    {"neg", "ftz", negate},
    {"abs", "ftz", absolute},
    {"min", "ftz NaN relu", minimum},
    {"max", "ftz NaN relu", maximum},
    {"add.cc", "", .run = run_with_carry},
    {"sub.cc", "", .run = run_with_carry},
    {"addc", "cc", .run = run_with_carry},
    {"subc", "cc", .run = run_with_carry},
    {"and", "", bits_and},
    {"or", "", bits_or},
    {"xor", "", bits_xor},
    {"not", "", bits_not},
    {"lop3", "", logic_by_table},
    {"shl", "", shift_left},
    {"shr", "", shift_right},
    {"shf", "l r clamp wrap", funnel_shift},
    {"popc", "", count_ones},
    {"clz", "", leading_zeros},
    {"brev", "", reverse},
    {"bfe", "", extract_field},
    {"bfi", "", insert_field},
    {"prmt", "", permute_bytes},
    {"dp4a", "", dot_product},
    {"dp2a", "lo hi", dot_product},
    {"setp", "eq ne lt le gt ge equ neu ltu leu gtu geu num nan and or xor ftz",
     .run = run_set_predicate},
    {"selp", "", select_one},
    {"mov", "", .run = run_move, .traits = MOVES},
    {0},
};
