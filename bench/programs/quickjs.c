// Runs the input as JavaScript, and prints the value of its last statement.
#include "driver.h"
#include "quickjs.h"

int main(void) {
  size_t size;
  char *script = read_input(&size);
  JSContext *context = JS_NewContext(JS_NewRuntime());
  JSValue result = JS_Eval(context, script, size, "input", JS_EVAL_TYPE_GLOBAL);
  REQUIRE(!JS_IsException(result));
  puts(JS_ToCString(context, result));
}
