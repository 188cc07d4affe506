/* Which arrays to compute again at each read, in place of storing them. */
#include "auto/choices.h"

#include <math.h>

/* In operations. A read of a stored array counts as one. */
static const double STORE_COST = 3, GPU_STORE_COST = 30, PADDED_READ_COST = 1.5;
enum { MOST_INLINED_STEPS = 16, MOST_BULK = 300 };

/* What one element costs; infinite if the array is better left a definition of its own. */
static double inlined_cost(const Member *member)
{
    if (member->is_fixed || member->recipes.count != 1 || member->array->group->arrays.count > 1)
        return INFINITY;
    const Recipe *recipe = member->recipes.items[0];
    double steps = recipe_volume(recipe, recipe_steps(recipe)), cost = recipe->operations;
    EACH (axis, recipe->axes)
        if (axis.dimension < 0 && (!axis.constant || steps > MOST_INLINED_STEPS))
            return INFINITY;
    EACH (read, recipe->reads)
        cost += read.times * (read.array->pad == PAD_NONE ? 1 : PADDED_READ_COST);
    return steps * cost > MOST_BULK ? INFINITY : steps * cost;
}

/* How often a definition makes the read in all. The channels and rows of a tile share some. */
static double read_count(const Recipe *recipe, const Access *read)
{
    Axes shared = recipe_channels(recipe) & ~read->axes;
    double count = read->times * recipe_volume(recipe, recipe_axes(recipe) & ~shared);
    if (recipe->tiling.pattern != PATTERN_STENCIL)
        return count;
    double taps = stencil_taps(recipe, read->member, recipe->tiling.rows);
    /* A tall tile computes its border again, but so in part would a task that stored the array. */
    double each = recipe_volume(recipe, recipe_steps(recipe) | recipe_channels(recipe));
    double bulk = each * recipe->operations + fmax(each, taps) * inlined_cost(read->member);
    bool tall =
        suits_tall_tile(recipe, taps, bulk) && recipe_rereads(read->member->recipes.items[0]);
    double rows = tall ? 2 * TALL_ROWS : STENCIL_ROWS;
    return count * (rows + taps - 1) / (rows * taps);
}

/* What an array's readers would make of its definition. */
typedef struct {
    double reads;  /* as the kernel runs */
    double copies; /* in their text */
    double bulk;   /* the operations in the largest of them, with all else that it takes in */
} Usage;

static int reads_of(const Member *reader, const Member *member)
{
    int count = 0;
    EACH (recipe, reader->recipes)
        EACH (read, recipe->reads)
            count += read.member == member;
    return count;
}

/* How many of its reads its readers seem to make already, for themselves. */
static int free_reads(const Member *member)
{
    int count = 0;
    EACH (recipe, member->recipes)
        EACH (read, recipe->reads) {
            bool is_free = reads_of(member, read.member) == 1 && member->readers.count == 1;
            count += is_free && reads_of(member->readers.items[0], read.member) >=
                                    reads_of(member->readers.items[0], member);
        }
    return count;
}

static bool is_worth_inlining(const Survey *survey, const Member *member, Usage usage)
{
    double uses = usage.reads / member_volume(member), cost = inlined_cost(member);
    return uses > 0 && usage.bulk + usage.copies * cost <= MOST_BULK &&
           (uses - 1) * (cost - free_reads(member)) <=
               (survey->target->gpu ? GPU_STORE_COST : STORE_COST) + uses;
}

/* Tells an array's producers how it uses them. */
static void pass_on_usage(Usage *usages, const Member *member, bool inlined)
{
    Usage own = usages[member->index];
    EACH (recipe, member->recipes) {
        Usage each = {1, 1, recipe->operations / fmax(recipe->inner_steps / LONG_EXTENT, 1)};
        if (inlined)
            each = (Usage){own.reads / member_volume(member), own.copies,
                           own.bulk + own.copies * inlined_cost(member)};
        EACH (read, recipe->reads) {
            Usage *usage = &usages[read.member->index];
            usage->reads += each.reads * read_count(recipe, &read);
            usage->copies += each.copies * fmin(read.times, LONG_EXTENT);
            usage->bulk = fmax(usage->bulk, each.bulk);
        }
    }
}

bool write_inlining(Writer *writer, const Survey *survey)
{
    int count = survey->members.count;
    Usage *usages = NEW_ARRAY(survey->arena, Usage, count);
    bool *chosen = NEW_ARRAY(survey->arena, bool, count);
    for (int at = count - 1; at >= 0; at--) {
        chosen[at] = is_worth_inlining(survey, survey->members.items[at], usages[at]);
        pass_on_usage(usages, survey->members.items[at], chosen[at]);
    }

    Members inlined = {0};
    EACH (member, survey->members)
        if (chosen[member_at])
            VEC_PUSH(survey->arena, inlined, member);
    if (inlined.count && !writer->lines.count)
        writer_comment(writer, "Cheaper to compute at each read than to store.");
    if (inlined.count)
        writer_line(writer, "inline %s", members_text(survey->arena, inlined));
    return inlined.count;
}

/* Such a reader needs all of the array at hand, and would keep it out of its other readers' loops.
 */
static bool picks_few(const Member *reader, const Member *member)
{
    double reads = 0;
    bool wild = false;
    EACH (recipe, reader->recipes)
        EACH (read, recipe->reads) {
            if (read.member != member)
                continue;
            reads += read_count(recipe, &read);
            wild |= access_is_wild(&read);
        }
    return wild && reads <= member_volume(member) / 2;
}

/* A clone would hold its producers in place instead, which is a gain only if they are smaller. */
static bool is_worth_cloning(const Survey *survey, const Member *member)
{
    if (member->readers.count < 2 || inlined_cost(member) == INFINITY ||
        member_bytes(member) < survey->target->l2_bytes)
        return false;
    EACH (read, member->recipes.items[0]->reads)
        if (!read.member->is_fixed && member_volume(read.member) > member_volume(member) / 2)
            return false;
    return true;
}

bool write_clones(Writer *writer, const Survey *survey)
{
    bool wrote = false;
    EACH (member, survey->members) {
        if (!is_worth_cloning(survey, member))
            continue;
        EACH (reader, member->readers) {
            if (!picks_few(reader, member))
                continue;
            const char *name = member->array->name;
            const char *clone = writer_name(writer, name, "again", false);
            writer_comment(writer, "%s picks few elements of %s, so it computes its own.",
                           reader->array->name, name);
            writer_line(writer, "%s = clone %s for %s", clone, name, reader->array->name);
            writer_line(writer, "inline %s", clone);
            wrote = true;
            break;
        }
    }
    return wrote;
}
