/* Advice on vectors that did not fit in registers, from LLVM's comments in the assembly. */
#include "dialects/arith/arith.h"
#include "explain/findings.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_VECTOR_BYTES = 16, FEWEST_SPILLS = 2 };

static const double WORRYING_SHARE = 0.15;

/* The instructions of one subject in one loop of the machine code. */
typedef struct {
    int instructions, arithmetic, spills, reloads;
} Body;

typedef VEC(Body *) Bodies;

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

static void body_add(Body *body, Instruction instruction)
{
    bool spills = moves_vector(instruction.text, "Spill");
    const Op *op = instruction.op;
    body->instructions++;
    body->spills += spills;
    body->reloads += moves_vector(instruction.text, "Reload");
    body->arithmetic += !spills && op && op_is_arith(op) && op->results[0]->type->rank > 0 &&
                        op->results[0]->type->element != TYPE_BOOL;
}

/* By subject. Spill code often has no line of its own, and goes with what came before it. */
static Map find_bodies(const Explanation *explanation)
{
    Arena *arena = explanation->arena;
    Map lists = {.arena = arena}, bodies = {.arena = arena};
    Instructions instructions = assembly_read(arena, explanation->assembly);
    const Subject *subject = NULL;
    EACH (instruction, instructions) {
        const Origin *origin = op_origin(explanation, instruction.op);
        subject = origin ? origin->subject : subject;
        if (!subject || !instruction.loop)
            continue;
        int key[] = {subject->leaf->id, instruction.loop};
        Body **body = (Body **)map_slot(&bodies, key, sizeof key);
        if (!*body) {
            Bodies *list = map_get(&lists, subject);
            if (!list)
                map_put(&lists, subject, list = NEW(arena, Bodies));
            VEC_PUSH(arena, *list, *body = NEW(arena, Body));
        }
        body_add(*body, instruction);
    }
    return lists;
}

static double spilled_share(const Body *body)
{
    return (double)(body->spills + body->reloads) / body->instructions;
}

/* A leaf has a loop for its interior and others for its edges. The interior is the tidiest of those
 * that hold a whole tile's arithmetic. */
static const Body *find_interior(const Bodies *bodies)
{
    int most = 0;
    EACH (body, *bodies)
        most = body->arithmetic > most ? body->arithmetic : most;
    const Body *best = NULL;
    EACH (body, *bodies)
        if (2 * body->arithmetic >= most && (!best || spilled_share(body) < spilled_share(best)))
            best = body;
    return best;
}

void advise_on_spills(Explanation *explanation)
{
    Map lists = find_bodies(explanation);
    EACH (subject, explanation->subjects) {
        const Bodies *bodies = map_get(&lists, subject);
        const Body *body = bodies && subject->work->lanes ? find_interior(bodies) : NULL;
        if (!body || body->spills < FEWEST_SPILLS || spilled_share(body) < WORRYING_SHARE)
            continue;
        double vectors = subject_vectors(subject);
        advice_about(explanation, "spill", subject,
                     "%s runs out of registers: of the %d instructions in its inner loop, %d store "
                     "a vector on the stack and %d load one back",
                     subject->name, body->instructions, body->spills, body->reloads)
            ->help = arena_format(
            explanation->arena, "each value of its tile takes %.0f of the %d vector registers; %s",
            vectors, explanation->target->vector_registers,
            vectors > 1 ? "make the tile smaller" : "inline less into it");
    }
}
