//! Tables of figures: their summaries, their comparison with a saved run, and their Markdown.

use std::fmt;

use comfy_table::CellAlignment;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::corpus::Half;

/// The name of the summary row that covers all others.
pub const MEAN: &str = "geometric mean";
/// The name of the summary row of worst cases.
pub const WORST: &str = "worst";

/// What a column holds, which decides how it is printed and summarised.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// A cost over another's: lower is better.
    Ratio,
    /// A speed over another's: higher is better.
    Speed,
    /// A cost at one size over that at a smaller one.
    Growth,
    /// A part of a whole.
    Share,
    /// A figure over the same figure in a saved run.
    Change,
    /// A part of a whole that may be nothing, and so has no geometric mean.
    Percent,
    Count,
    Seconds,
    Bytes,
    Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Cell {
    Number(f64),
    Text(String),
}

type Rows = IndexMap<String, IndexMap<String, Cell>>;

/// Named rows and columns, in the order of their first mention.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Names the table in saved runs and in documents.
    pub id: String,
    title: String,
    /// What a row stands for.
    pub subject: String,
    /// Whether the table is printed only on request.
    pub detail: bool,
    columns: IndexMap<String, Unit>,
    rows: Rows,
    summaries: Rows,
}

/// Fills in one row.
pub struct Row<'a> {
    columns: &'a mut IndexMap<String, Unit>,
    cells: &'a mut IndexMap<String, Cell>,
}

impl Row<'_> {
    /// Sets a figure. One that is not finite, because a part of it was not measured or was zero,
    /// leaves the cell empty.
    pub fn set(&mut self, column: impl fmt::Display, unit: Unit, value: f64) -> &mut Self {
        if value.is_finite() {
            self.columns.insert(column.to_string(), unit);
            self.cells.insert(column.to_string(), Cell::Number(value));
        }
        self
    }

    pub fn text(&mut self, column: impl fmt::Display, text: impl fmt::Display) -> &mut Self {
        self.columns.entry(column.to_string()).or_insert(Unit::Text);
        self.cells.insert(column.to_string(), Cell::Text(text.to_string()));
        self
    }
}

impl Table {
    pub fn new(id: &str, subject: &str, title: &str) -> Self {
        Self { id: id.into(), title: title.into(), subject: subject.into(), ..Self::default() }
    }

    /// This table, marked as one of `target`'s.
    pub fn on(self, target: &str) -> Self {
        Self {
            id: format!("{}-{target}", self.id),
            title: format!("{} ({target})", self.title),
            ..self
        }
    }

    pub fn detailed(self) -> Self {
        Self { detail: true, ..self }
    }

    /// This table without the rows that its summaries stand for.
    pub fn in_brief(&self) -> Self {
        let mut columns = self.columns.clone();
        columns.retain(|column, _| self.summaries.values().any(|cells| cells.contains_key(column)));
        Self { columns, rows: Rows::new(), ..self.clone() }
    }

    pub fn row(&mut self, name: impl fmt::Display) -> Row<'_> {
        Row { columns: &mut self.columns, cells: self.rows.entry(name.to_string()).or_default() }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn row_names(&self) -> impl Iterator<Item = &str> {
        self.rows.keys().map(String::as_str)
    }

    /// The figure in a row or a summary, or NaN if there is none.
    pub fn get(&self, row: &str, column: &str) -> f64 {
        let cells = self.rows.get(row).or(self.summaries.get(row));
        match cells.and_then(|cells| cells.get(column)) {
            Some(&Cell::Number(value)) => value,
            _ => f64::NAN,
        }
    }

    /// This table with the geometric mean and the worst case of each column that has one.
    pub fn summarised(mut self) -> Self {
        self.summarise(MEAN, |_| true, |_, values| geometric_mean(values));
        self.summarise(
            WORST,
            |_| true,
            |unit, values| match unit {
                Unit::Ratio | Unit::Growth => values.iter().copied().fold(f64::NAN, f64::max),
                Unit::Speed => values.iter().copied().fold(f64::NAN, f64::min),
                _ => f64::NAN,
            },
        );
        self
    }

    /// This table, whose rows are programs, with a geometric mean for each half of them.
    pub fn with_halves(mut self) -> Self {
        for half in [Half::Tuning, Half::HeldOut] {
            let includes = |program: &str| Half::of(program) == half;
            self.summarise(&half.to_string(), includes, |_, values| geometric_mean(values));
        }
        self
    }

    fn summarise(
        &mut self,
        name: &str,
        includes: impl Fn(&str) -> bool,
        combine: impl Fn(Unit, &[f64]) -> f64,
    ) {
        let mut cells = IndexMap::new();
        for (column, &unit) in &self.columns {
            let rows = self.row_names().filter(|row| includes(row));
            let values: Vec<f64> =
                rows.map(|row| self.get(row, column)).filter(|value| !value.is_nan()).collect();
            let is_relative = matches!(
                unit,
                Unit::Ratio | Unit::Speed | Unit::Growth | Unit::Share | Unit::Change
            );
            let value = combine(unit, &values);
            if is_relative && value.is_finite() {
                cells.insert(column.clone(), Cell::Number(value));
            }
        }
        if !cells.is_empty() {
            self.summaries.insert(name.into(), cells);
        }
    }

