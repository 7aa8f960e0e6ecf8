/* SQLite and its benchmark speedtest1, as one module. */
#define SQLITE_THREADSAFE 0
#define SQLITE_OMIT_LOAD_EXTENSION
#define _GNU_SOURCE

#include <sys/time.h>

/* With the clock stopped, speedtest1 prints the same text every time. */
#define gettimeofday(time, zone) (*(time) = (struct timeval){0}, 0)

#include "sqlite3.c"

#define randomFunc speedtest_random /* both files have a static function of this name */
#include "test/speedtest1.c"
