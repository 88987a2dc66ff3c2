#include "team/team.h"

#include "base/handle.h"

void hem_team_flip_id(hem_team_ids *ids, unsigned id)
{
    ids->words[id / 64] ^= (uint64_t)1 << id % 64;
}

void hem_team_release_owned(hem_team *team)
{
    while (!hem_list_empty(&team->owned)) {
        hem_owned *const owned = HEM_CONTAINER(team->owned.previous, hem_owned, node);
        owned->release(owned);
    }
}

void hem_team_destroy(hem_team *team)
{
    hem_team_release_owned(team);
    hem_list_remove(&team->in_world.node);
    hem_team_flip_id(team->ids_taken, team->id);
    free(team->members);
    hem_handle_free(team);
}
