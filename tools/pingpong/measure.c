/* Each rank sends back the very buffer that it received, having added 1 to the first byte. So one
   payload passes through every timed message, and a single look at it after the last shows whether
   any of them was damaged, lost or repeated. On a GPU nothing is added, since that would take as
   long as a message; the look then shows damage, and the loss of only the first message. */
#include "measure.h"

#include "gpu.h"
#include "tool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TAG 0
#define AM_ID 0
#define WARM_UP_SECONDS 0.005
#define TIMED_SECONDS 0.1
#define FEWEST_TRIPS 10

/* One end of the ping-pong. The other ranks go through the same steps with HEM_NO_RANK. */
typedef struct {
    hem_team *world;
    pingpong_mode mode;
    int peer;
    bool serves; /* sends first */
    bool on_gpu;
    uint8_t *data, *host; /* the message, and where the tool reads it: the same, or a copy */
    size_t bytes;
    bool arrived;       /* in am mode */
    hem_plan *out, *in; /* in plan mode */
} player;

static void on_message(const hem_am *message, void *arg)
{
    player *self = arg;
    if (message->payload_bytes != self->bytes)
        tool_fail("a message of %zu bytes arrived with %zu", self->bytes, message->payload_bytes);
    if (self->on_gpu)
        gpu_copy(self->data, message->payload, self->bytes);
    else if (self->bytes > 0)
        memcpy(self->data, message->payload, self->bytes);
    self->arrived = true;
}

static bool has_arrived(void *arg)
{
    const player *self = arg;
    return self->arrived || self->peer == HEM_NO_RANK;
}

static inline void send_data(player *self)
{
    if (self->mode == MODE_TAG)
        tool_check(hem_send(self->world, self->data, self->bytes, self->peer, TAG));
    else if (self->mode == MODE_AM)
        tool_check(hem_am_send(self->world, self->peer, AM_ID, NULL, 0, self->data, self->bytes));
    else
        tool_check(hem_plan_run(self->out));
}

static inline void receive_data(player *self)
{
    if (self->mode == MODE_TAG)
        tool_check(hem_recv(self->world, self->data, self->bytes, self->peer, TAG, NULL));
    else if (self->mode == MODE_AM)
        tool_check(hem_progress_until(self->world, has_arrived, self));
    else
        tool_check(hem_plan_run(self->in));
    self->arrived = false;
}

/* Fills stamps[0 .. trips] with the same moment of each round trip: just after the serving rank's
   send, where reading the clock delays nothing. That takes one trip more than is timed. */
static void serve(player *self, size_t trips, double *stamps)
{
    for (size_t trip = 0; trip <= trips; trip++) {
        send_data(self);
        stamps[trip] = tool_now();
        receive_data(self);
        self->host[0]++;
    }
}

static void answer(player *self, size_t trips)
{
    for (size_t trip = 0; trip <= trips; trip++) {
        receive_data(self);
        self->host[0]++;
        send_data(self);
    }
}

static uint8_t pattern(size_t index, size_t seed)
{
    return (uint8_t)tool_scramble(index + (seed << 36));
}

/* The rank that receives first starts with every bit wrong. */
static void fill(player *self, size_t seed, bool sends_first)
{
    for (size_t i = 0; i < self->bytes; i++)
        self->host[i] = (uint8_t)(sends_first ? pattern(i, seed) : ~pattern(i, seed));
    if (self->on_gpu)
        gpu_copy(self->data, self->host, self->bytes);
    /* Or an active message could arrive while its buffer is still in use. */
    tool_check(hem_barrier(self->world));
}

static void verify(const player *self, size_t seed, size_t additions)
{
    if (self->on_gpu)
        gpu_copy(self->host, self->data, self->bytes);
    for (size_t i = 0; i < self->bytes && self->peer != HEM_NO_RANK; i++) {
        const uint8_t expected =
            (uint8_t)(pattern(i, seed) + (i == 0 && !self->on_gpu ? additions : 0));
        if (self->host[i] != expected)
            tool_fail("wrong data from rank %d: byte %zu of %zu is 0x%02x, not 0x%02x", self->peer,
                      i, self->bytes, self->host[i], expected);
    }
}

