/* Which bindings let a rank spin through a long wait. */
#include "base/macros.h"
#include "node/node.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_RANKS = 4 };

typedef struct {
    const char *name;
    bool expected; /* of rank 0 */
    int ranks;
    hem_affinity of[MOST_RANKS];
} binding;

static bool has_own_core(const binding *given)
{
    hem_rank_entry ranks[MOST_RANKS] = {0};
    hem_local_rank locals[MOST_RANKS] = {0};
    hem_segment segment = {.local_size = given->ranks};
    for (int rank = 0; rank < given->ranks; rank++) {
        ranks[rank].at.affinity = given->of[rank];
        ranks[rank].local = locals[rank].rank = rank;
    }
    return hem_node_has_own_core(
        &(hem_node){.size = given->ranks, .segment = &segment, .ranks = ranks, .locals = locals});
}

int main(void)
{
    const int32_t all = (int32_t)sysconf(_SC_NPROCESSORS_ONLN);
    const binding bindings[] = {
        {"a core each", true, 2, {{0, 0, 1}, {1, 1, 1}}},
        {"a socket for two", true, 4, {{0, 7, 8}, {0, 7, 8}, {8, 15, 8}, {8, 15, 8}}},
        {"a core for two", false, 4, {{0, 0, 1}, {1, 1, 1}, {0, 0, 1}, {1, 1, 1}}},
        {"one allocation for all", false, 2, {{4, 11, 8}, {4, 11, 8}}},
        {"alone and unbound", false, 1, {{0, all - 1, all}}},
        {"alone and bound", all > 1, 1, {{0, 0, 1}}},
        {"unknown", false, 2, {{-1, -1, 0}, {1, 1, 1}}}};
    int wrong = 0;
    for (const binding *one = bindings; one < bindings + HEM_LENGTH(bindings); one++)
        if (has_own_core(one) != one->expected)
            wrong += printf("%s: rank 0 should %s\n", one->name, one->expected ? "spin" : "sleep");
    return wrong > 0;
}
