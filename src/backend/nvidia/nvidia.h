/* A kernel for an NVIDIA GPU. */
#pragma once

#include "backend/llvm/module.h"

const Code *nvidia_compile(CodeRequest request);
