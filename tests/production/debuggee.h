/* A module with debug information, as a front end would make it of this "shapes.c":
 *
 *      1  struct point { int x; unsigned flags : 3; enum color color; struct point *next; };
 *      2  volatile int counter = 7;
 *      4  static inline int helper(int x) {
 *      5      return leaf(x, 1LL << 40);
 *     10  int leaf(int a, long long b) {
 *     11      int sum = a + counter;
 *     12      {   _Alignas(64) int inner = sum * 2;
 *     13          counter = inner; }
 *     14      return sum;
 *     20  int middle(struct point *p) {
 *     21      int values[3] = {1, 2, 3};      (from alloca)
 *     22      int result = helper(p->x);      (inlined by the front end)
 *     23      counter = result;
 *     24      return result + 1;
 *     30  void rig_main(void) {
 *     31      struct point origin = {5, 6, GREEN, &origin};
 *     32      counter = middle(&origin);
 *     33      frames_enter();
 *     34      counter = 0;
 */
#ifndef TESTS_PRODUCTION_DEBUGGEE_H
#define TESTS_PRODUCTION_DEBUGGEE_H

#include "rig/rig.h"

void debuggee_build(rig *r);

#endif
