//! People stand side by side, so a clear face vouches for those of its size at its height.

use super::budget::{Budget, NEIGHBOUR};
use super::candidate::Candidate;
use crate::Result;

/// A neighbour counts for nothing from this many halvings of size, or sizes of height, away.
const SIZE_REACH: f32 = 0.75;
const HEIGHT_REACH: f32 = 2.4;
/// In logits: a neighbour begins to count at the first, and counts in full from the second.
const DOUBTFUL: f32 = 6.0;
const CLEAR: f32 = 14.0;

#[derive(Clone, Copy)]
struct Neighbour {
    x: f32,
    y: f32,
    log_size: f32,
    clarity: f32,
    label: u32,
}

/// Raises each score by up to `logits`, for the neighbour of its label that says most for it.
pub fn vouch(candidates: &mut [Candidate], logits: f32, budget: &Budget) -> Result<()> {
    let as_neighbour = |each: &Candidate| Neighbour {
        x: each.x,
        y: each.y,
        log_size: each.mean_side().log2(),
        clarity: ((each.score - DOUBTFUL) / (CLEAR - DOUBTFUL)).min(1.0),
        label: each.label,
    };
    let mut neighbours: Vec<_> =
        candidates.iter().map(as_neighbour).filter(|each| each.clarity > 0.0).collect();
    neighbours.sort_unstable_by(|a, b| a.y.total_cmp(&b.y));
    let nearness = |gap: f32, reach: f32| (1.0 - (gap / reach).powi(2)).max(0.0);
    for candidate in candidates {
        let (own, side) = (as_neighbour(candidate), candidate.mean_side());
        let reach = HEIGHT_REACH * side;
        let below = &neighbours[neighbours.partition_point(|each| each.y < own.y - reach)..];
        let row = &below[..below.partition_point(|each| each.y < own.y + reach)];
        budget.spend(NEIGHBOUR * row.len())?;
        // Another box on the same object is no company.
        let beside =
            row.iter().filter(|each| each.label == own.label && (each.x - own.x).abs() > side);
        let shares = beside.map(|each| {
            let alike = nearness(each.log_size - own.log_size, SIZE_REACH);
            each.clarity * alike * nearness(each.y - own.y, reach)
        });
        candidate.score += logits * shares.fold(0.0, f32::max);
    }
    Ok(())
}
