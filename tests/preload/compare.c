/* A plain MPI program. Each blocking collective must leave the same bytes, gaps included, as its
   nonblocking twin, which the preload leaves to MPI. Every rank draws its own datatypes. */
#include "check.h"

#include <stdint.h>

enum { MOST_RANKS = 8, UNIT = 6, MOST_UNITS = 700, SPAN = 4 * UNIT * MOST_UNITS };
enum { INTS = (MOST_RANKS + 2) * SPAN, MIDDLE = INTS / 2 };

static int rank, size;
static uint64_t shared = 1, own;

static int draw(uint64_t *state, int bound)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (int)(*state >> 33) % bound;
}

/* Ways to describe a unit, which is 6 ints. */
static struct {
    MPI_Datatype type;
    int per_unit, extent; /* the latter in ints */
} ways[6];

static void make_ways(void)
{
    MPI_Datatype gapped;
    ways[0].type = MPI_INT;
    ways[1].type = MPI_2INT;
    MPI_Type_contiguous(3, MPI_INT, &ways[2].type);
    MPI_Type_vector(3, 2, 3, MPI_INT, &ways[3].type);
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){1, 0}, MPI_INT, &ways[4].type);
    MPI_Type_indexed(1, (int[]){3}, (int[]){-1}, MPI_INT, &gapped);
    MPI_Type_create_resized(gapped, -4, 5 * sizeof(int), &ways[5].type);
    MPI_Type_free(&gapped);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        int bytes;
        MPI_Aint lower, extent;
        if (i > 1)
            MPI_Type_commit(&ways[i].type);
        MPI_Type_size(ways[i].type, &bytes);
        MPI_Type_get_extent(ways[i].type, &lower, &extent);
        ways[i].per_unit = UNIT * (int)sizeof(int) / bytes;
        ways[i].extent = (int)extent / (int)sizeof(int);
    }
}

typedef struct {
    MPI_Datatype type, types[MOST_RANKS];
    int count, counts[MOST_RANKS], places[MOST_RANKS], byte_places[MOST_RANKS];
    int w_counts[MOST_RANKS];
} side;

/* Blocks lie in either order, on both sides of the buffer's address. */
static side draw_side(int one, const int *units)
{
    const int way = draw(&own, 6), direction = draw(&own, 2) ? 1 : -1;
    side drawn = {ways[way].type, .count = one * ways[way].per_unit};
    for (int i = 0; i < size; i++) {
        const int its_way = draw(&own, 6), slot = direction * (i - size / 2);
        drawn.counts[i] = units[i] * ways[way].per_unit;
        drawn.places[i] = slot * (SPAN / ways[way].extent);
        drawn.types[i] = ways[its_way].type;
        drawn.w_counts[i] = units[i] * ways[its_way].per_unit;
        drawn.byte_places[i] = slot * SPAN * (int)sizeof(int);
    }
    return drawn;
}

static int given[INTS], results[2][INTS];
static MPI_Request request;

static void fill(int seed)
{
    for (int i = 0; i < INTS; i++) {
        given[i] = i % 1009 + rank + seed;
        results[0][i] = results[1][i] = i % 997 - rank;
    }
}

