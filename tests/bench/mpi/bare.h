/* Round trips on UCP alone, with its default settings and no failure detection. */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

#include "bench.h"

/* Connects the two ranks if need be. Active messages then go to bench_consume. */
void bare_open(operands *work);
void bare_close(void);
action bare_by_tag, bare_by_am;

#endif
