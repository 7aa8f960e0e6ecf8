/* The benchmark's clocks, in milliseconds. */
#ifndef BENCH_COMMON_CLOCK_H
#define BENCH_COMMON_CLOCK_H

/* Elapsed time, from a fixed point. */
double clock_elapsed(void);

/* The processor time of all child processes that have ended. */
double clock_children(void);

#endif
