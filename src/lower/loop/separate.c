/* Gives each loop over tiles two versions: the interior, rewritten under the conditions of
 * interior.h, and the general one, which is right everywhere. That is unrolled only in a small
 * kernel or on a GPU, and is cut only to keep the last, masked step of a reduction apart. */
#include "affine/hull.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "lower/loop/interior.h"
#include "lower/passes.h"

typedef struct {
    Simplifier simplifier;
    bool general;       /* inside a general version */
    bool unrolls_edges; /* their constant loops */
    bool is_gpu;
} Separator;

/* A loop, and how it is to be cut. */
typedef struct {
    Separator *separator;
    Builder *builder;
    const Op *loop;
    const Facts *inside, *assumed; /* in the general version, and in the interior */
    Hull range;                    /* of the counter in the interior */
    Value *allowed;                /* whether the conditions that it does not use hold */
    int64_t trips;                 /* if it is unrolled instead, else 0 */
} LoopCut;

static Value **splice_version(const LoopCut *cut, bool interior)
{
    Separator *separator = cut->separator;
    bool was_general = separator->general;
    separator->general |= !interior;
    simplifier_enter(&separator->simplifier, cut->loop->regions[0],
                     interior ? cut->assumed : cut->inside);
    Value **yielded = rewriter_splice(separator->simplifier.rewriter, cut->loop->regions[0]);
    separator->general = was_general;
    cut->builder->span = cut->loop->span;
    return yielded;
}

static Value **emit_version(const LoopCut *cut, bool interior, Value *start, Value *end,
                            Value *const *initial)
{
    Rewriter *rewriter = cut->separator->simplifier.rewriter;
    Values arguments = cut->loop->regions[0]->arguments;
    OpenLoop loop = loop_open(cut->builder, NULL, start, end, cut->loop->result_count, initial);
    bool is_fixed = value_constant(start, &(Scalar){0}) && value_constant(end, &(Scalar){0});
    loop.unroll =
        (interior && !cut->separator->general) || (is_fixed && cut->separator->unrolls_edges)
            ? op_int(cut->loop, "unroll", 0)
            : 0;
    loop.unroll = cut->trips ? cut->trips : loop.unroll;
    EACH (argument, arguments)
        rewriter_map(rewriter, argument, argument_at ? loop.carried[argument_at - 1] : loop.index);
    return loop_close(cut->builder, &loop, splice_version(cut, interior));
}

/* Adds a condition that can be tested here to `allowed`. */
static void require(LoopCut *cut, const Index *condition)
{
    Simplifier *simplifier = &cut->separator->simplifier;
    Builder *builder = cut->builder;
    Value *value = simplifier_emit(simplifier, condition, 0);
    Value *holds = tile_binary(builder, OPERATION_LE, tiny_index(builder, 0), value);
    cut->allowed = tile_binary(builder, OPERATION_AND, cut->allowed, holds);
    cut->assumed = facts_assume(simplifier->affine, cut->assumed,
                                index_constant(simplifier->affine, 0), condition);
}

/* Narrows the counter's range to where the condition holds, as far as that can be worked out. */
static void solve(LoopCut *cut, const Facts *outside, const Index *counter, const Index *condition)
{
    Affine *affine = cut->separator->simplifier.affine;
    if (!index_uses(condition, counter)) {
        require(cut, condition);
        return;
    }
    for (int i = 0; i < condition->count; i++) {
        Term term = condition->terms[i];
        if (term_is_lesser_of_sides(term) && atom_uses(term.atom, counter) &&
            facts_allow_sides(affine, cut->inside, term)) {
            /* Each side is solved, or given up, on its own. */
            solve(cut, outside, counter, index_replace_term(affine, condition, i, term.atom->a));
            solve(cut, outside, counter, index_replace_term(affine, condition, i, term.atom->b));
            return;
        }
    }
    for (int i = 0; i < condition->count; i++) {
        /* Either side is enough, and the one that moves with the counter is the usual one. */
        Term term = condition->terms[i];
        if ((term.atom->kind == ATOM_MIN || term.atom->kind == ATOM_MAX) &&
            atom_uses(term.atom, counter) && facts_allow_sides(affine, cut->inside, term)) {
            const Index *side = index_uses(term.atom->a, counter) ? term.atom->a : term.atom->b;
            solve(cut, outside, counter, index_replace_term(affine, condition, i, side));
            return;
        }
    }
    if (index_solve(affine, outside, condition, counter, &cut->range))
        cut->assumed = facts_assume(affine, cut->assumed, index_constant(affine, 0), condition);
}

