/* What the files of the tiny stage share.
 *
 * Lanes run along a tile's last axis, and its other axes are rows. A tile becomes pieces, one for
 * each row and chunk of lanes, which are made when a store or a yield asks for them. A piece is a
 * scalar if its whole row holds one value, and otherwise a vector.
 *
 * An interleaved tile's last two axes make one row, in which the last but one, its channels, turns
 * fastest. A piece can be asked for in either order. */
#pragma once

#include "affine/range.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "target/target.h"

enum {
    MAX_PIECE_LANES = 64,
    MAX_CHANNELS = 16,
    MAX_DOT_GROUP = 4, /* elements that a dot product takes for each lane */
    MAX_LANES = MAX_PIECE_LANES * MAX_DOT_GROUP
};

/* How a value of the source is to be split. */
typedef struct {
    int lanes;
    int interleaved_lanes; /* 0 unless its pieces are made in that order */
    bool free;  /* made of iotas and splats, so that each user may pick its own lane count */
    bool eager; /* split where it is defined, not on demand */
    const Value *source; /* an earlier tile that has the same elements, or NULL; */
    int64_t distance;    /* and how much further along its last axis */
} SplitPlan;

typedef VEC(const Op *) Loads;

typedef struct {
    Context *context;
    Arena *arena;
    const Target *target;
    Rewriter *rewriter;
    Builder *builder;
    Forms *forms;
    Affine *affine;
    const Facts *facts;     /* where the next op goes */
    const SplitPlan *plans; /* by the id of a source value */
    Map remembered;         /* see split_recall */
    Map piece_symbols;      /* a piece to its symbol, and that symbol's atom to the piece */
    Map variations, patterns, simplified, proofs, transfers, memories;
    Loads pending;      /* tile loads whose pieces may not all have been made */
    int64_t clock;      /* counts writes */
    int64_t last_fence; /* when any memory may last have been written */
} Splitter;

/* Where a piece lies. */
typedef struct {
    const Type *type;          /* of its tile; a scalar has one site */
    int64_t at[MAX_TYPE_RANK]; /* of its first lane */
    int axis;                  /* of its lanes: the last, except within a transpose */
    int lanes;
    bool interleaved; /* it is then at 0 among the channels, and counts them along the lanes */
} Site;

/* site.c */

/* The extent of the last axis; 1 for a scalar. */
int64_t type_width(const Type *type);
Site site_first(const Type *type, int lanes);
Site site_first_interleaved(const Type *type, int lanes);
/* How many lanes in turn are at one place along the last axis. */
int64_t site_channels(const Site *site);
/* Steps to the next piece in row-major order, or wraps round to the first and returns false. */
bool site_next(Site *site);
/* The same, keeping to one row, or to one chunk of lanes. */
bool site_next_chunk(Site *site);
bool site_next_row(Site *site);
/* The same site in a tile that repeats into this one. */
Site site_within(const Site *site, const Type *type);
/* Its first lane's number in row-major order. */
int64_t site_number(const Site *site);
/* Along the lanes: where the piece starts, how long its row is, and how many lanes are in that. */
int64_t site_start(const Site *site);
int64_t site_extent(const Site *site);
int site_live(const Site *site);

/* lanes.c */

const SplitPlan *split_plans_choose(const Kernel *kernel, Forms *forms, const Target *target);
/* The lane count of a store or scatter. */
int write_lanes(const Splitter *splitter, const Op *op);

/* realign.c */

/* Gives the plans their sources. */
void realign_taps(const Kernel *kernel, Forms *forms, const Target *target, SplitPlan *plans);
/* NULL unless the value's source has all of the piece. */
Value *piece_realigned(Splitter *splitter, const Value *value, const Site *site);

/* interleave.c */

bool type_can_interleave(const Type *type);
/* Whether the op can make its result in that order; NULL stands for a region's arguments. */
bool op_can_interleave(const Op *op);
/* The shuffles that it would save if its tiles were interleaved; negative if that takes more. */
int64_t interleaving_gain(Forms *forms, const Op *op);
/* A piece in another order than the value's own. */
Value *piece_rearranged(Splitter *splitter, const Value *value, const Site *site);

/* piece.c */

typedef enum { MEMO_PIECE, MEMO_MASK, MEMO_ATOM, MEMO_LOAD, MEMO_GATHER } MemoKind;

typedef struct {
    int64_t kind;
    const void *subjects[4];
    int64_t numbers[3];
} MemoKey;

/* What was remembered under the key in a region that is still open, or NULL. */
void *split_recall(const Splitter *splitter, const MemoKey *key);
void split_remember(Splitter *splitter, const MemoKey *key, void *thing);

/* The piece of a source value, which may be a scalar or a tile that repeats into the site's. */
Value *piece_get(Splitter *splitter, const Value *value, const Site *site);
/* The same, with a scalar splat unless the site has one lane. */
Value *piece_vector(Splitter *splitter, const Value *value, const Site *site);
void piece_set(Splitter *splitter, const Value *value, const Site *site, Value *piece);
Site piece_first(const Splitter *splitter, const Value *value);
/* Makes whichever of a tile's pieces are missing. */
void pieces_force(Splitter *splitter, const Value *value);

