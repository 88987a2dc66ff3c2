/* ucx_dev_query: lists what UCX offers on this machine, tries an interface, or checks the set-up.
 */
#include "report.h"
#include "start.h"

#include "cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NAME "ucx_dev_query"

static int fail(void)
{
    fprintf(stderr, NAME ": %s\n", hem_last_error());
    return EXIT_FAILURE;
}

/* pair is NULL, or a device and a transport. The list is printed even if the pair is refused. */
static int query(char *const *pair, bool json, bool verbose)
{
    hem_domain *domains;
    if (hem_discover(&domains) != HEM_OK)
        return fail();
    const hem_resource *used = NULL;
    const bool refused = pair && hem_discover_open(domains, pair[0], pair[1], &used) != HEM_OK;
    if (!json)
        report_text(domains, used, verbose);
    const int status = json ? cli_json_print(NAME, report_json(domains, used)) : cli_flush(NAME);
    hem_discover_free(domains);
    return refused ? fail() : status;
}

static int check(bool json)
{
    const finding start = check_start();
    hem_domain *domains;
    if (hem_discover(&domains) != HEM_OK)
        return fail();
    finding findings[CHECKS];
    const bool healthy = check_machine(domains, &start, findings);
    hem_discover_free(domains);
    if (!json)
        findings_text(findings);
    const int status = json ? cli_json_print(NAME, findings_json(findings)) : cli_flush(NAME);
    return healthy ? status : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    bool json = false, verbose = false, checks = false;
    const cli_option options[] = {
        {.name = "verbose", .letter = 'v', .help = "add the attributes", .flag = &verbose},
        {.name = "check",
         .help = "say what will hurt on this machine, and how to mend it",
         .flag = &checks},
        {0}};
    const cli_program program = {
        .name = NAME,
        .operands = "[DEVICE TRANSPORT]",
        .summary = "Lists UCX's memory domains, each with its DEVICE/TRANSPORT pairs.\n"
                   "Given a pair, such as 'mlx5_0:1 rc' or 'lo tcp', also opens that interface.",
        .notes = "Names may be in any case. Old and short ones (rc, ud, dc, mm, shm) work too.",
        .options = options,
        .json = &json};
    const int status = cli_parse(&program, argc, argv);
    if (status != CLI_RUN)
        return status;
    const int operands = argc - optind;
    if (checks)
        return operands ? cli_usage_error(&program, "--check takes no DEVICE or TRANSPORT")
                        : check(json);
    if (operands != 0 && operands != 2)
        return cli_usage_error(&program, "give DEVICE and TRANSPORT as two words, such as "
                                         "'lo tcp', or neither");
    return query(operands ? argv + optind : NULL, json, verbose);
}
