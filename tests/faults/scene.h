/* What the tests of faults share: worlds to break, and a way to talk that outlives them. */
#ifndef TESTS_FAULTS_SCENE_H
#define TESTS_FAULTS_SCENE_H

#include "support/buffer.h"
#include "support/field.h"
#include "support/job.h"

/* Seconds, on a clock that all ranks share. */
double now(void);

bool is_over_tcp(void);

/* Notes are files in the folder $TEST_NOTES. Reading one waits for it, outside hem. */
void note_write(const char *name, int rank, const void *data, size_t bytes);
void note_read(const char *name, int rank, void *data, size_t bytes);
bool note_exists(const char *name, int rank);
/* Returns once every rank but `absent`, which may be HEM_NO_RANK, has come with the same name. */
void meet(const char *name, int absent);

/* Collective. Another world with the same ranks, so that the job's own stays whole. */
hem_status try_new_world(hem_options options, hem_team **made);
hem_team *new_world(hem_options options);
/* Later calls repeat the cause, and so does hem_finalize. */
void finalize_broken(hem_team *broken, hem_status cause);

/* As exit, with its handlers, but a sanitizer does not count the open world as a leak. */
_Noreturn void exit_unfinalized(int status);

/* Before hem_init. The victim's work goes on in a child. The parent leaves that child stopped, or
   a zombie, until the other ranks have met under the name "done", and then continues or reaps it.
   For the parent, a death by SIGKILL is a success. */
void keep_victim(int victim);

/* A log callback and what it has taken. */
typedef struct {
    int count;
    char first[2048];
} log_book;
void log_to_book(const char *text, void *book);

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "'%s' is not in '%s'", part, text)

#endif
