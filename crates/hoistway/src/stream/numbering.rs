//! The map from value numbers to variables.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::Var;
use crate::ids::Maybe;
use crate::{Function, Value, tuning};

#[derive(Default)]
pub(super) struct Numbering {
    table: Vec<Maybe<Var>>,
    /// The numbers that are too sparse for the table.
    outliers: BTreeMap<u32, Var>,
}

impl Numbering {
    /// Makes room for the values of `function`. The map must be empty.
    pub fn reserve(&mut self, function: &Function) {
        let limit = function.mention_count().saturating_mul(tuning::NUMBERS_PER_MENTION);
        let length = function.value_count().min(limit.max(1 << 12));
        if length > self.table.len() {
            self.table.resize(length, Maybe::NONE);
        }
    }

    /// Empties the map, whose keys are `values`, at a cost that its earlier size does not affect.
    pub fn clear(&mut self, values: impl Iterator<Item = Value>) {
        for value in values {
            if let Some(entry) = self.table.get_mut(value.number() as usize) {
                *entry = Maybe::NONE;
            }
        }
        if !self.outliers.is_empty() {
            self.outliers.clear();
        }
    }

    #[inline(always)]
    pub fn get(&self, value: Value) -> Option<Var> {
        match self.table.get(value.number() as usize) {
            Some(entry) => entry.get(),
            None => self.get_outlier(value),
        }
    }

    /// Maps `value` to `var` or, if it has a variable already, returns that one.
    #[inline(always)]
    pub fn insert(&mut self, value: Value, var: Var) -> Option<Var> {
        let Some(entry) = self.table.get_mut(value.number() as usize) else {
            return self.insert_outlier(value, var);
        };
        entry.get().or_else(|| entry.replace(var).get())
    }

    #[cold]
    #[inline(never)]
    fn get_outlier(&self, value: Value) -> Option<Var> {
        self.outliers.get(&value.number()).copied()
    }

    #[cold]
    #[inline(never)]
    fn insert_outlier(&mut self, value: Value, var: Var) -> Option<Var> {
        Some(*self.outliers.entry(value.number()).or_insert(var)).filter(|&known| known != var)
    }
}
