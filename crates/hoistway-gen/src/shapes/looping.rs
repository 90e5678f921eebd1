//! Shapes with loops.

use hoistway::Value;

use super::writer::Writer;

/// Counting loops inside one another, each with an epoch check in its header.
pub(super) fn nested(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let mut counter = writer.load(context);
    let mut headers = Vec::new();
    for _ in 0..size {
        let (header, parameters) = writer.enter(&[counter]);
        writer.maybe_call(context);
        counter = parameters[0];
        headers.push(header);
    }
    for &header in headers.iter().rev() {
        counter = writer.add(counter, context);
        writer.branch_out(counter, (header, &[counter]));
    }
    writer.return_sum(counter, &[]);
}

/// A bytecode interpreter with eight values of state. One handler in sixteen calls.
pub(super) fn dispatch(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let initial = writer.loads(context, 8);
    let (header, state) = writer.enter(&initial);
    let opcode = writer.load(state[0]);
    writer.switch(opcode, size, |writer, handler| {
        if handler == size - 1 {
            return writer.return_sum(context, &state);
        }
        let (mut next, changed) = (state.clone(), 1 + handler % 7);
        let operand = match handler % 16 {
            0 => writer.call(&[context, state[changed]]),
            _ => writer.load(state[0]),
        };
        next[changed] = writer.add(state[changed], operand);
        next[0] = writer.add(state[0], opcode);
        writer.jump(header, &next);
    });
}

/// A chain in which each block can go back to the one before, entered at both ends. Liveness
/// that is iterated in block order needs a sweep for each link.
pub(super) fn irreducible(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let values = writer.loads(context, 20);
    let links: Vec<_> = (0..size).map(|_| writer.merge()).collect();
    let exit = writer.arm();
    writer.branch(context, &[(links[0], &[context]), (links[size - 1], &[context])]);
    for (index, &link) in links.iter().enumerate() {
        let total = writer.start(link, 1)[0];
        let total = writer.sum(total, if index == 0 { &values } else { &values[..1] });
        let back = links[index.saturating_sub(1)];
        let forward = links.get(index + 1).copied().unwrap_or(exit);
        writer.branch(total, &[(back, &[total]), (forward, &[total])]);
    }
    let total = writer.start(exit, 1)[0];
    writer.return_sum(total, &[]);
}

/// One long loop that keeps ten values busy between calls that it may skip.
pub(super) fn cold_calls(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let initial = writer.loads(context, 10);
    let (header, mut state) = writer.enter(&initial);
    for step in 0..size {
        state[step % 10] = writer.add(state[step % 10], state[(step + 3) % 10]);
        writer.maybe_call(context);
    }
    writer.branch_out(context, (header, &state));
    writer.return_sum(context, &state);
}

/// A loop whose back edge is one cycle of copies, mostly from memory to memory.
pub(super) fn rotating_parameters(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let initial = writer.loads(context, size);
    let (header, mut state) = writer.enter(&initial);
    state.rotate_left(1);
    writer.branch_out(context, (header, &state));
    writer.return_sum(context, &state);
}

/// A loop that uses each variable's old value after making its new one, so the two cannot share
/// a slot.
pub(super) fn overlapping_parameters(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let initial = writer.loads(context, size);
    let (header, state) = writer.enter(&initial);
    let next: Vec<Value> = state.iter().map(|&old| writer.add(old, context)).collect();
    let total = writer.sum(context, &state);
    writer.branch_out(total, (header, &next));
    writer.return_sum(total, &[]);
}

/// What a fuzzer makes: blocks that branch anywhere, with their arguments in any order.
pub(super) fn tangle(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let values = writer.loads(context, 20);
    let blocks: Vec<_> = (0..=size).map(|_| writer.merge()).collect();
    writer.jump(blocks[0], &values[..4]);
    for index in 0..size {
        // Multiplying by 2^64 over the golden ratio scatters the indices.
        let scattered = ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize;
        let mut state = writer.start(blocks[index], 4);
        let operand = match scattered % 8 {
            0 => writer.call(&state[..2]),
            _ => values[scattered % values.len()],
        };
        state[0] = writer.add(state[0], operand);
        let mut turned = state.clone();
        turned.rotate_left(scattered / 8 % 4);
        writer
            .branch(state[0], &[(blocks[scattered % size], &turned), (blocks[index + 1], &state)]);
    }
    let state = writer.start(blocks[size], 4);
    writer.return_sum(context, &state);
}
