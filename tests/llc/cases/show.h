/* Each call prints one line. */
#ifndef SHOW_H
#define SHOW_H

#include <stdint.h>

void show(uint64_t value);
/* All NaNs look alike. */
void show_float(double value);
void show_bytes(const void *bytes, int count);

#endif
