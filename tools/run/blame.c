#include "blame.h"

#include "process.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>

/* From the likeliest cause to the least likely. Among equals the earliest is taken. */
typedef enum { FAILED, BYSTANDER_CRASHED, RAN_ON, BYSTANDER_LEFT, WAS_ENDED, INNOCENT } guilt;

typedef struct {
    blame_word word;
    bool ended;
    guilt guilt;    /* while it runs, the worst that it may come to */
    uint64_t since; /* when it broke a world, or else when it ended */
} suspect;

struct blame {
    int ranks;
    uint64_t now;
    sigset_t sent;
    suspect suspects[];
};

static suspect running(blame_word word, uint64_t now)
{
    return (suspect){.word = word,
                     .guilt = word == BLAME_BYSTANDER ? BYSTANDER_CRASHED : FAILED,
                     .since = word == BLAME_CAUSE ? now : UINT64_MAX};
}

blame *blame_create(int ranks)
{
    blame *verdict = calloc(1, sizeof *verdict + (size_t)ranks * sizeof(suspect));
    must(verdict, "set up the job");
    verdict->ranks = ranks;
    sigemptyset(&verdict->sent);
    for (int rank = 0; rank < ranks; rank++)
        verdict->suspects[rank] = running(BLAME_SILENT, 0);
    return verdict;
}

void blame_free(blame *verdict)
{
    free(verdict);
}

void blame_hear(blame *verdict, int rank, blame_word word)
{
    suspect *const speaker = &verdict->suspects[rank];
    if (!speaker->ended && (speaker->word == BLAME_SILENT || word == BLAME_SILENT))
        *speaker = running(word, ++verdict->now);
}

void blame_signal(blame *verdict, int signal)
{
    sigaddset(&verdict->sent, signal);
}

static guilt judge(const blame *verdict, blame_word word, int how)
{
    if (WIFEXITED(how) && WEXITSTATUS(how) == 0)
        return INNOCENT;
    if (WIFSIGNALED(how) ? sigismember(&verdict->sent, WTERMSIG(how))
                         : !sigisemptyset(&verdict->sent))
        return word == BLAME_CAUSE ? RAN_ON : WAS_ENDED;
    if (word != BLAME_BYSTANDER)
        return FAILED;
    /* To abort is one way to leave after a failed call. */
    return WIFSIGNALED(how) && WTERMSIG(how) != SIGABRT ? BYSTANDER_CRASHED : BYSTANDER_LEFT;
}

void blame_end(blame *verdict, int rank, int how)
{
    suspect *const gone = &verdict->suspects[rank];
    gone->ended = true;
    gone->guilt = judge(verdict, gone->word, how);
    if (gone->word != BLAME_CAUSE)
        gone->since = ++verdict->now;
}

int blame_culprit(const blame *verdict)
{
    const suspect *worst = verdict->suspects;
    for (const suspect *next = worst + 1; next < verdict->suspects + verdict->ranks; next++)
        if (next->guilt < worst->guilt ||
            (next->guilt == worst->guilt && next->since < worst->since))
            worst = next;
    return worst->ended && worst->guilt != INNOCENT ? (int)(worst - verdict->suspects) : -1;
}

bool blame_ran_on(const blame *verdict, int rank)
{
    return verdict->suspects[rank].guilt == RAN_ON;
}
