#include "base/bug.h"

#include "support/suite.h"

static void go_wrong(void *arena)
{
    if (arena)
        arena_alloc(arena, SIZE_MAX / 4);
    BUG("seven is %d", 8);
}

Test(bug, is_caught_and_so_is_lack_of_memory)
{
    char message[200];
    cr_expect_eq(bug_catch(go_wrong, NULL, message, sizeof message), MISHAP_BUG);
    EXPECT_IN(message, "seven is 8");
    cr_expect_eq(bug_catch(go_wrong, arena_create(), message, sizeof message), MISHAP_MEMORY);
}
