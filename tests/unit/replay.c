#include "replay.h"

#include "lane/shared.h"

#include <math.h>

/* The longest chains of transfers that lead up to something. */
typedef struct {
    size_t all, between_caches, between_nodes;
} chains;

typedef struct {
    char *out, *in; /* the transfers' bytes */
    bool *news;     /* what the sender had heard */
    bool sending, receiving;
    chains behind; /* what is received */
} exchange_state;

typedef struct {
    size_t round, open;
    exchange_state *states; /* of that round */
    double clock, met_at;
    chains behind;
    size_t rounds, transfers, bytes;
} player;

typedef struct {
    replay_rank *ranks;
    player *players;
    size_t size;
    replay_network network;
    size_t (*link_bytes)[2]; /* out of each node, and into it */
    size_t nodes;
    uint32_t *pair_transfers; /* nodes * nodes */
    int *ready;               /* a stack of ranks whose round has nothing open */
    size_t ready_count;
    replay_result result;
} game;

void *replay_allocate(size_t bytes)
{
    void *const memory = calloc(1, bytes + 1);
    if (!memory)
        abort();
    return memory;
}

static const hem_round *round_of(const game *play, int rank)
{
    const hem_schedule *const schedule = &play->ranks[rank].schedule;
    const size_t round = play->players[rank].round;
    return round < schedule->rounds.count ? &schedule->rounds.at[round] : NULL;
}

static const hem_exchange *exchanges_of(const game *play, int rank)
{
    return play->ranks[rank].schedule.exchanges.at + round_of(play, rank)->first;
}

static size_t exchange_count(const game *play, int rank)
{
    return round_of(play, rank)->end - round_of(play, rank)->first;
}

static void run_steps(const replay_rank *rank, const hem_steps *steps, const char *transfer)
{
    for (const hem_step *step = steps->first; rank->buffers && step < steps->end; step++) {
        const hem_job job = hem_step_job(step, rank->buffers, transfer, 0, 0, step->move.bytes);
        hem_job_run(&job);
    }
}

static char *pack(const replay_rank *rank, const hem_steps *out)
{
    if (!rank->buffers || out->bytes == 0)
        return NULL;
    char *const transfer = replay_allocate(out->bytes);
    run_steps(rank, out, transfer);
    return transfer;
}

static int compare_peer(const void *peer, const void *exchange)
{
    return HEM_COMPARE(*(const int *)peer, ((const hem_exchange *)exchange)->peer);
}

static const hem_exchange *find_exchange(const game *play, int rank, int peer,
                                         exchange_state **state)
{
    if (!play->players[rank].states || exchange_count(play, rank) == 0)
        return NULL;
    const hem_exchange *const first = exchanges_of(play, rank);
    const hem_exchange *const found =
        bsearch(&peer, first, exchange_count(play, rank), sizeof *first, compare_peer);
    *state = found ? &play->players[rank].states[found - first] : NULL;
    return found;
}

static void close_one(game *play, int rank, int peer)
{
    player *const self = &play->players[rank];
    self->met_at = fmax(self->met_at, play->players[peer].clock);
    if (--self->open == 0)
        play->ready[play->ready_count++] = rank;
}

static bool is_two_way(const hem_exchange *exchange)
{
    return exchange->out.first < exchange->out.end && exchange->in.first < exchange->in.end;
}

static bool leaves_cache(const game *play, int from, int to)
{
    return play->ranks[from].node != play->ranks[to].node ||
           play->ranks[from].cache != play->ranks[to].cache;
}

static void count_transfer(game *play, int from, int to, size_t bytes)
{
    const int source = play->ranks[from].node, target = play->ranks[to].node;
    play->players[from].transfers++;
    play->players[from].bytes += bytes;
    if (source == target) {
        const size_t lines = 1 + (bytes > HEM_CELL_BYTES ? (bytes + HEM_LINE - 1) / HEM_LINE : 0);
        play->result.lines_between_caches += leaves_cache(play, from, to) ? lines : 0;
        if (play->ranks[from].package != play->ranks[to].package)
            play->result.lines_between_packages += lines;
        return;
    }
    play->result.bytes_between_nodes += bytes;
    play->link_bytes[source][0] += bytes;
    play->link_bytes[target][1] += bytes;
    const size_t transfers = ++play->pair_transfers[(size_t)source * play->nodes + (size_t)target];
    play->result.transfers_for_a_pair = HEM_GREATER(play->result.transfers_for_a_pair, transfers);
}

