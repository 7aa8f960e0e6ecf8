/* What each core does after start.S. This is compiled for the program's own ABI. */
#include <stdlib.h>

extern void (*const __init_array_start[])(void), (*const __init_array_end[])(void);
extern void race_on_second_core(void) __attribute__((weak));
int main(int count, char **arguments);
char **program_arguments(void);
void start_core(int number);

void start_core(int number) {
    while (number != 0) {
        if (race_on_second_core) {
            race_on_second_core();
        }
        __asm__ volatile("waiti 0");
    }
    for (void (*const *entry)(void) = __init_array_start; entry < __init_array_end; entry++) {
        (*entry)();
    }
    char **arguments = program_arguments();
    int count = 0;
    while (arguments[count]) {
        count++;
    }
    exit(main(count, arguments));
}
