/* What the user reads: hem's texts in MPI's names, and the table of who ran what. */
#include "back.h"

#include <ctype.h>
#include <stdio.h>

bool reports;
atomic_ullong tallies[COLLECTIVES][VERDICTS];
_Thread_local call_number current_call = CALL_Init;

#define NAME(name) "MPI_" #name,
static const char *const names[] = {COUNTED_CALLS(NAME) OTHER_CALLS(NAME)};
enum { PREFIX = sizeof "MPI_" - 1 };

static call_number call_named(const char *word, size_t length)
{
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strlen(names[i]) == PREFIX + length &&
            strncasecmp(word, names[i] + PREFIX, length) == 0)
            return (call_number)i;
    return CALLS;
}

call_number collective_named(const char *word, size_t length)
{
    const size_t prefix = length > PREFIX && strncasecmp(word, "MPI_", PREFIX) == 0 ? PREFIX : 0;
    const call_number call = call_named(word + prefix, length - prefix);
    return (int)call < COLLECTIVES ? call : CALLS;
}

/* NULL if MPI has nothing like it. What hem does on a call's behalf goes by that call's name,
   except in the profile, which comes afterwards. */
static const char *name_in_mpi(const char *word, size_t length)
{
    static const struct {
        const char *hem;
        call_number mpi; /* CALLS for the current one */
    } unlike[] = {{"reduce_scatter", CALL_Reduce_scatter_block},
                  {"reduce_scatterv", CALL_Reduce_scatter},
                  {"collective_run", CALLS},
                  {"progress_until", CALLS},
                  {"team_create", CALLS}};
    for (size_t i = 0; i < LENGTH(unlike); i++)
        if (strlen(unlike[i].hem) == length && strncmp(word, unlike[i].hem, length) == 0)
            return unlike[i].mpi != CALLS          ? names[unlike[i].mpi]
                   : current_call != CALL_Finalize ? names[current_call]
                                                   : NULL;
    const call_number call = call_named(word, length);
    return call == CALLS ? NULL : names[call];
}

void report_text(const char *text, void *arg)
{
    (void)arg;
    char line[2048];
    size_t used = 0;
    for (const char *word; used < sizeof line && (word = strstr(text, "hem_"));) {
        const char *const rest = word + strlen("hem_");
        const size_t length = strspn(rest, "abcdefghijklmnopqrstuvwxyz_");
        const char *const name = name_in_mpi(rest, length);
        used +=
            (size_t)snprintf(line + used, sizeof line - used, "%.*s%s",
                             (int)((name ? word : rest + length) - text), text, name ? name : "");
        text = rest + length;
    }
    fprintf(stderr, "%.*s%s\n", (int)used, line, text);
}

/* hem_init refuses a value that is neither yes nor no. */
void report_begin(void)
{
    const char *value = getenv("HEM_REPORT");
    while (value && isspace((unsigned char)*value))
        value++;
    reports = value && *value && (strchr("1yYtT", *value) || strncasecmp(value, "on", 2) == 0);
}

static void print_row(call_number call, const unsigned long long *counts)
{
    static const char *const reasons[VERDICTS] = {
        [NOT_RUNNING] = "hem was not running",
        [ONE_RANK] = "one rank alone",
        [INTERCOMMUNICATOR] = "an intercommunicator",
        [BEYOND_WORLD] = "ranks from beyond MPI_COMM_WORLD",
        [NO_TEAM] = "all of hem's 1,023 teams were in use",
        [THREADS_CLASH] = "another thread was making a team",
        [OPERATOR] = "the operator and datatype",
        [WRONG] = "wrong arguments",
        [SLOWER] = "no data, where MPI is faster",
        [SKIPPED] = "HEM_PRELOAD_SKIP"};
    unsigned long long passed = 0;
    char why[512] = "";
    for (verdict reason = TAKEN + 1; reason < VERDICTS; reason++) {
        if (counts[reason] > 0)
            snprintf(why + strlen(why), sizeof why - strlen(why), "%s%s: %llu",
                     passed ? "; " : "  ", reasons[reason], counts[reason]);
        passed += counts[reason];
    }
    if (counts[TAKEN] + passed > 0)
        fprintf(stderr, "hem_preload: %-24s %12llu %12llu%s\n", names[call], counts[TAKEN], passed,
                why);
}

/* Every rank joins, since they may differ in their environment. */
void report_end(void)
{
    unsigned long long all[COLLECTIVES][VERDICTS];
    int rank;
    PMPI_Comm_rank(own_world, &rank);
    OWN(Reduce)
    ((void *)tallies, all, COLLECTIVES * VERDICTS, MPI_UNSIGNED_LONG_LONG, MPI_SUM, 0, own_world);
    if (!reports || rank != 0)
        return;
    fprintf(stderr, "hem_preload: %-24s %12s %12s\n", "calls of all ranks", "on hem", "on MPI");
    for (int call = 0; call < COLLECTIVES; call++)
        print_row((call_number)call, all[call]);
}
