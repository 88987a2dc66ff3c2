#include "bind.h"

#include <stdlib.h>
#include <string.h>

/* hwloc's plug-ins pull in X11, OpenCL and XML libraries, and only this variable stops them. */
static int init_without_plugins(hwloc_topology_t *topology)
{
    static const char name[] = "HWLOC_PLUGINS_PATH";
    const char *for_ranks = getenv(name);
    setenv(name, "", 1);
    const int result = hwloc_topology_init(topology);
    if (for_ranks)
        setenv(name, for_ranks, 1);
    else
        unsetenv(name);
    return result;
}

binder bind_open(int ranks)
{
    binder cores = {.ranks = ranks};
    if (init_without_plugins(&cores.topology) != 0)
        return (binder){0};
    hwloc_topology_set_all_types_filter(cores.topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(cores.topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(cores.topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* This component visits every processor in turn, for details that are of no use here. */
    hwloc_topology_set_components(cores.topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (allowed && hwloc_topology_load(cores.topology) == 0 &&
        hwloc_get_cpubind(cores.topology, allowed, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_topology_restrict(cores.topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0)
        cores.cores = hwloc_get_nbobjs_by_type(cores.topology, HWLOC_OBJ_CORE);
    hwloc_bitmap_free(allowed);
    return cores;
}

static void bind_to_all(const binder *cores)
{
    hwloc_set_cpubind(cores->topology, hwloc_topology_get_topology_cpuset(cores->topology),
                      HWLOC_CPUBIND_THREAD);
}

char *bind_to_share(const binder *cores, int rank)
{
    hwloc_cpuset_t share =
        cores->cores >= cores->ranks && cores->cores ? hwloc_bitmap_alloc() : NULL;
    if (!share)
        return NULL;
    const int end = (rank + 1) * cores->cores / cores->ranks;
    for (int core = rank * cores->cores / cores->ranks; core < end; core++)
        hwloc_bitmap_or(
            share, share,
            hwloc_get_obj_by_type(cores->topology, HWLOC_OBJ_CORE, (unsigned)core)->cpuset);
    char *list = NULL;
    if (hwloc_set_cpubind(cores->topology, share, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_bitmap_list_asprintf(&list, share);
    else
        bind_to_all(cores);
    hwloc_bitmap_free(share);
    return list;
}

void bind_close(binder *cores)
{
    if (cores->cores > 0)
        bind_to_all(cores);
    if (cores->topology)
        hwloc_topology_destroy(cores->topology);
}
