// Small pure functions whose pseudocode is compiled again and run beside them.
#define KEEP __attribute__((noinline, used, visibility("default")))
typedef unsigned long long u64;
typedef long long i64;

// Each takes a buffer of 256 bytes, which it may change, and two numbers.
#define CASE(name) KEEP i64 name(unsigned char *p, i64 a, i64 b)

CASE(signed_bytes) { return (signed char)p[a & 63] * 3 + (short)b - (unsigned short)a; }
CASE(mixed_compare) { return ((int)a < (int)b) + 2 * ((unsigned)a < (unsigned)b) + 4 * (a < b); }
CASE(shifts) { return ((int)a >> (b & 31)) ^ ((unsigned)a >> 3) ^ (1LL << (b & 63)) ^ (a >> 40); }
CASE(precedence) { return a * (b / 7) - (a - (b - 5)) + (a & 255) % ((b & 15) + 1); }
CASE(division) { return (int)a / ((int)(b & 0xffff) + 1) + (u64)a / ((u64)(b & 0xff) + 1); }
CASE(by_constants) { return (int)a / 10 + (unsigned)b % 7 + (u64)a / 1000; }
CASE(byte_wrap) {
  unsigned char sum = a;
  for (int i = 0; i < (b & 31); i++) sum = sum * 31 + p[i];
  return sum > 100 ? sum : -sum;
}
CASE(rotation) {
  unsigned x = a;
  for (int i = 0; i < (b & 7); i++) x = (x << 5 | x >> 27) + p[i];
  return x;
}
CASE(hash) {
  u64 h = 0xcbf29ce484222325;
  for (unsigned char *at = p; at < p + (a & 63); at++) h = (h ^ *at) * 0x100000001b3;
  return h + b;
}
CASE(fields) {
  struct { int id; short flags; signed char level; i64 total; unsigned counts[8]; } *r = (void *)p;
  r->total += r->level;
  r->counts[a & 7] ^= r->flags;
  if (r->id < (int)b) r->flags = a;
  return r->total + r->counts[b & 7];
}
CASE(distance) {
  int *start = (int *)p, *at = start;
  while (at < start + 60 && (*at & 7) != (a & 7)) at++;
  return (at - start) * 100 + (b & 1);
}
CASE(nested_exits) {
  for (int i = 0; i < 16; i++) {
    for (int j = i; j < 16; j++) {
      if (p[i] == (unsigned char)a) goto found;
      if (p[j] > 240) break;
      if (p[j] & 1) continue;
      b += p[j];
    }
  }
  return b;
found:
  return -b;
}
CASE(selection) {
  for (int i = 0; i < 8; i++) {
    switch (p[i] & 15) {
    case 0: a += 3; break;
    case 1: a ^= b; // Falls through.
    case 2: b -= a; break;
    case 3: continue;
    case 4: return a;
    case 5: a *= 5; break;
    case 7: b >>= 1; break;
    default: a--;
    }
    b++;
  }
  return a + b;
}
CASE(swapping) {
  for (int i = 0; i < (p[0] & 15); i++) {
    i64 next = a + b;
    a = b;
    b = next;
  }
  return a;
}
CASE(clamping) {
  int low = a, high = b, x = *(int *)p;
  return (x < low ? low : x > high ? high : x) + (low < 0 ? -(i64)low : low);
}
CASE(local_table) {
  int counts[8];
  for (int i = 0; i < 8; i++) counts[i] = a + i * p[i];
  for (int i = 0; i < (b & 31); i++) counts[p[i] & 7]++;
  return counts[b & 7];
}
CASE(stale_read) {
  int old = *(int *)p;
  ((int *)p)[a & 1] = b;
  return (int)((unsigned)old - *(unsigned *)p);
}
CASE(real_numbers) { return (i64)((double)(int)a * 0.25 + (float)(short)b / 8.0f); }
CASE(short_circuit) { return (a & 1 && p[1]++ > 100) || (b & 2 && --p[2] < 50) ? p[3] : p[4] + 1; }
