/* A plan of plain messages. Each sender tells the receiver what it will send, so that a pair that
   does not fit is refused now instead of hanging later. */
#include "plan/plan.h"

#include "base/sized.h"
#include "team/setup.h"

typedef struct {
    int to, from;
    size_t index; /* among the caller's transfers */
    size_t bytes;
} message;
typedef HEM_VEC(message) messages;

typedef struct {
    uintptr_t start, end;
    size_t index;
    bool receive;
} span;

typedef struct {
    hem_team *team;
    hem_plan *plan;
    messages sends, receives;
    HEM_VEC(span) spans;
} making;

static hem_status add_transfer(making *make, const hem_transfer *transfers, size_t index)
{
    const int rank = make->team->rank;
    hem_transfer transfer;
    HEM_TRY(hem_read_struct("hem_transfer", transfers, index, &transfer, sizeof transfer));
    HEM_TRY(hem_check_memory(transfer.memory));
    hem_plan_add_field(make->plan, &transfer.data, 1, transfer.memory);
    if (transfer.peer == HEM_NO_RANK)
        return HEM_OK;
    if (transfer.peer < 0 || transfer.peer >= make->team->size)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "its peer is %d: give a rank from 0 to %d, or HEM_NO_RANK", transfer.peer,
                        make->team->size - 1);
    if (transfer.bytes > HEM_MAX_BYTES)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "it has %zu bytes: the limit is 2^56", transfer.bytes);
    const uintptr_t start = (uintptr_t)transfer.data;
    if (transfer.data && transfer.bytes > 0)
        HEM_PUSH(make->spans, (span){start, start + transfer.bytes, index, transfer.receive});
    if (transfer.receive) {
        HEM_PUSH(make->receives, (message){rank, transfer.peer, index, transfer.bytes});
        return HEM_OK;
    }
    HEM_PUSH(make->sends, (message){transfer.peer, rank, index, transfer.bytes});
    if (transfer.peer != rank)
        hem_schedule_add(&make->plan->program.schedule, HEM_STEP_SEND, transfer.peer,
                         &(hem_move){.run = transfer.bytes, .from.buffer = (int)index});
    return HEM_OK;
}

static int compare_spans(const void *left, const void *right)
{
    return HEM_COMPARE(((const span *)left)->start, ((const span *)right)->start);
}

static hem_status check_apart(making *make)
{
    HEM_SORT(make->spans, compare_spans);
    const span *furthest = NULL;
    HEM_EACH (next, make->spans) {
        if (furthest && next->start < furthest->end && (next->receive || furthest->receive))
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "transfers %zu and %zu overlap: give each receive memory of its own",
                            furthest->index, next->index);
        furthest = furthest && furthest->end > next->end ? furthest : next;
    }
    return HEM_OK;
}

static hem_status add_transfers(making *make, const hem_transfer *transfers, size_t count)
{
    if (!(make->plan = hem_plan_create(make->team)))
        return HEM_NO_MEMORY("a plan");
    for (size_t i = 0; i < count; i++) {
        const hem_status status = add_transfer(make, transfers, i);
        if (status != HEM_OK)
            return HEM_FAIL(status, "transfer %zu: %s", i, hem_last_error());
        if (make->sends.failed || make->receives.failed || make->spans.failed ||
            make->plan->program.schedule.steps.failed)
            return HEM_NO_MEMORY("the transfers");
    }
    HEM_TRY(check_apart(make));
    return hem_plan_choose_engine(make->plan);
}

static int compare_messages(const void *left, const void *right)
{
    const message *const a = left, *const b = right;
    return a->from != b->from ? HEM_COMPARE(a->from, b->from) : HEM_COMPARE(a->index, b->index);
}

static hem_status refuse_unpaired(const message *one, bool sends)
{
    return HEM_FAIL(HEM_ERR_MISMATCH, "transfer %zu of rank %d %s rank %d, which has no %s for it",
                    one->index, sends ? one->from : one->to, sends ? "sends to" : "receives from",
                    sends ? one->to : one->from, sends ? "receive" : "send");
}

static hem_status check_pair(const message *send, const message *receive)
{
    if (send->from != receive->from)
        return refuse_unpaired(send->from < receive->from ? send : receive,
                               send->from < receive->from);
    if (send->bytes != receive->bytes)
        return HEM_FAIL(HEM_ERR_MISMATCH,
                        "transfer %zu of rank %d sends %zu bytes, but transfer %zu of rank %d "
                        "receives %zu: make them equal",
                        send->index, send->from, send->bytes, receive->index, receive->to,
                        receive->bytes);
    return HEM_OK;
}

/* By now `sends` holds the ones that are for this rank. */
static hem_status add_receives(making *make)
{
    HEM_SORT(make->sends, compare_messages);
    HEM_SORT(make->receives, compare_messages);
    const size_t pairs = HEM_LESSER(make->sends.count, make->receives.count);
    for (size_t i = 0; i < pairs; i++) {
        const message *const send = &make->sends.at[i], *const receive = &make->receives.at[i];
        HEM_TRY(check_pair(send, receive));
        hem_schedule_add_between(&make->plan->program.schedule, send->to, send->from, send->to,
                                 &(hem_move){.run = send->bytes,
                                             .from.buffer = (int)send->index,
                                             .to.buffer = (int)receive->index});
    }
    if (make->sends.count > pairs)
        return refuse_unpaired(&make->sends.at[pairs], true);
    return make->receives.count > pairs ? refuse_unpaired(&make->receives.at[pairs], false)
                                        : HEM_OK;
}

hem_status hem_messages_make(hem_team *team, hem_status mine, const hem_transfer *transfers,
                             size_t count, hem_plan **plan)
{
    const hem_call call = HEM_CALL_MESSAGE_PLAN;
    making make = {.team = team};
    if (mine == HEM_OK)
        mine = add_transfers(&make, transfers, count);
    hem_status status = hem_team_agree(team, call, mine);
    if (status == HEM_OK)
        status = HEM_ROUTE(team, call, make.sends);
    if (status == HEM_OK)
        status = add_receives(&make);
    free(make.sends.at);
    free(make.receives.at);
    free(make.spans.at);
    return hem_plan_complete(team, call, status, make.plan, plan);
}
