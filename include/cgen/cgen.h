/** @file
 * The whole cgen API. Start with context.h, module.h, builder.h and compile.h.
 */
#ifndef CGEN_CGEN_H
#define CGEN_CGEN_H

#include <cgen/aggregates.h>
#include <cgen/arithmetic.h>
#include <cgen/atomics.h>
#include <cgen/base.h>
#include <cgen/builder.h>
#include <cgen/calls.h>
#include <cgen/code.h>
#include <cgen/compile.h>
#include <cgen/context.h>
#include <cgen/debug.h>
#include <cgen/eval.h>
#include <cgen/firmware.h>
#include <cgen/hints.h>
#include <cgen/jit.h>
#include <cgen/memory.h>
#include <cgen/module.h>
#include <cgen/print.h>
#include <cgen/types.h>

#endif
