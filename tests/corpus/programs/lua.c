/* Lua's stand-alone interpreter as one module. */
#define LUA_CORE
#define LUA_LIB
#ifdef __linux__
#define LUA_USE_POSIX
#endif
#define ltable_c
#define lvm_c
/* Lua would take these from the clock and from addresses; runs must be repeatable. */
#define luai_makeseed(state) 1
#define l_randomizePivot() 1

#include "src/lprefix.h"

#ifndef __linux__
#include <stdio.h>
#define rename(from, to) (-1) /* a bare machine's library lacks it */
#endif

#include "src/lapi.c"
#include "src/lauxlib.c"
#include "src/lbaselib.c"
#include "src/lcode.c"
#include "src/lcorolib.c"
#include "src/lctype.c"
#include "src/ldblib.c"
#include "src/ldebug.c"
#include "src/ldo.c"
#include "src/ldump.c"
#include "src/lfunc.c"
#include "src/lgc.c"
#include "src/linit.c"
#include "src/liolib.c"
#include "src/llex.c"
#include "src/lmathlib.c"
#include "src/lmem.c"
#include "src/loadlib.c"
#include "src/lobject.c"
#include "src/lopcodes.c"
#include "src/loslib.c"
#include "src/lparser.c"
#include "src/lstate.c"
#include "src/lstring.c"
#include "src/lstrlib.c"
#include "src/ltable.c"
#include "src/ltablib.c"
#include "src/ltm.c"
#include "src/lua.c"
#include "src/lundump.c"
#include "src/lutf8lib.c"
#include "src/lvm.c"
#include "src/lzio.c"
