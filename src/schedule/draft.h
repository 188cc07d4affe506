/* A loop tree while a script is editing it. These edits ask no questions: what is legal is the
 * business of the transforms. */
#pragma once

#include "schedule/tree.h"

typedef VEC(Placement *) Placements;

/* What has become of the node with some id. */
typedef struct {
    Node *node;      /* NULL once it has left the tree */
    int merged_into; /* the id of the loop that replaced it, or 0 */
    Span removed;    /* the line that took it out */
} Fate;

typedef struct {
    Tree tree;
    VEC(Fate) fates;       /* by node id */
    Arrays made;           /* by `copy` and `clone` */
    VEC(Reorder) reorders; /* by lines that rewrote definitions */
    bool demanding;        /* whether some transform so far has a condition that rests on boxes */
} Draft;

/* Only step loops, and a leaf for each definition. What no step changes is ahead of its loop. */
Draft draft_plain(Arena *arena, const Bounds *bounds);
Draft draft_copy(Arena *arena, const Draft *draft);
Tree *tree_copy(Arena *arena, const Tree *tree);

/* The fate of a node, or of the loop that it was merged into. */
Fate draft_follow(const Draft *draft, int id);
/* A loop with no cuts, not yet in the tree. */
Node *draft_loop(Draft *draft, const char *name, Span span);
/* Takes a node and all that is in it out of the tree for good. */
void draft_remove(Draft *draft, Node *node, Span line);
/* Gives `kept` all that belongs to the loop `gone`, and removes that. */
void draft_merge(Draft *draft, Node *kept, Node *gone, Span line);
/* Adds a group of strict definitions to `home`, ahead of `readers`, which are all in that loop. */
void draft_add_group(Draft *draft, const Group *group, Node *home, Nodes readers);
/* Gives the leaf a definition that reads a new group, which is added likewise. */
void draft_extract(Draft *draft, Node *leaf, const Definition *reader, const Group *group,
                   Node *home);

/* The leaves that read the array, or any of the group's arrays, but for the group's own. */
Nodes tree_readers_of_array(const Tree *tree, const Array *array);
Nodes tree_readers_of_group(const Tree *tree, const Group *group);
/* A group that the leaf reads, and that is not complete where the leaf stands; else NULL. In
 * the innermost loop of `online`, that loop's reductions need only have taken their block. */
const Placement *tree_missing_producer(const Tree *tree, const Node *leaf);
/* Whatever is fused into `from` now belongs to `to`. */
void tree_rehome(Tree *tree, const Node *from, Node *to);

/* The name of the group's first array. */
const char *placement_name(const Placement *placement);
/* The nodes in the body of `ancestor` that hold the group's leaves, in order. */
Nodes placement_nodes(Arena *arena, const Placement *placement, const Node *ancestor);
/* A merged loop between `ancestor` and one of the group's leaves, or NULL. */
const Node *placement_merged_loop(const Placement *placement, const Node *ancestor);

void leaf_define(Arena *arena, Node *leaf, const Definition *definition);
bool leaf_reads(const Node *leaf, const Array *array);
/* "f", or "f:1" if the array has updates. */
const char *leaf_name(Arena *arena, const Node *leaf);

int node_depth(const Node *node);
/* Its place in its parent's body. */
int node_position(const Node *node);
/* The node in the body of `ancestor` that is or holds `node`. */
Node *node_branch(const Node *ancestor, const Node *node);
/* The place in the loop's body of the first node that holds one of `leaves`; the end if none. */
int node_first_position(const Node *loop, Nodes leaves);
/* Appends the leaves in it, in the order of running. */
void node_leaves(Arena *arena, Node *node, Nodes *leaves);
void node_detach(Node *node);
void node_insert(Arena *arena, Node *parent, int position, Node *node);
/* Detaches the node and puts it last in another's body. */
void node_move(Arena *arena, Node *node, Node *parent);
