/* Passes the ranks' output on in whole lines. It has a thread of its own, so that a slow reader
   delays neither reaping nor signals. */
#ifndef RUN_OUTPUT_H
#define RUN_OUTPUT_H

#include <stdbool.h>

typedef struct output output;

output *output_create(int ranks);
/* Makes one rank's stdout and stderr; the caller closes both. */
void output_add_rank(output *relay, int writers[2]);
/* Starts the thread, after which the process must not fork. */
void output_start(output *relay);
/* A descriptor for hem_run's own lines, which reach stderr in their turn. */
int output_notes(const output *relay);
/* Passes on what is left and frees the relay. With end_line, an unfinished line on stderr is ended.
   Returns false, after a message, if output was lost. */
bool output_finish(output *relay, bool end_line);

#endif
