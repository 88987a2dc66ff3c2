/* Prints a PNG with a character for each pixel: + where it is red, - where it is blue, else 0. */
#include <png.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (argc != 2 || !png_image_begin_read_from_file(&png, argv[1]))
        return EXIT_FAILURE;
    png.format = PNG_FORMAT_RGB;
    const size_t pixels = (size_t)png.width * png.height;
    png_color *colors = calloc(pixels, sizeof *colors);
    const int read = colors && png_image_finish_read(&png, NULL, colors, 0, NULL);
    for (size_t i = 0; read && i < pixels; i++) {
        const int redness = colors[i].red - colors[i].blue;
        putchar("-0+"[1 + (redness > 0) - (redness < 0)]);
        if ((i + 1) % png.width == 0)
            putchar('\n');
    }
    free(colors);
    return read ? EXIT_SUCCESS : EXIT_FAILURE;
}
