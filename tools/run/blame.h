/* Decides which rank caused a job's failure. The order of their ends does not tell: the cause may
   still be cleaning up or dumping core when the ranks that it brought down have exited. */
#ifndef RUN_BLAME_H
#define RUN_BLAME_H

#include <stdbool.h>

typedef struct blame blame;
/* What a rank has said: that it broke a world, or that another rank did. Its first word stands
   until it falls silent, since one failure may go on to break its other worlds. */
typedef enum { BLAME_SILENT, BLAME_CAUSE, BLAME_BYSTANDER } blame_word;

blame *blame_create(int ranks);
void blame_free(blame *verdict);

/* The events, in their order: a rank speaks; hem_run signals all to end; a rank ends, as wait
   tells. */
void blame_hear(blame *verdict, int rank, blame_word word);
void blame_signal(blame *verdict, int signal);
void blame_end(blame *verdict, int rank, int how);

/* -1 while no rank has failed, or one that still runs may prove to be the cause. */
int blame_culprit(const blame *verdict);
/* Whether the rank broke a world but ended only at hem_run's signal, so its status says nothing. */
bool blame_ran_on(const blame *verdict, int rank);

#endif
