/* How ranks meet at start-up. Each publishes a record, and only the first rank of each node, its
   leader, reads them all into the segment. So does a rank that has to keep a private one. */
#include "base/macros.h"
#include "base/table.h"
#include "boot/launcher.h"
#include "node/liveness.h"
#include "node/sysv.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_BYTES = HEM_TEXT_BYTES / 2 };

/* Each ends with as much of its last field as is used: after a failure, with the text. */
typedef struct {
    hem_location at;
    int64_t status;
    char text[TEXT_BYTES];
} first_record;

typedef struct {
    int64_t status;
    char contents[HEM_LONGEST_ADDRESS];
} second_record;

static uint64_t namespace_id(const char *boot_id, const char *path)
{
    struct stat about;
    return hem_hash_text(stat(path, &about) == 0 ? about.st_ino : 0, boot_id);
}

static void locate(hem_node *node, hem_location *at)
{
    char boot_id[64] = "";
    FILE *const file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(boot_id, sizeof boot_id, file))
        gethostname(boot_id, sizeof boot_id - 1);
    if (file)
        fclose(file);
    at->node = namespace_id(boot_id, "/proc/self/ns/ipc");
    at->host = namespace_id(boot_id, "/proc/self/ns/net");
    at->pids = namespace_id(boot_id, "/proc/self/ns/pid");
    at->pid = getpid();
    at->affinity = hem_affinity_read();
    node->beacon = hem_beacon_create(&at->beacon);
}

/* Returns how much of the text is used. */
static size_t write_failure(hem_status mine, char *text)
{
    return mine == HEM_OK ? 0
                          : (size_t)HEM_LESSER(snprintf(text, TEXT_BYTES, "%s", hem_last_error()),
                                               TEXT_BYTES - 1);
}

static hem_status blame(int rank, int64_t status, const char *text, size_t bytes)
{
    return HEM_FAIL(status, "rank %d cannot start: %.*s", rank, (int)bytes, text);
}

/* A reader's own failure is that of all who rely on it. */
static void tell_node(const hem_node *node, hem_status status, bool is_own)
{
    char text[HEM_TEXT_BYTES];
    if (is_own)
        snprintf(text, sizeof text, "rank %d cannot start: %s", node->rank, hem_last_error());
    if (status != HEM_OK)
        hem_node_write_cause(node, status, is_own ? text : hem_last_error());
}

/* *failure is the first that a rank reports, with its text as the thread's. */
static hem_status fetch_location(const hem_node *node, int rank, hem_location *at,
                                 hem_status *failure)
{
    first_record record;
    size_t bytes = sizeof record;
    HEM_TRY(hem_boot_fetch(&node->boot, rank, &record, &bytes));
    if (bytes < offsetof(first_record, text))
        return hem_refuse_record(rank);
    *at = record.at;
    if (record.status != HEM_OK && *failure == HEM_OK)
        *failure = blame(rank, record.status, record.text, bytes - offsetof(first_record, text));
    return HEM_OK;
}

/* The nearest rank before this one on its node shows that it is not the leader. With ranks placed
   in blocks that takes one fetch, and placed round-robin one for each node. */
static hem_status find_if_leader(const hem_node *node, const hem_location *mine, bool *leads)
{
    *leads = false;
    for (int rank = node->rank - 1; rank >= 0; rank--) {
        hem_location theirs = {0};
        HEM_TRY(fetch_location(node, rank, &theirs, &(hem_status){HEM_ERR_PEER}));
        if (theirs.node == mine->node)
            return HEM_OK;
    }
    *leads = true;
    return HEM_OK;
}

/* *id is HEM_NO_SEGMENT for one that is not shared. */
static hem_status make_segment(hem_node *node, int local_size, bool shared, int *id)
{
    const size_t bytes = hem_segment_bytes(node->size, local_size);
    hem_segment *segment = shared ? hem_sysv_create(bytes, id) : NULL;
    if (!segment && !(node->unshared = calloc(1, bytes + _Alignof(hem_segment))))
        return HEM_NO_MEMORY("the table of ranks");
    if (!segment)
        segment =
            (void *)((char *)node->unshared + -(uintptr_t)node->unshared % _Alignof(hem_segment));
    segment->local_size = local_size;
    hem_node_view(node, segment);
    return HEM_OK;
}

/* The launcher's next barrier orders the store. */
static void invite(const hem_location *theirs, int id)
{
    int *const beacon = id == HEM_NO_SEGMENT ? NULL : hem_beacon_attach(theirs->beacon);
    if (beacon)
        *beacon = id + 1;
    hem_sysv_detach(beacon);
}

static void fill_segment(hem_node *node, const hem_location *all, int id)
{
    int local = 0;
    for (int rank = 0; rank < node->size; rank++) {
        const bool here = all[rank].node == all[node->rank].node;
        node->ranks[rank].at = all[rank];
        node->ranks[rank].local = here ? local : HEM_OFF_NODE;
        if (here)
            node->locals[local++].rank = rank;
        if (here && rank != node->rank)
            invite(&all[rank], id);
    }
    if (id != HEM_NO_SEGMENT)
        hem_node_find_localities(node);
}