/* `recv` is the result's buffer in the arguments. */
#define BOTH(blocking, nonblocking, ...)                                                           \
    do {                                                                                           \
        int *recv = results[0] + start;                                                            \
        MPI_##blocking(__VA_ARGS__);                                                               \
        recv = results[1] + start;                                                                 \
        MPI_##nonblocking(__VA_ARGS__, &request);                                                  \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     \
        CHECK(memcmp(results[0], results[1], sizeof *results) == 0, #blocking);                    \
    } while (0)

static void try_even_moves(MPI_Comm comm, int units, int root, bool in_place)
{
    const int start = UNIT, none[MOST_RANKS] = {0};
    const side out = draw_side(units, none), in = draw_side(units, none);
    const void *const send = in_place ? MPI_IN_PLACE : given + start;
    BOTH(Bcast, Ibcast, recv, in.count, in.type, root, comm);
    BOTH(Gather, Igather, rank == root ? send : given + start, out.count, out.type, recv, in.count,
         in.type, root, comm);
    BOTH(Scatter, Iscatter, given + start, out.count, out.type,
         in_place && rank == root ? MPI_IN_PLACE : recv, in.count, in.type, root, comm);
    BOTH(Allgather, Iallgather, send, out.count, out.type, recv, in.count, in.type, comm);
    BOTH(Alltoall, Ialltoall, send, out.count, out.type, recv, in.count, in.type, comm);
}

static void try_listed_moves(MPI_Comm comm, int most, int root, bool in_place)
{
    const int start = MIDDLE, salt = draw(&shared, 100);
    int units[MOST_RANKS] = {0}, pairs[MOST_RANKS] = {0};
    for (int i = 0; i < size; i++) {
        units[i] = draw(&shared, most + 1);
        pairs[i] = (salt + rank + i) % 3 * most / 2;
    }
    const void *const send = in_place ? MPI_IN_PLACE : given + start;
    side out = draw_side(units[rank], units), in = draw_side(units[rank], units);
    BOTH(Gatherv, Igatherv, rank == root ? send : given + start, out.count, out.type, recv,
         in.counts, in.places, in.type, root, comm);
    BOTH(Scatterv, Iscatterv, given + start, out.counts, out.places, out.type,
         in_place && rank == root ? MPI_IN_PLACE : recv, in.count, in.type, root, comm);
    BOTH(Allgatherv, Iallgatherv, send, out.count, out.type, recv, in.counts, in.places, in.type,
         comm);
    out = draw_side(0, pairs), in = draw_side(0, pairs);
    BOTH(Alltoallv, Ialltoallv, given + start, out.counts, out.places, out.type, recv, in.counts,
         in.places, in.type, comm);
    BOTH(Alltoallw, Ialltoallw, given + start, out.w_counts, out.byte_places, out.types, recv,
         in.w_counts, in.byte_places, in.types, comm);
}

/* Those draws seldom give predefined types alone, and no place below the buffer. */
static void try_plain_alltoallw(MPI_Comm comm, int most)
{
    const int start = 0;
    int counts[MOST_RANKS], places[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    for (int i = 0; i < size; i++) {
        counts[i] = (most + rank + i) % 3 * most;
        places[i] = (size - i) * SPAN * (int)sizeof(int);
        types[i] = (rank + i) % 2 ? MPI_SHORT : MPI_INT;
    }
    BOTH(Alltoallw, Ialltoallw, given, counts, places, types, recv, counts, places, types, comm);
}

/* Composes maps x -> a x + b, which does not commute. A pair has a gap in it if its extent says so.
 */
static void compose(void *left, void *right, int *count,
                    MPI_Datatype *type) /* NOLINT: MPI's type */
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(*type, &lower, &extent);
    const size_t step = (size_t)extent / sizeof(int);
    for (unsigned *f = left, *g = right, i = 0; i < (unsigned)*count; i++, f += step, g += step) {
        g[step - 1] += g[0] * f[step - 1];
        g[0] *= f[0];
    }
}

static void try_reductions(MPI_Comm comm, int count, MPI_Datatype type, MPI_Op op, int root,
                           bool in_place)
{
    const int start = 0;
    const void *const send = in_place ? MPI_IN_PLACE : given;
    int counts[MOST_RANKS];
    for (int i = 0; i < size; i++)
        counts[i] = draw(&shared, count + 1);
    BOTH(Allreduce, Iallreduce, send, recv, count, type, op, comm);
    BOTH(Reduce, Ireduce, rank == root ? send : given, recv, count, type, op, root, comm);
    BOTH(Scan, Iscan, send, recv, count, type, op, comm);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, given, recv, count, type, op, comm);
    BOTH(Reduce_scatter, Ireduce_scatter, given, recv, counts, type, op, comm);
    BOTH(Exscan, Iexscan, given, rank > 0 ? recv : given + MIDDLE, count, type, op, comm);
}

