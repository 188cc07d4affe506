/* Calls a kernel on behalf of the fuzzer, inside an emulator. Each file that it is given has room
 * for a message, then each argument's length and bytes. It is rewritten with the results. */
#include "runtime/runtime.h"

#include <stdio.h>
#include <sys/mman.h>

enum { MOST_ARGUMENTS = 128, PAGE = 1 << 16, THREADS = 3 };

TegelEntry guest_kernel;

/* Memory that ends at a page that faults. */
static void *guarded(size_t bytes)
{
    size_t room = (bytes / PAGE + 1) * PAGE;
    char *start = mmap(NULL, room + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start, room, PROT_READ | PROT_WRITE);
    return start + room - bytes;
}

static bool serve(FILE *file)
{
    char message[TEGEL_MESSAGE_SIZE];
    if (!fread(message, sizeof message, 1, file))
        return false;
    void *arguments[MOST_ARGUMENTS];
    size_t bytes[MOST_ARGUMENTS];
    int taken = 0;
    for (; taken < MOST_ARGUMENTS && fread(&bytes[taken], sizeof *bytes, 1, file); taken++) {
        arguments[taken] = guarded(bytes[taken]);
        if (fread(arguments[taken], 1, bytes[taken], file) != bytes[taken])
            return false;
    }

    tegel_run(guest_kernel, arguments, THREADS, message);

    bool written = fseek(file, 0, SEEK_SET) == 0 && fwrite(message, sizeof message, 1, file);
    for (int i = 0; written && i < taken; i++)
        written = fwrite(&bytes[i], sizeof *bytes, 1, file) &&
                  fwrite(arguments[i], 1, bytes[i], file) == bytes[i];
    return written;
}

int main(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(words[i], "r+");
        bool served = file && serve(file);
        if (!file || fclose(file) != 0 || !served)
            return 2;
    }
    return 0;
}
