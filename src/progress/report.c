/* How ranks reach each other: telling it, and insisting on it. */
#include "progress/startup.h"

#include "progress/collapse.h"

#include <stdio.h>
#include <string.h>

enum { SMALL_JOB = 32, LIST_BYTES = HEM_TEXT_BYTES / 2 };

typedef struct {
    int rank;
    hem_path path;
    bool told;
} finding;
typedef HEM_VEC(finding) findings;

static bool is_power_of_two(int number)
{
    return (number & (number - 1)) == 0;
}

/* The rank after this one on its host, going around; itself if it is alone there. */
static int next_on_host(const hem_net *net)
{
    int rank = net->options.rank;
    do
        rank = (rank + 1) % net->options.size;
    while (!hem_shares_host(&net->node, rank));
    return rank;
}

/* In a big job these are the ranks to which start-up connects anyway, and one more. */
static bool is_sampled(const hem_net *net, int rank, int neighbor)
{
    const int size = net->options.size, ahead = (rank - net->options.rank + size) % size;
    return ahead != 0 && (size <= SMALL_JOB || is_power_of_two(ahead) || rank == neighbor);
}

static hem_status survey(hem_net *net, findings *found)
{
    const int neighbor = next_on_host(net);
    for (int rank = 0; rank < net->options.size; rank++) {
        finding one = {.rank = rank};
        hem_link *link;
        if (!is_sampled(net, rank, neighbor))
            continue;
        HEM_TRY(hem_link_to(net, rank, &link));
        HEM_TRY(hem_link_describe(link, &one.path));
        HEM_PUSH(*found, one);
    }
    return found->failed ? HEM_NO_MEMORY("the list of paths") : HEM_OK;
}

static bool is_same_path(const hem_path *a, const hem_path *b)
{
    return a->lane == b->lane && strcmp(a->transport, b->transport) == 0 &&
           strcmp(a->device, b->device) == 0 && strcmp(a->long_transport, b->long_transport) == 0 &&
           strcmp(a->long_device, b->long_device) == 0;
}

/* Lists the ranks from `first` on that have its path, as in "1-3,7". */
static void list_alike(finding *first, const finding *end, char list[LIST_BYTES])
{
    for (finding *low = first, *high; low < end; low = high + 1) {
        high = low;
        if (!is_same_path(&low->path, &first->path))
            continue;
        low->told = true;
        while (high + 1 < end && high[1].rank == high->rank + 1 &&
               is_same_path(&high[1].path, &first->path))
            (++high)->told = true;
        const size_t used = strlen(list);
        if (high == low)
            snprintf(list + used, LIST_BYTES - used, "%s%d", used ? "," : "", low->rank);
        else
            snprintf(list + used, LIST_BYTES - used, "%s%d-%d", used ? "," : "", low->rank,
                     high->rank);
    }
}

static void report(const hem_net *net, const findings *found)
{
    if (net->options.size == 1)
        hem_log(&net->options, "the job has no other rank");
    HEM_EACH (one, *found) {
        const hem_path *const path = &one->path;
        char ranks[LIST_BYTES] = "", bulk[2 * sizeof *path] = "";
        if (one->told)
            continue;
        list_alike(one, found->at + found->count, ranks);
        if (strcmp(path->transport, path->long_transport) != 0 ||
            strcmp(path->device, path->long_device) != 0)
            snprintf(bulk, sizeof bulk, ", long messages %s/%s", path->long_transport,
                     path->long_device);
        hem_log(&net->options, "to %s%s: %s lane, %s/%s%s", ranks,
                net->options.size > SMALL_JOB ? " (a sample)" : "", hem_lane_name(path->lane),
                path->transport, path->device, bulk);
    }
}

static bool is_reporter(const hem_net *net)
{
    for (int rank = 0; net->options.size > SMALL_JOB && rank < net->options.rank; rank++)
        if (hem_shares_host(&net->node, rank))
            return false;
    return net->options.report;
}

hem_status hem_paths_inspect(hem_net *net)
{
    const bool reports = net->options.report = is_reporter(net);
    if (!reports && net->options.require == HEM_REQUIRE_NOTHING)
        return HEM_OK;
    findings found = {0};
    hem_status status = survey(net, &found);
    if (status == HEM_OK && reports)
        report(net, &found);
    HEM_EACH (one, found)
        if (status == HEM_OK)
            status = hem_path_judge(net, one->rank, &one->path);
    free(found.at);
    return status;
}
