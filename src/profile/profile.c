#include "profile/profile.h"

#include "base/clock.h"

/* A pair that an interrupt has come between would bend the clock. */
hem_moment hem_moment_now(void)
{
    hem_moment best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        const uint64_t before = hem_ticks();
        const double seconds = hem_now();
        const uint64_t width = hem_ticks() - before;
        if (width < narrowest)
            best = (hem_moment){before + width / 2, seconds};
        narrowest = HEM_LESSER(narrowest, width);
    }
    return best;
}

hem_status hem_profile_create(const hem_options *options, hem_profile **result)
{
    hem_profile *const profile = *result = calloc(1, sizeof *profile);
    if (!profile || !hem_tally_init(&profile->tally))
        return HEM_NO_MEMORY("the profile");
    profile->options = options;
    profile->track = &profile->first_track;
    profile->track->thread = pthread_self();
    profile->began = hem_moment_now();
    return options->trace ? hem_trace_open(&profile->trace, options) : HEM_OK;
}

void hem_profile_free(hem_profile *profile)
{
    if (!profile)
        return;
    for (hem_track *track = profile->first_track.next, *next; track; track = next) {
        next = track->next;
        free(track);
    }
    hem_trace_close(&profile->trace);
    hem_tally_release(&profile->tally);
    free(profile);
}

/* Without memory a thread shares the last track, and its calls may count to another's. */
HEM_COLD static hem_track *find_track(hem_profile *profile)
{
    hem_track *track = &profile->first_track;
    for (; !pthread_equal(track->thread, pthread_self()); track = track->next) {
        if (track->next)
            continue;
        if (!(track->next = calloc(1, sizeof *track)))
            break;
        track->next->thread = pthread_self();
        track->next->event.thread = track->event.thread + 1;
    }
    return profile->track = track;
}

static inline hem_track *own_track(hem_profile *profile)
{
    return !profile->options->threads || pthread_equal(profile->track->thread, pthread_self())
               ? profile->track
               : find_track(profile);
}

/* The counters of two cores may differ by a little. */
static inline uint64_t ticks_between(uint64_t first, uint64_t last)
{
    return last > first ? last - first : 0;
}

hem_row *hem_profile_row_of(hem_profile *profile, const char *call)
{
    const size_t at = (uintptr_t)call / 4 % HEM_KNOWN_CALLS;
    if (profile->known[at].call != call) {
        profile->known[at].call = call;
        profile->known[at].row = hem_tally_row(&profile->tally, HEM_ROW_CALL, call);
    }
    return profile->known[at].row;
}

void hem_profile_enter(hem_profile *profile, const char *call)
{
    hem_track *const track = own_track(profile);
    if (track->depth++ > 0)
        return;
    track->event.row = hem_profile_row_of(profile, call);
    track->counts = true;
    track->in_vain = false;
    track->event.call = call;
    track->event.waiting = track->event.bytes = 0;
    track->event.awaited = HEM_NO_RANK;
    track->event.began = track->mark = hem_ticks();
}

void hem_profile_file_under(hem_profile *profile, hem_row *row, bool counts)
{
    hem_track *const track = own_track(profile);
    if (track->depth == 1) {
        track->event.row = row;
        track->counts = counts;
    }
}

void hem_profile_add_bytes(hem_profile *profile, size_t bytes)
{
    own_track(profile)->event.bytes += bytes;
}

static void blame(hem_profile *profile, hem_track *track)
{
    if (track->unblamed > 0 && track->event.awaited != HEM_NO_RANK)
        hem_tally_blame(&profile->tally, track->event.row, track->event.awaited,
                        (double)track->unblamed);
    track->unblamed = 0;
}

void hem_profile_moved(hem_profile *profile)
{
    own_track(profile)->mark = hem_ticks();
}

void hem_profile_waited(hem_profile *profile, int rank)
{
    hem_track *const track = own_track(profile);
    if (track->depth == 0 || profile->ended)
        return;
    const uint64_t now = hem_ticks(), ticks = ticks_between(track->mark, now);
    if (rank != track->event.awaited)
        blame(profile, track);
    track->event.awaited = rank;
    track->event.waiting += ticks;
    track->unblamed += ticks;
    track->mark = now;
}

void hem_profile_tested_in_vain(hem_profile *profile, int rank)
{
    hem_profile_waited(profile, rank);
    own_track(profile)->in_vain = true;
}

