// Compresses the input with Zstandard at four levels and restores it.
#include "driver.h"
#include "zstd.h"

int main(void) {
  size_t size;
  char *text = read_input(&size), *packed = malloc(CAPACITY), *restored = malloc(CAPACITY);
  for (int level = 1; level <= 10; level += 3) {
    size_t packed_size = ZSTD_compress(packed, CAPACITY, text, size, level);
    REQUIRE(!ZSTD_isError(packed_size));
    REQUIRE(ZSTD_decompress(restored, CAPACITY, packed, packed_size) == size);
    REQUIRE(!memcmp(text, restored, size));
    printf("level %d: %zu bytes\n", level, packed_size);
  }
}
