// Jump tables in the shapes that compilers give them. Each case passes its own value to `note`.
#include "fixture.h"

volatile int noted;
int mode;

#ifdef __clang__
// Else it makes one call of all the cases.
__attribute__((nomerge))
#endif
KEEP int note(int value) { return noted = value; }

#define CASE(n) case n: return note(n) * (n + 3) + noted;
#define FOUR(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3)
#define SIXTEEN(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)

// PowerPC compilers make a table only from 64 cases on.
KEEP int wide(int value) {
  switch (value) { SIXTEEN(100) SIXTEEN(116) SIXTEEN(132) SIXTEEN(148) SIXTEEN(164) }
  return -1;
}

KEEP int negative(int value) {
  switch (value) { SIXTEEN(-8) }
  return -1;
}

KEEP int masked(unsigned value) {
  switch (value & 15) { SIXTEEN(0) }
  return -1;
}

// No comparison tells the table's size.
KEEP int exhaustive(unsigned value) {
  switch (value) {
    SIXTEEN(0)
  default: __builtin_unreachable();
  }
}

// The bound is compared in memory.
KEEP int global(void) {
  switch (mode) { SIXTEEN(0) }
  return -1;
}

// The table's address is made once, before the loop.
KEEP int looping(const char *text) {
  int total = 0;
#undef CASE
#define CASE(n) case n: total = total * (n + 3) + note(n); break;
  while (*text) {
    switch (*text++) { SIXTEEN('a') }
  }
  return total;
}

KEEP int first(int value) { return note(value) + 1; }
KEEP int second(int value) { return note(value) + 2; }
KEEP int third(int value) { return note(value) + 3; }
int (*const handlers[])(int) = {first, second, third};

// A tail call through a table of functions, which is no switch.
KEEP int handle(unsigned kind) { return kind < 3 ? handlers[kind](kind) : -1; }

int main(int argc, char **argv) {
  return wide(argc) + negative(argc) + masked(argc) + exhaustive(argc) + global() +
         looping(*argv) + handle(argc);
}