/* A rally cannot show bytes that never reach the serving rank, since it has them already. */
static void check_way_back(player *self)
{
    fill(self, 0, !self->serves);
    if (self->serves)
        receive_data(self);
    else
        send_data(self);
    verify(self, 0, 0);
}

/* Returns the stamps, which mean something only on the serving rank. */
static double *rally(player *self, size_t trips)
{
    double *stamps = tool_alloc(((self->serves ? trips : 0) + 1) * sizeof *stamps, "--iterations");
    fill(self, trips, self->serves);
    if (self->serves)
        serve(self, trips, stamps);
    else
        answer(self, trips);
    verify(self, trips, 2 * (trips + 1) - !self->serves);
    return stamps;
}

/* Plays ever longer rallies, and returns the seconds that a trip took in the fastest. There are at
   least two, since one may be interrupted. */
static double warm_up(player *self)
{
    double fastest = INFINITY;
    for (size_t trips = 2;; trips *= 4) {
        double *stamps = rally(self, trips);
        double seconds = self->serves ? stamps[trips] - stamps[0] : 0;
        free(stamps);
        tool_check(hem_bcast(self->world, &seconds, sizeof seconds, 0));
        if (seconds > 0)
            fastest = fmin(fastest, seconds / (double)trips);
        if (trips > 2 && seconds > 0 && fastest * (double)trips >= WARM_UP_SECONDS)
            return fastest;
    }
}

static int compare_seconds(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Overwrites the stamps. Percentiles are by nearest rank. */
static pingpong_result summarize(double *stamps, size_t trips)
{
    for (size_t i = 0; i < trips; i++)
        stamps[i] = (stamps[i + 1] - stamps[i]) / 2;
    qsort(stamps, trips, sizeof *stamps, compare_seconds);
    return (pingpong_result){.trips = trips,
                             .min = stamps[0],
                             .median = stamps[(trips - 1) / 2],
                             .p99 = stamps[(trips * 99 - 1) / 100]};
}

static void make_plan(player *self, bool receive)
{
    const hem_transfer transfer = {.struct_size = sizeof transfer,
                                   .peer = self->peer,
                                   .receive = receive,
                                   .data = self->data,
                                   .bytes = self->bytes,
                                   .memory = self->on_gpu ? HEM_CUDA : HEM_HOST};
    tool_check(hem_message_plan(self->world, &transfer, 1, receive ? &self->in : &self->out));
}

pingpong_result pingpong_measure(hem_team *world, const pingpong_task *task)
{
    const int rank = hem_rank(world);
    player self = {.world = world,
                   .mode = task->mode,
                   .peer = rank == task->peer ? 0 : HEM_NO_RANK,
                   .serves = rank == 0,
                   .on_gpu = task->on_gpu,
                   /* The first byte is counted up even where none is sent. */
                   .host = tool_alloc(task->bytes + 1, "the message"),
                   .bytes = task->bytes};
    self.data = self.on_gpu ? gpu_alloc(self.bytes, "the message") : self.host;
    if (self.serves)
        self.peer = task->peer;
    tool_check(hem_am_register(world, AM_ID, on_message, &self));
    if (self.mode == MODE_PLAN) {
        make_plan(&self, !self.serves);
        make_plan(&self, self.serves);
    }

    check_way_back(&self);
    const double fitting = fmax(TIMED_SECONDS / warm_up(&self), FEWEST_TRIPS);
    const size_t trips = task->trips ? task->trips : (size_t)fitting;
    double *stamps = rally(&self, trips);

    pingpong_result result = {0};
    if (self.serves) {
        result = summarize(stamps, trips);
        result.path = tool_path(world, self.peer);
        /* The lane that hem tells is that of plans; messages go their own way. */
        if (self.mode != MODE_PLAN)
            result.path.lane = self.mode == MODE_TAG ? HEM_LANE_TAG : HEM_LANE_AM;
    }
    tool_check(hem_plan_free(self.out));
    tool_check(hem_plan_free(self.in));
    tool_check(hem_am_register(world, AM_ID, NULL, NULL));
    free(stamps);
    free(self.host);
    if (self.on_gpu)
        gpu_free(self.data);
    return result;
}
