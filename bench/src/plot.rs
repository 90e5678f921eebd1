//! Draws allocation time against code quality, for each program and allocator.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use plotters::prelude::*;

use crate::allocators::Allocator::{self, Fastalloc, Hoistway, Ion, Quick};
use crate::quality::OVERHEAD;
use crate::report::Report;
use crate::speed::SPEED;
use crate::table::{MEAN, geometric_mean};

/// From Okabe and Ito's palette, which suits colour-blind readers.
const COLOURS: [(Allocator, RGBColor); 4] = [
    (Hoistway, RGBColor(0, 114, 178)),
    (Quick, RGBColor(0, 158, 115)),
    (Fastalloc, RGBColor(213, 94, 0)),
    (Ion, RGBColor(0, 0, 0)),
];

const TICKS: [f64; 11] = [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0];

/// Both axes are logarithmic, and show costs relative to Ion's.
pub fn draw(report: &Report, target: &str, path: &Path) -> Result<()> {
    let table = |part| {
        report
            .table(&format!("{part}-{target}"))
            .context("the plot needs the parts quality and time")
    };
    let (time, quality) = (table("time")?, table("quality")?);
    let points = |allocator: Allocator| -> Vec<(f64, f64)> {
        let (speed, overhead) = (allocator.column(SPEED), allocator.column(OVERHEAD));
        let all = quality
            .row_names()
            .map(|row| (1.0 / time.get(row, &speed), quality.get(row, &overhead)));
        if allocator == Ion { vec![(1.0, 1.0)] } else { all.filter(|(x, y)| x * y > 0.0).collect() }
    };
    ensure!(!points(Hoistway).is_empty(), "the plot needs figures for Hoistway and Ion");
    let axis = |coordinate: fn((f64, f64)) -> f64| {
        let values =
            || COLOURS.iter().flat_map(|&(allocator, _)| points(allocator)).map(coordinate);
        let range = values().fold(1.0, f64::min) / 1.25..values().fold(1.0, f64::max) * 1.25;
        let ticks = TICKS.into_iter().filter(|tick| range.contains(tick)).collect();
        range.log_scale().with_key_points(ticks)
    };

    let canvas = SVGBackend::new(path, (760, 480)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let caption = format!("{target}: a dot for each program, a disc for the {MEAN}");
    let mut chart = ChartBuilder::on(&canvas)
        .caption(caption, ("sans-serif", 18))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(60)
        .build_cartesian_2d(axis(|(x, _)| x), axis(|(_, y)| y))?;
    chart
        .configure_mesh()
        .bold_line_style(BLACK.mix(0.1))
        .label_style(("sans-serif", 16))
        .x_label_formatter(&f64::to_string)
        .y_label_formatter(&f64::to_string)
        .x_desc("Allocation time (Ion = 1; left is better)")
        .y_desc("Executed overhead (Ion = 1; lower is better)")
        .draw()?;
    for (allocator, colour) in COLOURS {
        let points = points(allocator);
        chart.draw_series(
            points.iter().map(|&point| Circle::new(point, 3, colour.mix(0.35).filled())),
        )?;
        let (times, overheads): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
        if !times.is_empty() {
            let mean = (geometric_mean(&times), geometric_mean(&overheads));
            let disc = EmptyElement::at(mean) + Circle::new((0, 0), 8, colour.filled());
            // The two efforts lie close together, so their names go on different lines.
            let (name, offset) = match allocator {
                Quick => ("Hoistway, quick".into(), (-130, -28)),
                _ => (allocator.to_string(), (13, -7)),
            };
            let font = ("sans-serif", 19, FontStyle::Bold).into_font().color(&colour);
            chart.draw_series([disc + Text::new(name, offset, font)])?;
        }
    }
    canvas.present().with_context(|| format!("cannot write {}", path.display()))
}