static inline void add_up(hem_row *row, const hem_event *event, bool counts)
{
    row->sums.calls += counts;
    row->sums.bytes += event->bytes;
    row->sums.time += (double)(int64_t)ticks_between(event->began, event->ended);
    row->sums.waiting += (double)(int64_t)event->waiting;
}

/* A tight loop of tests would push all else out of the ring. */
static bool continues(const hem_event *last, const hem_event *next)
{
    enum { MOST_GAP = 64 }; /* times a test's length */
    return last->row == next->row && last->call == next->call && last->thread == next->thread &&
           last->calls < UINT32_MAX &&
           next->began - last->ended <= MOST_GAP * (next->ended - next->began + 1);
}

static void keep(hem_profile *profile, const hem_event *event, bool in_vain)
{
    hem_trace *const trace = &profile->trace;
    hem_event *const last = hem_trace_event(trace, trace->count - 1);
    if (in_vain && profile->last_in_vain && continues(last, event)) {
        last->ended = event->ended;
        last->waiting += event->waiting;
        last->bytes += event->bytes;
        last->calls++;
        return;
    }
    hem_event *const next = hem_trace_event(trace, trace->count++);
    *next = *event;
    next->calls = 1;
    profile->last_in_vain = in_vain;
}

static inline void end_call(hem_profile *profile, hem_track *track)
{
    hem_event *const event = &track->event;
    event->ended = hem_ticks();
    blame(profile, track);
    add_up(track->event.row, event, track->counts);
    track->waiting += event->waiting;
    track->bytes += event->bytes;
    if (profile->trace.ring)
        keep(profile, event, track->in_vain);
}

void hem_profile_leave(hem_profile *profile, hem_status status)
{
    hem_track *const track = own_track(profile);
    if (--track->depth > 0 || profile->ended)
        return;
    if (status == HEM_ERR_ARGUMENT)
        track->event.bytes = 0;
    end_call(profile, track);
}

/* A program must not fail only because it is being measured. */
HEM_COLD static void warn(hem_profile *profile, const char *text)
{
    if (!profile->warned)
        hem_log(profile->options, "%s: give each hem_region_begin one hem_region_end", text);
    profile->warned = true;
}

void hem_profile_begin_region(hem_profile *profile, const char *name)
{
    hem_track *const track = own_track(profile);
    profile->last_in_vain = false;
    if (track->region_depth++ >= HEM_DEEPEST_REGION)
        warn(profile, "regions that lie more than 64 deep are left out");
    else
        track->regions[track->region_depth - 1] =
            (hem_open_region){hem_tally_row(&profile->tally, HEM_ROW_REGION, name), hem_ticks(),
                              track->waiting, track->bytes};
}

static void end_region(hem_profile *profile, hem_track *track)
{
    if (--track->region_depth >= HEM_DEEPEST_REGION)
        return;
    const hem_open_region *const region = &track->regions[track->region_depth];
    const hem_event event = {.row = region->row,
                             .began = region->began,
                             .ended = hem_ticks(),
                             .waiting = track->waiting - region->waiting,
                             .bytes = track->bytes - region->bytes,
                             .awaited = HEM_NO_RANK,
                             .thread = track->event.thread};
    add_up(region->row, &event, true);
    if (profile->trace.ring)
        keep(profile, &event, false);
}

void hem_profile_end_region(hem_profile *profile)
{
    hem_track *const track = own_track(profile);
    if (track->region_depth == 0)
        warn(profile, "hem_region_end is ignored, since this thread is in no region");
    else
        end_region(profile, track);
}

void hem_profile_stop(hem_profile *profile)
{
    if (profile->ended)
        return;
    for (hem_track *track = &profile->first_track; track; track = track->next) {
        if (track->depth > 0)
            end_call(profile, track);
        while (track->region_depth > 0)
            end_region(profile, track);
    }
    profile->ended = true;
}

void hem_profile_write_trace(hem_profile *profile, double to_job_time, const char *cause)
{
    hem_profile_stop(profile);
    hem_moment first = profile->began, last = hem_moment_now();
    first.seconds += profile->to_job_time;
    last.seconds += to_job_time;
    if (profile->trace.ring)
        hem_trace_write(&profile->trace, profile->options, first, last, cause);
}
