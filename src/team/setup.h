/* Plain collective steps on tagged messages, for set-up calls. They need no lanes and may allocate.
   A failure of the step itself breaks the world, since the peers are already waiting. */
#ifndef HEM_TEAM_SETUP_H
#define HEM_TEAM_SETUP_H

#include "team/call.h"
#include "team/team.h"
#include "ucx/post.h"

typedef struct {
    int to, from;
    const void *data;
    size_t bytes;
    void *answer;    /* room for as many bytes; or NULL, and */
    hem_bytes *more; /* an answer of any length is appended to this */
    bool may_drop;   /* it, if there is no room, which more->failed then tells */
    hem_post post;
} hem_sendrecv_op;

typedef struct {
    hem_team *team;
    hem_call call;
    hem_sendrecv_op *ops;
    size_t count, answered, sent;
    bool receiving;
    hem_post receive;
} hem_swap;

/* hem_team_sendrecv in its parts, for any number of ops. The swap must stay in place until a look
   has found it ready, or has noted a fault. The last two are as in hem_condition. */
hem_status hem_swap_begin(hem_swap *swap);
hem_motion hem_swap_look(void *arg);
hem_status hem_swap_await(hem_swap *swap);
void hem_swap_describe(const void *swap, char *text, size_t bytes);
hem_awaited hem_swap_awaited(const void *arg, unsigned turn);

/* Sends one message and receives one. Only the ranks named take part. */
hem_status hem_team_sendrecv(hem_team *team, hem_call call, hem_sendrecv_op op);

/* Leaves every rank with the merge of all ranks' states. One may be merged in more than once. */
hem_status hem_team_merge(hem_team *team, hem_call call, void *state, void *spare, size_t bytes,
                          void (*merge)(void *state, const void *other));
hem_status hem_team_greatest(hem_team *team, hem_call call, uint64_t *value);

/* Fills an empty `all` with every rank's record: this rank's, then that of the rank before it, and
   so on around. The caller frees it. */
hem_status hem_team_collect(hem_team *team, hem_call call, const void *record, size_t bytes,
                            hem_bytes *all);

/* Returns HEM_OK only if every rank gave it. Otherwise the world stays whole, and a rank that had
   no failure of its own gets the first one's status and text. */
hem_status hem_team_agree(hem_team *team, hem_call call, hem_status mine);

/* Something that must be equal on all ranks. Its name may hold one %d, for the index. */
typedef struct {
    const char *name;
    int64_t index, value;
    const char *(*spell)(int64_t value); /* NULL: the value is a number */
} hem_fact;
typedef HEM_VEC(hem_fact) hem_facts;

void hem_facts_add(hem_facts *facts, const char *name, int index, int64_t value);

/* As hem_team_agree, and a fact that differs is HEM_ERR_MISMATCH. Frees the facts. */
hem_status hem_team_compare(hem_team *team, hem_call call, hem_status mine, hem_facts *facts);

/* Delivers records, each of which begins with the int rank that it is for, in about log2(size)
   steps. *records, from malloc, is replaced by those for this rank, in no particular order.
   If a rank lacks memory, or `failed` says that it has, all fail and the world stays whole. */
hem_status hem_team_route(hem_team *team, hem_call call, void **records, size_t *count,
                          size_t record_bytes, bool failed);

/* The same for a vector of records. */
#define HEM_ROUTE(team, call, vec)                                                                 \
    __extension__({                                                                                \
        void *records_ = (vec).at;                                                                 \
        const hem_status routed_ = hem_team_route(team, call, &records_, &(vec).count,             \
                                                  HEM_ITEM_BYTES(vec), (vec).failed);              \
        (vec).at = records_;                                                                       \
        (vec).capacity = (vec).count;                                                              \
        routed_;                                                                                   \
    })

#endif
