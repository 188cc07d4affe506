/* stream: writes an array past the cache. */
#include "script/transform.h"

bool stream_check(Script *script, Subject subject)
{
    const Placement *placement = subject.placement;
    if (!placement->stream.source || placement->place != PLACE_REGISTERS)
        return true;
    Diagnostic *error =
        script_refuse(script, subject.span, "%s cannot both stay in registers and stream to memory",
                      subject.name);
    note_earlier(script, error, placement->store, "it was put in registers here");
    note_earlier(script, error, placement->stream, "it was streamed here");
    return false;
}

static bool apply_stream(Script *script, TransformCall *call)
{
    EACH (subject, call->arrays) {
        subject.placement->stream = script->line;
        if (!stream_check(script, subject))
            return false;
    }
    return true;
}

const Transform transform_stream = {
    .help =
        {"stream", "stream out", "Writes arrays past the cache",
         "This pays for a large array that is written once, in whole vectors, and not read\n"
         "again soon. On x86, a call whose rows are unaligned, or short and ragged, uses plain\n"
         "stores. An array kept in registers cannot be streamed."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}},
    .claims = true,
    .apply = apply_stream,
};
