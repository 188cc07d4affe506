/* The file formats, between bytes and buffers. Each function returns NULL, or else what is wrong,
 * worded to follow "cannot read FILE: " or "cannot write FILE: ". */
#pragma once

#include "driver/buffer.h"

#include <stdio.h>

typedef struct {
    const unsigned char *data;
    size_t length;
} Bytes;

/* An image is a buffer of u8 or u16 [rows, columns, channels]: grey, grey and alpha, RGB
 * or RGBA. */
enum { IMAGE_ROWS, IMAGE_COLUMNS, IMAGE_CHANNELS, IMAGE_RANK };
enum { MAX_IMAGE_SIDE = 1000000, MAX_IMAGE_PIXELS = 1 << 30 };

/* The caller frees the buffer, even after a failure. Images come out upright. */
typedef const char *Decoder(Arena *arena, Bytes bytes, Buffer *buffer);
typedef const char *Encoder(Arena *arena, const Buffer *buffer, FILE *file);

/* Elements that are 2-byte voids are taken to be bf16. */
Decoder npy_decode, png_decode, jpeg_decode;
Encoder npy_encode, png_encode, jpeg_encode;
