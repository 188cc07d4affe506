/* Gives each loop over tiles two versions: the interior, rewritten under the conditions of
 * interior.h, and the general one, which is right everywhere. That is never unrolled, and is cut
 * only to keep the last, masked step of a reduction apart. */
#include "affine/hull.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "lower/loop/interior.h"
#include "lower/passes.h"

typedef struct {
    Simplifier simplifier;
    bool general; /* inside a general version */
} Separation;

/* A loop, and how it is to be cut. */
typedef struct {
    Separation *separation;
    Builder *builder;
    const Op *loop;
    const Facts *inside, *assumed; /* in the general version, and in the interior */
    Hull range;                    /* of the counter in the interior */
    Value *allowed;                /* whether the conditions that it does not use hold */
} Cutting;

static Value **splice_version(const Cutting *cutting, bool interior)
{
    Separation *separation = cutting->separation;
    bool was_general = separation->general;
    separation->general |= !interior;
    simplifier_enter(&separation->simplifier, cutting->loop->regions[0],
                     interior ? cutting->assumed : cutting->inside);
    Value **yielded = rewriter_splice(separation->simplifier.rewriter, cutting->loop->regions[0]);
    separation->general = was_general;
    cutting->builder->span = cutting->loop->span;
    return yielded;
}

static Value **emit_version(const Cutting *cutting, bool interior, Value *start, Value *end,
                            Value *const *initial)
{
    Rewriter *rewriter = cutting->separation->simplifier.rewriter;
    Values arguments = cutting->loop->regions[0]->arguments;
    OpenLoop loop =
        loop_open(cutting->builder, NULL, start, end, cutting->loop->result_count, initial);
    loop.unroll =
        interior && !cutting->separation->general ? op_int(cutting->loop, "unroll", 0) : 0;
    EACH (argument, arguments)
        rewriter_map(rewriter, argument, argument_at ? loop.carried[argument_at - 1] : loop.index);
    return loop_close(cutting->builder, &loop, splice_version(cutting, interior));
}

/* Adds a condition that can be tested here to `allowed`. */
static void require(Cutting *cutting, const Index *condition)
{
    Simplifier *simplifier = &cutting->separation->simplifier;
    Builder *builder = cutting->builder;
    Value *value = simplifier_emit(simplifier, condition, 0);
    Value *holds = tile_binary(builder, OPERATION_LE, tiny_index(builder, 0), value);
    cutting->allowed = tile_binary(builder, OPERATION_AND, cutting->allowed, holds);
    cutting->assumed = facts_assume(simplifier->affine, cutting->assumed,
                                    index_constant(simplifier->affine, 0), condition);
}

/* Narrows the counter's range to where the condition holds, as far as that can be worked out. */
static void solve(Cutting *cutting, const Facts *outside, const Index *counter,
                  const Index *condition)
{
    Affine *affine = cutting->separation->simplifier.affine;
    if (!index_uses(condition, counter)) {
        require(cutting, condition);
        return;
    }
    for (int i = 0; i < condition->count; i++) {
        Term term = condition->terms[i];
        if (term_is_lesser_of_sides(term) && atom_uses(term.atom, counter)) {
            /* Each side is solved, or given up, on its own. */
            solve(cutting, outside, counter,
                  index_replace_term(affine, condition, i, term.atom->a));
            solve(cutting, outside, counter,
                  index_replace_term(affine, condition, i, term.atom->b));
            return;
        }
    }
    for (int i = 0; i < condition->count; i++) {
        /* Either side is enough, and the one that moves with the counter is the usual one. */
        Term term = condition->terms[i];
        if ((term.atom->kind == ATOM_MIN || term.atom->kind == ATOM_MAX) &&
            atom_uses(term.atom, counter)) {
            const Index *side = index_uses(term.atom->a, counter) ? term.atom->a : term.atom->b;
            solve(cutting, outside, counter, index_replace_term(affine, condition, i, side));
            return;
        }
    }
    if (index_solve(affine, outside, condition, counter, &cutting->range))
        cutting->assumed =
            facts_assume(affine, cutting->assumed, index_constant(affine, 0), condition);
}

static Value **emit_either(const Cutting *cutting, Value *const *operands)
{
    Builder *builder = cutting->builder;
    Region *versions[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        versions[i] =
            loop_yield(builder, cutting->loop->result_count,
                       emit_version(cutting, i == 0, operands[0], operands[1], operands + 2));
    }
    return loop_if(builder, cutting->allowed, versions[0], versions[1]);
}

/* Its range is empty unless it is allowed, but the test tells later passes what it may assume. */
static Value **emit_interior(const Cutting *cutting, Value *from, Value *to, Value **initial)
{
    Builder *builder = cutting->builder;
    int count = cutting->loop->result_count;
    if (value_constant(cutting->allowed, &(Scalar){0}))
        return emit_version(cutting, true, from, to, initial);
    builder_enter(builder);
    Region *then = loop_yield(builder, count, emit_version(cutting, true, from, to, initial));
    builder_enter(builder);
    return loop_if(builder, cutting->allowed, then, loop_yield(builder, count, initial));
}

