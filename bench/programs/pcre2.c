// Counts the matches of some patterns in the input, with PCRE2's backtracking matcher.
#include "driver.h"
#include "pcre2.h"

static const char *const PATTERNS[] = {
    "\\bsqlite3_\\w+\\(", "(?i)\\b(?:insert|update|delete)\\b", "\\b(\\w+) \\1\\b",
    "(?m)^#define\\s+(\\w+)\\s+(0x[0-9a-f]+|\\d+)", "\\[[^\\]\\n]*?\\|[^\\]]+\\]",
};

int main(void) {
  size_t size;
  PCRE2_SPTR text = (PCRE2_SPTR)read_input(&size);
  pcre2_match_data *match = pcre2_match_data_create(8, NULL);
  for (size_t index = 0; index < sizeof PATTERNS / sizeof *PATTERNS; index++) {
    int error, count = 0;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)PATTERNS[index], PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
    REQUIRE(code);
    for (offset = 0; pcre2_match(code, text, size, offset, 0, match, NULL) > 0; count++)
      offset = pcre2_get_ovector_pointer(match)[1];
    printf("%d matches\n", count);
  }
}
