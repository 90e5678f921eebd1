// Calls, loops over arrays, small objects, strings, sorting and JSON.
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

function primes(limit) {
  const composite = new Uint8Array(limit + 1);
  let count = 0;
  for (let n = 2; n <= limit; n++) {
    if (composite[n]) continue;
    count++;
    for (let multiple = n * n; multiple <= limit; multiple += n) composite[multiple] = 1;
  }
  return count;
}

const tree = (depth) => (depth ? { left: tree(depth - 1), right: tree(depth - 1) } : {});
const size = (node) => (node.left ? 1 + size(node.left) + size(node.right) : 1);

const words = Array.from({ length: 3000 }, (_, n) => ((n * 7919) % 10007).toString(16)).sort();
const doubles = words.join(" ").match(/(\w)\1/g).length;
[fibonacci(24), primes(100000), size(JSON.parse(JSON.stringify(tree(11)))), doubles].join(" ");
