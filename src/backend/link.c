/* LLD, the linker. It has no interface for C, so its C++ functions are called by their symbols. */
#include "backend/backend.h"

#include <unistd.h>

typedef struct {
    const char *const *items;
    size_t count;
} ArrayRef;

bool lld_elf_link(
    ArrayRef words, void *output, void *errors, bool exits_early,
    bool is_dry) __asm__("_ZN3lld3elf4linkEN4llvm8ArrayRefIPKcEERNS1_11raw_ostreamES7_bb");
void *llvm_errs(void) __asm__("_ZN4llvm4errsEv");

_Noreturn void backend_link(const char *const *words, int count)
{
    _exit(!lld_elf_link((ArrayRef){words, (size_t)count}, llvm_errs(), llvm_errs(), true, false));
}
