#include "cli/files/axes.h"

#include "cli/files/formats.h"

#include <regex.h>

typedef enum {
    AXIS_UNKNOWN,
    AXIS_C,     /* channels, unless something says more: `C` may be columns */
    AXIS_SMALL, /* a constant that a picture's channels could be */
    AXIS_CHANNELS,
    AXIS_LARGE, /* any other constant */
    AXIS_HEIGHT,
    AXIS_WIDTH
} AxisKind;

/* C, C2, IC, Cout, in_c and so on. */
#define INITIAL(letter) "(^|_)(n|i|o|in|out)?" letter "(i|o|in|out)?[0-9]*($|_)"

static AxisKind kind_of_name(const char *name)
{
    static const struct {
        const char *pattern;
        AxisKind kind;
    } names[] = {
        {"chann?(el|[sl]?$)|planes|bands|colou?rs|components|" INITIAL("ch"), AXIS_CHANNELS},
        {"height|rows|" INITIAL("h"), AXIS_HEIGHT},
        {"width|cols|columns|" INITIAL("w"), AXIS_WIDTH},
        {INITIAL("c"), AXIS_C},
    };
    AxisKind kind = AXIS_UNKNOWN;
    for (int i = 0; kind == AXIS_UNKNOWN && i < COUNT_OF(names); i++) {
        regex_t regex;
        if (regcomp(&regex, names[i].pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
            continue;
        if (regexec(&regex, name, 0, NULL, 0) == 0)
            kind = names[i].kind;
        regfree(&regex);
    }
    return kind;
}

/* An expression, such as `H - 2 * radius`, is of the kind that its names agree on. */
static AxisKind kind_of_extent(Arena *arena, const Expr *extent)
{
    if (extent->kind == EXPR_CONSTANT)
        return extent->constant.i <= MAX_IMAGE_CHANNELS ? AXIS_SMALL : AXIS_LARGE;
    Exprs parts = {0};
    expr_collect(extent, &(Map){.arena = arena}, &parts);
    AxisKind agreed = AXIS_UNKNOWN;
    EACH (part, parts) {
        AxisKind kind =
            part->kind == EXPR_VARIABLE ? kind_of_name(part->variable->name) : AXIS_UNKNOWN;
        if (kind != AXIS_UNKNOWN && agreed != AXIS_UNKNOWN && kind != agreed)
            return AXIS_UNKNOWN;
        agreed = kind == AXIS_UNKNOWN ? agreed : kind;
    }
    return agreed;
}

/* How strongly an axis at one end claims the channels. `in_order` says that the middle axis is
 * named as it would then be. */
static int channel_score(AxisKind kind, bool in_order)
{
    static const int scores[] = {[AXIS_C] = 1, [AXIS_SMALL] = 2, [AXIS_CHANNELS] = 5};
    return kind < COUNT_OF(scores) ? scores[kind] + 2 * in_order : -1;
}

ChannelOrder axes_channel_order(Arena *arena, const Array *array)
{
    if (array->rank != IMAGE_RANK)
        return CHANNELS_LAST;
    AxisKind middle = kind_of_extent(arena, array->shape[1]);
    int first = channel_score(kind_of_extent(arena, array->shape[0]), middle == AXIS_HEIGHT);
    int last = channel_score(kind_of_extent(arena, array->shape[2]), middle == AXIS_WIDTH);
    if (middle == AXIS_CHANNELS || (first < 0 && last < 0 && channel_score(middle, false) >= 0))
        return CHANNELS_BETWEEN;
    return first > last ? CHANNELS_FIRST : CHANNELS_LAST;
}

bool axes_are_transposed(Arena *arena, const Array *array)
{
    int rows = axes_channel_order(arena, array) == CHANNELS_FIRST;
    return array->rank >= 2 && kind_of_extent(arena, array->shape[rows]) == AXIS_WIDTH &&
           kind_of_extent(arena, array->shape[rows + 1]) == AXIS_HEIGHT;
}
