/* What the parts of the checker share. It works by evaluating: each statement is run once, each
 * expression gives a value, and a fn is expanded by evaluating its body. */
#pragma once

#include "program/value.h"
#include "syntax/syntax.h"

enum {
    MAX_EXPR_HEIGHT = 2000,  /* so that any later pass may recurse over an expression */
    MAX_EXPANSION = 2000000, /* steps of evaluation, in a whole algorithm */
    MAX_ARRAYS = 20000
};

typedef enum {
    BINDING_ARRAY,
    BINDING_SIZE,
    BINDING_PARAM,
    BINDING_CONST,
    BINDING_LET,
    BINDING_FN,
    BINDING_COUNTER, /* of a compile-time `for` */
    BINDING_ARGUMENT,
    BINDING_TYPE, /* as the `T` of a parameter `x: T[N]` */
    BINDING_VARIABLE
} BindingKind;

typedef struct Binding {
    BindingKind kind;
    const char *name;
    Span span;
    const CheckedValue
        *value; /* NULL if its definition had an error, so that its uses say nothing */
    int order;  /* of a top-level name, among those of its scope */
    const struct Binding *outer; /* of a local name, the one bound before it */

    const Statement *fn;
    const struct Binding *counters; /* those of the `for` loops around a fn */
    const Scope *scope;             /* of the fn's file */
    bool is_faulty;                 /* so that its calls say nothing */
    ScalarType type;

    Array *array;
    const Syntax *declared; /* its type and shape, if it has a declaration */
    Group *group;
    const Array *reader; /* the first other array that read it */
    Span read_at;
    const Repeat *repeat; /* of a `let` that uses a step loop's variable */
    const Array *result;  /* of `u.next.next`: the copy of its loop's last value that the outer step
                             ends with */
    bool is_result;       /* of a call, which is to define it */
} Binding;

typedef struct Expansion Expansion;

/* The names of an algorithm and its imports, of a built-in library, or of one call's body. */
struct Scope {
    Map offered;                 /* the fns of the built-in libraries that it imports, by name */
    VEC(const Binding *) offers; /* the same, in order */
    const char *prefix;          /* of a body: what its arrays' names start with */
    Expansion *expansion;        /* likewise */
    Map values, functions;
    VEC(const Binding *) bindings;
    Map instances; /* of the library's: each MathsFunction so far, as "exp_f32" */
    Scope *maths;  /* the library's, which is empty until it is first used */
};

/* The place that names are looked up from: the top level, or the body of a fn. */
typedef struct ScopeFrame {
    const Scope *scope;
    int visible;       /* how many of the scope's names had been defined here */
    const Scope *body; /* of a function of arrays, whose names hide the scope's */
    const Binding *locals;
    const Syntax *call; /* NULL at the top level */
    const struct ScopeFrame *caller;
    bool is_library;
} ScopeFrame;

struct Checker {
    Arena *arena;
    ExprPool *pool;
    Diagnostics *diagnostics;
    ScopeFrame *frame;
    const struct Query *query; /* when a schedule is asking */

    /* While statements are being checked. */
    Algorithm *algorithm;
    Scope *scope;
    Defines *defines;
    Map imported, libraries;
    Map bindings; /* by array, the one that statements about it go through */
    int import_depth;
    Repeat *repeat;              /* the innermost step loop around this statement, or NULL */
    Map nexts;                   /* by a state's starting array, the binding of its `.next` */
    const Statement *assignment; /* the definition or update being checked */
    bool in_extent;
    VEC(const Definition *) definitions;

    Map calls;    /* what each fn gave for each list of arguments, in this statement */
    Map reported; /* the places of errors, so that loops and fns do not repeat them */
    int errors, depth;
    int64_t work;
    bool gave_up;
    bool quiet;   /* errors do not count, because the result is optional */
    bool unused;  /* in an arm that a constant condition rules out */
    bool unrolls; /* reductions are written out, since the result must not vary */
};

/* checker.c */
Checker checker_create(Arena *arena, ExprPool *pool, Diagnostics *diagnostics, ScopeFrame *frame);
Diagnostic *checker_error(Checker *checker, Span span, const char *format, ...) PRINTF(3, 4);
/* The span, or if it is in a built-in library, that of the user's call. */
const Span *checker_blame(const Checker *checker, const Span *span);
/* Counts work towards the limit. False once it has been passed, or there are too many errors. */
bool checker_spend(Checker *checker, Span span, int64_t work);
void checker_too_deep(Checker *checker, Span span);
/* The user's own text if it is short, else "...". */
const char *checker_quote(Checker *checker, Span span);
const char *plural(int count);

/* scope.c */
Scope *scope_create(Arena *arena);
const Binding *scope_find(Checker *checker, const char *name);
const Binding *scope_find_fn(const Checker *checker, const char *name);
/* A new top-level name; NULL, after an error, if it is taken. */
Binding *scope_define(Checker *checker, BindingKind kind, const char *name, Span span,
                      const CheckedValue *value);