/* The general version serves both edges, by running twice with the interior after the first. */
static Value **emit_with_edges(const Cutting *cutting, Value *const *operands, Value *from,
                               Value *to)
{
    Builder *builder = cutting->builder;
    Value *start = operands[0], *end = operands[1];
    Value *two = tiny_index(builder, 2);
    OpenLoop edges = loop_open(builder, "edge", tiny_index(builder, 0), two,
                               cutting->loop->result_count, operands + 2);
    Value *first = tile_binary(builder, OPERATION_EQ, edges.index, tiny_index(builder, 0));
    /* The min and max change nothing, but tell later passes the counter's range. */
    Value *edge_start =
        tile_binary(builder, OPERATION_MAX, start, tile_select(builder, first, start, to));
    Value *edge_end =
        tile_binary(builder, OPERATION_MIN, end, tile_select(builder, first, from, end));
    Value **carried = emit_version(cutting, false, edge_start, edge_end, edges.carried);
    Value *interior_end = tile_select(builder, first, to, from);
    return loop_close(builder, &edges, emit_interior(cutting, from, interior_end, carried));
}

static Value **cut_serial(Cutting *cutting, const Facts *outside, Indexes conditions)
{
    Simplifier *simplifier = &cutting->separation->simplifier;
    Affine *affine = simplifier->affine;
    Builder *builder = cutting->builder;
    const Op *loop = cutting->loop;
    const Index *start = forms_index(simplifier->forms, loop->operands[0]),
                *end = forms_index(simplifier->forms, loop->operands[1]);
    Hull all = {facts_simplify(affine, outside, start),
                facts_simplify(affine, outside, index_offset(affine, end, -1))};
    cutting->range = all;
    EACH (condition, conditions)
        solve(cutting, outside,
              forms_index(simplifier->forms, loop->regions[0]->arguments.items[0]), condition);

    Value **operands = rewriter_operands(simplifier->rewriter, loop);
    if (cutting->assumed == cutting->inside)
        return emit_version(cutting, true, operands[0], operands[1], operands + 2);
    if (cutting->range.least == all.least && cutting->range.most == all.most)
        return emit_either(cutting, operands);
    Value *from = simplifier_emit(simplifier, cutting->range.least, 0);
    Value *to = simplifier_emit(simplifier, index_offset(affine, cutting->range.most, 1), 0);
    to =
        tile_binary(builder, OPERATION_MAX, from, tile_select(builder, cutting->allowed, to, from));
    if (cutting->range.least != all.least)
        return emit_with_edges(cutting, operands, from, to);
    return emit_version(cutting, false, to, operands[1],
                        emit_interior(cutting, from, to, operands + 2));
}

/* Tasks are not run in order, so each one tests where it is. */
static void cut_parallel(Cutting *cutting, Indexes conditions)
{
    Rewriter *rewriter = cutting->separation->simplifier.rewriter;
    Builder *builder = cutting->builder;
    const Op *loop = cutting->loop;
    builder_enter(builder);
    EACH (argument, loop->regions[0]->arguments)
        rewriter_map(rewriter, argument, builder_argument(builder, argument->type, NULL));
    EACH (condition, conditions)
        require(cutting, condition);
    Region *versions[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        versions[i] = loop_yield(builder, 0, splice_version(cutting, i == 0));
    }
    loop_if(builder, cutting->allowed, versions[0], versions[1]);
    loop_parallel(builder, loop->operand_count, rewriter_operands(rewriter, loop),
                  loop_yield(builder, 0, NULL));
}

static bool separate_loop(Separation *separation, const Op *loop)
{
    Simplifier *simplifier = &separation->simplifier;
    Rewriter *rewriter = simplifier->rewriter;
    const Facts *outside = simplifier_facts(simplifier, loop->parent);
    Indexes conditions = (separation->general ? full_step_conditions
                                              : interior_conditions)(simplifier, loop, outside);
    bool rolls_up = separation->general && op_attribute(loop, "unroll");
    if (!conditions.count && !rolls_up)
        return false;
    const Facts *inside = forms_inside(simplifier->forms, outside, loop->regions[0]);
    Cutting cutting = {separation, rewriter->builder,
                       loop,       inside,
                       inside,     .allowed = tiny_bool(rewriter->builder, true)};
    if (loop->def == LOOP(parallel)) {
        cut_parallel(&cutting, conditions);
        return true;
    }
    Value **results = cut_serial(&cutting, outside, conditions);
    rewriter_map_results(rewriter, loop, results);
    return true;
}

static bool separate_hook(Rewriter *rewriter, const Op *op)
{
    Separation *separation = rewriter->pass;
    bool is_loop = op->def == LOOP(accumulate) || op->def == LOOP(parallel);
    if (!is_loop || !separate_loop(separation, op))
        simplifier_op(&separation->simplifier, op);
    return true;
}

Kernel *pass_separate(const Kernel *kernel, const Target *target)
{
    (void)target;
    Separation separation = {0};
    simplifier_start(&separation.simplifier, kernel, separate_hook, &separation);
    return rewriter_run(separation.simplifier.rewriter);
}
