#include "profile/tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* What one rank has to do with the waiting in one row. */
typedef struct hem_delay {
    hem_keyed keyed;
    hem_row *row;
    int rank;
    double awaited; /* by the rank that waited for it longest */
    double waiting; /* its own */
} delay;

typedef struct {
    hem_row_kind kind;
    hem_sums sums;
    char name[HEM_LONGEST_NAME + 1];
} packed_row;

typedef struct {
    uint64_t row_key;
    int rank;
    double awaited, waiting;
} packed_delay;

static uint64_t key_of(hem_row_kind kind, const char *name)
{
    return hem_hash_text(0xcbf29ce484222325U + (uint64_t)kind * 0x100, name);
}

static hem_row *find_row(const hem_tally *tally, uint64_t key)
{
    hem_keyed *const found = hem_table_find(&tally->by_name, key);
    return found ? HEM_CONTAINER(found, hem_row, keyed) : NULL;
}

/* Calls are few, so they always have room. */
hem_row *hem_tally_row(hem_tally *tally, hem_row_kind kind, const char *name)
{
    const uint64_t key = key_of(kind, name);
    hem_row *row = find_row(tally, key);
    if (row)
        return row;
    const size_t bytes = strlen(name) + 1;
    if ((kind != HEM_ROW_CALL && tally->rows.count >= HEM_MOST_ROWS) ||
        !HEM_RESERVE(tally->rows, 1) || !(row = calloc(1, sizeof *row + bytes)))
        return tally->others[kind];
    row->kind = kind;
    memcpy(row->name, name, bytes);
    hem_table_add(&tally->by_name, &row->keyed, key);
    return tally->rows.at[tally->rows.count++] = row;
}

bool hem_tally_init(hem_tally *tally)
{
    *tally = (hem_tally){0};
    hem_table_init(&tally->by_name);
    hem_table_init(&tally->by_rank);
    tally->total = hem_tally_row(tally, HEM_ROW_TOTAL, "all calls and plans");
    for (hem_row_kind kind = HEM_ROW_CALL; kind < HEM_ROW_TOTAL; kind++)
        if (!(tally->others[kind] = hem_tally_row(tally, kind, "(all others)")))
            return false;
    return tally->total;
}

void hem_tally_release(hem_tally *tally)
{
    HEM_EACH (row, tally->rows)
        free(*row);
    HEM_EACH (one, tally->delays)
        free(*one);
    free(tally->rows.at);
    free(tally->delays.at);
    hem_table_release(&tally->by_name);
    hem_table_release(&tally->by_rank);
}

/* NULL without memory, and then the rank only goes unnamed. */
static delay *delay_of(hem_tally *tally, hem_row *row, int rank)
{
    const uint64_t key = row->keyed.key * 0x9e3779b97f4a7c15U + (uint64_t)rank;
    hem_keyed *const found = hem_table_find(&tally->by_rank, key);
    if (found)
        return HEM_CONTAINER(found, delay, keyed);
    delay *const made = HEM_RESERVE(tally->delays, 1) ? malloc(sizeof *made) : NULL;
    if (!made)
        return NULL;
    *made = (delay){.row = row, .rank = rank};
    hem_table_add(&tally->by_rank, &made->keyed, key);
    return tally->delays.at[tally->delays.count++] = made;
}

void hem_tally_blame(hem_tally *tally, hem_row *row, int rank, double ticks)
{
    delay *const one = delay_of(tally, row, rank);
    if (one)
        one->awaited += ticks;
}

static void find_total(hem_tally *tally)
{
    hem_sums *const total = &tally->total->sums;
    HEM_EACH (row, tally->rows)
        if ((*row)->kind <= HEM_ROW_PLAN) {
            total->calls += (*row)->sums.calls;
            total->bytes += (*row)->sums.bytes;
            total->time += (*row)->sums.time;
            total->waiting += (*row)->sums.waiting;
        }
    for (size_t i = 0, count = tally->delays.count; i < count; i++)
        hem_tally_blame(tally, tally->total, tally->delays.at[i]->rank,
                        tally->delays.at[i]->awaited);
}

void hem_tally_close(hem_tally *tally, int rank, double seconds_per_tick)
{
    find_total(tally);
    HEM_EACH (one, tally->delays)
        (*one)->awaited *= seconds_per_tick;
    HEM_EACH (row, tally->rows) {
        hem_sums *const sums = &(*row)->sums;
        sums->least = sums->greatest = sums->time *= seconds_per_tick;
        sums->waiting *= seconds_per_tick;
        sums->ranks = sums->calls > 0;
        delay *const own = sums->waiting > 0 ? delay_of(tally, *row, rank) : NULL;
        if (own)
            own->waiting = sums->waiting;
    }
}

static void append(hem_bytes *packed, const void *data, size_t bytes)
{
    if (HEM_RESERVE(*packed, bytes)) {
        memcpy(packed->at + packed->count, data, bytes);
        packed->count += bytes;
    }
}

