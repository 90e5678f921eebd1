;; Two threads add 1 to 1,000,000 to one shared word, and xor them into another.

(module $shared
  (memory (export "memory") 1 1 shared)
  (func (export "read") (result i64 i64)
    (i64.atomic.load (i32.const 0)) (i64.atomic.load (i32.const 8))))

(thread $adding (shared (module $shared))
  (module
    (import "shared" "memory" (memory 1 1 shared))
    (func (export "count") (param $n i64)
      (loop $next
        (drop (i64.atomic.rmw.add (i32.const 0) (local.get $n)))
        (drop (i64.atomic.rmw.xor (i32.const 8) (local.get $n)))
        (br_if $next (i64.ne (local.tee $n (i64.sub (local.get $n) (i64.const 1))) (i64.const 0))))))
  (invoke "count" (i64.const 1000000)))

(thread $swapping (shared (module $shared))
  (module
    (import "shared" "memory" (memory 1 1 shared))
    (func (export "count") (param $n i64) (local $old i64)
      (loop $next
        (loop $retry
          (local.set $old (i64.atomic.load (i32.const 0)))
          (br_if $retry (i64.ne (local.get $old)
            (i64.atomic.rmw.cmpxchg (i32.const 0) (local.get $old)
              (i64.add (local.get $old) (local.get $n))))))
        (drop (i64.atomic.rmw.xor (i32.const 8) (local.get $n)))
        (br_if $next (i64.ne (local.tee $n (i64.sub (local.get $n) (i64.const 1))) (i64.const 0))))))
  (invoke "count" (i64.const 1000000)))

(wait $adding)
(wait $swapping)
(assert_return (invoke $shared "read") (i64.const 1000001000000) (i64.const 0))
