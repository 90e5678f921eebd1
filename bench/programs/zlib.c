// Compresses the input with zlib at three levels and restores it.
#include "driver.h"
#include "zlib.h"

int main(void) {
  size_t size;
  Bytef *text = (Bytef *)read_input(&size), *packed = malloc(CAPACITY), *restored = malloc(CAPACITY);
  for (int level = 1; level <= 9; level += 4) {
    uLongf packed_size = CAPACITY, restored_size = CAPACITY;
    REQUIRE(compress2(packed, &packed_size, text, size, level) == Z_OK);
    REQUIRE(uncompress(restored, &restored_size, packed, packed_size) == Z_OK);
    REQUIRE(restored_size == size && !memcmp(text, restored, size));
    printf("level %d: %lu bytes, CRC %08lx\n", level, packed_size, crc32(0, packed, packed_size));
  }
}