/* A local name, which lasts until the frame's `locals` is put back. */
Binding *scope_bind(Checker *checker, BindingKind kind, const char *name, Span span,
                    const CheckedValue *value);
/* Whether the name is a type's, or a fn's parameter has made it stand for one. */
bool type_find(Checker *checker, const char *name, ScalarType *type);
/* Whether a variable may have this name; an error if it would hide a value. */
bool scope_allows_variable(Checker *checker, const char *name, Span span);
const char *binding_describe(const Binding *binding);
void scope_report_unknown(Checker *checker, const char *name, Span span);
void scope_report_unknown_fn(Checker *checker, const Syntax *call);
void report_early_read(Checker *checker, const char *name, Span span);
/* For `f(x, y)` where f is an array. */
void help_with_brackets(Checker *checker, Diagnostic *error, const Syntax *call);

/* evaluate.c */
const CheckedValue *evaluate(Checker *checker, const Syntax *syntax);
/* False if any of them had an error. */
bool evaluate_all(Checker *checker, Syntaxes list, int first, CheckedValues *values);
/* The text of a name, or of a member with its number worked out. */
const char *evaluate_name(Checker *checker, const Syntax *syntax);
bool evaluate_integer(Checker *checker, const Syntax *syntax, const char *what, int64_t *integer);
/* The names that `let pattern = syntax` binds, and a value for each. */
void evaluate_pattern(Checker *checker, const Syntax *pattern, const Syntax *syntax,
                      Syntaxes *names, CheckedValues *values);
/* Whether a SYNTAX_INDEX has as many subscripts as the array or slice takes; else an error. */
bool check_rank(Checker *checker, const Syntax *index, const CheckedValue *value);

/* operators.c */
const CheckedValue *evaluate_unary(Checker *checker, const Syntax *syntax);
const CheckedValue *evaluate_binary(Checker *checker, const Syntax *syntax);
const CheckedValue *evaluate_chain(Checker *checker, const Syntax *syntax);
const CheckedValue *evaluate_if(Checker *checker, const Syntax *syntax);

/* parameters.c */
void check_parameters(Checker *checker, const Statement *fn);
/* One for each parameter; some may be slices. False after an error. */
bool evaluate_call_arguments(Checker *checker, const Syntax *call, const Binding *fn,
                             CheckedValues *arguments);
/* In the fn's frame: binds its parameters, and the types and sizes that they name. The arguments
 * take their parameters' types. False after an error. */
bool bind_parameters(Checker *checker, const Binding *fn, CheckedValues arguments);
/* In a fn's frame: requires that an extent of the caller's is the one that the fn has written. */
bool require_extent(Checker *checker, Span span, const char *name, int dimension,
                    const Syntax *written, const Expr *wanted, const Expr *given);

/* function.c */
void check_fn_body(Checker *checker, Statements body);
/* False if the assignment is no call of a function of arrays. */
bool check_call_statement(Checker *checker, const Statement *statement);
/* An `output` in a body. The model is NULL after an error. */
void check_result(Checker *checker, const Statement *declaration, const char *name,
                  const Array *model);
/* What a schedule calls an array of the current scope. */
const char *local_array_name(Checker *checker, const char *name, Span span);
void report_misplaced_call(Checker *checker, const Syntax *call);

/* calls.c */
ScopeFrame frame_for_call(const Checker *checker, const Binding *fn, const Syntax *call);
const CheckedValue *evaluate_call(Checker *checker, const Syntax *call);
/* The maths library's function of f32 or f64; NULL after an error. */
const MathsFunction *maths_find(Checker *checker, Span span, const char *name, ScalarType type);
/* A function of the maths library, of floats of any one type. */
const Expr *maths_call(Checker *checker, Span span, const Form *form, const Expr *const *operands);

/* builtins.c */
bool builtin_exists(const char *name);
/* The nth built-in's name, or NULL after the last. */
const char *builtin_name(int n);
const CheckedValue *builtin_call(Checker *checker, const Syntax *call);
bool syntax_type(Checker *checker, const Syntax *syntax, ScalarType *type);

/* exact.c. The operands are of one type, which the built-in takes. */
typedef const Expr *ExactFunction(ExprPool *pool, const Expr *const *operands);
ExactFunction exact_isnan, exact_isinf, exact_sign, exact_copysign, exact_clz, exact_ctz;
/* By multiplications, and a division if the exponent is negative. */
const Expr *small_power(ExprPool *pool, const Expr *x, int exponent);

/* reduction.c */
typedef struct {
    VEC(Step) list;
    const Expr *filter;
} Steps;

/* Binds a variable in the current frame. Its name must differ from those of the locals that were
 * bound after `distinct_from`. */