void hem_tally_pack(const hem_tally *tally, hem_bytes *packed)
{
    append(packed, &tally->rows.count, sizeof tally->rows.count);
    HEM_EACH (row, tally->rows) {
        packed_row one = {(*row)->kind, (*row)->sums, ""};
        snprintf(one.name, sizeof one.name, "%s", (*row)->name);
        append(packed, &one, sizeof one);
    }
    HEM_EACH (one, tally->delays) {
        const delay *const of = *one;
        append(packed, &(packed_delay){of->row->keyed.key, of->rank, of->awaited, of->waiting},
               sizeof(packed_delay));
    }
}

static void add_sums(hem_sums *sums, const hem_sums *more)
{
    if (more->ranks == 0)
        return;
    sums->least = sums->ranks > 0 ? HEM_LESSER(sums->least, more->least) : more->least;
    sums->greatest = HEM_GREATER(sums->greatest, more->greatest);
    sums->calls += more->calls;
    sums->bytes += more->bytes;
    sums->ranks += more->ranks;
    sums->time += more->time;
    sums->waiting += more->waiting;
}

void hem_tally_merge(hem_tally *tally, const hem_bytes *packed)
{
    const size_t count = *(const size_t *)packed->at;
    const packed_row *const rows = (const packed_row *)(packed->at + sizeof count);
    for (size_t i = 0; i < count; i++)
        add_sums(&hem_tally_row(tally, rows[i].kind, rows[i].name)->sums, &rows[i].sums);
    for (const packed_delay *one = (const packed_delay *)(rows + count);
         (const char *)one < packed->at + packed->count; one++) {
        hem_row *const row = find_row(tally, one->row_key);
        delay *const known = row ? delay_of(tally, row, one->rank) : NULL;
        if (known) {
            known->awaited = HEM_GREATER(known->awaited, one->awaited);
            known->waiting += one->waiting;
        }
    }
}

/* Most ranks that are waited for only wait for another themselves, as a tree's root does. So a rank
   is late by what is left once its own waiting is taken off. Less than a tenth of the mean time in
   the row is noise. */
static void find_late_ranks(const hem_tally *tally)
{
    HEM_EACH (one, tally->delays) {
        hem_row *const row = (*one)->row;
        const double lateness = (*one)->awaited - (*one)->waiting;
        if (lateness > row->lateness && lateness * (double)row->sums.ranks > row->sums.time / 10) {
            row->lateness = lateness;
            row->late_rank = (*one)->rank;
        }
    }
}

/* Calls and plans by falling time, then their total, then regions. */
static int compare_rows(const void *first, const void *second)
{
    const hem_row *const a = *(hem_row *const *)first, *const b = *(hem_row *const *)second;
    static const int parts[] = {[HEM_ROW_TOTAL] = 1, [HEM_ROW_REGION] = 2};
    return parts[a->kind] != parts[b->kind] ? parts[a->kind] - parts[b->kind]
                                            : HEM_COMPARE(b->sums.time, a->sums.time);
}

/* In whole microseconds, which no locale changes. */
static uint64_t micro(double seconds)
{
    return (uint64_t)(HEM_GREATER(seconds, 0) * 1e6 + 0.5);
}

#define SECONDS(width) " %" #width PRIu64 ".%06" PRIu64
#define IN_SECONDS(seconds) micro(seconds) / 1000000, micro(seconds) % 1000000

static void log_row(const hem_row *row, const hem_options *options)
{
    static const char *const prefixes[HEM_ROW_TOTAL + 1] = {"", "plan ", "region ", ""};
    const hem_sums *const sums = &row->sums;
    const double mean = sums->time / (double)sums->ranks;
    const double waiting = sums->waiting / (double)sums->ranks;
    char late[16] = "-", name[HEM_LONGEST_NAME + 1];
    if (row->lateness > 0)
        snprintf(late, sizeof late, "%d", row->late_rank);
    /* A name stays on its line, and does not steer the terminal. */
    snprintf(name, sizeof name, "%s", row->name);
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    hem_log(options,
            "%5" PRIu64 " %10" PRIu64 " %13" PRIu64 SECONDS(3) SECONDS(3) SECONDS(3) SECONDS(3)
                SECONDS(3) " %5s  %s%s",
            sums->ranks, sums->calls, sums->bytes, IN_SECONDS(sums->least), IN_SECONDS(mean),
            IN_SECONDS(sums->greatest), IN_SECONDS(waiting), IN_SECONDS(mean - waiting), late,
            prefixes[row->kind], name);
}

void hem_tally_log(hem_tally *tally, const hem_options *options, double seconds)
{
    find_late_ranks(tally);
    HEM_SORT(tally->rows, compare_rows);
    hem_log(options, "profile of %d rank%s over" SECONDS() " s; times are a rank's, in seconds",
            options->size, options->size == 1 ? "" : "s", IN_SECONDS(seconds));
    hem_log(options, "%5s %10s %13s %10s %10s %10s %10s %10s %5s  %s", "ranks", "calls", "bytes",
            "least", "mean", "greatest", "waiting", "moving", "late", "name");
    HEM_EACH (row, tally->rows)
        if ((*row)->sums.ranks > 0)
            log_row(*row, options);
    if (tally->total->lateness > 0)
        hem_log(options, "the others wait most for rank %d, which is late by" SECONDS() " s",
                tally->total->late_rank, IN_SECONDS(tally->total->lateness));
    else
        hem_log(options, "no one rank holds the others up");
}
