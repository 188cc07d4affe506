/* Advice on vectors that did not fit in registers, from LLVM's comments in the assembly. */
#include "dialects/arith/arith.h"
#include "tools/explain/findings.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_VECTOR_BYTES = 16, FEWEST_SPILLS = 2 };

static const double WORRYING_SHARE = 0.15;

/* The instructions of one leaf in one loop of the machine code. */
typedef struct {
    int instructions, arithmetic, spills, reloads;
} LoopBody;

typedef VEC(LoopBody *) LoopBodies;

/* The comment reads "32-byte Spill" or "32-byte Folded Reload". */
static bool moves_vector(const char *text, const char *word)
{
    const char *size = strstr(text, "-byte ");
    if (!size || !strstr(size, word))
        return false;
    while (size[-1] != ' ' && size > text + 1)
        size--;
    return strtol(size, NULL, 10) >= LEAST_VECTOR_BYTES;
}

static void body_add(LoopBody *body, Instruction instruction)
{
    bool spills = moves_vector(instruction.text, "Spill");
    const Op *op = instruction.op;
    body->instructions++;
    body->spills += spills;
    body->reloads += moves_vector(instruction.text, "Reload");
    body->arithmetic += !spills && op && op_is_arith(op) && op->results[0]->type->rank > 0 &&
                        op->results[0]->type->element != TYPE_BOOL;
}

/* By leaf. Spill code often has no line of its own, and goes with what came before it. */
static Map find_bodies(const Explanation *explanation)
{
    Arena *arena = explanation->arena;
    Map lists = {.arena = arena}, bodies = {.arena = arena};
    Instructions instructions = assembly_read(arena, explanation->assembly);
    const LeafInfo *info = NULL;
    EACH (instruction, instructions) {
        const OpOrigin *origin = op_origin(explanation, instruction.op);
        info = origin ? origin->info : info;
        if (!info || !instruction.loop || (instruction.op && !origin))
            continue;
        int key[] = {info->leaf->id, instruction.loop};
        LoopBody **body = (LoopBody **)map_slot(&bodies, key, sizeof key);
        if (!*body) {
            LoopBodies *list = map_get(&lists, info);
            if (!list)
                map_put(&lists, info, list = NEW(arena, LoopBodies));
            VEC_PUSH(arena, *list, *body = NEW(arena, LoopBody));
        }
        body_add(*body, instruction);
    }
    return lists;
}

static double spilled_share(const LoopBody *body)
{
    return (double)(body->spills + body->reloads) / body->instructions;
}

/* A leaf has a loop for its interior and others for its edges. The interior is the tidiest of those
 * that hold a whole tile's arithmetic. */
static const LoopBody *find_interior(const LoopBodies *bodies)
{
    int most = 0;
    EACH (body, *bodies)
        most = body->arithmetic > most ? body->arithmetic : most;
    const LoopBody *best = NULL;
    EACH (body, *bodies)
        if (2 * body->arithmetic >= most && (!best || spilled_share(body) < spilled_share(best)))
            best = body;
    return best;
}

void advise_on_spills(Explanation *explanation)
{
    Map lists = find_bodies(explanation);
    EACH (info, explanation->infos) {
        const LoopBodies *bodies = map_get(&lists, info);
        const LoopBody *body = bodies && info->work->lanes ? find_interior(bodies) : NULL;
        if (!body || body->spills < FEWEST_SPILLS || spilled_share(body) < WORRYING_SHARE)
            continue;
        double vectors = info_vectors(info);
        advice_about(explanation, "spill", info,
                     "%s runs out of registers: of the %d instructions in its inner loop, %d store "
                     "a vector on the stack and %d load one back",
                     info->name, body->instructions, body->spills, body->reloads)
            ->help = arena_format(
            explanation->arena, "each value of its tile takes %.0f of the %d vector registers; %s",
            vectors, explanation->target->vector_registers,
            vectors > 1 ? "make the tile smaller" : "inline less into it");
    }
}
