// Runs the input as SQL on a database in memory, and prints the rows.
#include "driver.h"
#include "sqlite3.h"

static int print_row(void *context, int count, char **values, char **names) {
  for (int column = 0; column < count; column++)
    printf("%s%c", values[column], column + 1 < count ? ' ' : '\n');
  return 0;
}

int main(void) {
  size_t size;
  sqlite3 *database;
  REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
  REQUIRE(sqlite3_exec(database, read_input(&size), print_row, NULL, NULL) == SQLITE_OK);
}
