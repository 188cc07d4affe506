/* A scan with lanes along its step. The lanes are scanned by doubling, as if nothing came before
 * them, and then joined to the element before the first. Affine steps join as pairs: (a, b) and
 * then (c, d) is (c * a, c * b + d). */
#include "lower/tile/emitter.h"

/* Each lane's value from so many steps earlier, or `fill`. */
static Value *earlier_lanes(Builder *builder, const Scan *scan, Value *value, int64_t steps,
                            Value *fill)
{
    const Type *type = value->type;
    fill = tile_expand(builder, fill, type);
    return scan->step->reverse
               ? tile_slice(builder, value, fill, steps, type)
               : tile_slice(builder, fill, value, type->shape[type->rank - 1] - steps, type);
}

static Value *take_step(Builder *builder, const Scan *scan, Value *prior, Value *factor,
                        Value *term)
{
    return tile_binary(builder, scan->operation,
                       factor ? tile_binary(builder, OPERATION_MUL, factor, prior) : prior, term);
}

/* The lanes beyond a ragged tile's end would come first in a reverse scan. */
static Value *emit_lanes(const Tile *tile, const Expr *expr, Value *fill, const Type *type)
{
    Builder *builder = tile->point.emitter->builder;
    Value *value = emit_expr(&tile->point, expr);
    if (tile->work->lanes->reverse)
        value = tile_select(builder, tile->point.tail, value, fill);
    return tile_expand(builder, value, type);
}

/* What the tile's first step reads back. */
static Value *emit_prior(const Tile *tile, const Scan *scan)
{
    TileEmitter *emitter = tile->point.emitter;
    ExprPool *pool = emitter->bounds->algorithm->pool;
    Point first = point_create(emitter);
    EACH (extent, tile->work->extents) {
        const Index *start = extent.variable->reverse
                                 ? index_offset(emitter->bounds->affine, extent.interval.end, -1)
                                 : extent.interval.start;
        point_bind(&first, extent.variable,
                   extent.variable == scan->step
                       ? emit_index(emitter, start)
                       : emit_expr(&tile->point, expr_variable(pool, extent.variable)));
    }
    return emit_expr(&first, scan->prior);
}

Value *emit_scan(const Tile *tile, const Type *type)
{
    Builder *builder = tile->point.emitter->builder;
    const Scan *scan = tile->work->scan;
    Value *neutral = emit_constant(builder, type->element, scan->neutral);
    Value *one = scan->factor ? emit_constant(builder, type->element,
                                              combine_neutral(COMBINE_PROD, type->element))
                              : NULL;
    Value *term = emit_lanes(tile, scan->term, neutral, type);
    Value *factor = one ? emit_lanes(tile, scan->factor, one, type) : NULL;
    for (int64_t steps = 1; steps < type->shape[type->rank - 1]; steps *= 2) {
        term = take_step(builder, scan, earlier_lanes(builder, scan, term, steps, neutral), factor,
                         term);
        if (factor)
            factor = tile_binary(builder, OPERATION_MUL, factor,
                                 earlier_lanes(builder, scan, factor, steps, one));
    }
    return take_step(builder, scan, emit_prior(tile, scan), factor, term);
}
