/* The element types, as one table, and the rounding, storing and spelling of single values. */
#include "base/scalar.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { CLASS_BOOL, CLASS_SIGNED, CLASS_UNSIGNED, CLASS_FLOAT } TypeClass;

typedef struct {
    const char *name;
    TypeClass class;
    int bytes;
    int fraction_bits, bias; /* of a float */
} TypeInfo;

static const TypeInfo TYPES[SCALAR_TYPE_COUNT] = {
    [TYPE_BOOL] = {"bool", CLASS_BOOL, 1, 0, 0},    [TYPE_I8] = {"i8", CLASS_SIGNED, 1, 0, 0},
    [TYPE_I16] = {"i16", CLASS_SIGNED, 2, 0, 0},    [TYPE_I32] = {"i32", CLASS_SIGNED, 4, 0, 0},
    [TYPE_I64] = {"i64", CLASS_SIGNED, 8, 0, 0},    [TYPE_U8] = {"u8", CLASS_UNSIGNED, 1, 0, 0},
    [TYPE_U16] = {"u16", CLASS_UNSIGNED, 2, 0, 0},  [TYPE_U32] = {"u32", CLASS_UNSIGNED, 4, 0, 0},
    [TYPE_U64] = {"u64", CLASS_UNSIGNED, 8, 0, 0},  [TYPE_F16] = {"f16", CLASS_FLOAT, 2, 10, 15},
    [TYPE_BF16] = {"bf16", CLASS_FLOAT, 2, 7, 127}, [TYPE_F32] = {"f32", CLASS_FLOAT, 4, 23, 127},
    [TYPE_F64] = {"f64", CLASS_FLOAT, 8, 52, 1023}, [TYPE_INDEX] = {"index", CLASS_SIGNED, 8, 0, 0},
};

const char *scalar_type_name(ScalarType type)
{
    return TYPES[type].name;
}

bool scalar_type_parse(const char *name, ScalarType *type)
{
    for (int i = 0; i < SCALAR_TYPE_COUNT; i++) {
        if (strcmp(TYPES[i].name, name) == 0) {
            *type = (ScalarType)i;
            return true;
        }
    }
    return false;
}

int scalar_type_bytes(ScalarType type)
{
    return TYPES[type].bytes;
}

bool scalar_type_is_float(ScalarType type)
{
    return TYPES[type].class == CLASS_FLOAT;
}

bool scalar_type_is_integer(ScalarType type)
{
    return TYPES[type].class == CLASS_SIGNED || TYPES[type].class == CLASS_UNSIGNED;
}

bool scalar_type_is_signed(ScalarType type)
{
    return TYPES[type].class == CLASS_SIGNED;
}

Scalar scalar_lowest(ScalarType type)
{
    if (scalar_type_is_float(type))
        return (Scalar){.f = -INFINITY};
    return (Scalar){.i = scalar_type_is_signed(type) ? ~scalar_highest(type).i : 0};
}

Scalar scalar_highest(ScalarType type)
{
    if (scalar_type_is_float(type))
        return (Scalar){.f = INFINITY};
    if (type == TYPE_BOOL)
        return (Scalar){.i = 1};
    return (Scalar){.u = UINT64_MAX >> (64 - 8 * TYPES[type].bytes + scalar_type_is_signed(type))};
}

/* Rounding */

/* The exponent of the last place, for a finite value of this size in the type. */
static int last_place(const TypeInfo *info, double value)
{
    int least = 1 - info->bias, exponent = value == 0 ? least : ilogb(value);
    return (exponent < least ? least : exponent) - info->fraction_bits;
}

Scalar scalar_from_double(ScalarType type, double value)
{
    if (type == TYPE_F32)
        return (Scalar){.f = (float)value};
    if (type == TYPE_F64 || !isfinite(value))
        return (Scalar){.f = value};
    const TypeInfo *info = &TYPES[type];
    int place = last_place(info, value);
    double rounded = ldexp(rint(ldexp(value, -place)), place);
    bool overflows = fabs(rounded) >= ldexp(2, info->bias);
    return (Scalar){.f = overflows ? copysign(INFINITY, value) : rounded};
}

Scalar scalar_from_unsigned(ScalarType type, uint64_t value)
{
    if (!scalar_type_is_float(type))
        return scalar_from_int(type, (int64_t)value);
    /* Bits that a double has no room for become one sticky bit, so that only the last
     * step rounds. */
    const uint64_t sticky = 1 << (64 - DBL_MANT_DIG);
    if (type != TYPE_F64 && value >> DBL_MANT_DIG && value % sticky)
        value = (value - value % sticky) | sticky;
    return scalar_from_double(type, (double)value);
}

Scalar scalar_from_int(ScalarType type, int64_t value)
{
    int spare = 64 - 8 * TYPES[type].bytes;
    uint64_t bits = (uint64_t)value;
    switch (TYPES[type].class) {
    case CLASS_BOOL:
        return (Scalar){.i = value != 0};
    case CLASS_SIGNED:
        return (Scalar){.i = (int64_t)(bits << spare) >> spare};
    case CLASS_UNSIGNED:
        return (Scalar){.u = bits << spare >> spare};
    default:
        return value < 0 ? (Scalar){.f = -scalar_from_unsigned(type, -bits).f}
                         : scalar_from_unsigned(type, bits);
    }
}

