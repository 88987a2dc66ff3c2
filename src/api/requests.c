/* Ending requests. In a broken world every request has ended, and is freed like any other. */
#include "api/enter.h"
#include "msg/tag.h"

#include <stdio.h>

/* Also leaves the call. `waited` is how the wait or the test went. */
static hem_status end(hem_request **request, const char *call, hem_status waited, hem_message *got)
{
    hem_request *const ended = *request;
    hem_team *const team = ended->team;
    const hem_status status = waited == HEM_OK ? hem_request_result(ended, got) : waited;
    if (hem_may_end(team)) {
        hem_request_free(ended);
        *request = NULL;
    }
    return hem_leave(team, call, HEM_WAITS, status);
}

static hem_status nothing(hem_message *got)
{
    if (got)
        *got = HEM_NO_MESSAGE;
    return HEM_OK;
}

static hem_status wait_one(hem_request **request, const char *call, hem_message *got)
{
    if (!*request)
        return nothing(got);
    const hem_status status = hem_enter((*request)->team, call, HEM_WAITS);
    return end(request, call, status == HEM_OK ? hem_request_await(*request) : status, got);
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
    hem_status status = HEM_OK;
    if (*request) {
        status = hem_enter((*request)->team, __func__, HEM_WAITS);
        if (status == HEM_OK && (*request)->post.pending)
            status = hem_net_test((*request)->team->net);
        status = status != HEM_OK || !(*request)->post.pending
                     ? end(request, __func__, status, got)
                     : hem_leave((*request)->team, __func__, HEM_WAITS, HEM_OK);
    } else {
        nothing(got);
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

hem_status hem_wait_any(hem_request **requests, size_t count, size_t *index, hem_message *got)
{
    if ((count > 0 && !requests) || !index)
        return hem_report(__func__, hem_need(NULL, index ? "requests" : "index"));
    size_t at = 0;
    while (at < count && !requests[at])
        at++;
    if (at == count) {
        *index = count;
        return nothing(got);
    }
    hem_team *const team = requests[at]->team;
    for (size_t i = at + 1; i < count; i++)
        if (requests[i] && requests[i]->team->net != team->net)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "%s: requests %zu and %zu are of different worlds: test them in turn",
                            __func__, at, i);
    hem_status status = hem_enter(team, __func__, HEM_WAITS);
    if (status == HEM_OK)
        status = hem_request_await_any(team->net, requests, count, &at);
    *index = at;
    return end(&requests[at], __func__, status, got);
}

static hem_status cancel(hem_request *request)
{
    if (request->receives)
        hem_post_cancel(&request->post);
    return HEM_OK;
}

hem_status hem_cancel(hem_request *request)
{
    if (!request)
        return HEM_OK;
    HEM_RETURN(request->team, HEM_POSTS, cancel(request));
}
