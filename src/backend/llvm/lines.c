/* Debug lines that lead from machine code back to IR. Each op is given a line number of its own, so
 * whatever LLVM makes of it says which op that was. For a library, those are then turned into the
 * lines of the user's files, which perf and gdb can show. */
#include "backend/llvm/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { DWARF_VERSION = 4 };

struct Lines {
    LLVMDIBuilderRef builder;
    LLVMMetadataRef file;
    LLVMMetadataRef scope; /* stands for every function until lines_close */
    Ops *ops;
    const Source *home; /* NULL if the lines are to stay the ops' numbers */
    Map files;          /* by source */
};

typedef struct {
    LLVMMetadataRef file;
    VEC(uint32_t) starts; /* of its lines */
} LineTable;

/* Paths stay as the user gave them, so that where a library is built leaves no mark on it. */
static const LineTable *file_of(Lines *lines, const Source *source)
{
    LineTable *file = map_get(&lines->files, source);
    if (file)
        return file;
    file = NEW(lines->files.arena, LineTable);
    map_put(&lines->files, source, file);
    file->file =
        LLVMDIBuilderCreateFile(lines->builder, source->path, strlen(source->path), ".", 1);
    for (uint32_t i = 0; i <= source->length; i++)
        if (source_starts_line(source->text, i))
            VEC_PUSH(lines->files.arena, file->starts, i);
    return file;
}

static unsigned file_line(const LineTable *file, uint32_t offset)
{
    int low = 0, high = file->starts.count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(file->starts.items[middle] <= offset ? &low : &high) = middle;
    }
    return (unsigned)high;
}

static LLVMMetadataRef scope_create(const Lines *lines, const char *name)
{
    LLVMMetadataRef type =
        LLVMDIBuilderCreateSubroutineType(lines->builder, lines->file, NULL, 0, LLVMDIFlagZero);
    return LLVMDIBuilderCreateFunction(lines->builder, lines->file, name, strlen(name), "", 0,
                                       lines->file, lines->home != NULL, type, true, true,
                                       lines->home != NULL, LLVMDIFlagZero, true);
}

void lines_open(Emitter *emitter, Ops *ops)
{
    const Source *home = ops ? NULL : emitter->kernel->debugged;
    if (!ops && !home)
        return;
    Lines *lines = emitter->lines = NEW(emitter->arena, Lines);
    *lines = (Lines){
        .ops = home ? NEW(emitter->arena, Ops) : ops, .home = home, .files.arena = emitter->arena};
    lines->builder = LLVMCreateDIBuilder(emitter->module);
    lines->file = home ? file_of(lines, home)->file
                       : LLVMDIBuilderCreateFile(lines->builder, "ops", strlen("ops"), "", 0);
    /* With line tables alone LLVM leaves out the functions, and gdb wants those. */
    LLVMDIBuilderCreateCompileUnit(lines->builder, LLVMDWARFSourceLanguageC, lines->file, "", 0,
                                   true, "", 0, 0, "", 0,
                                   home ? LLVMDWARFEmissionFull : LLVMDWARFEmissionLineTablesOnly,
                                   0, false, false, "", 0, "", 0);
    lines->scope = scope_create(lines, "ops");
    emit_module_flag(emitter, "Debug Info Version", LLVMDebugMetadataVersion());
    emit_module_flag(emitter, "Dwarf Version", DWARF_VERSION);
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

/* What comes from no file, as a built-in library does, counts towards the place before it. */
static LLVMMetadataRef locate(const Emitter *emitter, LLVMMetadataRef scope, unsigned line,
                              Span *place)
{
    Lines *lines = emitter->lines;
    if (lines->home) {
        Span span = lines->ops->items[line - 1]->span;
        if (span.source == lines->home || (span.source && span.source->on_disk))
            *place = span;
        const LineTable *file = file_of(lines, place->source);
        line = file_line(file, place->start);
        if (place->source != lines->home)
            scope = LLVMDIBuilderCreateLexicalBlockFile(lines->builder, scope, file->file, 0);
    }
    return LLVMDIBuilderCreateDebugLocation(emitter->context, line, 0, scope, NULL);
}

static void function_adopt_lines(const Emitter *emitter, LLVMValueRef function)
{
    LLVMMetadataRef scope = NULL;
    Span place = {.source = emitter->lines->home};
    const char *name = place.source ? LLVMGetValueName2(function, &(size_t){0}) : "ops";
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            LLVMMetadataRef location = LLVMInstructionGetDebugLoc(at);
            if (!location)
                continue;
            if (!scope)
                LLVMSetSubprogram(function, scope = scope_create(emitter->lines, name));
            LLVMInstructionSetDebugLoc(
                at, locate(emitter, scope, LLVMDILocationGetLine(location), &place));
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
