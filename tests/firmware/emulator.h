/* Booting an image on the machine that the library names for its target. */
#ifndef TESTS_FIRMWARE_EMULATOR_H
#define TESTS_FIRMWARE_EMULATOR_H

/* Boots the file "IMAGE" with more QEMU `options`, and checks its status and its console. */
void assert_boots(const char *target, const char *options, int status, const char *expected);

#endif