static Value **emit_either(const LoopCut *cut, Value *const *operands)
{
    Builder *builder = cut->builder;
    Region *versions[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        versions[i] = loop_yield(builder, cut->loop->result_count,
                                 emit_version(cut, i == 0, operands[0], operands[1], operands + 2));
    }
    return loop_if(builder, cut->allowed, versions[0], versions[1]);
}

/* Its range is empty unless it is allowed, but the test tells later passes what it may assume. */
static Value **emit_interior(const LoopCut *cut, Value *from, Value *to, Value **initial)
{
    Builder *builder = cut->builder;
    int count = cut->loop->result_count;
    if (value_constant(cut->allowed, &(Scalar){0}))
        return emit_version(cut, true, from, to, initial);
    builder_enter(builder);
    Region *then = loop_yield(builder, count, emit_version(cut, true, from, to, initial));
    builder_enter(builder);
    return loop_if(builder, cut->allowed, then, loop_yield(builder, count, initial));
}

/* The general version serves both edges, by running twice with the interior after the first. */
static Value **emit_with_edges(const LoopCut *cut, Value *const *operands, Value *from, Value *to)
{
    Builder *builder = cut->builder;
    Value *start = operands[0], *end = operands[1];
    Value *two = tiny_index(builder, 2);
    OpenLoop edges = loop_open(builder, "edge", tiny_index(builder, 0), two,
                               cut->loop->result_count, operands + 2);
    Value *first = tile_binary(builder, OPERATION_EQ, edges.index, tiny_index(builder, 0));
    /* The min and max change nothing, but tell later passes the counter's range. */
    Value *edge_start =
        tile_binary(builder, OPERATION_MAX, start, tile_select(builder, first, start, to));
    Value *edge_end =
        tile_binary(builder, OPERATION_MIN, end, tile_select(builder, first, from, end));
    Value **carried = emit_version(cut, false, edge_start, edge_end, edges.carried);
    Value *interior_end = tile_select(builder, first, to, from);
    return loop_close(builder, &edges, emit_interior(cut, from, interior_end, carried));
}

static Value **cut_serial(LoopCut *cut, const Facts *outside, Indexes conditions)
{
    Simplifier *simplifier = &cut->separator->simplifier;
    Affine *affine = simplifier->affine;
    Builder *builder = cut->builder;
    const Op *loop = cut->loop;
    const Index *start = forms_index(simplifier->forms, loop->operands[0]),
                *end = forms_index(simplifier->forms, loop->operands[1]);
    Hull all = {facts_simplify(affine, outside, start),
                facts_simplify(affine, outside, index_offset(affine, end, -1))};
    cut->range = all;
    EACH (condition, conditions)
        solve(cut, outside, forms_index(simplifier->forms, loop->regions[0]->arguments.items[0]),
              condition);

    Value **operands = rewriter_operands(simplifier->rewriter, loop);
    if (cut->assumed == cut->inside)
        return emit_version(cut, true, operands[0], operands[1], operands + 2);
    if (cut->range.least == all.least && cut->range.most == all.most)
        return emit_either(cut, operands);
    Value *from = simplifier_emit(simplifier, cut->range.least, 0);
    Value *to = simplifier_emit(simplifier, index_offset(affine, cut->range.most, 1), 0);
    to = tile_binary(builder, OPERATION_MAX, from, tile_select(builder, cut->allowed, to, from));
    if (cut->range.least != all.least)
        return emit_with_edges(cut, operands, from, to);
    return emit_version(cut, false, to, operands[1], emit_interior(cut, from, to, operands + 2));
}