/* reduce.c and matmul.c */

Value *reduce_piece(Splitter *splitter, const Op *op, const Site *site);
Value *matmul_piece(Splitter *splitter, const Op *op, const Site *site);

/* build.c */

const Type *piece_type(const Splitter *splitter, ScalarType element, int lanes);
Value *build_zero(Splitter *splitter, const Type *type);
/* Splats a scalar, unless one lane is asked for. */
Value *build_spread(Splitter *splitter, Value *value, int lanes);
/* The language's arithmetic on any mix of scalars and vectors, which NULL pads to MAX_ARITY. */
Value *build_apply(Splitter *splitter, Operation operation, ScalarType element,
                   Value *const *operands);
Value *build_binary(Splitter *splitter, Operation operation, Value *a, Value *b);
Value *build_select(Splitter *splitter, Value *condition, Value *a, Value *b);
Value *build_convert(Splitter *splitter, Value *value, ScalarType element);
/* Both conditions. NULL stands for true, here and in every guard and mask. */
Value *build_both(Splitter *splitter, Value *a, Value *b);
Value *build_extract(Splitter *splitter, Value *vector, int lane);
Value *build_reduce(Splitter *splitter, Combine combine, Value *vector);
Value *build_stack(Splitter *splitter, ScalarType element, int count);
Value *build_load(Splitter *splitter, const Type *type, Value *pointer, Value *offset, Value *mask);
void build_store(Splitter *splitter, Value *value, Value *pointer, Value *offset, Value *mask,
                 const Attribute *stream);
bool condition_never(const Value *condition);
/* What is built between these runs only if the guard holds. A result is 0 if it does not. */
void guard_open(Splitter *splitter, const Value *guard);
Value *guard_close(Splitter *splitter, Value *guard, Value *result);

/* shuffle.c */

typedef struct {
    int source, lane;
} Pick;

Value *shuffle_pair(Splitter *splitter, Value *a, Value *b, const int64_t *lanes, int count);
/* A vector of `lanes` picks from `count` vectors of one type. */
Value *shuffle_pick(Splitter *splitter, Value *const *sources, int count, const Pick *picks,
                    int lanes);
Value *shuffle_slice(Splitter *splitter, Value *vector, int start, int count);
Value *slice_piece(Splitter *splitter, const Op *op, const Site *site);
/* Sees `count` vectors as a row of square blocks, and transposes each block. */
void shuffle_transpose(Splitter *splitter, Value **vectors, int count);

/* form.c */

/* What a form depends on, once it is at a site, besides scalars that are the same in each lane. */
enum { USES_SCALAR = 1, USES_LANE = 2, USES_VECTOR = 4, VARIES = USES_LANE | USES_VECTOR };

/* The terms of a form, by what they depend on. */
typedef struct {
    const Index *scalar;  /* with the constant */
    const Index *varying; /* all the others: */
    const Index *pattern; /*   those of the lane alone */
    const Index *mixed;   /*   and the rest */
} FormParts;

/* The symbol for a position along the site's whole row. */
const Index *form_lane(Splitter *splitter, const Site *site);
/* A tile's form in the row of a site, over scalars, form_lane and the site's pieces. NULL if it
 * would need a piece that runs across rows. */
const Index *form_at(Splitter *splitter, const Index *form, const Site *site);
unsigned form_uses(Splitter *splitter, const Index *form);
FormParts form_parts(Splitter *splitter, const Index *form);
/* The value of a function of the lane alone. */
int64_t form_evaluate(const Index *pattern, int64_t lane);
const Index *form_simplify(Splitter *splitter, const Index *form);
/* Whether the facts prove that the form is at least `least`. */
bool form_at_least(Splitter *splitter, const Index *form, int64_t least);
/* Whether they prove that its magnitude is at most `limit`. */
bool form_within(Splitter *splitter, const Index *form, int64_t limit);

/* arithmetic.c */

Value *form_scalar(Splitter *splitter, const Index *form);
/* The piece of a form that is at a site, wrapped to an integer type. */
Value *form_piece(Splitter *splitter, const Index *form, const Site *site, ScalarType type);

/* mask.c */

/* What a mask leaves on in one row: nothing unless `scalar` holds, and then the lanes in
 * [from, to). NULL is no limit. An irregular mask leaves out others too. */
typedef struct {
    Value *scalar;
    const Index *from, *to;
    bool irregular;
} RowMask;

/* Where a form, which is at the site, is at least 0. */
RowMask mask_of_form(Splitter *splitter, const Index *form, const Site *site);
RowMask mask_of_row(Splitter *splitter, const Value *mask, const Site *site);
/* The lanes in [from, to) of a vector, with NULL for no limit. */
Value *mask_between(Splitter *splitter, const Index *from, const Index *to, int lanes);
/* The scalar test that a form is at least 0. */
Value *mask_test(Splitter *splitter, const Index *form);
/* The piece that says where a form, which is at the site, is at least 0. */
Value *mask_nonnegative(Splitter *splitter, const Index *form, const Site *site);
/* The piece of a comparison of indexes; NULL for any other op, or if forms cannot improve it. */
Value *mask_comparison(Splitter *splitter, const Op *op, const Site *site);
