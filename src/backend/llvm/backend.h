/* LLVM's code generators, each started only when it is first needed. */
#pragma once

#include "target/target.h"

void backend_start(Architecture architecture);
