/* A test is a process that ends soon, and need not tidy up. Leaks are looked for in the programs
 * that tests run, and by libFuzzer's targets. */

/* NOLINTBEGIN(readability-identifier-naming): the sanitizer's name for this hook */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return 1;
}
/* NOLINTEND(readability-identifier-naming) */
