//! Generates one function: its variables, and the statements that read and write them.

use std::collections::BTreeSet;

use cranelift_codegen::ir::types::*;
use cranelift_codegen::ir::{
    AtomicRmwOp, Function, InstBuilder, SourceLoc, StackSlotData, StackSlotKind, Value, ValueLabel,
};
use cranelift_frontend::{FunctionBuilder, Variable};

use super::{Declaration, Target, data, palette};
use crate::Architecture;
use crate::choices::Choices;
use crate::clif::{self, LITTLE};
use crate::loader::{DATA, DATA_SIZE};

/// A function that is being generated.
pub struct Body<'a, 'bytes, 'function> {
    pub choices: &'a mut Choices<'bytes>,
    pub builder: &'a mut FunctionBuilder<'function>,
    pub target: &'a Target,
    pub own: &'a Declaration,
    pub is_entry_point: bool,
    /// The functions that it may call.
    pub callees: &'a [Declaration],
    /// How many more calls it may hold, which bounds the time that a program runs.
    pub calls_left: usize,
    pub features: &'a mut BTreeSet<&'static str>,
    pub variables: Vec<(Variable, Type)>,
    /// The address of the program's data.
    pub data: Value,
}

/// Generates the function at `index`, and lists what it uses.
pub fn generate(
    choices: &mut Choices,
    target: &Target,
    declarations: &[Declaration],
    index: usize,
) -> (Function, BTreeSet<&'static str>) {
    let (own, callees) = declarations[index..].split_first().expect("the index is in range");
    let mut features = BTreeSet::new();
    let generate = |builder: &mut FunctionBuilder, parameters: &[Value]| {
        let data = builder.ins().iconst(I64, DATA as i64);
        let (variables, features) = (Vec::new(), &mut features);
        let mut body = Body {
            choices,
            builder,
            target,
            own,
            is_entry_point: index == 0,
            callees,
            calls_left: 4,
            features,
            variables,
            data,
        };
        body.set_flag(data::ENTERED + index as i32);
        body.declare_variables(parameters);
        body.control_flow();
    };
    (clif::function(own.name.clone(), own.signature.clone(), &*target.isa, generate), features)
}

