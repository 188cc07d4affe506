/* The file formats, between bytes and buffers. Each function returns NULL, or else what is wrong,
 * worded to follow "cannot read FILE: " or "cannot write FILE: ". After a decoder, the caller frees
 * the buffer, even if it failed. */
#pragma once

#include "kernel/buffer.h"

#include <stdio.h>

typedef struct {
    const unsigned char *data;
    size_t length;
} Bytes;

/* Elements that are 2-byte voids are taken to be bf16. */
const char *npy_decode(Arena *arena, Bytes bytes, Buffer *buffer);
const char *npy_encode(Arena *arena, const Buffer *buffer, FILE *file);

enum { IMAGE_ROWS, IMAGE_COLUMNS, IMAGE_CHANNELS, IMAGE_RANK };
enum { MAX_IMAGE_SIDE = 1000000, MAX_IMAGE_PIXELS = 1 << 30, MAX_IMAGE_CHANNELS = 4 };

typedef struct {
    const char *name;
    Bytes contents;
} PngChunk;

/* Which colours the samples stand for. */
typedef struct {
    Bytes profile;        /* ICC */
    VEC(PngChunk) chunks; /* PNG's other ways to say it, such as gAMA */
} ColourSpace;

/* Pixels to the inch, or 0 if the file does not say. */
typedef struct {
    double x, y;
    bool is_ratio; /* there is no unit, so they give only a pixel's shape */
} Resolution;

#define CENTIMETRES_PER_INCH 2.54

static inline bool resolution_is_known(Resolution resolution)
{
    return resolution.x > 0 && resolution.y > 0 &&
           !(resolution.is_ratio && resolution.x == resolution.y);
}

typedef struct {
    Buffer samples; /* u8 or u16 [rows, columns, channels]: grey, grey and alpha, RGB or RGBA */
    ColourSpace colours;
    Resolution resolution;
} Image;

/* Images come out upright. */
typedef const char *ImageDecoder(Arena *arena, Bytes bytes, Image *image);
typedef const char *ImageEncoder(Arena *arena, const Image *image, FILE *file);

ImageDecoder png_decode, jpeg_decode;
ImageEncoder png_encode, jpeg_encode;
