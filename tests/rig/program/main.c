/* The program around a rig's module, for any target that has a C library. */
#include <stdint.h>
#include <stdio.h>

extern void rig_main(void);
extern const uint8_t rig_output[];
extern const uint32_t rig_output_size;

int main(void) {
    rig_main();
    return fwrite(rig_output, 1, rig_output_size, stdout) != rig_output_size || fflush(stdout) != 0;
}
