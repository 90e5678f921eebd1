-- Calls, loops over arrays, small tables, strings and sorting.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end

local function primes(limit)
  local composite, count = {}, 0
  for n = 1, limit do composite[n] = false end
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end

local function orbit(steps)
  local x, y, dx, dy = 1.0, 0.0, 0.0, 1.0
  for _ = 1, steps do
    dx, dy = dx - x * 0.001, dy - y * 0.001
    x, y = x + dx * 0.001, y + dy * 0.001
  end
  return string.format("%.4f", x)
end

local words = {}
for n = 1, 4000 do words[n] = string.format("%x", n * 7919 % 10007) end
table.sort(words)
local _, doubles = table.concat(words, " "):gsub("(%w)%1", "%1")
print(table.concat({ fibonacci(25), primes(150000), size(tree(13)), orbit(100000), doubles }, " "))