/* Where MPI leaves the rest of the buffer undefined, or its twin is known to be wrong. */
static void try_by_hand(MPI_Comm comm)
{
    int values[2 * MOST_RANKS], counts[MOST_RANKS], places[MOST_RANKS];
    for (int i = 0; i < size; i++)
        values[2L * i] = values[2L * i + 1] = i + rank, counts[i] = 2, places[i] = 2 * i;
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, values, counts, places, MPI_INT,
                  comm);
    MPI_Reduce_scatter(MPI_IN_PLACE, values, counts, MPI_INT, MPI_MAX, comm);
    CHECK(values[0] == rank + size - 1 && values[1] == values[0], "Reduce_scatter in place");
    for (int i = 2; i < 2 * size; i++)
        CHECK(values[i] == i / 2 + rank, "the rest of that buffer");

    /* Not in the standard, but the MPIs allow it, and OSU's benchmarks count on that. */
    char small[] = {(char)(rank - 2), (char)(rank + 1)};
    MPI_Allreduce(MPI_IN_PLACE, small, 2, MPI_CHAR, MPI_SUM, comm);
    CHECK(small[0] == (char)(size * (size - 5) / 2) && small[1] == size * (size + 1) / 2, "chars");
    const MPI_Op others[] = {MPI_MIN, MPI_MAX, MPI_BOR, MPI_LAND};
    const char expected[] = {1, (char)size, (char)((1 << size) - 1), 1};
    for (size_t i = 0; i < sizeof expected; i++) {
        small[0] = (char)(others[i] == MPI_BOR ? 1 << rank : rank + 1);
        MPI_Allreduce(MPI_IN_PLACE, small, 1, MPI_CHAR, others[i], comm);
        CHECK(small[0] == expected[i], "chars by other operators");
    }

    struct {
        double value;
        int location;
    } pair = {-0.5 * ((rank + 1) >> 1), rank};
    long double wide = rank + 0.5L;
    MPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_DOUBLE_INT, MPI_MINLOC, comm);
    MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, comm);
    CHECK(pair.location == size - 1 - size % 2 * (size > 1) && wide == size * size / 2.0L, "pairs");

    /* The send buffer is a gap of the receive buffer. */
    for (int i = 0; i < size; i++)
        counts[i] = 1, places[i] = 2 * i;
    values[1] = rank;
    MPI_Allgatherv(values + 1, 1, MPI_INT, values, counts, places, MPI_INT, comm);
    CHECK(values[2 * size - 2] == size - 1, "Allgatherv around its send buffer");

    MPI_Aint address;
    MPI_Datatype absolute;
    MPI_Get_address(values, &address);
    MPI_Type_create_hindexed(1, (int[]){1}, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    *values = rank;
    MPI_Bcast(MPI_BOTTOM, 1, absolute, size - 1, comm);
    CHECK(*values == size - 1, "Bcast from MPI_BOTTOM");
    MPI_Type_free(&absolute);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm comm;
    MPI_Op ordered;
    MPI_Datatype gapped_pair;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    CHECK(size <= MOST_RANKS, "the number of ranks");
    own = (uint64_t)rank + 2;
    make_ways();
    MPI_Op_create(compose, false, &ordered);
    MPI_Type_vector(2, 1, 2, MPI_INT, &gapped_pair);
    MPI_Type_commit(&gapped_pair);
    const struct {
        MPI_Datatype type;
        MPI_Op op;
    } reductions[] = {{MPI_INT, MPI_SUM},     {MPI_UNSIGNED_SHORT, MPI_BXOR},
                      {MPI_2INT, MPI_MAXLOC}, {MPI_INT64_T, MPI_MIN},
                      {MPI_2INT, ordered},    {gapped_pair, ordered}};
    for (int round = 0; round < 36; round++) {
        const int units = (int[]){0, 1, 3, 40, MOST_UNITS}[round % 5], root = draw(&shared, size);
        const bool in_place = draw(&shared, 2);
        fill(round);
        try_even_moves(comm, units, root, in_place);
        try_listed_moves(comm, units, root, in_place);
        try_plain_alltoallw(comm, units);
        try_reductions(comm, UNIT * units, reductions[round % 6].type, reductions[round % 6].op,
                       root, in_place);
    }
    try_by_hand(comm);
    MPI_Finalize();
    return 0;
}
