# Calls, blocks, loops over arrays, small objects, strings and sorting.
def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)

def primes(limit)
  composite = Array.new(limit + 1, false)
  (2..limit).count do |n|
    next false if composite[n]
    (2 * n).step(limit, n) { |multiple| composite[multiple] = true }
  end
end

def tree(depth) = depth.zero? ? [] : [tree(depth - 1), tree(depth - 1)]
def size(node) = 1 + node.sum { |child| size(child) }

words = (1..4000).map { |n| (n * 7919 % 10_007).to_s(16) }.sort
puts [fibonacci(24), primes(50_000), size(tree(13)), words.join(" ").scan(/(\w)\1/).size].join(" ")
$stdout.flush
