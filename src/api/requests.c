/* Ending requests. In a broken world every request has ended, and is freed like any other. */
#include "api/enter.h"
#include "msg/tag.h"

#include <stdio.h>

/* Also leaves the call, which entered by `team`. `waited` is how the wait or the test went. */
static inline hem_status end(hem_team *team, hem_request **request, const char *call,
                             hem_status waited, hem_message *got)
{
    hem_request *const ended = *request;
    const hem_status status = waited == HEM_OK ? hem_request_result(ended, got) : waited;
    /* A call that was refused leaves it as it is. */
    if (hem_may_end(team) && (waited == HEM_OK || team->net->fault.status != HEM_OK)) {
        hem_request_free(ended);
        *request = NULL;
    }
    return hem_leave(team, call, HEM_WAITS, status);
}

/* For a request that is NULL, or has ended with its team. */
static hem_status nothing(hem_request **request, const char *call, hem_message *got)
{
    if (got)
        *got = HEM_NO_MESSAGE;
    if (!*request)
        return HEM_OK;
    *request = NULL;
    return HEM_FAIL(HEM_ERR_CANCELED, "%s: the request has ended with its team", call);
}

static hem_team *team_of(const hem_request *request)
{
    return request ? request->team : NULL;
}

static inline hem_status wait_one(hem_request **request, const char *call, hem_message *got)
{
    hem_team *const team = team_of(*request);
    if (!team)
        return nothing(request, call, got);
    const hem_status status = hem_enter(team, call, HEM_WAITS);
    return end(team, request, call,
               status == HEM_OK && (*request)->post.pending ? hem_request_await(*request) : status,
               got);
}

hem_status hem_wait(hem_request **request, hem_message *got)
{
    if (!request)
        return hem_report(__func__, hem_need(request, "request"));
    return wait_one(request, __func__, got);
}

hem_status hem_test(hem_request **request, bool *done, hem_message *got)
{
    if (!request || !done)
        return hem_report(__func__, hem_need(NULL, request ? "done" : "request"));
    hem_team *const team = team_of(*request);
    hem_status status =
        team ? hem_enter(team, __func__, HEM_WAITS) : nothing(request, __func__, got);
    if (team) {
        if (status == HEM_OK && (*request)->post.pending)
            status = hem_request_test(*request);
        status = status != HEM_OK || !(*request)->post.pending
                     ? end(team, request, __func__, status, got)
                     : hem_leave(team, __func__, HEM_WAITS, HEM_OK);
    }
    *done = !*request;
    return status;
}

hem_status hem_wait_all(hem_request **requests, size_t count, hem_message *got)
{
    if (count > 0 && !requests)
        return hem_report(__func__, hem_need(requests, "requests"));
    hem_status first = HEM_OK;
    char text[HEM_TEXT_BYTES];
    for (size_t i = 0; i < count; i++) {
        const hem_status status = wait_one(&requests[i], __func__, got ? &got[i] : NULL);
        if (status != HEM_OK && first == HEM_OK) {
            first = status;
            snprintf(text, sizeof text, "%s (request %zu)", hem_last_error(), i);
        }
    }
    return first == HEM_OK ? HEM_OK : HEM_FAIL(first, "%s", text);
}

/* Gives the first that has ended with its team, or else the first that is not NULL, or count. */
static size_t first_of(hem_request *const *requests, size_t count)
{
    size_t first = count;
    for (size_t i = count; i-- > 0;)
        if (requests[i] && (first == count || requests[first]->team || !requests[i]->team))
            first = i;
    return first;
}

static hem_status need_one_world(hem_request *const *requests, size_t count, size_t first)
{
    for (size_t i = first + 1; i < count; i++)
        if (requests[i] && requests[i]->team->net != requests[first]->team->net)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "requests %zu and %zu are of different worlds: test them in turn",
                            first, i);
    return HEM_OK;
}

hem_status hem_wait_any(hem_request **requests, size_t count, size_t *index, hem_message *got)
{
    if ((count > 0 && !requests) || !index)
        return hem_report(__func__, hem_need(NULL, index ? "requests" : "index"));
    size_t at = first_of(requests, count);
    hem_team *const team = at < count ? requests[at]->team : NULL;
    if (!team) {
        *index = at;
        return nothing(at < count ? &requests[at] : &(hem_request *){NULL}, __func__, got);
    }
    HEM_TRY(hem_report(__func__, need_one_world(requests, count, at)));
    hem_status status = hem_enter(team, __func__, HEM_WAITS);
    if (status == HEM_OK)
        status = hem_request_await_any(team->net, requests, count, &at);
    *index = at;
    return end(team, &requests[at], __func__, status, got);
}

static hem_status cancel(hem_request *request)
{
    hem_request_cancel(request);
    return HEM_OK;
}

hem_status hem_cancel(hem_request *request)
{
    if (!team_of(request))
        return HEM_OK;
    HEM_RETURN(request->team, HEM_POSTS, cancel(request));
}
