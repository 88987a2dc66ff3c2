/* The command line and the output of every tool. Nothing here needs libhem or UCX.
   A tool exits with 0, with EXIT_FAILURE, or with CLI_USAGE if its command line is wrong. */
#ifndef TOOLS_CLI_H
#define TOOLS_CLI_H

#include "parse.h"

#include <jansson.h>

#define CLI_RUN (-1)
#define CLI_USAGE 2
#define CLI_MAX_OPTIONS 32

/* Set exactly one of the pointers from flag to text; what it points at holds the default. */
typedef struct {
    const char *name;  /* without the dashes; NULL ends a table */
    char letter;       /* 0: no short form */
    const char *value; /* the value's name in the help, such as "N"; NULL for a flag */
    const char *help;
    bool *flag;
    int64_t *count, *bytes;
    double *positive;
    parse_shape *shape;
    int *choice;
    const char **text;
    int64_t min, max;           /* of a count or of bytes; a max of 0 is no limit */
    const char *const *choices; /* ended by NULL */
} cli_option;

typedef struct {
    const char *name;
    const char *operands; /* for the usage line, such as "[DEVICE TRANSPORT]"; NULL: takes none */
    const char *summary;  /* printed above the options */
    const char *notes;    /* printed below them; may be NULL */
    const cli_option *options;
    bool *json;           /* set by --json; NULL: the tool has no such option */
    bool stop_at_operand; /* what follows the first operand is not for this tool */
    bool quiet;           /* print nothing: for every rank but one */
} cli_program;

/* Reads the options, and answers --help and --version. Returns CLI_RUN, with the operands from
   argv[optind] on, or else the status to exit with. */
int cli_parse(const cli_program *program, int argc, char **argv);
/* Reports a wrong command line, and returns CLI_USAGE. */
__attribute__((format(printf, 2, 3))) int cli_usage_error(const cli_program *program,
                                                          const char *format, ...);
/* Flushes stdout. Returns 0, or EXIT_FAILURE after a message if any output was lost. */
int cli_flush(const char *name);

/* A JSON string of any bytes: those that are not UTF-8 become U+FFFD. NULL becomes null. */
json_t *cli_json_text(const char *text);
/* Prints a document and releases it; NULL stands for lack of memory. Returns as cli_flush does. */
int cli_json_print(const char *name, json_t *document);

#endif
