//! The quick effort's choices, which need no lookahead.

use super::Walker;
use crate::mask::{Mask, Reg};

impl Walker<'_> {
    /// The cheapest of `free`, which must not be empty.
    #[inline(always)]
    pub(super) fn first_choice(&self, free: Mask) -> Reg {
        let bank = &self.job.bank;
        let best = free.prefer(bank.gratis).avoid(self.reserved).prefer(bank.preferred);
        best.first().expect("the caller makes room")
    }

    /// The one of the occupied `candidates` whose variable has the fewest uses for its time left.
    pub(super) fn least_used(&self, candidates: Mask) -> Reg {
        let sparseness = |&register: &Reg| {
            let variable = &self.job.stream.variables[self.own.registers.holder(register)];
            // Floats that are not negative sort as their bits do.
            (variable.end.saturating_sub(self.now) as f32 / (variable.use_count + 1) as f32)
                .to_bits()
        };
        candidates.max_by_key(sparseness).expect("the caller leaves a candidate")
    }
}
