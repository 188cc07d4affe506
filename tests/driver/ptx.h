/* A module of PTX, as the driver in this folder reads it. Names and meanings are those of NVIDIA's
 * "Parallel Thread Execution ISA". Whether operands have the right types is left to ptxas. */
#pragma once

#include "base/vec.h"

enum { LANES = 32, MOST_OPERANDS = 12 };

/* A register of a warp. Whoever reads a value narrower than 64 bits extends it. */
typedef uint64_t Row[LANES];

typedef enum { KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_BFLOAT } Kind;

typedef struct {
    Kind kind;
    int bits;     /* of one element; 1 for a predicate */
    bool is_pair; /* as f16x2 is */
} Type;

/* The modifiers that change what an instruction does. */
/* clang-format off */
#define MODIFIERS(M) \
    M(lo) M(hi) M(wide) M(cc) M(sat) M(ftz) M(NaN) M(relu) M(rz) M(rm) M(rp) M(rni) M(rzi) \
    M(rmi) M(rpi) M(eq) M(ne) M(lt) M(le) M(gt) M(ge) M(equ) M(neu) M(ltu) M(leu) M(gtu) M(geu) \
    M(num) M(nan) M(and) M(or) M(xor) M(add) M(min) M(max) M(cas) M(exch) M(l) M(clamp) M(up) \
    M(down) M(bfly) M(all) M(any) M(ballot) M(global) M(shared) M(local) M(param) M(to) M(nc) \
    M(trans) M(expect_tx) M(arrive) M(satfinite)
/* clang-format on */

typedef enum {
#define NAME(word) MODIFIER_##word,
    MODIFIERS(NAME)
#undef NAME
        MODIFIER_COUNT
} Modifier;

#define HAS(instruction, word) ((bool)((instruction)->modifiers >> MODIFIER_##word & 1))

/* Every function's first registers. */
enum {
    REGISTER_THREAD,
    REGISTER_THREADS,
    REGISTER_BLOCK,
    REGISTER_BLOCKS,
    REGISTER_LANE,
    REGISTER_CARRY,
    REGISTER_SINK,
    SPECIAL_REGISTERS
};

/* A register's number, or the complement of a constant's. */
typedef int Slot;

typedef struct {
    VEC(Slot) items; /* one, or those of a vector, of `a|b`, or of a tensor's coordinates */
    bool is_address;
    Slot base;
    int64_t offset;
} Operand;

typedef struct Instruction Instruction;
typedef struct Warp Warp;

typedef enum {
    ALIGNED = 1,   /* all of a warp's threads run it together */
    MEMBERS = 2,   /* as do those that its last operand lists */
    SM_90A = 4,    /* no other target has it */
    JUMPS = 8,     /* to its label */
    EXITS = 16,    /* the thread */
    MOVES = 32,    /* which the assembler removes, so it may name a sum that is still running */
    NO_RESULT = 64 /* its first operand is read */
} Trait;

/* What one thread computes. Its sources are not yet extended. */
typedef uint64_t LaneFunction(const Instruction *instruction, const uint64_t *sources);
typedef void WarpFunction(Warp *warp, const Instruction *instruction, uint32_t lanes);

typedef struct {
    const char *name;
    const char *modifiers; /* all that it may have, besides types */
    LaneFunction *compute; /* this or `run` */
    WarpFunction *run;
    unsigned traits;
} Opcode;

struct Instruction {
    const Opcode *opcode;
    const char *mnemonic;
    int line;
    uint64_t modifiers;
    Type types[4], type; /* in the order written, and the last of them */
    int type_count;
    bool is_guarded, guard_is_negated;
    Slot guard;
    Operand *operands;
    int operand_count;
    int target; /* of a jump */
    int depth;  /* how many instructions every path from this one passes through */
};

typedef struct {
    int offset, bytes;
} Parameter;

typedef struct {
    const char *name;
    VEC(Parameter) parameters;
    VEC(Instruction) instructions;
    VEC(const uint64_t *) constants; /* each a Row */
    int parameter_bytes, local_bytes, register_count;
    int most_threads;
    int most_shared_bytes; /* that a launch may ask for */
} Function;

typedef struct {
    Arena *arena;
    const char *target;
    VEC(Function *) functions;
    VEC(void *) tables; /* its variables in global memory */
} Module;

/* Where a block's shared memory starts, as on an H100. */
enum { SHARED_START = 1024 };

/* parse.c: returns NULL, or what is wrong with the text. */
const char *module_parse(Module *module, const char *text);

/* decode.c: fills in what the mnemonic says. False if any part of it is unknown. */
bool instruction_decode(Instruction *instruction);
bool type_decode(const char *word, size_t length, Type *type);

/* flow.c */
void function_find_depths(Arena *arena, Function *function);
