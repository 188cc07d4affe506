/* Finds each instruction's depth in the tree of post-dominators, by the algorithm of Cooper, Harvey
 * and Kennedy. A warp that has diverged runs its deepest path first, so its threads meet again at
 * the first instruction that they all must pass, as they do on a card. */
#include "driver/ptx.h"

typedef struct {
    int successors[2], successor_count;
    VEC(int) predecessors;
    int visited;   /* how many of its predecessors the search has tried */
    int order;     /* in the postorder of a search back from the end, from 1; 0 if not reached */
    int dominator; /* -1 until one is known */
} Node;

/* The last node is the function's end. */
static Node *build_graph(Arena *arena, const Function *function)
{
    int end = function->instructions.count;
    Node *nodes = NEW_ARRAY(arena, Node, end + 1);
    for (int at = 0; at < end; at++) {
        const Instruction *instruction = &function->instructions.items[at];
        Node *node = &nodes[at];
        unsigned leaves = instruction->opcode->traits & (JUMPS | EXITS);
        if (leaves)
            node->successors[node->successor_count++] = leaves == JUMPS ? instruction->target : end;
        if (!leaves || instruction->is_guarded)
            node->successors[node->successor_count++] = at + 1;
        for (int i = 0; i < node->successor_count; i++)
            VEC_PUSH(arena, nodes[node->successors[i]].predecessors, at);
        node->dominator = -1;
    }
    nodes[end].dominator = end;
    return nodes;
}

/* Returns how many nodes it has listed. */
static int list_in_postorder(Arena *arena, Node *nodes, int end, int *postorder)
{
    int *stack = NEW_ARRAY(arena, int, end + 1), depth = 0, count = 0;
    stack[depth++] = end;
    while (depth) {
        Node *node = &nodes[stack[depth - 1]];
        if (node->visited == node->predecessors.count) {
            postorder[count++] = stack[--depth];
            node->order = count;
            continue;
        }
        int next = node->predecessors.items[node->visited++];
        if (!nodes[next].order) {
            nodes[next].order = -1;
            stack[depth++] = next;
        }
    }
    return count;
}

static int common_dominator(const Node *nodes, const Node *node)
{
    int common = -1;
    for (int i = 0; i < node->successor_count; i++) {
        int other = node->successors[i];
        if (nodes[other].dominator < 0)
            continue;
        common = common < 0 ? other : common;
        while (common != other)
            if (nodes[common].order < nodes[other].order)
                common = nodes[common].dominator;
            else
                other = nodes[other].dominator;
    }
    return common;
}

void function_find_depths(Arena *arena, Function *function)
{
    int end = function->instructions.count;
    Node *nodes = build_graph(arena, function);
    int *postorder = NEW_ARRAY(arena, int, end + 1);
    int count = list_in_postorder(arena, nodes, end, postorder);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = count - 2; i >= 0; i--) {
            Node *node = &nodes[postorder[i]];
            int dominator = common_dominator(nodes, node);
            changed |= dominator != node->dominator;
            node->dominator = dominator;
        }
    }
    Instruction *instructions = function->instructions.items;
    for (int i = count - 2; i >= 0; i--) {
        int dominator = nodes[postorder[i]].dominator;
        instructions[postorder[i]].depth = dominator == end ? 1 : instructions[dominator].depth + 1;
    }
}
