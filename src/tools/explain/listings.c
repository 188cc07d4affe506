/* Each stage as lines of text, with the user's lines that each came from. */
#include "ir/text.h"
#include "tools/explain/findings.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(char *) TextLines;

static TextLines split_lines(Arena *arena, const char *text)
{
    TextLines lines = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        VEC_PUSH(arena, lines, arena_string(arena, text, length));
        text += length + (text[length] == '\n');
    }
    return lines;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

Listing listing_of_kernel(const Explanation *explanation, const Kernel *kernel)
{
    Text text = {.arena = explanation->arena};
    Ops ops = {0};
    kernel_print_lines(kernel, &text, &ops);
    TextLines lines = split_lines(explanation->arena, text_string(&text));
    Listing listing = {0};
    EACH (line, lines)
        VEC_PUSH(explanation->arena, listing,
                 (ListingLine){line, op_lines(explanation, ops.items[line_at])});
    return listing;
}

/* An instruction ends in `, !dbg !12`, and further down is `!12 = !DILocation(line: 7, ...)`. */
Listing listing_of_llvm(const Explanation *explanation, const Code *code)
{
    static const char location[] = " = !DILocation(line: ", mark[] = " !dbg !";
    TextLines lines = split_lines(explanation->arena, code->bytes);
    Map ops = {.arena = explanation->arena};
    EACH (line, lines) {
        const char *found = line[0] == '!' ? strstr(line, location) : NULL;
        long number = found ? strtol(line + 1, NULL, 10) : 0;
        if (found)
            *map_slot(&ops, &number, sizeof number) =
                (void *)code_op(code, strtol(found + strlen(location), NULL, 10));
    }
    Listing listing = {0};
    EACH (line, lines) {
        char *found = line[0] == '@' ? NULL : strstr(line, mark), *rest;
        const Op *op = NULL;
        if (found) {
            long number = strtol(found + strlen(mark), &rest, 10);
            op = map_find(&ops, &number, sizeof number);
            memmove(found - (found[-1] == ','), rest, strlen(rest) + 1);
        }
        if (line[0] != '!')
            VEC_PUSH(explanation->arena, listing, (ListingLine){line, op_lines(explanation, op)});
    }
    return listing;
}

/* LLVM's comments at the top of a block say which loop it is in. */
typedef struct {
    Map numbers; /* by the label of a loop's header */
    const char *label;
    int current;
} LoopTracker;

static void enter_loop(LoopTracker *tracker, const char *header)
{
    int **number = (int **)map_slot(&tracker->numbers, header, strcspn(header, ": \t"));
    if (!*number)
        *number = COPY_ARRAY(tracker->numbers.arena, int, &(int){(int)tracker->numbers.count}, 1);
    tracker->current = **number;
}

static void track_loops(LoopTracker *tracker, const char *line)
{
    static const char member[] = "in Loop: Header=";
    if (starts_with(line, ".LBB") || (line[0] != '\t' && strstr(line, "%bb."))) {
        tracker->label = line + strlen(".L");
        tracker->current = 0;
    }
    if (strstr(line, member))
        enter_loop(tracker, strstr(line, member) + strlen(member));
    else if (tracker->label && strstr(line, "Loop Header: Depth="))
        enter_loop(tracker, tracker->label);
}

static bool is_for_debuggers(const char *line)
{
    static const char *const starts[] = {"\t.loc\t",     "\t.file\t", "\t.cfi_",  ".Ltmp",
                                         ".Lfunc_begin", "$L__tmp",   "$L__func_"};
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(line, starts[i]))
            return true;
    return false;
}

Instructions assembly_read(Arena *arena, const Code *assembly)
{
    TextLines lines = split_lines(arena, assembly->bytes);
    Instructions instructions = {0};
    LoopTracker tracker = {{.arena = arena}};
    const Op *op = NULL;
    EACH (line, lines) {
        if (starts_with(line, "\t.section\t.debug"))
            break;
        if (starts_with(line, "\t.loc\t")) {
            char *after_file;
            strtol(line + strlen("\t.loc\t"), &after_file, 10);
            op = code_op(assembly, strtol(after_file, NULL, 10));
        }
        if (is_for_debuggers(line))
            continue;
        track_loops(&tracker, line);
        bool runs = line[0] == '\t' && !strchr("./#", line[1]);
        VEC_PUSH(arena, instructions,
                 (Instruction){line, runs ? op : NULL, runs ? tracker.current : 0});
    }
    return instructions;
}

Listing listing_of_assembly(const Explanation *explanation)
{
    Instructions instructions = assembly_read(explanation->arena, explanation->assembly);
    Listing listing = {0};
    EACH (instruction, instructions)
        VEC_PUSH(explanation->arena, listing,
                 (ListingLine){instruction.text, op_lines(explanation, instruction.op)});
    return listing;
}
