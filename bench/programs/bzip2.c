// Compresses the input with bzip2 and restores it.
#include "bzlib.h"
#include "driver.h"

int main(void) {
  size_t size;
  char *text = read_input(&size), *packed = malloc(CAPACITY), *restored = malloc(CAPACITY);
  unsigned packed_size = CAPACITY, restored_size = CAPACITY;
  REQUIRE(BZ2_bzBuffToBuffCompress(packed, &packed_size, text, size, 9, 0, 0) == BZ_OK);
  REQUIRE(BZ2_bzBuffToBuffDecompress(restored, &restored_size, packed, packed_size, 0, 0) == BZ_OK);
  REQUIRE(restored_size == size && !memcmp(text, restored, size));
  printf("%zu bytes to %u\n", size, packed_size);
}