/* Tasks are not run in order, so each one tests where it is. */
static void cut_parallel(LoopCut *cut, Indexes conditions)
{
    Rewriter *rewriter = cut->separator->simplifier.rewriter;
    Builder *builder = cut->builder;
    const Op *loop = cut->loop;
    builder_enter(builder);
    EACH (argument, loop->regions[0]->arguments)
        rewriter_map(rewriter, argument, builder_argument(builder, argument->type, NULL));
    EACH (condition, conditions)
        require(cut, condition);
    Region *versions[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        versions[i] = loop_yield(builder, 0, splice_version(cut, i == 0));
    }
    loop_if(builder, cut->allowed, versions[0], versions[1]);
    loop_parallel(builder, loop->operand_count, rewriter_operands(rewriter, loop),
                  loop_yield(builder, 0, NULL), op_int(loop, "resident", 0));
}

/* How many trips a small loop has, if they are so few that all are edges; else 0. Unrolled, each
 * has masks that are known. */
static int64_t count_only_edges(const Op *loop)
{
    enum { MOST_TRIPS = 3, MOST_OPS = 120 };
    Scalar start, end;
    if (loop->def != LOOP(accumulate) || !value_constant(loop->operands[0], &start) ||
        !value_constant(loop->operands[1], &end) || start.i || end.i < 2 || end.i > MOST_TRIPS ||
        region_count_nested(loop->regions[0]))
        return 0;
    return end.i * region_count_ops(loop->regions[0]) <= MOST_OPS ? end.i : 0;
}

static bool separate_loop(Separator *separator, const Op *loop)
{
    Simplifier *simplifier = &separator->simplifier;
    Rewriter *rewriter = simplifier->rewriter;
    const Facts *outside = simplifier_facts(simplifier, loop->parent);
    Indexes conditions = (separator->general ? full_step_conditions
                                             : interior_conditions)(simplifier, loop, outside);
    if (!separator->general && !separator->is_gpu && loop->def == LOOP(accumulate))
        add_whole_unrolling(simplifier, loop, outside, &conditions);
    bool rolls_up = separator->general && op_attribute(loop, "unroll");
    if (!conditions.count && !rolls_up)
        return false;
    const Facts *inside = forms_inside(simplifier->forms, outside, loop->regions[0]);
    LoopCut cut = {separator, rewriter->builder,
                   loop,      inside,
                   inside,    .allowed = tiny_bool(rewriter->builder, true)};
    if (loop->def == LOOP(parallel)) {
        cut_parallel(&cut, conditions);
        return true;
    }
    Value **operands = rewriter_operands(rewriter, loop);
    cut.trips = conditions.count && !separator->is_gpu ? count_only_edges(loop) : 0;
    Value **results = cut.trips ? emit_version(&cut, false, operands[0], operands[1], operands + 2)
                                : cut_serial(&cut, outside, conditions);
    rewriter_map_results(rewriter, loop, results);
    return true;
}

static bool separate_hook(Rewriter *rewriter, const Op *op)
{
    Separator *separator = rewriter->pass;
    bool is_loop = op->def == LOOP(accumulate) || op->def == LOOP(parallel);
    if (!is_loop || loop_may_break(op) || !separate_loop(separator, op))
        simplifier_op(&separator->simplifier, op);
    return true;
}

static int64_t count_unrolled_ops(const Region *region)
{
    int64_t count = 0;
    EACH (op, region->ops) {
        count++;
        for (int i = 0; i < op->def->regions; i++)
            count += count_unrolled_ops(op->regions[i]) * op_int(op, "unroll", 1);
    }
    return int_min(count, INT32_MAX);
}

/* Edges are much of a short row, and unrolled, a stencil's taps share their masks. A large kernel
 * cannot spare the time to compile them, but a GPU's threads loop over their vectors instead. */
Kernel *pass_separate(const Kernel *kernel, const Target *target)
{
    enum { SMALL_KERNEL = 700 };
    Separator separator = {.unrolls_edges =
                               target->gpu || count_unrolled_ops(kernel->body) <= SMALL_KERNEL,
                           .is_gpu = target->gpu};
    simplifier_start(&separator.simplifier, kernel, separate_hook, &separator);
    return rewriter_run(separator.simplifier.rewriter);
}
