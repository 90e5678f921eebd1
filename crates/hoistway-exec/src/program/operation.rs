//! Generates the instructions that compute values.
//!
//! The lists hold what all four back ends lower, and favour instructions with unusual operands:
//! fixed registers, temporaries, reused inputs and several results.

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::*;
use cranelift_codegen::ir::{ConstantData, Inst, InstBuilder, TrapCode, Value};

use super::body::Body;
use crate::Architecture;
use crate::clif::LITTLE;

fn unary_opcodes(ty: Type, architecture: Architecture) -> &'static [Opcode] {
    match ty {
        I8 => &[Ineg, Bnot, Iabs, Clz, Ctz, Popcnt, Bitrev],
        I16 | I32 | I64 => &[Ineg, Bnot, Iabs, Clz, Ctz, Popcnt, Bitrev, Bswap],
        I128 => &[Ineg, Bnot, Clz, Ctz, Popcnt, Bitrev, Bswap],
        I8X16 => &[Ineg, Bnot, Iabs, Popcnt],
        _ if ty.lane_type().is_int() => &[Ineg, Bnot, Iabs],
        // RISC-V's vector conversions, which rounding uses, crash QEMU 7.2.
        _ if ty.is_vector() && architecture == Architecture::Riscv64 => &[Fneg, Fabs, Sqrt],
        _ => &[Fneg, Fabs, Sqrt, Ceil, Floor, Trunc, Nearest],
    }
}

fn binary_opcodes(ty: Type) -> &'static [Opcode] {
    match ty {
        I8 | I16 | I32 | I64 => {
            &[Iadd, Isub, Bxor, Iadd, Isub, Bxor, Imul, Band, Bor, Umulhi, Smulhi, Umin, Smax]
        }
        I128 => &[Iadd, Isub, Bxor, Imul, Band, Bor],
        I8X16 => &[Iadd, Isub, Bxor, Bor, Umin, Smax, UaddSat, SsubSat, AvgRound, Swizzle],
        I16X8 => &[Iadd, Isub, Bxor, Imul, Smin, SaddSat, UsubSat, SqmulRoundSat, IaddPairwise],
        I32X4 => &[Iadd, Isub, Bxor, Imul, Band, Umax, Smin, IaddPairwise],
        I64X2 => &[Iadd, Isub, Bxor, Imul],
        F32 | F64 => &[Fadd, Fsub, Fadd, Fsub, Fmul, Fdiv, Fmin, Fmax, Fcopysign],
        _ => &[Fadd, Fsub, Fadd, Fsub, Fmul, Fdiv, Fmin, Fmax],
    }
}

