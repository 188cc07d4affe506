/* Debug lines that lead from machine code back to IR. Each op is given a line number of its own, so
 * whatever LLVM makes of it says which op that was. */
#include "llvm/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { DWARF_VERSION = 4 };

struct Lines {
    LLVMDIBuilderRef builder;
    LLVMMetadataRef file;
    LLVMMetadataRef scope; /* stands for every function until lines_close */
    Ops *ops;
};

static void set_flag(const Emitter *emitter, const char *name, int64_t value)
{
    LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(emit_integer(emitter, emitter->i32, value)));
}

static LLVMMetadataRef scope_create(const Lines *lines)
{
    LLVMMetadataRef type =
        LLVMDIBuilderCreateSubroutineType(lines->builder, lines->file, NULL, 0, LLVMDIFlagZero);
    return LLVMDIBuilderCreateFunction(lines->builder, lines->file, "ops", strlen("ops"), "", 0,
                                       lines->file, 0, type, true, true, 0, LLVMDIFlagZero, true);
}

void lines_open(Emitter *emitter, Ops *ops)
{
    if (!ops)
        return;
    Lines *lines = emitter->lines = NEW(emitter->arena, Lines);
    lines->ops = ops;
    lines->builder = LLVMCreateDIBuilder(emitter->module);
    lines->file = LLVMDIBuilderCreateFile(lines->builder, "ops", strlen("ops"), "", 0);
    LLVMDIBuilderCreateCompileUnit(lines->builder, LLVMDWARFSourceLanguageC, lines->file, "", 0,
                                   true, "", 0, 0, "", 0, LLVMDWARFEmissionLineTablesOnly, 0, false,
                                   false, "", 0, "", 0);
    lines->scope = scope_create(lines);
    set_flag(emitter, "Debug Info Version", LLVMDebugMetadataVersion());
    set_flag(emitter, "Dwarf Version", DWARF_VERSION);
}

LLVMMetadataRef lines_enter(const Emitter *emitter, const Op *op)
{
    const Lines *lines = emitter->lines;
    if (!lines)
        return NULL;
    LLVMMetadataRef outer = LLVMGetCurrentDebugLocation2(emitter->builder);
    VEC_PUSH(emitter->arena, *lines->ops, op);
    LLVMSetCurrentDebugLocation2(emitter->builder,
                                 LLVMDIBuilderCreateDebugLocation(emitter->context,
                                                                  (unsigned)lines->ops->count, 0,
                                                                  lines->scope, NULL));
    return outer;
}

void lines_leave(const Emitter *emitter, LLVMMetadataRef outer)
{
    LLVMSetCurrentDebugLocation2(emitter->builder, outer);
}

static void function_adopt_lines(const Emitter *emitter, LLVMValueRef function)
{
    LLVMMetadataRef scope = NULL;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            LLVMMetadataRef location = LLVMInstructionGetDebugLoc(at);
            if (!location)
                continue;
            if (!scope)
                LLVMSetSubprogram(function, scope = scope_create(emitter->lines));
            LLVMInstructionSetDebugLoc(
                at, LLVMDIBuilderCreateDebugLocation(
                        emitter->context, LLVMDILocationGetLine(location), 0, scope, NULL));
        }
}

void lines_close(const Emitter *emitter)
{
    if (!emitter->lines)
        return;
    for (LLVMValueRef function = LLVMGetFirstFunction(emitter->module); function;
         function = LLVMGetNextFunction(function))
        function_adopt_lines(emitter, function);
    LLVMDIBuilderFinalize(emitter->lines->builder);
    LLVMDisposeDIBuilder(emitter->lines->builder);
}
