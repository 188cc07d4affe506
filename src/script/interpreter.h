/* The parts of the script interpreter, as they see one another.
 *
 * An `if` on sizes or params makes two versions of one, and the rest of the script applies to each.
 * So a statement takes one version, and appends the versions that come of it to a list. */
#pragma once

#include "program/query.h"
#include "script/transform.h"

enum {
    MAX_VERSIONS = 64,
    MAX_STATEMENTS_RUN = 500000,
    MAX_BINDINGS = 10000,
    MAX_CALL_DEPTH = 64 /* of sequences, and of imports */
};

typedef struct ScriptBinding ScriptBinding;

typedef enum {
    VALUE_ANSWER, /* a number, a bool, a list of those, or an expression of sizes and params */
    VALUE_NAME,   /* of an array or a dimension; which, is settled where it is used */
    VALUE_SIZES,
    VALUE_LOOP,
    VALUE_ARRAYS,
    VALUE_SEQUENCE
} ScriptValueKind;

typedef struct ScriptValue {
    ScriptValueKind kind;
    Span span; /* where it was written */
    Answer answer;
    const char *name;
    bool numbered; /* a name like `f:1` */
    int64_t number;
    Sizes sizes;
    int loop;                       /* a node's id */
    VEC(struct ScriptValue) arrays; /* names */
    const Statement *sequence;
    const ScriptBinding *closure; /* the names that the sequence sees */
} ScriptValue;

typedef VEC(ScriptValue) ScriptValues;

/* An immutable list, latest first, so versions share it and a scope ends by dropping its head. */
struct ScriptBinding {
    const char *name;
    ScriptValue value;
    const ScriptBinding *earlier;
    int count;
};

/* Which way a version went at an `if` that is decided at each call. */
typedef struct Decision {
    const Expr *condition;
    bool taken;
    Span span;
    const struct Decision *earlier;
} Decision;

typedef struct {
    Draft draft;
    const ScriptBinding *bindings;
    const Decision *decisions;
    const Moment *history;
    bool yielded; /* the rest of the sequence is skipped */
    ScriptValues yield;
} Version;

typedef VEC(Version *) Versions;

/* A script, or a file that it imports. */
typedef struct {
    Statements statements;
    bool reading; /* its imports are still being read */
    bool has_run;
    const ScriptBinding *bindings; /* once it has run */
} Module;

struct Interpreter {
    Version *version; /* the one that Script.draft belongs to */
    Defines *defines;
    ScriptReport report;
    Text printed;
    Map arrays;                       /* the algorithm's, by name */
    Map imports;                      /* from each `import` statement to its module */
    Map modules;                      /* by true path */
    Map knobs;                        /* the `param` statements that have been reported */
    VEC(const char *) sequence_names; /* in any module */
    VEC(const Statement *) calls;     /* the sequences being run, outermost first */
    Map special_cases; /* by the condition of a version that only a specialised algorithm takes */
    int version_count, statements_run;
    bool remembers;
};

/* script.c */

/* Makes the version the one that transforms edit and names are looked up in. */
void script_focus(Script *script, Version *version);
/* Runs the statements on a version, and appends what comes of it. False after an error. */
bool run_block(Script *script, Statements statements, Version *version, Versions *out);
/* Makes `next` the current list, and empties it for the step after. */
void versions_advance(Versions *now, Versions *next);
/* Counts towards the limit on a script's length. */
bool script_spend(Script *script);
/* The error that the script is failing with. */
Diagnostic *script_latest_error(const Script *script);

/* control.c */

bool run_for(Script *script, const Statement *statement, Versions *out);
bool run_if(Script *script, const Statement *statement, Versions *out);
bool run_alternatives(Script *script, const Statement *statement, Versions *out);
/* Appends " where `M < 4` is true", or nothing if there are no decisions. */
void describe_decisions(Arena *arena, const Decision *decision, Text *out);

/* commands.c */

bool run_command_statement(Script *script, const Statement *statement);
/* Binds all of a statement's results, unless it names none. */
bool bind_results(Script *script, const Statement *statement, const ScriptValue *values, int count);
/* Whether it is a transform, or a word such as `match`. */
bool command_exists(const char *name);
/* Reports a name that is neither a command nor a sequence in reach. */
void report_unknown_command(Script *script, const Statement *statement);

/* sequence.c */

bool run_sequence(Script *script, const Statement *statement);
bool run_call(Script *script, const Statement *statement, Versions *out);
bool run_yield(Script *script, const Statement *statement);
bool run_import(Script *script, const Statement *statement);

/* module.c */

/* Parses the script and all that it imports, and checks what can be without running it. */
const Module *module_read(Script *script, const Source *source);

/* knob.c */

bool run_param(Script *script, const Statement *statement);
/* The last `-D` with the name, or NULL. All that have it are marked used. */
Define *defines_claim(Defines *defines, const char *name);
/* As `-D` takes it. */
const char *answer_text(Arena *arena, Answer answer);

/* value.c */

bool script_bind(Script *script, const char *name, ScriptValue value);
const ScriptValue *script_lookup(const Script *script, const char *name);
/* For evaluating with the script's names in front of the algorithm's. */
const Query *script_query(Script *script);
bool value_evaluate(Script *script, const Syntax *syntax, ScriptValue *value);
/* "a loop", "a size list", ... */
const char *value_kind_name(const ScriptValue *value);
/* Reports that `value` is not `wanted`, such as "a loop". Returns false. */
bool value_unwanted(Script *script, const Syntax *syntax, const ScriptValue *value,
                    const char *wanted);
/* The same as query_name, but a name that stands for another gives that one. */
bool script_word(Script *script, const Syntax *syntax, const char *wanted, Word *word);
/* A compile-time integer from 1 to MAX_SIZE. `what` is as in "a tile size". */
bool script_size(Script *script, const Syntax *syntax, const char *what, int64_t *size);
bool script_check_size(Script *script, Span span, const char *what, int64_t size);

/* operands.c */

/* Fills in a call's operands. */
bool operands_read(Script *script, const Transform *transform, const Statement *statement,
                   TransformCall *call);
/* An error that shows how the transform is written. Returns false. */
bool report_usage(Script *script, const Transform *transform, Span span, const char *message);
/* An array of the algorithm, or one that this version has made; else NULL. */
const Array *script_array(const Script *script, const char *name);
