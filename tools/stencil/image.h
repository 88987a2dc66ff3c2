/* The field as a PNG. Both calls are collective; rank 0 writes, and says why if it cannot. */
#ifndef STENCIL_IMAGE_H
#define STENCIL_IMAGE_H

#include "block.h"

#include <stdio.h>

typedef struct {
    const char *name;
    FILE *file; /* on rank 0 */
} stencil_image;

/* Creates the file, and tells every rank whether that worked. */
bool image_open(hem_team *world, const char *name, stencil_image *image);
/* Draws the middle slice along Z, and closes the file. Only rank 0 learns of a failure. */
bool image_save(hem_team *world, const stencil_image *image, const stencil_block *block);

#endif
