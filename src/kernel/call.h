/* The arguments of one call of a kernel, as the commands gather them. A caller binds what it has;
 * the runtime then works out and checks the shapes, and the call makes the arrays that are left. */
#pragma once

#include "kernel/random.h"
#include "kernel/signature.h"

/* What stands for one of the algorithm's arguments. */
typedef struct {
    const char *name;
    Span span;
    ScalarType type;
    const Array *array;       /* an input or output, */
    const Variable *variable; /* or else a param or size */

    bool bound;
    const char *origin; /* for messages: an array's file, or what gave a size its value */
    Scalar value;
    Buffer buffer; /* has its type and shape after call_resolve, and its data once it is bound */
    Buffer given;  /* of an inout, once it is allocated: what each call starts from */
    bool has_range;
    ValueRange range; /* for an input that is to be random */
    uint64_t stored;  /* `value`, as a kernel reads it */
} CallBinding;

typedef struct {
    Arena *arena;
    const Algorithm *algorithm;
    Signature signature;
    VEC(CallBinding *) bindings; /* in the order of the arguments */
    void **arguments;            /* as kernels and interpreters take them */
} Call;

Call *call_create(Arena *arena, const Bounds *bounds);
/* A call with the same things bound. It borrows the arrays. */
Call *call_copy(Arena *arena, const Call *call);
/* The same, but its outputs are yet to be made. */
Call *call_copy_inputs(Arena *arena, const Call *call);
/* Frees the arrays that it owns. */
void call_release(Call *call);

/* NULL if the kernel has no argument of that name. */
CallBinding *call_find(const Call *call, const char *name);
/* An inout is both an input and an output. */
bool binding_is(const CallBinding *binding, ArrayKind kind);
void binding_set_value(CallBinding *binding, Scalar value, const char *origin);
/* The same from a user's text. False after an error. */
bool binding_parse_value(CallBinding *binding, const char *text, const char *origin,
                         Diagnostics *diagnostics);

/* Takes over the buffer, whose type and rank must be the declared ones, and binds each size that
 * the buffer's shape gives. False after an error. */
bool call_bind_array(Call *call, CallBinding *binding, Buffer buffer, const char *origin,
                     Diagnostics *diagnostics);
/* Starts the error for an array that does not fit its declaration. */
Diagnostic *binding_mismatch(const CallBinding *binding, const char *origin, const char *held,
                             Diagnostics *diagnostics);

/* Gives params their defaults, checks that nothing is missing but arrays, makes the kernel's checks
 * on sizes and params, and works out or checks every array's shape. False after an error. */
bool call_resolve(Call *call, Diagnostics *diagnostics);
/* After call_resolve: makes each array that is not bound. Inputs are random, from the seed. */
bool call_allocate(Call *call, uint64_t seed, Guard guard, Diagnostics *diagnostics);

/* Puts back in each inout what was given. Returns whether there is any. */
bool call_restore(const Call *call);

/* An invariant expression's value, once all that it uses is bound. False if it has none. */
bool call_evaluate(const Call *call, const Expr *expr, Scalar *value);
/* "H=480 W=640 sigma=1.5": the sizes, then the params. */
const char *call_describe(const Call *call);

/* For estimates. A point is an Environment's map of values, in which a loop variable that is not
 * set is 0. An expression that rests on data has the value NULL. */
void point_set(Map *point, const Variable *variable, int64_t value);
const Scalar *point_value(const Call *call, Map *point, const Expr *expr);
