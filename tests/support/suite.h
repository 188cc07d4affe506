/* For a file of tests that each use a scratch folder. */
#pragma once

#include "support/shell.h"

#include <criterion/criterion.h>
#include <string.h>

/* Declares the suite, and `shell`, which is open during each test. */
#define SHELL_SUITE(name)       \
    static Shell shell;         \
    static void set_up(void)    \
    {                           \
        shell = shell_open();   \
    }                           \
    static void tear_down(void) \
    {                           \
        shell_close(&shell);    \
    }                           \
    TestSuite(name, .init = set_up, .fini = tear_down)

#define EXPECT_IN(text, part)                                           \
    do {                                                                \
        const char *text_ = text;                                       \
        cr_expect(strstr(text_, part), "no `%s` in:\n%s", part, text_); \
    } while (0)