impl Body<'_, '_, '_> {
    /// Computes a new value of the given type.
    pub fn operation(&mut self, ty: Type) -> Value {
        match self.choices.index(16) {
            0..=6 => {
                let opcode = self.choices.pick(binary_opcodes(ty));
                let (left, right) = (self.read(ty), self.operand(ty));
                self.binary(opcode, left, right)
            }
            7 => {
                let opcode = self.choices.pick(unary_opcodes(ty, self.target.architecture));
                let value = self.read(ty);
                let instruction = self.builder.ins().Unary(opcode, ty, value).0;
                self.result(instruction)
            }
            8 => {
                let (condition, yes, no) = (self.condition(), self.read(ty), self.operand(ty));
                self.builder.ins().select(condition, yes, no)
            }
            9 => {
                let value = self.any();
                self.convert(value, ty)
            }
            10 => self.operand(ty),
            _ if ty.is_vector() => self.vector_operation(ty),
            _ if ty.is_float() => self.fused_multiply(ty),
            _ => self.integer_operation(ty),
        }
    }

    /// A variable, or a constant or load, which the back end may fold into the instruction.
    fn operand(&mut self, ty: Type) -> Value {
        match self.choices.index(8) {
            6 if ty.is_int() && ty != I128 => {
                let bits = self.choices.number(1..=256) as u64;
                let bits = bits.wrapping_mul(self.choices.pick(&[1, 0x0123_4567_89ab_cdef]));
                self.builder.ins().iconst(ty, (bits >> (64 - ty.bits()) | 1) as i64)
            }
            6 | 7 => self.load(ty),
            _ => self.read(ty),
        }
    }

    fn result(&self, instruction: Inst) -> Value {
        self.builder.inst_results(instruction)[0]
    }

    fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        let ty = self.type_of(left);
        let instruction = self.builder.ins().Binary(opcode, ty, left, right).0;
        self.result(instruction)
    }

    fn shift(&mut self, ty: Type, opcodes: &[Opcode]) -> Value {
        let (opcode, value, amount) =
            (self.choices.pick(opcodes), self.read(ty), self.operand(I32));
        self.binary(opcode, value, amount)
    }

    fn fused_multiply(&mut self, ty: Type) -> Value {
        let [a, b, c] = [ty; 3].map(|ty| self.read(ty));
        self.builder.ins().fma(a, b, c)
    }

    fn integer_operation(&mut self, ty: Type) -> Value {
        match self.choices.index(4) {
            2 if ty != I128 => {
                // A small positive divisor never traps.
                let (dividend, divisor) = (self.read(ty), self.read(ty));
                let divisor = self.builder.ins().band_imm_u(divisor, 0x3e);
                let divisor = self.builder.ins().iadd_imm_u(divisor, 1);
                let opcode = self.choices.pick(&[Udiv, Sdiv, Urem, Srem]);
                self.binary(opcode, dividend, divisor)
            }
            3 if ty == I32 || ty == I64 => {
                let (left, right) = (self.read(ty), self.read(ty));
                let (sum, carry) = self.builder.ins().uadd_overflow(left, right);
                self.write(carry);
                sum
            }
            _ => self.shift(ty, &[Rotl, Rotr, Ishl, Ushr, Sshr]),
        }
    }

    fn vector_operation(&mut self, ty: Type) -> Value {
        let (left, right) = (self.read(ty), self.read(ty));
        match self.choices.index(6) {
            0 => {
                let lane = self.choices.index(ty.lane_count() as usize) as u8;
                let value = self.read(ty.lane_type());
                self.builder.ins().insertlane(left, value, lane)
            }
            1 => {
                let (start, step) = (self.choices.index(32), self.choices.index(32));
                let lanes = (0..16).map(|lane| ((start + lane * step) % 32) as u8);
                let mask = self.builder.func.dfg.immediates.push(ConstantData::from_iter(lanes));
                let (left, right) = (self.cast(left, I8X16), self.cast(right, I8X16));
                let shuffled = self.builder.ins().shuffle(left, right, mask);
                self.cast(shuffled, ty)
            }
            2 => {
                let mask = self.compare(left, right);
                let (mask, other) = (self.cast(mask, ty), self.read(ty));
                self.builder.ins().bitselect(mask, left, other)
            }
            _ if ty.lane_type().is_float() => self.fused_multiply(ty),
            // The RISC-V instruction for this crashes QEMU 7.2.
            3 if ty == I32X4 && self.target.architecture != Architecture::Riscv64 => {
                let floats = self.read(F32X4);
                self.builder.ins().fcvt_to_uint_sat(ty, floats)
            }
            4 if ty != I8X16 => {
                let narrow = ty.split_lanes().expect("the lanes are wider than a byte");
                let narrow = self.cast(left, narrow);
                self.builder.ins().swiden_high(narrow)
            }
            _ => self.shift(ty, &[Ishl, Ushr, Sshr]),
        }
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            value
        } else {
            self.builder.ins().bitcast(ty, LITTLE, value)
        }
    }

    /// A value of the given type that depends on `value`.
    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        let step = match (from, to) {
            _ if from == to => return value,
            _ if from.is_vector() && to.is_vector() => self.cast(value, to),
            _ if from.is_vector() => {
                let lane = self.choices.index(from.lane_count() as usize) as u8;
                self.builder.ins().extractlane(value, lane)
            }
            _ if to.is_vector() => {
                let lane = self.convert(value, to.lane_type());
                self.builder.ins().splat(to, lane)
            }
            (F32, F64) => self.builder.ins().fpromote(to, value),
            (F64, F32) => self.builder.ins().fdemote(to, value),
            (F32 | F64, _) => match self.choices.index(8) {
                6 => self.builder.ins().fcvt_to_sint_sat(I32, value),
                7 => self.builder.ins().fcvt_to_uint_sat(I64, value),
                _ => self.cast(value, from.as_int()),
            },
            (I128, _) => {
                let (low, high) = self.builder.ins().isplit(value);
                self.builder.ins().bxor(low, high)
            }
            (I64, F32 | F64) => self.builder.ins().fcvt_from_uint(to, value),
            (_, F32 | F64) => self.builder.ins().fcvt_from_sint(to, value),
            _ if from.bits() > to.bits() => self.builder.ins().ireduce(to, value),
            _ if self.choices.one_in(2) => self.builder.ins().sextend(to, value),
            _ => self.builder.ins().uextend(to, value),
        };
        self.convert(step, to)
    }

    fn compare(&mut self, left: Value, right: Value) -> Value {
        use FloatCC::*;
        if self.type_of(left).lane_type().is_float() {
            let code = self.choices.pick(&[LessThan, GreaterThanOrEqual, Equal, NotEqual]);
            self.builder.ins().fcmp(code, left, right)
        } else {
            let code = self.choices.pick(IntCC::all());
            self.builder.ins().icmp(code, left, right)
        }
    }

    /// A byte that is true about half of the time.
    pub fn condition(&mut self) -> Value {
        let mut left = self.any();
        if self.target.is_optimised && self.type_of(left) == I128 {
            // The optimiser could form a 128-bit minimum, which Cranelift cannot lower.
            left = self.convert(left, I64);
        }
        let right = self.operand(self.type_of(left));
        let outcome = self.compare(left, right);
        if self.type_of(left).is_vector() { self.builder.ins().vany_true(outcome) } else { outcome }
    }

    /// A byte that is seldom true.
    pub fn rare_condition(&mut self) -> Value {
        let value = self.read(I32);
        let bits = self.builder.ins().band_imm_u(value, 15);
        self.builder.ins().icmp_imm_u(IntCC::Equal, bits, 11)
    }

    pub fn trap_code(&mut self) -> TrapCode {
        TrapCode::unwrap_user(self.choices.number(1..=100) as u8)
    }
}