    /// How each figure differs from that of `saved`. Columns without a difference are left out,
    /// and means cover only the rows that both tables have.
    pub fn changes_since(&self, saved: &Table) -> Table {
        let title = format!("Change since the saved run: {}", self.title);
        let mut changes =
            Table { detail: self.detail, ..Table::new(&self.id, &self.subject, &title) };
        for column in self.columns.keys() {
            let change = |row| self.get(row, column) / saved.get(row, column);
            let shared = || self.row_names().filter(|row| change(row).is_finite());
            if shared().any(|row| (change(row) - 1.0).abs() > 1e-12) {
                for row in shared() {
                    changes.row(row).set(column, Unit::Change, change(row));
                }
            }
        }
        let has_halves = self.summaries.contains_key(&Half::Tuning.to_string());
        if has_halves { changes.with_halves() } else { changes }.summarised()
    }
}

/// NaN if there are no values.
pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_preset(comfy_table::presets::ASCII_MARKDOWN);
        table.set_header([&self.subject].into_iter().chain(self.columns.keys()));
        let rows = self.rows.iter().map(|(name, cells)| (escape(name), cells));
        let summaries = self.summaries.iter().map(|(name, cells)| (format!("**{name}**"), cells));
        for (name, cells) in rows.chain(summaries) {
            let texts = self.columns.iter().map(|(column, &unit)| match cells.get(column) {
                Some(&Cell::Number(value)) => format_figure(unit, value),
                Some(Cell::Text(text)) => escape(text),
                None => String::new(),
            });
            table.add_row([name].into_iter().chain(texts));
        }
        for column in table.column_iter_mut().skip(1) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        write!(out, "{}:\n\n{table}", self.title)
    }
}

/// Keeps a user's program name from ending a cell or opening a tag.
fn escape(text: &str) -> String {
    text.replace('|', "\\|").replace('<', "\\<")
}

fn format_figure(unit: Unit, value: f64) -> String {
    let scaled =
        |unit| human_format::Formatter::new().with_decimals(1).with_units(unit).format(value);
    match unit {
        Unit::Ratio => format!("{value:.3}"),
        Unit::Speed => format!("{value:.2}x"),
        Unit::Growth => format!("{value:.1}x"),
        Unit::Share | Unit::Percent => format!("{:.1}%", value * 100.0),
        Unit::Change => format!("{:+.2}%", (value - 1.0) * 100.0),
        Unit::Seconds => format!("{:.1?}", std::time::Duration::from_secs_f64(value)),
        Unit::Bytes => scaled("B"),
        Unit::Count if value.abs() >= 10_000.0 => scaled(""),
        Unit::Count | Unit::Text => format!("{value:.0}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rows: &[(&str, f64)]) -> Table {
        let mut table = Table::new("id", "Program", "Title");
        for &(name, value) in rows {
            table.row(name).set("Cost", Unit::Ratio, value).set("Pace", Unit::Speed, value);
            table.row(name).set("Size", Unit::Count, 7.0);
        }
        table
    }

    #[test]
    fn summaries_skip_missing_figures_and_know_which_way_is_worse() {
        let table = table(&[("a", 0.5), ("b", 8.0), ("c", f64::NAN)]).with_halves().summarised();
        let expected = "Title:

| Program            |  Cost |  Pace | Size |
|--------------------|-------|-------|------|
| a                  | 0.500 | 0.50x |    7 |
| b                  | 8.000 | 8.00x |    7 |
| c                  |       |       |    7 |
| **tuning half**    | 8.000 | 8.00x |      |
| **held-out half**  | 0.500 | 0.50x |      |
| **geometric mean** | 2.000 | 2.00x |      |
| **worst**          | 8.000 | 0.50x |      |";
        assert_eq!(table.to_string(), expected);
        let brief = table.in_brief().to_string();
        assert!(brief.contains("**worst**") && !brief.contains("| a ") && !brief.contains("Size"));
    }

    #[test]
    fn a_comparison_covers_shared_rows_and_changed_columns() {
        let saved = table(&[("a", 1.0), ("b", 2.0), ("gone", 9.0)]).summarised();
        let changes = table(&[("a", 4.0), ("b", 2.0), ("new", 9.0)]).changes_since(&saved);
        assert_eq!(changes.row_names().collect::<Vec<_>>(), ["a", "b"]);
        assert!((changes.get(MEAN, "Cost") - 2.0).abs() < 1e-9);
        assert!(changes.get("a", "Size").is_nan());
    }
}
