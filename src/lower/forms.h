/* Between the IR's index values and canonical forms. IR arithmetic on `index` never wraps: where
 * the language's might, the tile stage does it in i64. */
#pragma once

#include "affine/facts.h"
#include "ir/builder.h"

/* In a buffer of at most this many elements, a gather's offsets take 32 bits. */
enum { SMALL_BUFFER = 1 << 28 };
/* The most that a gather loads for one lane. In a buffer of so many elements, any such load fits.
 */
enum { WIDEST_GATHER = 8 };

/* The forms of one kernel's values. */
typedef struct Forms Forms;

Forms *forms_create(const Kernel *kernel);
Affine *forms_affine(const Forms *forms);

/* The form of an index scalar or tile. It sees through index arithmetic, splats and broadcasts. An
 * iota is the symbol of its axis, and any other value is a symbol of its own. */
const Index *forms_index(Forms *forms, const Value *value);
/* The position along one axis of a tile of this extent. It is later than every other symbol. */
const Index *forms_axis(Forms *forms, int axis, int64_t extent);
/* The value that a symbol stands for; NULL for an axis, which is then given. */
const Value *forms_value(const Atom *symbol, int *axis);
/* Whether forms cannot see into the value, so that it is a symbol of its own. */
bool forms_is_opaque(Forms *forms, const Value *value);
/* Whether the form is the same all over a tile: it uses neither an axis nor a tile. */
bool forms_is_uniform(Forms *forms, const Index *index);

/* How far apart a buffer's neighbours are in each dimension. Also gives how many elements it spans.
 */
const Index **forms_strides(Forms *forms, const Value *buffer, const Index **span);

/* `facts`, and what is known inside a region of a loop or branch. */
const Facts *forms_inside(Forms *forms, const Facts *facts, const Region *region);
/* `facts`, and what is known after an op that may end the call. */
const Facts *forms_after(Forms *forms, const Facts *facts, const Op *op);

/* Gives the value, in the kernel being built, of a symbol or of a call at `argument`. */
typedef Value *AtomEmitter(void *context, const Atom *atom, Value *argument);
/* Builds a form's arithmetic, earliest symbols first so that sums share their outer parts. Symbols
 * may be scalars or tiles. */
Value *index_emit(Builder *builder, const Index *index, AtomEmitter *emit_atom, void *context);
/* The same, with no division for a remainder that the facts show to wrap at most once. */
Value *index_emit_knowing(Builder *builder, Affine *affine, const Facts *facts, const Index *index,
                          AtomEmitter *emit_atom, void *context);
