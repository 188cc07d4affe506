/* Sharpens an edge with a kernel that `tegel compile` built: first a whole picture, then a part of
 * it where it lies. */
#include "unsharp.h"

#include <stdio.h>

enum { HEIGHT = 48, WIDTH = 64 };

static float picture[3][HEIGHT][WIDTH], result[3][HEIGHT][WIDTH];

static void show_edge(const char *title, const float *row)
{
    printf("%-8s", title);
    for (int x = WIDTH / 2 - 3; x < WIDTH / 2 + 3; x++)
        printf(" %.2f", row[x]);
    putchar('\n');
}

/* The 16 by 16 pixels from `corner` on. */
static TegelTensor part_at(float *corner)
{
    static int64_t shape[] = {3, 16, 16}, strides[] = {HEIGHT * WIDTH, WIDTH, 1};
    return (TegelTensor){.data = corner,
                         .device = {1, 0}, /* kDLCPU */
                         .ndim = 3,
                         .dtype = {2, 32, 1}, /* kDLFloat */
                         .shape = shape,
                         .strides = strides};
}

static int fail(void)
{
    fprintf(stderr, "%s\n", unsharp_error());
    return 1;
}

int main(void)
{
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                picture[c][y][x] = x < WIDTH / 2 ? 0.25F : 0.75F;
    show_edge("before", picture[0][20]);

    if (unsharp(&picture[0][0][0], 1.0F, &result[0][0][0], HEIGHT, WIDTH))
        return fail();
    show_edge("whole", result[0][20]);

    TegelTensor from = part_at(&picture[0][16][24]), to = part_at(&result[0][16][24]);
    if (unsharp_dlpack(&from, 0.6F, &to, NULL))
        return fail();
    show_edge("part", result[0][20]);
    return 0;
}
