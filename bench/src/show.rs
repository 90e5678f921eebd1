//! Prints a captured function as several allocators leave it, block by block.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use hoistway_text::Document;

use crate::allocators::{Allocator, Lineup, explain};
use crate::corpus;
use crate::score::{Code, Cost};

/// Writes each block that ran at least `min_count` times, once for each allocator.
pub fn show(path: &Path, lineup: &Lineup, min_count: u64, out: &mut impl Write) -> Result<()> {
    for function in corpus::read(path, false)? {
        let document = &function.document;
        let mut listings = Vec::new();
        for (allocator, mut allocation) in function.attempt(|document| lineup.allocate(document))? {
            if allocator == Allocator::Hoistway {
                allocation = explain(document)?.allocation;
            }
            let code = Code::new(document, &allocation);
            let costs = code.executed();
            let (saved, frame) = (code.saved_registers(), allocation.frame_size);
            let total = describe(costs.iter().copied().sum());
            writeln!(out, "# {allocator}: {total}; frame {frame}, callee-saved {saved:?}")?;
            let text = Document { allocation: Some(allocation), ..document.clone() }.to_string();
            // Only Hoistway gives reasons; the format's default one would mislead.
            let text = if allocator == Allocator::Hoistway {
                text
            } else {
                text.replace(" operand\n", "\n")
            };
            listings.push((allocator, costs, text));
        }
        // The text format sets blocks apart by empty lines, after a paragraph of settings.
        let mut paragraphs: Vec<_> =
            listings.iter().map(|(.., text)| text.split("\n\n").skip(1)).collect();
        for block in 0..document.function.blocks().len() {
            let is_shown = document.counts.get(block).is_none_or(|&count| count >= min_count);
            for ((allocator, costs, _), paragraphs) in listings.iter().zip(&mut paragraphs) {
                if let Some(text) = paragraphs.next().filter(|_| is_shown) {
                    writeln!(out, "\n# {allocator}: {}\n{text}", describe(costs[block]))?;
                }
            }
        }
    }
    Ok(())
}

fn describe(cost: Cost) -> String {
    let kinds = cost.kinds().into_iter().filter(|&(_, count)| count > 0.0);
    let kinds = kinds.map(|(kind, count)| format!(", {count} {}", kind.to_lowercase()));
    format!("overhead {}{}", cost.wide(), kinds.collect::<String>())
}
