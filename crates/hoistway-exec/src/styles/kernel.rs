//! A tiled matrix product. Large tiles have more accumulators than a machine has registers.

use cranelift_codegen::ir::types::{F32X4, F64, F64X2, I32, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;

use super::Writer;

pub fn write(writer: &mut Writer, [output, left, right, sizes]: [Value; 4]) -> Value {
    let ty = writer.choices.pick(&[F64, F64, F32X4, F64X2, I64, I32, I32X4]);
    let [height, width, unrolling] = [6, 5, 3].map(|limit| writer.choices.number(1..=limit));
    let [rows, columns, depth, stride] = [0, 1, 2, 3].map(|index| writer.load(I64, sizes, index));
    let size = i64::from(ty.bytes());

    writer.repeat(rows, |writer, row| {
        let row_offset = writer.builder.ins().imul(row, stride);
        writer.repeat(columns, |writer, column| {
            let column_offset = writer.builder.ins().imul(column, stride);
            let tile = writer.builder.ins().iadd(output, row_offset);
            let tile = writer.builder.ins().iadd(tile, column_offset);
            let sums = Vec::from_iter((0..height * width).map(|index| {
                let start = writer.load(ty, tile, index);
                writer.variable(start)
            }));
            let [left, right] =
                [(left, row_offset), (right, column_offset)].map(|(base, offset)| {
                    let address = writer.builder.ins().iadd(base, offset);
                    writer.variable(address)
                });
            writer.repeat(depth, |writer, _| {
                for _ in 0..unrolling {
                    let [down, across] = [(left, height), (right, width)].map(|(cursor, count)| {
                        let address = writer.advance(cursor, size * count as i64);
                        Vec::from_iter((0..count).map(|index| writer.load(ty, address, index)))
                    });
                    for (index, &sum) in sums.iter().enumerate() {
                        add_product(writer, sum, down[index / width], across[index % width]);
                    }
                }
            });
            for (index, &sum) in sums.iter().enumerate() {
                let value = writer.builder.use_var(sum);
                writer.store(value, tile, index);
            }
        });
        if writer.choices.one_in(3) {
            writer.helper("report_progress", &[row, rows]);
        }
    });
    output
}

fn add_product(writer: &mut Writer, sum: Variable, left: Value, right: Value) {
    let builder = &mut *writer.builder;
    let before = builder.use_var(sum);
    let after = if builder.func.dfg.value_type(left).lane_type().is_float() {
        let product = builder.ins().fmul(left, right);
        builder.ins().fadd(before, product)
    } else {
        let product = builder.ins().imul(left, right);
        builder.ins().iadd(before, product)
    };
    builder.def_var(sum, after);
}
