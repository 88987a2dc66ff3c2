#include "net/notice.h"

#include "net/sysv.h"

#include <stdatomic.h>
#include <string.h>

struct hem_notice {
    atomic_bool taken; /* orders nothing; it picks one writer */
    atomic_int status; /* its release and acquire order the text before it */
    char text[HEM_TEXT_BYTES];
};

hem_notice *hem_notice_create(int *id)
{
    return hem_sysv_create(sizeof(hem_notice), id);
}

hem_notice *hem_notice_open(int id)
{
    return hem_sysv_attach(id);
}

void hem_notice_close(hem_notice *notice)
{
    hem_sysv_detach(notice);
}

void hem_notice_write(hem_notice *notice, hem_status status, const char *text)
{
    if (!notice || atomic_exchange_explicit(&notice->taken, true, memory_order_relaxed))
        return;
    memcpy(notice->text, text, strnlen(text, sizeof notice->text - 1));
    atomic_store_explicit(&notice->status, (int)status, memory_order_release);
}

hem_status hem_notice_read(const hem_notice *notice, const char **text)
{
    if (!notice)
        return HEM_OK;
    *text = notice->text;
    return (hem_status)atomic_load_explicit(&notice->status, memory_order_acquire);
}