/* Memory */

enum { HALF_SIGN = 0x8000 };

static double half_decode(const TypeInfo *info, unsigned bits)
{
    unsigned one = 1U << info->fraction_bits, fraction = bits % one;
    int exponent = (int)(bits % HALF_SIGN / one), shift = info->bias + info->fraction_bits;
    double magnitude;
    if (exponent > 2 * info->bias)
        magnitude = fraction ? NAN : INFINITY;
    else
        magnitude = exponent ? ldexp(one + fraction, exponent - shift) : ldexp(fraction, 1 - shift);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint16_t half_encode(const TypeInfo *info, double value)
{
    int one = 1 << info->fraction_bits, bits = HALF_SIGN - one;
    if (isnan(value)) {
        bits += one / 2;
    } else if (isfinite(value)) {
        /* A normal value's leading one carries into the exponent's field. */
        int place = last_place(info, value);
        bits =
            (place + info->fraction_bits + info->bias - 1) * one + (int)ldexp(fabs(value), -place);
    }
    return (uint16_t)(signbit(value) ? bits + HALF_SIGN : bits);
}

/* Every target is little-endian, so a narrow element is the start of a wide one. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

Scalar scalar_load(ScalarType type, const void *address)
{
    if (type == TYPE_F32) {
        float single;
        memcpy(&single, address, sizeof single);
        return (Scalar){.f = single};
    }
    Scalar bits = {0};
    memcpy(&bits, address, (size_t)TYPES[type].bytes);
    if (!scalar_type_is_float(type))
        return scalar_from_int(type, bits.i);
    return type == TYPE_F64 ? bits : (Scalar){.f = half_decode(&TYPES[type], (unsigned)bits.u)};
}

void scalar_store(ScalarType type, void *address, Scalar value)
{
    if (type == TYPE_F32) {
        float single = (float)value.f;
        memcpy(address, &single, sizeof single);
        return;
    }
    if (type == TYPE_F16 || type == TYPE_BF16)
        value.u = half_encode(&TYPES[type], value.f);
    memcpy(address, &value, (size_t)TYPES[type].bytes);
}

/* Text */

/* Makes this thread read and write numbers as C does, until locale_leave. */
static locale_t locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void locale_leave(locale_t previous)
{
    freelocale(uselocale(previous));
}

static const char *format_float(Arena *arena, ScalarType type, double value)
{
    char text[32];
    locale_t previous = locale_enter();
    int decimals = 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, value);
        if (decimals == DBL_DECIMAL_DIG - 1 ||
            scalar_from_double(type, strtod(text, NULL)).f == value)
            break;
    }
    /* People read 1200 more easily than 1.2e+03. */
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < DBL_DIG)
        snprintf(text, sizeof text, "%.*f", decimals > exponent ? decimals - exponent : 0, value);
    locale_leave(previous);
    return arena_string(arena, text, strlen(text));
}

const char *scalar_format(Arena *arena, ScalarType type, Scalar value)
{
    switch (TYPES[type].class) {
    case CLASS_BOOL:
        return value.i ? "true" : "false";
    case CLASS_SIGNED:
        return arena_format(arena, "%lld", (long long)value.i);
    case CLASS_UNSIGNED:
        return arena_format(arena, "%llu", (unsigned long long)value.u);
    default:
        if (isnan(value.f))
            return "nan";
        if (isinf(value.f))
            return value.f < 0 ? "-inf" : "inf";
        return format_float(arena, type, value.f);
    }
}

/* Through a double, as a literal in a program is. */
static bool parse_float(ScalarType type, const char *text, Scalar *value)
{
    char *end;
    locale_t previous = locale_enter();
    errno = 0;
    double number = strtod(text, &end);
    bool means_infinity = isinf(number) && errno != ERANGE, spaced = isspace((unsigned char)*text);
    locale_leave(previous);
    Scalar rounded = scalar_from_double(type, number);
    if (spaced || end == text || *end || (isinf(rounded.f) && !means_infinity))
        return false;
    *value = rounded;
    return true;
}

static bool parse_integer(ScalarType type, const char *text, Scalar *value)
{
    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    if (!isdigit((unsigned char)*digits))
        return false;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, digits[1] == 'x' || digits[1] == 'X' ? 16 : 10);
    if (*end || errno || magnitude > (negative ? -scalar_lowest(type).u : scalar_highest(type).u))
        return false;
    value->u = negative ? -magnitude : magnitude;
    return true;
}

bool scalar_parse(ScalarType type, const char *text, Scalar *value)
{
    if (type == TYPE_BOOL && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)) {
        value->i = *text == 't';
        return true;
    }
    return scalar_type_is_float(type) ? parse_float(type, text, value)
                                      : parse_integer(type, text, value);
}
