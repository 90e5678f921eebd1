//! A whole run's tables, as JSON and inside a Markdown document.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::quality::PLACE;
use crate::table::Table;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Report {
    version: u32,
    pub hardware: String,
    pub tables: Vec<Table>,
}

impl Report {
    pub fn new() -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let processor = system.cpus().first().map_or("an unknown processor", |cpu| cpu.brand());
        let hardware = format!("{processor}, {} cores", rayon::current_num_threads());
        Self { version: VERSION, hardware, tables: Vec::new() }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let report: Self = serde_json::from_slice(&fs::read(path)?)
            .with_context(|| format!("{} is not a run saved by --json", path.display()))?;
        ensure!(report.version <= VERSION, "{} was saved by a later release", path.display());
        Ok(report)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(fs::write(path, serde_json::to_string_pretty(self)? + "\n")?)
    }

    pub fn table(&self, id: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.id == id)
    }

    /// The changes in each table that both runs have, but for the lists of costly places.
    pub fn changes_since(&self, saved: &Report) -> Result<Vec<Table>> {
        let tables = self.tables.iter().filter(|table| table.subject != PLACE);
        let changes = tables.filter_map(|table| Some(table.changes_since(saved.table(&table.id)?)));
        let changes: Vec<Table> = changes.collect();
        ensure!(!changes.is_empty(), "the saved run has none of this run's tables");
        Ok(changes)
    }

    /// Rewrites what stands between `<!-- table ID -->` and `<!-- end -->` in `document`, for each
    /// table of this run and for the id `hardware`. `ID brief` asks for the summaries alone. Also
    /// returns the ids that the run lacks.
    pub fn fill_in<'a>(&self, document: &'a str) -> Result<(String, Vec<&'a str>)> {
        const START: &str = "<!-- table ";
        let mut sections = document.split(START);
        let mut filled = sections.next().unwrap_or_default().to_owned();
        let mut missing = Vec::new();
        for section in sections {
            let (id, body) = section.split_once(" -->").context("a table's marker lacks `-->`")?;
            let end = body.find("<!-- end -->");
            let end = end.with_context(|| format!("table {id} lacks `<!-- end -->`"))?;
            let text = match id.strip_suffix(" brief") {
                Some(id) => self.table(id).map(|table| table.in_brief().to_string()),
                None if id == "hardware" => Some(format!("Hardware: {}.", self.hardware)),
                None => self.table(id).map(Table::to_string),
            };
            filled += START;
            match text {
                Some(text) => filled += &format!("{id} -->\n{text}\n\n{}", &body[end..]),
                None => {
                    missing.push(id);
                    filled += section;
                }
            }
        }
        Ok((filled, missing))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Unit;

    #[test]
    fn only_measured_tables_are_rewritten() {
        let mut table = Table::new("new", "Program", "Title");
        table.row("a|b").set("Cost", Unit::Ratio, 0.5);
        let report = Report { tables: vec![table], ..Report::new() };
        let kept = "<!-- table old -->\nkept\n<!-- end -->\n";
        let document = format!("Top\n<!-- table new -->\nstale\n<!-- end -->\n{kept}");
        let fresh = "Title:\n\n| Program |  Cost |\n|---------|-------|\n| a\\|b    | 0.500 |";
        let expected = format!("Top\n<!-- table new -->\n{fresh}\n\n<!-- end -->\n{kept}");
        assert_eq!(report.fill_in(&document).unwrap(), (expected, vec!["old"]));
        assert!(report.fill_in("<!-- table new -->\nprose").is_err());
    }

    #[test]
    fn a_first_version_run_opens() {
        let saved = r#"{"version": 1, "hardware": "any", "tables": [{"id": "t", "title": "T",
            "subject": "Program", "detail": false, "columns": {"Cost": "ratio", "Note": "text"},
            "rows": {"a": {"Cost": 0.5, "Note": "n"}}, "summaries": {}}]}"#;
        let report: Report = serde_json::from_str(saved).unwrap();
        assert_eq!(report.table("t").unwrap().get("a", "Cost"), 0.5);
    }
}
