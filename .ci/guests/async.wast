;; One component calls another's async function, which yields before it returns its result.

(component
  (component $callee
    (core func $return (canon task.return (result u64)))
    (core module $code
      (import "" "return" (func $return (param i64)))
      (global $product (mut i64) (i64.const 0))
      (func (export "start") (param i64 i64) (result i32)
        (global.set $product (i64.mul (local.get 0) (local.get 1)))
        (i32.const 1 (; yield ;)))
      (func (export "resume") (param i32 i32 i32) (result i32)
        (call $return (global.get $product))
        (i32.const 0 (; exit ;))))
    (core instance $code (instantiate $code (with "" (instance (export "return" (func $return))))))
    (func (export "multiply") async (param "a" u64) (param "b" u64) (result u64)
      (canon lift (core func $code "start") async (callback (core func $code "resume")))))

  (component $caller
    (import "multiply" (func $multiply async (param "a" u64) (param "b" u64) (result u64)))
    (core func $multiply (canon lower (func $multiply)))
    (core module $code
      (import "" "multiply" (func $multiply (param i64 i64) (result i64)))
      (func (export "factorial") (param $n i64) (result i64) (local $product i64)
        (local.set $product (i64.const 1))
        (loop $next
          (local.set $product (call $multiply (local.get $product) (local.get $n)))
          (local.set $n (i64.sub (local.get $n) (i64.const 1)))
          (br_if $next (i64.ne (local.get $n) (i64.const 0))))
        (local.get $product)))
    (core instance $code
      (instantiate $code (with "" (instance (export "multiply" (func $multiply))))))
    (func (export "factorial") async (param "n" u64) (result u64)
      (canon lift (core func $code "factorial"))))

  (instance $callee (instantiate $callee))
  (instance $caller (instantiate $caller (with "multiply" (func $callee "multiply"))))
  (export "factorial" (func $caller "factorial")))

(assert_return (invoke "factorial" (u64.const 20)) (u64.const 2432902008176640000))
