//! OpenCV skips the next window of a row whenever the first stage fails one that it has tried.
//!
//! So tried and skipped windows alternate along each run of failures, from the run's start.

use super::{Place, Scan};
use crate::opencv::exact::Window;
use crate::opencv::tables::Tables;

/// A bit for each skipped window of a vector, and one more for the next vector's first.
#[inline(always)]
pub fn skipped(failed: u64, first_is_skipped: bool) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let first = u64::from(first_is_skipped);
    let failed = failed & !first;
    // Adding a run's first bit clears the run, which picks out those that start on an even lane.
    let even_runs = failed & !(failed + (failed & !(failed << 1) & EVEN));
    let tried_and_failed = (even_runs & EVEN) | (failed & !even_runs & !EVEN);
    tried_and_failed << 1 | first
}

/// Drops the skipped ones from sorted places, by counting the failures just before each.
pub fn drop_skipped(scan: Scan, tables: &Tables, places: &mut Vec<Place>) {
    let mut previous = None;
    places.retain(|&Place { x, y, .. }| {
        let fails = |x: u32| {
            let window = Window::new(scan.cascade, tables, x as usize, y as usize);
            window.is_some_and(|window| window.pass(0).is_none())
        };
        let mut tried = true;
        for before in (0..=x).rev().step_by(scan.layer.step).skip(1).take_while(|&x| fails(x)) {
            tried = !tried;
            // Stopping at the previous place keeps a row's cost linear.
            if let Some((place, was_tried)) = previous
                && place == (before, y)
            {
                tried = tried == was_tried;
                break;
            }
        }
        previous = Some(((x, y), tried));
        tried
    });
}
