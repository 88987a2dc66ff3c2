/* Rank 1 fails in the way that is named, and the others exit with 1 as soon as they learn of it. */
#include <hem.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { CULPRIT = 1, ITS_STATUS = 7 };

int main(int argc, char **argv)
{
    const char *const fault = argc > 1 ? argv[1] : "", *const rank = getenv("PMI_RANK");
    const bool is_culprit = rank && strtol(rank, NULL, 10) == CULPRIT;
    const bool impatient = is_culprit && strcmp(fault, "timeout") == 0;
    hem_team *world;
    if (hem_init(&(hem_options){.timeout = impatient ? 1 : 0}, &world) != HEM_OK)
        return is_culprit ? ITS_STATUS : 1;
    if (!is_culprit || impatient)
        (void)hem_recv(world, NULL, 0, is_culprit ? 0 : CULPRIT, 0, NULL);
    else if (strcmp(fault, "abort") == 0)
        hem_abort(world, "the input is wrong");
    else if (strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    _Exit(is_culprit ? ITS_STATUS : 1);
}