static void try_transfer(game *play, int from, int to)
{
    exchange_state *sender, *receiver;
    const hem_exchange *const out = find_exchange(play, from, to, &sender);
    const hem_exchange *const in = find_exchange(play, to, from, &receiver);
    if (!out || !in || !sender->sending || !receiver->receiving)
        return;
    if (out->out.bytes != in->in.bytes) {
        play->result.problem = "a transfer has different lengths at its two ends";
        return;
    }
    if (is_two_way(out) != is_two_way(in)) {
        play->result.problem = "an exchange is one round at one end and two at the other";
        return;
    }
    if (sender->out)
        receiver->in = memcpy(replay_allocate(out->out.bytes), sender->out, out->out.bytes);
    if (play->ranks[from].heard)
        receiver->news = memcpy(replay_allocate(play->size), play->ranks[from].heard, play->size);
    const chains before = play->players[from].behind;
    receiver->behind =
        (chains){before.all + 1, before.between_caches + leaves_cache(play, from, to),
                 before.between_nodes + (play->ranks[from].node != play->ranks[to].node)};
    sender->sending = receiver->receiving = false;
    count_transfer(play, from, to, out->out.bytes);
    close_one(play, from, to);
    close_one(play, to, from);
}

static void enter_round(game *play, int rank, int size)
{
    player *const self = &play->players[rank];
    const size_t count = exchange_count(play, rank);
    self->states = replay_allocate(count * sizeof *self->states);
    self->open = 1;
    self->rounds += count > 0;
    for (size_t i = 0; i < count; i++) {
        const hem_exchange *const exchange = &exchanges_of(play, rank)[i];
        exchange_state *const state = &self->states[i];
        state->sending = exchange->out.first < exchange->out.end;
        state->receiving = exchange->in.first < exchange->in.end;
        state->out = pack(&play->ranks[rank], &exchange->out);
        self->open += (size_t)(state->sending + state->receiving);
    }
    for (size_t i = 0; i < count; i++) {
        const int peer = exchanges_of(play, rank)[i].peer;
        if (peer < 0 || peer >= size || peer == rank) {
            play->result.problem = "a transfer's peer is the rank itself, or no rank";
            return;
        }
        try_transfer(play, rank, peer);
        try_transfer(play, peer, rank);
    }
    close_one(play, rank, rank);
}

static void advance_clock(game *play, int rank)
{
    double latency = 0, out = 0, in = 0;
    for (size_t i = 0; i < exchange_count(play, rank); i++) {
        const hem_exchange *const exchange = &exchanges_of(play, rank)[i];
        const bool far = play->ranks[exchange->peer].node != play->ranks[rank].node;
        latency = fmax(latency, play->network.latency[far]);
        out += (double)exchange->out.bytes * play->network.per_byte[far];
        in += (double)exchange->in.bytes * play->network.per_byte[far];
    }
    play->players[rank].clock = play->players[rank].met_at + latency + fmax(out, in);
}

static void free_passages(game *play, int rank)
{
    player *const self = &play->players[rank];
    for (size_t i = 0; self->states && i < exchange_count(play, rank); i++) {
        free(self->states[i].out);
        free(self->states[i].in);
        free(self->states[i].news);
    }
    free(self->states);
    self->states = NULL;
}

static void take_news(const game *play, int rank)
{
    const exchange_state *const states = play->players[rank].states;
    for (size_t i = 0; i < exchange_count(play, rank); i++)
        for (size_t other = 0; states[i].news && other < play->size; other++)
            play->ranks[rank].heard[other] |= states[i].news[other];
}

