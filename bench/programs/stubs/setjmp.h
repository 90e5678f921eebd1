// WASI has no long jumps. Lua takes one only on an error, which then ends the program.
#include <stdlib.h>
typedef int jmp_buf[1];
#define setjmp(buffer) 0
#define longjmp(buffer, value) abort()
