#include "cli.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long returns for an option without a letter is this plus the option's index. */
#define FIRST_CODE 256

/* A program's own options and the common ones, also in the two forms that getopt_long reads. */
typedef struct {
    int count;
    cli_option options[CLI_MAX_OPTIONS];
    struct option longs[CLI_MAX_OPTIONS + 1];
    char letters[2 * CLI_MAX_OPTIONS + 3];
} option_table;

static void add_option(option_table *table, cli_option option)
{
    assert(table->count < CLI_MAX_OPTIONS);
    table->longs[table->count] = (struct option){
        .name = option.name,
        .has_arg = option.flag ? no_argument : required_argument,
        .val = option.letter ? option.letter : FIRST_CODE + table->count,
    };
    table->options[table->count++] = option;
    if (option.letter)
        sprintf(strchr(table->letters, '\0'), "%c%s", option.letter, option.flag ? "" : ":");
}

static const cli_option *find_option(const option_table *table, int code)
{
    for (int i = 0; i < table->count; i++)
        if (table->longs[i].val == code)
            return &table->options[i];
    return NULL;
}

int cli_usage_error(const cli_program *program, const char *format, ...)
{
    if (program->quiet)
        return CLI_USAGE;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program->name);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nTry '%s --help'.\n", program->name);
    va_end(arguments);
    return CLI_USAGE;
}

int cli_flush(const char *name)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    fprintf(stderr, "%s: cannot write the output: %s\n", name, strerror(errno));
    return EXIT_FAILURE;
}

static void print_help(const cli_program *program, const option_table *table)
{
    printf("Usage: %s [OPTION]...%s%s\n%s\n\n", program->name, program->operands ? " " : "",
           program->operands ? program->operands : "", program->summary);
    for (int i = 0; i < table->count; i++) {
        const cli_option *option = &table->options[i];
        char form[64];
        snprintf(form, sizeof form, "--%s %s", option->name, option->flag ? "" : option->value);
        if (option->letter)
            printf("  -%c, %-18s %s\n", option->letter, form, option->help);
        else
            printf("      %-18s %s\n", form, option->help);
    }
    if (program->notes)
        printf("\n%s\n", program->notes);
}

/* What to say of a number that may have been typed with a country's punctuation. */
static const char *hint_for(const cli_option *option)
{
    if (option->shape && strpbrk(optarg, ",."))
        return ": mixed separators and grouped digits are ambiguous, so write 2500x300 or "
               "2x500x300";
    if (option->choice || !(strchr(optarg, ',') || (!option->positive && strchr(optarg, '.'))))
        return "";
    return ": give one number, with no separator of thousands, and a point only before a fraction";
}

static int refuse(const cli_program *program, const cli_option *option, const char *wanted)
{
    return cli_usage_error(program, "--%s needs %s, not '%s'%s", option->name, wanted, optarg,
                           hint_for(option));
}

static int refuse_choice(const cli_program *program, const cli_option *option)
{
    char wanted[256] = "";
    for (const char *const *choice = option->choices; *choice; choice++) {
        const size_t used = strlen(wanted);
        const char *joint = choice[1] ? ", " : " or ";
        snprintf(wanted + used, sizeof wanted - used, "%s%s", used ? joint : "", *choice);
    }
    return refuse(program, option, wanted);
}

static int check_range(const cli_program *program, const cli_option *option, int64_t value)
{
    const bool low = value < option->min;
    if (!low && (option->max == 0 || value <= option->max))
        return CLI_RUN;
    return cli_usage_error(program, "--%s must be at %s %" PRId64 ", not '%s'", option->name,
                           low ? "least" : "most", low ? option->min : option->max, optarg);
}

static int store_value(const cli_program *program, const cli_option *option)
{
    if (option->count && !parse_count(optarg, option->count))
        return refuse(program, option, "a whole number such as 4, 10k or 1e6");
    if (option->bytes && !parse_bytes(optarg, option->bytes))
        return refuse(program, option, "a whole number of bytes such as 8, 64k or 1MiB");
    if (option->count || option->bytes)
        return check_range(program, option, option->count ? *option->count : *option->bytes);
    if (option->positive && !(parse_real(optarg, option->positive) && *option->positive > 0))
        return refuse(program, option, "a number above 0 such as 2.5 or 1e-6");
    if (option->shape && !parse_extents(optarg, option->shape))
        return refuse(program, option, "extents from 1 up such as 200x200 or 64,64,64");
    if (option->choice && !parse_choice(optarg, option->choices, option->choice))
        return refuse_choice(program, option);
    if (option->text)
        *option->text = optarg;
    if (option->flag)
        *option->flag = true;
    return CLI_RUN;
}

/* For when getopt_long has refused word. */
static int refuse_option(const cli_program *program, const option_table *table, const char *word)
{
    const cli_option *option = find_option(table, optopt);
    if (option)
        return cli_usage_error(program, "--%s %s value", option->name,
                               option->flag ? "takes no" : "needs a");
    if (optopt)
        return cli_usage_error(program, "unknown option '-%c'", optopt);
    return cli_usage_error(program, "unknown or ambiguous option '%s'", word);
}

static int read_options(const cli_program *program, const option_table *table, int argc,
                        char **argv)
{
    int code, outcome = CLI_RUN;
    optind = 0; /* start afresh, whatever has been parsed before */
    while (outcome == CLI_RUN &&
           (code = getopt_long(argc, argv, table->letters, table->longs, NULL)) != -1) {
        const cli_option *option = find_option(table, code);
        outcome =
            option ? store_value(program, option) : refuse_option(program, table, argv[optind - 1]);
    }
    return outcome;
}

int cli_parse(const cli_program *program, int argc, char **argv)
{
    bool help = false, version = false;
    option_table table = {0};
    /* The colon silences getopt_long's own messages. */
    snprintf(table.letters, sizeof table.letters, "%s:", program->stop_at_operand ? "+" : "");
    for (const cli_option *option = program->options; option && option->name; option++)
        add_option(&table, *option);
    if (program->json)
        add_option(&table, (cli_option){"json", .help = "print JSON", .flag = program->json});
    add_option(&table, (cli_option){"help", 'h', .help = "print this help", .flag = &help});
    add_option(&table, (cli_option){"version", .help = "print the version", .flag = &version});

    const int outcome = read_options(program, &table, argc, argv);
    if (outcome != CLI_RUN)
        return outcome;
    if (help || version) {
        if (help && !program->quiet)
            print_help(program, &table);
        else if (!program->quiet)
            printf("%s (hem) %s\n", program->name, PACKAGE_VERSION);
        return cli_flush(program->name);
    }
    if (optind < argc && !program->operands)
        return cli_usage_error(program, "unexpected argument '%s'", argv[optind]);
    return CLI_RUN;
}
