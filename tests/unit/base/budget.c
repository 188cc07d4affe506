#include "base/budget.h"

#include "base/bug.h"
#include "base/map.h"

#include <criterion/criterion.h>
#include <string.h>

static const Source source = {"a.alg", "first\nsecond\n", 13};

/* The error, or nothing if the task finishes. */
static const char *outcome(WorkBudget *budget, void (*task)(void *context), void *context)
{
    Diagnostics diagnostics = {.arena = arena_create()};
    bool finished = budget_run(budget, "trying", task, context, &diagnostics);
    Text text = {.arena = diagnostics.arena};
    diagnostics_render(&diagnostics, &text, false);
    cr_assert_eq(finished, text.length == 0);
    return text_string(&text);
}

static void spend_half(void *context)
{
    (void)context;
    budget_blame((Span){&source, 6, 12});
    budget_spend(MAX_WORK / 2);
}

Test(budget, is_shared_by_tasks_and_names_the_place)
{
    WorkBudget budget = {0};
    cr_expect_str_empty(outcome(&budget, spend_half, NULL));
    cr_expect_str_empty(outcome(&budget, spend_half, NULL));
    cr_expect(strstr(outcome(&budget, spend_half, NULL), "a.alg:2:1: error: trying passes the"));
}

static void fill_map(void *context)
{
    arena_create();
    for (int64_t key = 0;; key++)
        *map_slot(context, &key, sizeof key) = context;
}

Test(budget, leaves_a_map_whole)
{
    Map map = {.arena = arena_create()};
    cr_expect(strstr(outcome(&(WorkBudget){MAX_WORK - 9999}, fill_map, &map), "steps of work"));
    cr_assert_gt(map.count, 100);
    for (int64_t key = 0; key < (int64_t)map.count; key++)
        cr_assert_eq(map_find(&map, &key, sizeof key), &map);
}

static void descend(void *context)
{
    budget_spend(1);
    volatile int *depth = context;
    if (++*depth < MAX_WORK)
        descend(context);
    --*depth;
}

Test(budget, stops_recursion_before_the_stack_ends)
{
    cr_expect(strstr(outcome(&(WorkBudget){0}, descend, &(int){0}), "6 MB of stack"));
}

static void go_wrong(void *context)
{
    (void)context;
    BUG("on purpose");
}

static void go_wrong_in_a_task(void *context)
{
    outcome(context, go_wrong, NULL);
}

Test(budget, is_forgotten_after_a_bug)
{
    WorkBudget budget = {0};
    char message[LONGEST_BUG_REPORT];
    cr_assert_eq(bug_catch(go_wrong_in_a_task, &budget, message, sizeof message), MISHAP_BUG);
    budget_spend(MAX_WORK + 1);
    cr_expect_eq(budget.spent, 0);
}
