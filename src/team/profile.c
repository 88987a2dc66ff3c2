#include "team/profile.h"

#include "base/clock.h"
#include "team/setup.h"

#include <math.h>

enum { CLOCK_READINGS = 8 };

/* In a binomial tree a rank's parent lies this far below it, and its children less far above. */
static int reach(const hem_team *world)
{
    return world->rank == 0 ? HEM_MAX_RANKS : world->rank & -world->rank;
}

static hem_status swap(hem_team *world, hem_call call, int peer, double mine, double *theirs)
{
    const hem_sendrecv_op op = {peer, peer, &mine, sizeof mine, .answer = theirs};
    return hem_team_sendrecv(world, call, op);
}

static hem_status tell_time(hem_team *world, hem_call call, int child, double offset)
{
    for (int i = 0; i < CLOCK_READINGS; i++) {
        HEM_TRY(swap(world, call, child, offset, &(double){0}));
        HEM_TRY(swap(world, call, child, hem_now(), &(double){0}));
    }
    return HEM_OK;
}

/* The parent reads its clock between two readings of this one, which bounds their difference. If
   that may be none, as under one kernel, it is taken to be none. Or else an offset that still fits
   stays, so that the error of a reading does not pass for drift. */
static hem_status ask_time(hem_team *world, hem_call call, int parent, double *offset)
{
    double least = -INFINITY, most = INFINITY, theirs, parents;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        const double before = hem_now();
        HEM_TRY(swap(world, call, parent, 0, &parents));
        HEM_TRY(swap(world, call, parent, 0, &theirs));
        least = fmax(least, theirs - hem_now());
        most = fmin(most, theirs - before);
    }
    if (least <= 0 && most >= 0)
        *offset = parents;
    else if (*offset < parents + least || *offset > parents + most)
        *offset = parents + (least + most) / 2;
    return HEM_OK;
}

/* Rank 0 gives the offset from its own clock to the job's, and the others get theirs. */
static hem_status set_clocks(hem_team *world, hem_call call, double *offset)
{
    if (!world->net->profile->trace.ring)
        return HEM_OK;
    HEM_TRY(world->rank > 0 ? ask_time(world, call, world->rank - reach(world), offset) : HEM_OK);
    for (int distance = reach(world) / 2; distance > 0; distance /= 2)
        if (world->rank + distance < world->size)
            HEM_TRY(tell_time(world, call, world->rank + distance, *offset));
    return HEM_OK;
}

hem_status hem_profile_begin(hem_team *world)
{
    hem_profile *const profile = world->net->profile;
    if (!profile)
        return HEM_OK;
    profile->began = hem_moment_now();
    profile->to_job_time = -profile->began.seconds;
    hem_gate_observe(&world->net->gate);
    return set_clocks(world, HEM_CALL_INIT, &profile->to_job_time);
}

/* One side's bytes are empty. */
static hem_status pass(hem_team *world, int peer, const hem_bytes *mine, hem_bytes *theirs)
{
    const hem_sendrecv_op op = {peer, peer, mine->at, mine->count, .more = theirs};
    return mine->failed ? hem_net_give_up(world->net, HEM_NO_MEMORY("the profile"))
                        : hem_team_sendrecv(world, HEM_CALL_FINALIZE, op);
}

static hem_status merge_tallies(hem_team *world, hem_tally *tally, hem_bytes *packed)
{
    for (int distance = 1; distance < reach(world) && world->rank + distance < world->size;
         distance *= 2) {
        HEM_TRY(pass(world, world->rank + distance, &(hem_bytes){0}, packed));
        hem_tally_merge(tally, packed);
        packed->count = 0;
    }
    if (world->rank == 0)
        return HEM_OK;
    hem_tally_pack(tally, packed);
    hem_bytes none = {0};
    const hem_status status = pass(world, world->rank - reach(world), packed, &none);
    free(none.at);
    return status;
}

static hem_status log_table(hem_team *world, hem_profile *profile)
{
    const hem_moment now = hem_moment_now();
    const double seconds = now.seconds - profile->began.seconds;
    hem_bytes packed = {0};
    hem_tally_close(&profile->tally, world->rank,
                    seconds / (double)(now.ticks - profile->began.ticks));
    const hem_status status = merge_tallies(world, &profile->tally, &packed);
    free(packed.at);
    if (status == HEM_OK && world->rank == 0)
        hem_tally_log(&profile->tally, &world->net->options, seconds);
    return status;
}

hem_status hem_profile_end(hem_team *world)
{
    hem_profile *const profile = world->net->profile;
    if (!profile)
        return HEM_OK;
    hem_profile_stop(profile);
    /* The nodes' clocks have drifted apart meanwhile. */
    double to_job_time = profile->to_job_time;
    HEM_TRY(set_clocks(world, HEM_CALL_FINALIZE, &to_job_time));
    HEM_TRY(world->net->options.profile ? log_table(world, profile) : HEM_OK);
    hem_profile_write_trace(profile, to_job_time, NULL);
    /* Ranks take turns at the file, which on a slow disk is no fault. */
    world->net->options.timeout = -1;
    return hem_team_agree(world, HEM_CALL_FINALIZE, HEM_OK);
}

hem_status hem_profile_number_plan(hem_team *team, hem_call call, uint64_t *number)
{
    hem_profile *const profile = team->net->profile;
    if (!profile)
        return HEM_OK;
    *number = profile->plans + 1;
    HEM_TRY(hem_team_greatest(team, call, number));
    profile->plans = HEM_GREATER(profile->plans, *number);
    return HEM_OK;
}
