#include "cli/report.h"

#include <string.h>

const char *verdict_word(const Verdict *verdict)
{
    if (verdict->failure)
        return "WRONG";
    return verdict->variant->schedule->reorders.count ? "reordered" : "exact";
}

int report_name_width(const CheckReport *report)
{
    size_t width = 0;
    EACH (verdict, report->verdicts)
        if (strlen(verdict.variant->name) > width)
            width = strlen(verdict.variant->name);
    return (int)width;
}

void report_verdicts(const CheckReport *report, FILE *file)
{
    EACH (verdict, report->verdicts) {
        const Schedule *schedule = verdict.variant->schedule;
        fprintf(file, "%-*s  %s", report_name_width(report), verdict.variant->name,
                verdict_word(&verdict));
        if (schedule->reorders.count)
            fprintf(file, ": largest error %.2g, tolerance %g", verdict.error, verdict.tolerance);
        fputc('\n', file);
        EACH (reorder, schedule->reorders)
            fprintf(file, "  %s:%d reorders the steps of %s along %s\n", reorder.line.source->path,
                    span_position(reorder.line).line, reorder.array->name, reorder.variable->name);
        if (verdict.failure)
            fprintf(file, "  %s", verdict.failure);
    }
}

static const char *calls(int count)
{
    return count == 1 ? "call" : "calls";
}

void report_coverage(const CheckReport *report, FILE *file)
{
    fprintf(file, "Checked %d %s%s against the reference", report->interpreted,
            report->shrunk ? "smaller " : "", calls(report->interpreted));
    if (report->against_plain)
        fprintf(file, ", and %d too large to interpret against the plain schedule",
                report->against_plain);
    fputs(".\n", file);
    if (report->skipped)
        fprintf(file, "Left out %d %s that would take too long.\n", report->skipped,
                calls(report->skipped));
    if (report->refused)
        fprintf(file, "Left out %d %s in which the algorithm itself fails on the data.\n",
                report->refused, calls(report->refused));
}
