//! Runs `examples/primes.wat` with what Wasmtime's command has no option for: the incremental
//! cache, and async calls that yield on fuel and on epochs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use wasmtime::{CacheStore, Config, Engine, Linker, Module, Result, Store};

#[derive(Debug, Default)]
struct Cache {
    entries: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
    hits: AtomicUsize,
}

impl CacheStore for Cache {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        let value = self.entries.lock().unwrap().get(key)?.clone();
        self.hits.fetch_add(1, Relaxed);
        Some(value.into())
    }

    fn insert(&self, key: &[u8], value: Vec<u8>) -> bool {
        let old = self.entries.lock().unwrap().insert(key.to_vec(), value);
        assert!(old.is_none(), "Cranelift could not use an entry");
        true
    }
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).expect("the path of primes.wat");
    let cache = Arc::new(Cache::default());
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true);
    config.enable_incremental_compilation(cache.clone())?;
    // SAFETY: the checker does not change the code.
    unsafe { config.cranelift_flag_enable("regalloc_checker") };

    let fresh = Module::from_file(&Engine::new(&config)?, &path)?;
    let functions = cache.hits.swap(0, Relaxed) + cache.entries.lock().unwrap().len();
    let engine = Engine::new(&config)?;
    let cached = Module::from_file(&engine, &path)?;
    // Cranelift's key, a hash of the function before allocation, is not always repeatable.
    let hits = cache.hits.load(Relaxed);
    assert!(hits > functions / 2, "only {hits} of {functions} functions were cached");
    assert!(fresh.text() == cached.text(), "the cache changed the code");
    println!("{hits} of {functions} functions came from the cache");

    let mut by_fuel = Store::new(&engine, ());
    by_fuel.fuel_async_yield_interval(Some(1000))?;
    by_fuel.set_epoch_deadline(u64::MAX);
    count_primes(by_fuel, &cached)?;

    let mut by_epoch = Store::new(&engine, ());
    // With no ticks to wait for, every check yields.
    by_epoch.epoch_deadline_async_yield_and_update(0);
    count_primes(by_epoch, &cached)
}

fn count_primes(mut store: Store<()>, module: &Module) -> Result<()> {
    store.set_fuel(u64::MAX)?;
    let mut linker = Linker::new(module.engine());
    linker.define_unknown_imports_as_traps(module)?;
    let mut call = pin!(async {
        let instance = linker.instantiate_async(&mut store, module).await?;
        let count = instance.get_typed_func::<i32, i32>(&mut store, "count")?;
        count.call_async(&mut store, 10_000).await
    });
    let mut yields = 0;
    let primes = loop {
        match call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => break result?,
            Poll::Pending => yields += 1,
        }
    };
    assert_eq!(primes, 1229);
    assert!(yields > 100, "only {yields} yields");
    println!("{primes} primes after {yields} yields");
    Ok(())
}