/* What the leader does, and any rank that it has not invited. */
static hem_status read_locations(hem_node *node, const hem_location *mine, bool leads)
{
    hem_location *const all = calloc((size_t)node->size, sizeof *all);
    hem_status status = all ? HEM_OK : HEM_NO_MEMORY("the table of ranks"), failure = HEM_OK;
    int local_size = 0, id = HEM_NO_SEGMENT;
    for (int rank = 0; status == HEM_OK && rank < node->size; rank++) {
        status = fetch_location(node, rank, &all[rank], &failure);
        local_size += all[rank].node == mine->node;
    }
    if (status == HEM_OK)
        status = make_segment(node, local_size, leads && node->beacon, &id);
    if (status == HEM_OK) {
        fill_segment(node, all, id);
        tell_node(node, failure, false);
    }
    free(all);
    return status;
}

static hem_status join(hem_node *node, const hem_location *mine)
{
    const int invitation = node->beacon ? *(const int *)node->beacon : 0;
    hem_segment *const segment = invitation > 0 ? hem_sysv_attach(invitation - 1) : NULL;
    if (!segment)
        return read_locations(node, mine, false);
    hem_node_view(node, segment);
    return HEM_OK;
}

/* A rank's own failure stands, with its text. Otherwise the node's does. */
static hem_status conclude(hem_node *node, hem_status mine, const char *own_text)
{
    const char *text = own_text;
    const hem_status status = mine == HEM_OK ? hem_node_read_cause(node, &text) : mine;
    node->bystander |= status != mine;
    /* Each barrier makes hem_run forget it. */
    if (node->bystander)
        hem_run_tell(HEM_RUN_BYSTANDER);
    return status == HEM_OK ? HEM_OK : HEM_FAIL(status, "%s", text);
}

static hem_status keep_first(hem_status earlier, hem_status later, char *text)
{
    if (earlier == HEM_OK)
        write_failure(later, text);
    return earlier == HEM_OK ? later : earlier;
}

hem_status hem_node_meet(hem_node *node, hem_status mine, hem_location *location, bool *lost)
{
    node->rank = node->boot.rank;
    node->size = node->boot.size;
    locate(node, location);
    first_record record = {.at = *location, .status = mine};
    const size_t bytes = offsetof(first_record, text) + write_failure(mine, record.text);
    bool leads;
    *lost = true;
    HEM_TRY(hem_boot_publish(&node->boot, &record, bytes, true));
    mine = keep_first(mine, find_if_leader(node, location, &leads), record.text);
    if (leads)
        mine = keep_first(mine, read_locations(node, location, true), record.text);
    HEM_TRY(hem_boot_barrier(&node->boot));
    *lost = false;
    if (!leads)
        mine = keep_first(mine, join(node, location), record.text);
    return conclude(node, mine, record.text);
}

static hem_status read_addresses(hem_node *node)
{
    for (int rank = 0; rank < node->size; rank++) {
        second_record record;
        size_t bytes = sizeof record;
        hem_status status = hem_boot_fetch(&node->boot, rank, &record, &bytes);
        if (status == HEM_OK && bytes < sizeof record.status)
            status = hem_refuse_record(rank);
        tell_node(node, status, true);
        HEM_TRY(status);
        bytes -= sizeof record.status;
        if (record.status != HEM_OK)
            tell_node(node, blame(rank, record.status, record.contents, bytes), false);
        else if (bytes > 0)
            hem_node_keep_address(node, rank, record.contents, bytes);
    }
    return HEM_OK;
}

/* Where the launcher allows it, an address is fetched only when some rank of a node first needs it.
   A failure that all have heard of already is not told again. */
hem_status hem_node_share_address(hem_node *node, hem_status mine, const void *address,
                                  size_t bytes)
{
    const char *heard;
    const bool late = node->boot.fetches_late;
    const bool is_known = hem_node_read_cause(node, &heard) != HEM_OK;
    if (mine == HEM_OK && bytes > HEM_LONGEST_ADDRESS)
        mine = HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "UCX's address has %zu bytes, and the limit is %d: name fewer devices in "
                        "UCX_NET_DEVICES",
                        bytes, HEM_LONGEST_ADDRESS);
    char text[HEM_TEXT_BYTES];
    snprintf(text, sizeof text, "%s", hem_last_error());
    second_record record = {.status = is_known ? HEM_OK : mine};
    size_t used = write_failure((hem_status)record.status, record.contents);
    if (mine == HEM_OK && !late)
        memcpy(record.contents, address, used = bytes);
    HEM_TRY(hem_boot_publish(&node->boot, &record, sizeof record.status + used, true));
    if (node->segment && (node->unshared || node->locals[0].rank == node->rank))
        mine = keep_first(mine, read_addresses(node), text);
    HEM_TRY(hem_boot_publish(&node->boot, address, late && mine == HEM_OK ? bytes : 0, false));
    hem_boot_release(&node->boot);
    return conclude(node, mine, text);
}
