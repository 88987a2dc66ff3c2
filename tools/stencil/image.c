#include "image.h"

#include "tool.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_PIXELS_ALONG 2048
#define CHANNELS 3

typedef struct {
    int64_t width, height;
    float *values;
} picture;

static bool complain(const char *name, const char *reason)
{
    fprintf(stderr, "hem_stencil: --image: cannot write '%s': %s\n", name, reason);
    return false;
}

bool image_open(hem_team *world, const char *name, stencil_image *image)
{
    *image = (stencil_image){.name = name};
    bool opened = true;
    if (hem_rank(world) == 0 && !(image->file = fopen(name, "wb")))
        opened = complain(name, strerror(errno));
    tool_check(hem_bcast(world, &opened, sizeof opened, 0));
    return opened;
}

static bool owns(const stencil_block *block, int axis, int64_t cell)
{
    return cell >= block->own.start[axis] && cell < block->own.start[axis] + block->own.count[axis];
}

/* Each rank fills in its own pixels of a blank picture, and the pictures are added up. */
static picture gather(hem_team *world, const stencil_block *block)
{
    const int64_t *cells = block->problem->cells, z = cells[Z] / 2;
    const int64_t step = howmany(MAX(cells[X], cells[Y]), MAX_PIXELS_ALONG);
    picture slice = {.width = howmany(cells[X], step), .height = howmany(cells[Y], step)};
    const size_t pixels = (size_t)(slice.width * slice.height);
    slice.values = tool_alloc(pixels * sizeof *slice.values, "--image");
    float *pixel = slice.values;
    for (int64_t y = 0; y < cells[Y]; y += step)
        for (int64_t x = 0; x < cells[X]; x += step, pixel++)
            if (owns(block, Z, z) && owns(block, Y, y) && owns(block, X, x))
                *pixel = (float)block->field[block_index(block, z, y, x)];
    tool_check(hem_allreduce(world, slice.values, slice.values, pixels, HEM_F32, HEM_SUM));
    return slice;
}

/* From blue at -1 through white to red at 1. */
static void color(float value, uint8_t *rgb)
{
    static const float blue[CHANNELS] = {20, 70, 160}, red[CHANNELS] = {185, 25, 35};
    const float *full = value < 0 ? blue : red, strength = fminf(fabsf(value), 1);
    for (int channel = 0; channel < CHANNELS; channel++)
        rgb[channel] = (uint8_t)lroundf(255 + strength * (full[channel] - 255));
}

static bool write_png(const stencil_image *image, const picture *slice)
{
    const size_t pixels = (size_t)(slice->width * slice->height);
    float largest = FLT_MIN;
    for (size_t i = 0; i < pixels; i++)
        largest = fmaxf(largest, fabsf(slice->values[i]));
    uint8_t *rgb = tool_alloc(pixels * CHANNELS, "--image");
    for (size_t i = 0; i < pixels; i++)
        color(slice->values[i] / largest, &rgb[i * CHANNELS]);

    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)slice->width,
                     .height = (png_uint_32)slice->height,
                     .format = PNG_FORMAT_RGB};
    bool written = png_image_write_to_stdio(&png, image->file, false, rgb, 0, NULL) ||
                   complain(image->name, ferror(image->file) ? strerror(errno) : png.message);
    if (fclose(image->file) != 0 && written)
        written = complain(image->name, strerror(errno));
    free(rgb);
    return written;
}

bool image_save(hem_team *world, const stencil_image *image, const stencil_block *block)
{
    const picture slice = gather(world, block);
    const bool written = !image->file || write_png(image, &slice);
    free(slice.values);
    return written;
}
