/* The cost of a job. With "hem" it makes a world and runs a barrier, a short and a
   long allreduce and a long broadcast; with "ucx" it only opens a worker. Every rank prints its
   KiB, in which a page that is shared counts in equal parts. With "brief" after either, the job
   only starts and ends. */
#include <hem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

enum { VALUES = 1 << 18 };
static double values[VALUES];

static long kibibytes(void)
{
    FILE *const file = fopen("/proc/self/smaps_rollup", "re");
    char line[256];
    long total = 0;
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "Pss_Anon:", 9) == 0 || strncmp(line, "Pss_Shmem:", 10) == 0)
            total += strtol(strchr(line, ':') + 1, NULL, 10);
    if (file)
        fclose(file);
    return total;
}

static bool by_hem(bool brief)
{
    hem_team *world;
    if (hem_init(NULL, &world) != HEM_OK)
        return false;
    if (brief)
        return hem_finalize(world) == HEM_OK;
    bool good = hem_barrier(world) == HEM_OK;
    good &= hem_allreduce(world, values, values, 1, HEM_F64, HEM_SUM) == HEM_OK;
    good &= hem_allreduce(world, values, values, VALUES, HEM_F64, HEM_SUM) == HEM_OK;
    good &= hem_bcast(world, values, VALUES * sizeof *values, 0) == HEM_OK;
    good &= hem_barrier(world) == HEM_OK;
    printf("%ld\n", kibibytes());
    return hem_finalize(world) == HEM_OK && good;
}

static bool by_ucx(bool brief)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG | UCP_FEATURE_AM};
    ucp_context_h context;
    ucp_worker_h worker;
    if (ucp_init(&params, NULL, &context) != UCS_OK ||
        ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) != UCS_OK)
        return false;
    if (!brief)
        printf("%ld\n", kibibytes());
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return true;
}

int main(int argc, char **argv)
{
    const bool brief = argc > 2;
    for (size_t i = 0; !brief && i < VALUES; i++)
        values[i] = (double)argc;
    return !(argc > 1 && strcmp(argv[1], "ucx") == 0 ? by_ucx(brief) : by_hem(brief));
}
