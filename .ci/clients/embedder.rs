//! An embedder that knows nothing of Hoistway.

use wasmtime::{Engine, Instance, Module, Store};

fn main() -> wasmtime::Result<()> {
    let engine = Engine::default();
    let text = r#"(module (func (export "square") (param i32) (result i32)
        (i32.mul (local.get 0) (local.get 0))))"#;
    let mut store = Store::new(&engine, ());
    let instance = Instance::new(&mut store, &Module::new(&engine, text)?, &[])?;
    let square = instance.get_typed_func::<i32, i32>(&mut store, "square")?;
    println!("{}", square.call(&mut store, 12)?);
    Ok(())
}
