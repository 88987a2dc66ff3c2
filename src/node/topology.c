#include "node/topology.h"

#include "base/environment.h"

#include <sched.h>
#include <stdlib.h>

hem_affinity hem_affinity_read(void)
{
    cpu_set_t allowed[8192 / CPU_SETSIZE];
    hem_affinity affinity = {-1, -1, 0};
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return affinity;
    const int count = CPU_COUNT_S(sizeof allowed, allowed);
    for (int cpu = 0; affinity.count < count; cpu++)
        if (CPU_ISSET_S((size_t)cpu, sizeof allowed, allowed))
            affinity =
                (hem_affinity){affinity.first < 0 ? cpu : affinity.first, cpu, affinity.count + 1};
    return affinity;
}

#ifdef HAVE_HWLOC
#include <hwloc.h>

static hem_locality holder(hwloc_topology_t topology, hwloc_obj_type_t type, hem_affinity affinity)
{
    for (hwloc_obj_t at = NULL; (at = hwloc_get_next_obj_by_type(topology, type, at));)
        if (hwloc_bitmap_isset(at->cpuset, (unsigned)affinity.first) &&
            hwloc_bitmap_isset(at->cpuset, (unsigned)affinity.last))
            return at->logical_index + 1;
    return 0;
}

/* Nobody is bound on a machine that is only described, so the ranks get equal shares of it. */
static hem_affinity share_of(hwloc_topology_t topology, int rank, int ranks)
{
    const int cpus = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    const int first = rank * cpus / ranks, end = (rank + 1) * cpus / ranks;
    const int last = end > first ? end - 1 : first;
    return (hem_affinity){
        (int32_t)hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, (unsigned)first)->os_index,
        (int32_t)hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, (unsigned)last)->os_index,
        last - first + 1};
}

static bool load(hwloc_topology_t topology)
{
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* Without groups, a NUMA node would seem to span its package. */
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    /* The other ranks' processors may lie outside this one's control group. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    /* This component would move the caller's thread to every processor in turn. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    return hwloc_topology_load(topology) == 0;
}

static bool may_differ(const hem_position *ranks, int count)
{
    for (int rank = 1; rank < count; rank++)
        if (!hem_affinity_same(ranks[rank].affinity, ranks[0].affinity))
            return true;
    return getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE");
}

void hem_topology_locate(hem_position *ranks, int count)
{
    hwloc_topology_t topology;
    if (count <= HEM_TREE_RADIX || !may_differ(ranks, count) ||
        HEM_IN_PLAIN_ENV(hwloc_topology_init(&topology)) != 0)
        return;
    const bool loaded = HEM_IN_PLAIN_ENV(load(topology));
    for (int rank = 0; loaded && rank < count; rank++) {
        const hem_affinity affinity = hwloc_topology_is_thissystem(topology)
                                          ? ranks[rank].affinity
                                          : share_of(topology, rank, count);
        ranks[rank].locality = holder(topology, HWLOC_OBJ_PACKAGE, affinity) << HEM_PACKAGE_LEVEL |
                               holder(topology, HWLOC_OBJ_NUMANODE, affinity) << HEM_NUMA_LEVEL |
                               holder(topology, HWLOC_OBJ_L3CACHE, affinity) << HEM_L3_LEVEL;
    }
    hwloc_topology_destroy(topology);
}
#else
void hem_topology_locate(hem_position *ranks, int count)
{
    (void)ranks;
    (void)count;
}
#endif
