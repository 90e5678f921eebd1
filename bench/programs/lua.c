// Runs the input as a Lua script.
#include "driver.h"
#include "lauxlib.h"
#include "lualib.h"

int main(void) {
  size_t size;
  lua_State *lua = luaL_newstate();
  luaL_requiref(lua, LUA_GNAME, luaopen_base, 1);
  luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 1);
  luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, 1);
  REQUIRE(luaL_dostring(lua, read_input(&size)) == LUA_OK);
}
