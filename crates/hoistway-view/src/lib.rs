//! Shows register allocations as one HTML page that loads nothing else.
//!
//! This crate works out what there is to show. The files in `page/` draw it.
//!
//! ```
//! let document = "machine p0-p1 \n block0: \n op def v0:p0 \n return v0:p1".parse()?;
//! let mut page = hoistway_view::Page::default();
//! page.add("example", document)?;
//! assert!(page.to_string().starts_with("<!doctype html>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod loops;
mod names;
mod rows;
mod sheet;
mod stays;

use std::fmt;

use hoistway::{Allocator, Effort};
use hoistway_text::Document;

use sheet::Sheet;

/// The most rows that one function may take. Browsers cut off an element that is much taller.
const MAX_ROWS: usize = 900_000;

/// The most live values on one function's edges, in all. A value counts once for each location.
const MAX_CROSSINGS: usize = 8_000_000;

/// The most bytes of functions on one page.
const MAX_BYTES: usize = 200 << 20;

/// Why a function cannot be shown.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The allocator refuses the function.
    #[error(transparent)]
    Function(#[from] hoistway::Error),
    /// The allocation is not one of this function.
    #[error("the allocation does not give each operand a location")]
    Locations,
    /// The function is too long.
    #[error("too large to show: it has over {MAX_ROWS} blocks, instructions and edits")]
    Rows,
    /// Too much is live in the function.
    #[error("too large to show: its edges carry over {MAX_CROSSINGS} live values in all")]
    Crossings,
    /// The page has no room for the function, and takes no later one.
    #[error("the page would exceed {} MiB; view fewer functions at a time", MAX_BYTES >> 20)]
    Full,
}

/// A page of functions. `Display` writes its HTML.
#[derive(Default)]
pub struct Page {
    allocator: Allocator,
    /// Two elements for each function. The browser parses the second only when it shows it.
    elements: String,
    is_full: bool,
}

impl Page {
    /// Adds a function with the allocation that it has, or else with the allocator's. An allocation
    /// that the checker rejects is shown with the checker's message.
    ///
    /// # Errors
    /// If the function is malformed or too large. The page then stays as it was.
    pub fn add(&mut self, name: &str, mut document: Document) -> Result<(), Error> {
        if self.is_full {
            return Err(Error::Full);
        }
        // This also proves the function well-formed, which all that follows relies on.
        let own = self.allocator.allocate(&document.function, &document.machine, Effort::Full)?;
        let allocation = document.allocation.get_or_insert_with(|| own.clone()).clone();
        if allocation.locations.len() != own.locations.len() {
            return Err(Error::Locations);
        }
        // The page lists a block's entries itself.
        document.predecessors.clear();
        let instructions = document.function.instructions().len();
        let summary = serde_json::json!({
            "name": name, "instructions": instructions, "edits": allocation.edits.len(),
        });
        let elements =
            element("summary", &summary) + &element("sheet", &Sheet::new(&document, &allocation)?);
        self.is_full = self.elements.len() + elements.len() > MAX_BYTES;
        if self.is_full {
            return Err(Error::Full);
        }
        self.elements += &elements;
        Ok(())
    }
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            include_str!("../page/page.html"),
            style = include_str!("../page/page.css"),
            functions = self.elements,
            script = concat!(
                include_str!("../page/elements.js"),
                include_str!("../page/listing.js"),
                include_str!("../page/chart.js"),
                include_str!("../page/overview.js"),
                include_str!("../page/panel.js"),
                include_str!("../page/main.js"),
            ),
        )
    }
}

/// JSON in an element. Without `<`, no text in it can end the element or open a comment.
fn element(class: &str, content: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(content).expect("all keys are strings");
    let json = json.replace('<', r"\u003c");
    format!("<script type=\"application/json\" class=\"{class}\">{json}</script>\n")
}
