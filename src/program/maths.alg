# The maths library. A call of exp on an f32 means exp_f32, and so on, or else the fn of its own name;
# f16 and bf16 go through f32. Both arms of an `if` may be computed, so it all vectorises, and every
# rounding is the language's own, so every target gives the same bits. A product that is directly
# under + or - is fused with it.
#
# The polynomials are minimax fits by Remez exchange, weighted by their effect on the result.
# scripts/fit-maths derives them and the tables, and docs/algorithms.md has the error bounds.

import "maths/atan.alg"
import "maths/exp.alg"
import "maths/hyperbolic.alg"
import "maths/log.alg"
import "maths/pow.alg"
import "maths/root.alg"
import "maths/sigmoid.alg"
import "maths/sine.alg"
