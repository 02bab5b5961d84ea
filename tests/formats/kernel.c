// Stands alone, to be linked at the top of the address space.
#include "fixture.h"

const char *volatile last_message;
char page[32];

KEEP int printk(const char *message) { return *(last_message = message); }

KEEP void _start(void) {
  // With this count the instruction must repeat, which must not hide what follows it.
  char *to = page;
  unsigned long count = sizeof page;
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
  for (;;) printk("kernel is starting");
}
