//! The entry points: map in, allocate, map out.

use hoistway::{Allocator, Effort};

use crate::listing::Listing;
use crate::native::{Input, Writer};
use crate::{Failure, Function, MachineEnv, Output, RegAllocError};

/// Which of upstream's allocators the client asks for. Hoistway serves both.
#[derive(Clone, Copy, Debug, Default)]
pub enum Algorithm {
    /// The best code: [`Effort::Full`].
    #[default]
    Ion,
    /// The shortest compile time: [`Effort::Quick`].
    Fastalloc,
}

/// The settings of one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegallocOptions {
    /// Logs the allocated function at the info level.
    pub verbose_log: bool,
    /// Has no effect, as input is always validated.
    pub validate_ssa: bool,
    /// How much effort to spend.
    pub algorithm: Algorithm,
}

/// Buffers to reuse from one function to the next. A new context holds no memory, and what a
/// context was used for never affects a result.
#[derive(Default)]
pub struct Ctx {
    /// The result of the last run. Empty if that failed.
    pub output: Output,
    failure: Option<Failure>,
    input: Input,
    allocator: Allocator,
    writer: Writer,
}

impl Ctx {
    /// Why the last run failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }
}

/// Allocates `func` for the machine `env`. For many functions, [`run_with_ctx`] is faster.
pub fn run<F: Function>(
    func: &F,
    env: &MachineEnv,
    options: &RegallocOptions,
) -> Result<Output, RegAllocError> {
    let mut ctx = Ctx::default();
    run_with_ctx(func, env, options, &mut ctx)?;
    Ok(ctx.output)
}

/// Allocates `func` for the machine `env`, in the buffers of `ctx`. The result stays in
/// [`Ctx::output`].
pub fn run_with_ctx<'a, F: Function>(
    func: &F,
    env: &MachineEnv,
    options: &RegallocOptions,
    ctx: &'a mut Ctx,
) -> Result<&'a Output, RegAllocError> {
    #[cfg(feature = "observer")]
    let watch = crate::observer::Watch::start();

    let Ctx { output, failure, input, allocator, writer } = ctx;
    let effort = match options.algorithm {
        Algorithm::Ion => Effort::Full,
        Algorithm::Fastalloc => Effort::Quick,
    };
    let result = input.read(func, env).and_then(|()| {
        let allocation = allocator.allocate(&input.function, &input.machine, effort)?;
        writer.write(input, allocation, output)?;
        Ok(allocation)
    });
    *failure = result.err();

    #[cfg(feature = "observer")]
    if let Some(watch) = watch {
        watch.report(func, env, options, &result, output);
    }

    if let Err(failure) = result {
        log::error!("register allocation failed: {failure}");
        *output = Output::default();
        return Err(failure.error());
    }
    if options.verbose_log || cfg!(feature = "trace-log") {
        let level = if options.verbose_log { log::Level::Info } else { log::Level::Trace };
        log::log!(
            level,
            "allocated function:\n{}",
            Listing { function: func, output: Some(output) }
        );
    }
    Ok(output)
}
