#include "cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *real_stdout;

/* UCX may log to stdout while it loads, before libhem can stop it, and that would spoil the JSON.
   So stdout is stderr from before the libraries' constructors until the program's own. */
static void hide_stdout(void)
{
    real_stdout = stdout;
    stdout = stderr;
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = hide_stdout;

__attribute__((constructor)) static void restore_stdout(void)
{
    stdout = real_stdout;
}

/* The length of the UTF-8 character that text begins with, or 0. Jansson is the judge. */
static size_t character_bytes(const char *text)
{
    for (size_t bytes = 1; bytes <= 4 && text[bytes - 1] != '\0'; bytes++) {
        json_t *character = json_stringn(text, bytes);
        if (character) {
            json_decref(character);
            return bytes;
        }
    }
    return 0;
}

json_t *cli_json_text(const char *text)
{
    static const char replacement[] = "\ufffd";
    if (!text)
        return json_null();
    char *const clean = malloc(strlen(text) * strlen(replacement) + 1);
    if (!clean)
        return NULL;
    char *end = clean;
    while (*text != '\0') {
        const size_t bytes = character_bytes(text);
        end = bytes ? mempcpy(end, text, bytes) : stpcpy(end, replacement);
        text += bytes ? bytes : 1;
    }
    json_t *string = json_stringn(clean, (size_t)(end - clean));
    free(clean);
    return string;
}

int cli_json_print(const char *name, json_t *document)
{
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(document);
    if (!text) {
        fprintf(stderr, "%s: out of memory for the JSON output\n", name);
        return EXIT_FAILURE;
    }
    puts(text);
    free(text);
    return cli_flush(name);
}
