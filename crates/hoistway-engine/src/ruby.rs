//! A host for the Ruby of npm's `@ruby/3.4-wasm-wasi`, which is a library made for JavaScript.

use wasmtime::{Instance, Linker, Memory, Result, Store, TypedFunc, ensure, error::Context};

const START: &str = "ruby-init: func(args: list<string>) -> ()";
const EVALUATE: &str =
    "rb-eval-string-protect: func(str: string) -> tuple<handle<rb-abi-value>, s32>";
/// Ruby reads its arguments as C strings. It needs a script to start, so it gets an idle one.
const ARGUMENTS: [&str; 4] = ["ruby\0", "--disable-gems\0", "-EUTF-8\0", "-e_=0\0"];

/// Defines the imports that wrap Ruby's values in handles. A value serves as its own handle.
pub(crate) fn link<T: 'static>(linker: &mut Linker<T>) -> Result<()> {
    for name in ["resource_new_rb-abi-value", "resource_get_rb-abi-value"] {
        linker.func_wrap("canonical_abi", name, |value: u32| value)?;
    }
    Ok(())
}

/// Starts the interpreter and evaluates `script`.
pub(crate) fn evaluate<T: 'static>(
    store: &mut Store<T>,
    instance: Instance,
    script: &[u8],
) -> Result<()> {
    let heap = Heap {
        memory: instance.get_memory(&mut *store, "memory").context("Ruby exports no memory")?,
        reallocate: instance.get_typed_func(&mut *store, "cabi_realloc")?,
    };
    let mut list = Vec::new();
    for argument in ARGUMENTS {
        let (address, length) = heap.copy(store, argument.as_bytes())?;
        list.extend([address, length].into_iter().flat_map(u32::to_le_bytes));
    }
    let (list, _) = heap.copy(store, &list)?;
    let start = instance.get_typed_func::<(u32, u32), ()>(&mut *store, START)?;
    start.call(&mut *store, (list, ARGUMENTS.len() as u32))?;

    let script = heap.copy(store, script)?;
    let evaluate = instance.get_typed_func::<(u32, u32), u32>(&mut *store, EVALUATE)?;
    let result = evaluate.call(&mut *store, script)?;
    let mut state = [0; 4];
    heap.memory.read(&*store, result as usize + 4, &mut state)?;
    ensure!(state == [0; 4], "the Ruby script raised an exception");
    Ok(())
}

struct Heap {
    memory: Memory,
    reallocate: TypedFunc<(u32, u32, u32, u32), u32>,
}

impl Heap {
    /// Copies `bytes` into the guest, and returns their address and length.
    fn copy<T: 'static>(&self, store: &mut Store<T>, bytes: &[u8]) -> Result<(u32, u32)> {
        let length = u32::try_from(bytes.len())?;
        let address = self.reallocate.call(&mut *store, (0, 0, 4, length))?;
        self.memory.write(store, address as usize, bytes)?;
        Ok((address, length))
    }
}
