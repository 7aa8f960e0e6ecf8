/* What catcher.cpp defines, and what it calls. */
#ifndef TESTS_PRODUCTION_PEERS_CATCHER_H
#define TESTS_PRODUCTION_PEERS_CATCHER_H

/* Throws. */
void innermost(void);
/* Whether a call of frames_enter() ended in that exception, with the registers as they were. */
int peer_check(void);

void frames_enter(void);

#endif