impl Body<'_, '_, '_> {
    fn declare_variables(&mut self, parameters: &[Value]) {
        if self.choices.one_in(8) {
            self.features.insert("debug labels");
            self.builder.func.collect_debug_info();
            self.builder.set_srcloc(SourceLoc::new(0));
        }
        let palette = palette(self.choices);
        let count = 2 + self.choices.up_to(&[6, 14, 30, 46]);
        let loaded = Vec::from_iter((0..count).map(|_| {
            let ty = self.choices.pick(&palette);
            self.load(ty)
        }));
        for &value in parameters.iter().chain(&loaded) {
            let ty = self.type_of(value);
            let variable = self.builder.declare_var(ty);
            self.builder.def_var(variable, value);
            self.variables.push((variable, ty));
            self.features.insert(match ty {
                I128 => "i128",
                _ if ty.is_vector() => "SIMD",
                _ if ty.is_float() => "floats",
                _ => "integers",
            });
        }
        self.features.extend((self.variables.len() > 32).then_some("over 32 variables"));
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    /// The value of any variable.
    pub fn any(&mut self) -> Value {
        let (variable, _) = self.choices.pick(&self.variables);
        self.builder.use_var(variable)
    }

    fn variable_of(&mut self, ty: Type) -> Option<Variable> {
        self.choices.pick_any(self.variables.iter().filter(|it| it.1 == ty).map(|it| it.0))
    }

    /// A value of the given type, from a variable that has it if there is one.
    pub fn read(&mut self, ty: Type) -> Value {
        match self.variable_of(ty) {
            Some(variable) => self.builder.use_var(variable),
            None => {
                let value = self.any();
                self.convert(value, ty)
            }
        }
    }

    /// Keeps `value` in a variable, or else in memory.
    pub fn write(&mut self, value: Value) {
        match self.variable_of(self.type_of(value)) {
            Some(variable) => {
                self.builder.def_var(variable, value);
                self.builder.set_val_label(value, ValueLabel::from_u32(variable.as_u32()));
            }
            None => self.record(&[value]),
        }
    }

    pub fn statement(&mut self) {
        match self.choices.index(32) {
            0..=19 => {
                let (_, ty) = self.choices.pick(&self.variables);
                let value = self.operation(ty);
                self.write(value);
            }
            20..=22 => self.shuffle_variables(),
            23..=24 => self.store(),
            25 => self.record_variables(8),
            26 => self.atomic(),
            27 => self.through_stack(),
            28 if self.choices.one_in(4) => self.rare_trap(),
            _ => self.call(),
        }
    }

    /// Rotates or copies variables, which makes parallel moves at the next merge.
    fn shuffle_variables(&mut self) {
        let (first, ty) = self.choices.pick(&self.variables);
        let mut carried = self.builder.use_var(first);
        for _ in 0..self.choices.number(1..=4) {
            let next = self.variable_of(ty).unwrap_or(first);
            let displaced = self.builder.use_var(next);
            self.builder.def_var(next, carried);
            carried = displaced;
        }
        if !self.choices.one_in(3) {
            self.builder.def_var(first, carried);
        }
    }

    pub fn set_flag(&mut self, offset: i32) {
        let one = self.builder.ins().iconst(I8, 1);
        self.builder.ins().store(LITTLE, one, self.data, offset);
    }

    /// An aligned place for a `ty`, as a base and an offset. Some depend on a variable.
    fn place(&mut self, ty: Type) -> (Value, i32) {
        let area = if ty.lane_type().is_float() { data::FLOATS } else { data::INTEGERS };
        let mask = data::AREA_SIZE - ty.bytes() as i32;
        let choice = self.choices.index(256) as i32;
        if choice < 192 || self.variables.is_empty() {
            return (self.data, area + ((choice * ty.bytes() as i32) & mask));
        }
        let index = self.read(I64);
        let index = self.builder.ins().band_imm_u(index, i64::from(mask));
        (self.builder.ins().iadd(self.data, index), area)
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let (base, offset) = self.place(ty);
        self.builder.ins().load(ty, LITTLE, base, offset)
    }

    fn store(&mut self) {
        let value = self.any();
        let (base, offset) = self.place(self.type_of(value));
        self.builder.ins().store(LITTLE, value, base, offset);
    }

    /// Appends `values` to the log.
    fn record(&mut self, values: &[Value]) {
        let cursor = self.builder.ins().uload32(LITTLE, self.data, data::CURSOR);
        let base = self.builder.ins().iadd(self.data, cursor);
        let mut size = 0;
        for &value in values {
            self.builder.ins().store(LITTLE, value, base, data::LOG + size);
            size += self.type_of(value).bytes() as i32;
        }
        assert!(size <= data::MAX_RECORD);
        let cursor = self.builder.ins().iadd_imm_u(cursor, i64::from(size));
        let cursor = self.builder.ins().band_imm_u(cursor, i64::from(data::LOG_SIZE - 1));
        self.builder.ins().istore32(LITTLE, cursor, self.data, data::CURSOR);
    }

    /// Appends every `step`th variable to the log.
    pub fn record_variables(&mut self, step: usize) {
        let chosen = self.variables.iter().skip(self.choices.index(step)).step_by(step);
        let values = Vec::from_iter(chosen.map(|it| self.builder.use_var(it.0)));
        self.record(&values);
    }

    fn atomic(&mut self) {
        self.features.insert("atomics");
        let ty = match self.choices.pick(&[I64, I32, I16, I8, I128]) {
            I128 if self.target.architecture != Architecture::X86_64 => I64,
            // The compare-and-swap of these crashes QEMU 7.2.
            I8 | I16 if self.target.architecture == Architecture::S390x => I32,
            ty => ty,
        };
        let (base, offset) = self.place(ty);
        let address = self.builder.ins().iadd_imm_u(base, i64::from(offset));
        let value = self.read(ty);
        let old = match self.choices.index(5) {
            0 => self.builder.ins().atomic_load(ty, LITTLE, address),
            1 => {
                self.builder.ins().atomic_store(LITTLE, value, address);
                return;
            }
            2 => {
                let expected = match self.choices.one_in(2) {
                    true => self.builder.ins().load(ty, LITTLE, address, 0),
                    false => self.read(ty),
                };
                self.builder.ins().atomic_cas(LITTLE, address, expected, value)
            }
            _ => {
                let operation = self.choices.pick(AtomicRmwOp::all());
                self.builder.ins().atomic_rmw(ty, LITTLE, operation, address, value)
            }
        };
        self.write(old);
    }

    /// Keeps a value in an explicit stack slot, next to the spill slots, over a statement.
    fn through_stack(&mut self) {
        self.features.insert("stack slots");
        // The largest puts the spill slots out of reach of short offsets.
        let size = self.choices.pick(&[16, 16, 48, 40_000]);
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4);
        let slot = self.builder.create_sized_stack_slot(slot);
        let value = self.any();
        let ty = self.type_of(value);
        self.builder.ins().stack_store(I64, value, slot, 0);
        self.call();
        let value = self.builder.ins().stack_load(I64, ty, slot, 0);
        self.write(value);
    }

    /// An instruction that traps for few values, and may be the only use of its operand.
    fn rare_trap(&mut self) {
        self.features.insert("conditional traps");
        let condition = self.rare_condition();
        if self.choices.one_in(2) {
            let code = self.trap_code();
            self.builder.ins().trapnz(condition, code);
        } else {
            let outside = self.builder.ins().iadd_imm_u(self.data, DATA_SIZE as i64);
            let address = self.builder.ins().select(condition, outside, self.data);
            let value = self.builder.ins().load(I64, LITTLE, address, data::INTEGERS);
            self.write(value);
        }
    }
}
