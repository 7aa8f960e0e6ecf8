/* What a row that can race provides. race.c does it with threads. A bare machine may use its second
 * core, or call side 1 once from each tick of a fast timer interrupt. */
#ifndef TESTS_RIG_PROGRAM_RACE_H
#define TESTS_RIG_PROGRAM_RACE_H

/* Calls step(0) until it gives 0, and meanwhile calls step(1) again and again, ignoring what that
 * gives. When it returns no call is running, and the caller sees what both sides wrote. */
void rig_race(unsigned (*step)(unsigned side));

#endif
