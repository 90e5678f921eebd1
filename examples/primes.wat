;; Counts the primes below ten million with the sieve of Eratosthenes, and prints the count
;; through WASI.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))

  ;; Bytes 0 to 11 are for $write, the digits end at 32, and the sieve starts at 64.
  (memory (export "memory") 160)
  (data (i32.const 32) " primes below ten million\n")

  ;; The number of primes below $limit, which is at most 10,485,696.
  (func $count (export "count") (param $limit i32) (result i32)
    (local $n i32) (local $multiple i32) (local $primes i32)
    (local.set $n (i32.const 2))
    (loop $numbers
      (if (i32.ge_u (local.get $n) (local.get $limit)) (then (return (local.get $primes))))
      (if (i32.eqz (i32.load8_u offset=64 (local.get $n)))
        (then
          (local.set $primes (i32.add (local.get $primes) (i32.const 1)))
          (local.set $multiple (local.get $n))
          (loop $multiples
            (local.set $multiple (i32.add (local.get $multiple) (local.get $n)))
            (if (i32.lt_u (local.get $multiple) (local.get $limit))
              (then
                (i32.store8 offset=64 (local.get $multiple) (i32.const 1))
                (br $multiples))))))
      (local.set $n (i32.add (local.get $n) (i32.const 1)))
      (br $numbers))
    unreachable)

  ;; Writes $number in decimal just before $at, and returns the address of its first digit.
  (func $format (param $number i32) (param $at i32) (result i32)
    (loop $digits
      (local.set $at (i32.sub (local.get $at) (i32.const 1)))
      (i32.store8 (local.get $at)
        (i32.add (i32.const 48) (i32.rem_u (local.get $number) (i32.const 10))))
      (br_if $digits (local.tee $number (i32.div_u (local.get $number) (i32.const 10)))))
    (local.get $at))

  (func (export "_start")
    (local $text i32)
    (local.set $text (call $format (call $count (i32.const 10_000_000)) (i32.const 32)))
    (i32.store (i32.const 0) (local.get $text))
    (i32.store (i32.const 4) (i32.sub (i32.const 58) (local.get $text)))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