static void extend_chains(const game *play, int rank)
{
    player *const self = &play->players[rank];
    for (size_t i = 0; i < exchange_count(play, rank); i++) {
        const chains in = self->states[i].behind;
        self->behind = (chains){HEM_GREATER(self->behind.all, in.all),
                                HEM_GREATER(self->behind.between_caches, in.between_caches),
                                HEM_GREATER(self->behind.between_nodes, in.between_nodes)};
    }
}

/* A real send may leave at any moment of its round, so what it holds must not change. */
static void leave_round(game *play, int rank)
{
    const replay_rank *const own = &play->ranks[rank];
    const exchange_state *const states = play->players[rank].states;
    run_steps(own, &round_of(play, rank)->locals, "");
    for (size_t i = 0; i < exchange_count(play, rank); i++)
        if (states[i].in)
            run_steps(own, &exchanges_of(play, rank)[i].in, states[i].in);
    for (size_t i = 0; own->buffers && i < exchange_count(play, rank); i++) {
        const hem_exchange *const exchange = &exchanges_of(play, rank)[i];
        char *const again = pack(own, &exchange->out);
        if (again && states[i].out && !exchange->in_place &&
            memcmp(again, states[i].out, exchange->out.bytes) != 0)
            play->result.problem = "a round overwrites what it sends";
        free(again);
    }
    take_news(play, rank);
    extend_chains(play, rank);
    advance_clock(play, rank);
    free_passages(play, rank);
    play->players[rank].round++;
    if (!round_of(play, rank) && own->refill) {
        own->refill(&play->ranks[rank]);
        play->players[rank].round = 0;
    }
}

replay_result replay(replay_rank *ranks, int size, const replay_network *network)
{
    game play = {.ranks = ranks,
                 .size = (size_t)size,
                 .players = replay_allocate((size_t)size * sizeof(player)),
                 .network = network ? *network : (replay_network){.latency = {0}},
                 .link_bytes = replay_allocate((size_t)size * sizeof *play.link_bytes),
                 .ready = replay_allocate((size_t)size * sizeof(int))};
    replay_result *const result = &play.result;
    for (int rank = 0; rank < size; rank++)
        play.nodes = HEM_GREATER(play.nodes, (size_t)ranks[rank].node + 1);
    play.pair_transfers = replay_allocate(play.nodes * play.nodes * sizeof(uint32_t));
    for (int rank = 0; rank < size; rank++)
        if (round_of(&play, rank))
            enter_round(&play, rank, size);
    while (play.ready_count > 0 && !result->problem) {
        const int rank = play.ready[--play.ready_count];
        leave_round(&play, rank);
        if (round_of(&play, rank))
            enter_round(&play, rank, size);
    }
    for (int rank = 0; rank < size; rank++) {
        const player *const self = &play.players[rank];
        if (round_of(&play, rank) && !result->problem)
            result->problem = "deadlock";
        free_passages(&play, rank);
        result->rounds = HEM_GREATER(result->rounds, self->rounds);
        result->transfers_sent = HEM_GREATER(result->transfers_sent, self->transfers);
        result->bytes_sent = HEM_GREATER(result->bytes_sent, self->bytes);
        result->chain = HEM_GREATER(result->chain, self->behind.all);
        result->chain_between_caches =
            HEM_GREATER(result->chain_between_caches, self->behind.between_caches);
        result->chain_between_nodes =
            HEM_GREATER(result->chain_between_nodes, self->behind.between_nodes);
        result->bytes_of_a_node = HEM_GREATER(result->bytes_of_a_node, play.link_bytes[rank][0]);
        result->seconds = fmax(result->seconds, self->clock);
        const size_t busiest = HEM_GREATER(play.link_bytes[rank][0], play.link_bytes[rank][1]);
        result->seconds = fmax(result->seconds, (double)busiest * play.network.per_byte[1]);
    }
    free(play.link_bytes);
    free(play.pair_transfers);
    free(play.players);
    free(play.ready);
    return *result;
}
