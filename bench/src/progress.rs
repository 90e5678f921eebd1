//! Progress bars, on standard error when that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressIterator, ProgressStyle};

/// Shows how many of `items` have been taken.
pub fn over<I>(task: &'static str, items: I) -> impl Iterator<Item = I::Item>
where
    I: IntoIterator<IntoIter: ExactSizeIterator>,
{
    let items = items.into_iter();
    let style = ProgressStyle::with_template("{msg:24} {wide_bar} {pos}/{len} {elapsed}");
    let bar = ProgressBar::new(items.len() as u64).with_style(style.expect("a valid template"));
    items.progress_with(bar.with_message(task).with_finish(ProgressFinish::AndClear))
}
