/* Short hulls for reads through reflecting pads. No bound can be proved on the length of a union of
 * reflections, but a reflection never moves two points further apart. So what stays within some
 * distance of one read before the pads, stays within it after them. */
#pragma once

#include "analysis/domain.h"

typedef struct {
    const Index *subscript;
    Domain domain;
} DomainSubscript;

/* The subscripts of one dimension of an array. A zeroed one has none. */
typedef struct {
    VEC(DomainSubscript) reads;
    int base, depth; /* the probe that goes through the most pads, and how many */
    int measured;    /* how many probes `reach` covers */
    int64_t reach;   /* beyond the base's hull */
} ReflectedReads;

void cluster_add(ReflectedReads *cluster, const Index *subscript, Domain domain);
/* `hull` holds them all. This does too, and has a constant length where that has none. */
Hull cluster_shorten(ReflectedReads *cluster, const Facts *facts, Hull hull);