bool variable_bind(Checker *checker, const Variable *variable, const Binding *distinct_from);
/* Fills in the step's ends, and its variable's direction. */
bool evaluate_range(Checker *checker, const Syntax *syntax, Step *step, Variable *variable);
/* Binds the variables of a `for ... where ...`, which may be NULL. */
bool evaluate_steps(Checker *checker, const Syntax *syntax, const Binding *distinct_from,
                    Steps *steps);
/* Binds a reduction's variables, and gives what it combines. */
const CheckedValue *evaluate_reduced(Checker *checker, const Syntax *reduction,
                                     const Binding *distinct_from, Combine *combine, Steps *steps);
const CheckedValue *evaluate_reduction(Checker *checker, const Syntax *reduction);
/* The same, as the whole operand of a conversion to this type, which may widen an integer sum. */
const CheckedValue *evaluate_reduction_for(Checker *checker, const Syntax *reduction,
                                           Operation conversion, ScalarType to);
/* Whether a reduction has this name, and if so which. */
bool reduction_parse(const char *name, Combine *combine);
/* Whether values of this type can be combined so; else an error. */
bool combine_accepts(Checker *checker, Span span, Combine combine, ScalarType type);
/* The values of a compile-time range, or of a list. */
bool evaluate_repeats(Checker *checker, const Syntax *syntax, CheckedValues *values);

/* declaration.c */
Binding *array_create(Checker *checker, ArrayKind kind, const char *name, Span span,
                      ScalarType type, int rank);
const Expr *check_extent(Checker *checker, const Syntax *syntax);
void check_array(Checker *checker, const Statement *statement);
void check_param(Checker *checker, const Statement *statement);
void check_const(Checker *checker, const Statement *statement);
void check_let(Checker *checker, const Statement *statement);
void check_fn(Checker *checker, const Statement *statement);
void check_require(Checker *checker, const Statement *statement);
/* The value of a `-D`, which is marked used. */
const CheckedValue *define_evaluate(Checker *checker, Define *define);

/* definition.c */
void check_assignment(Checker *checker, const Statement *statement);

/* Adds a finished definition to its group. Returns whether it reads its own arrays. */
bool definition_record(Checker *checker, const Statement *statement, Definition *definition,
                       Group *group);

/* accumulate.c: makes an update that joins a term to the old value, in so many words, a `+=` or the
 * like. It still rounds at every step. */
void settle_accumulation(Checker *checker, Definition *definition);

/* states.c */
/* The binding of `u.next`, for a statement that assigns it. NULL after an error. */
Binding *next_binding(Checker *checker, const Syntax *field);
/* The same, to be read. */
const CheckedValue *evaluate_next(Checker *checker, const Syntax *field);
bool syntax_is_next(const Syntax *syntax);
/* Whether what belongs to that step loop, or to none, may be used here; else an error. */
bool check_in_reach(Checker *checker, Span span, const char *name, const Repeat *repeat);
/* Whether step loops allow a statement here about the array; else an error. */
bool check_assignable(Checker *checker, Span span, const Binding *binding);
/* A new array like the model, that no name leads to. */
Array *array_like(Checker *checker, const Array *model, ArrayKind kind, const char *suffix);
State *state_create(Checker *checker, Array *start, Array *next);
/* Defines the arrays as copies of the sources. `names` may give its dimensions' names. */
Group *define_copies(Checker *checker, Span span, Arrays arrays, Arrays sources,
                     const char *const *names);

/* interior.c */
/* If the first update of the next value writes all but a thin border, gives it pure variables and
 * the border too. The definition before it then need not run. */
void widen_interior(Checker *checker, const State *state);

/* repeat.c */
void check_repeat(Checker *checker, const Statement *statement);

/* recurrence.c: an error if an update's `parts` read its own arrays where it may not. */
void check_own_reads(Checker *checker, const Statement *statement, const Definition *definition,
                     Exprs parts);

/* library.c */
/* If the import is of a built-in library, offers its fns to the current scope. */
bool library_import(Checker *checker, const Syntax *name, const char *path);
/* The library that has a fn of this name, or NULL. */
const char *library_offering(Arena *arena, const char *fn);
/* "image.alg, nn.alg, ..." */
const char *library_names(Arena *arena);

/* missing.c: how to write a well-known function that the language lacks, or NULL. */
const char *missing_function_help(Arena *arena, const char *name);

/* algorithm.c */
/* As algorithm_read, but NULL only if the source does not parse. */
Algorithm *algorithm_check(Arena *arena, const Source *source, Defines *defines,
                           Diagnostics *diagnostics);
void check_statements(Checker *checker, Statements statements);
/* Those of the current scope. */
void report_undefined_arrays(Checker *checker);

/* query.c */
/* Whether a schedule that is asking has this name, and if so its value. */
bool query_lookup(Checker *checker, const char *name, Span span, const CheckedValue **value);
