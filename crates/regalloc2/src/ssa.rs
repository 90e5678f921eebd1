//! Validation of a function without regard to a machine.

use hoistway::{Allocator, Constraint, Effort, Machine, RegisterSet};

use crate::native::Input;
use crate::{Failure, Function, RegAllocError};

/// Stands in for an argument whose type upstream keeps private. Pass `&Default::default()`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CFGInfo;

/// Checks the blocks and branch arguments of `f`, and that each value has one definition, which
/// dominates its uses. Every run checks this too. Constraints are ignored.
pub fn validate_ssa<F: Function>(f: &F, _cfginfo: &CFGInfo) -> Result<(), RegAllocError> {
    validate(f).map_err(|failure| {
        log::error!("the function is malformed: {failure}");
        failure.error()
    })
}

/// Runs the allocator, which is the one validator, on a copy whose operands may be anywhere.
fn validate(client: &impl Function) -> Result<(), Failure> {
    let mut input = Input::default();
    input.read_function(client, |operand| {
        if operand.is_reserved() { operand } else { operand.with(Constraint::Any) }
    })?;
    input.check_value_numbers(client.num_vregs())?;
    let mut machine = Machine::new(RegisterSet::from_masks([u64::MAX; 3]));
    for operand in input.function.all_operands() {
        if let Constraint::Fixed(reserved) = operand.constraint {
            machine.allocatable.remove(reserved);
            machine.preferred.remove(reserved);
        }
    }
    Allocator::default().allocate(&input.function, &machine, Effort::Quick)?;
    Ok(())
}
