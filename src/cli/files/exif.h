/* What a camera says about a picture. */
#pragma once

#include "cli/files/formats.h"

/* What comes before the data in a JPEG, with its terminator. */
#define EXIF_SIGNATURE "Exif\0"

/* Turns the image upright, and gives it a resolution if it has none. `exif` starts at the TIFF
 * header. Data that makes no sense changes nothing, as in any viewer. NULL, or else what failed. */
const char *exif_apply(Arena *arena, Bytes exif, Image *image);
