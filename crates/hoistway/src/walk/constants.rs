//! Keeps recomputable variables out of memory where an operand accepts a register too.

use super::Walker;
use super::constrained::Plan;

impl Walker<'_> {
    /// Gives a free register to each optional request whose input would otherwise need a store.
    #[cold]
    pub(super) fn seat_constants(&mut self, plan: &Plan) {
        for index in 0..self.scratch.requests.list.len() {
            let request = self.scratch.requests.list[index];
            let open = self.scratch.requests.open(&request) & self.usable;
            let free = open - self.own.registers.occupied;
            if let Some(var) = request.input.filter(|&var| self.job.extras.is_recomputable(var))
                && request.register.is_none()
                && (!request.is_late() || plan.clobbers.is_empty())
                && !open.intersects(self.own.registers.of(var))
                && !free.is_empty()
            {
                let register = self.choose_for_reload(var, free);
                self.scratch.requests.assign(index, register);
            }
        }
    }
}
