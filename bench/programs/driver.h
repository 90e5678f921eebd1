// What the programs' drivers share: reading the input, and failing loudly.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                     \
  if (!(condition)) {                                                          \
    fprintf(stderr, "%s:%d: failed: %s\n", __FILE_NAME__, __LINE__, #condition); \
    exit(1);                                                                   \
  }

enum { CAPACITY = 4 << 20 };

// Returns the contents of `default.input`, followed by a zero byte.
static char *read_input(size_t *size) {
  char *text = calloc(CAPACITY, 1);
  FILE *file = fopen("default.input", "rb");
  REQUIRE(text && file);
  *size = fread(text, 1, CAPACITY - 1, file);
  REQUIRE(feof(file));
  return text;
}
