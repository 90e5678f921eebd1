// More locals than registers, live across calls and a loop, for `.ci/debugger` to read.
volatile unsigned seed = 3, sink;

__attribute__((noinline)) unsigned stop(unsigned value) { return value + seed; }

#define INTEGERS(X) \
  X(a, 2) X(b, 3) X(c, 5) X(d, 7) X(e, 11) X(f, 13) X(g, 17) X(h, 19) X(i, 23) X(j, 29) \
  X(k, 31) X(l, 37) X(m, 41) X(n, 43) X(o, 47) X(p, 53) X(q, 59) X(r, 61)
#define DEFINE(name, prime) unsigned name = seed * prime;
#define UPDATE(name, prime) name = (name ^ step) * 3 + prime;
#define USE(name, prime) sink = name;

__attribute__((noinline)) void work(unsigned rounds) {
  INTEGERS(DEFINE)
  unsigned long long wide = seed * 0x100000001ull;
  double real = seed * 0.5;
  unsigned step = seed;
  // Clang's optimised code describes few locals inside a loop, so some stops come before it.
  sink = 1; // break
  stop(0);
  sink = 2; // break
  INTEGERS(USE)
  INTEGERS(UPDATE)
  INTEGERS(USE)
  stop(2);
  sink = 3; // break
  for (unsigned round = 0; round < rounds; round++) {
    step = stop(round);
    sink = step; // break
    INTEGERS(UPDATE)
    wide = wide * 5 + step;
    real += step;
    sink = round; // break
    INTEGERS(USE)
    if (step & 1) sink = stop(a);
    sink = stop(b) + step;
  }
  stop(1);
  sink = 0; // break
  INTEGERS(USE)
  sink = wide >> 20;
  sink = real;
}

int main(void) { work(seed + 1); }
