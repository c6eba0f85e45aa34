//! People stand side by side, so a clear face vouches for those of its size at its height.

use super::budget::{Budget, NEIGHBOUR};
use super::candidate::Candidate;
use crate::Result;

/// A neighbour counts for nothing from this many halvings of size, or sizes of height, away.
const SIZE_REACH: f32 = 0.75;
const HEIGHT_REACH: f32 = 2.4;
/// In logits: a neighbour begins to count at the first, and counts in full from the second.
const CLEAR_AT_THE_END: [f32; 2] = [6.0, 14.0];
/// The same between two stages, above the floor of the earlier one.
const CLEAR_OF_THE_FLOOR: [f32; 2] = [4.5, 8.5];

#[derive(Clone, Copy)]
struct Neighbour {
    x: f32,
    y: f32,
    log_size: f32,
    clarity: f32,
    label: u32,
}

/// The candidates that can vouch for others, from the top of the image down.
struct Company(Vec<Neighbour>);

impl Company {
    fn among(candidates: &[Candidate], [doubtful, clear]: [f32; 2]) -> Self {
        let vouching = candidates.iter().filter(|each| each.score > doubtful);
        let mut neighbours: Vec<_> = vouching
            .map(|each| Neighbour {
                x: each.x,
                y: each.y,
                log_size: each.mean_side().log2(),
                clarity: ((each.score - doubtful) / (clear - doubtful)).min(1.0),
                label: each.label,
            })
            .collect();
        neighbours.sort_unstable_by(|a, b| a.y.total_cmp(&b.y));
        Self(neighbours)
    }

    /// How much each neighbour near a candidate's height says for it, from 0 to 1.
    fn shares(&self, own: Candidate, budget: &Budget) -> Result<impl Iterator<Item = f32>> {
        let side = own.mean_side();
        let (log_size, reach) = (side.log2(), HEIGHT_REACH * side);
        let below = &self.0[self.0.partition_point(|each| each.y < own.y - reach)..];
        let row = &below[..below.partition_point(|each| each.y < own.y + reach)];
        budget.spend(NEIGHBOUR * row.len())?;
        let nearness = |gap: f32, reach: f32| (1.0 - (gap / reach).powi(2)).max(0.0);
        Ok(row.iter().map(move |each| {
            // Another box on the same object is no company.
            let is_beside = (each.label == own.label) & ((each.x - own.x).abs() > side);
            let alike = nearness(each.log_size - log_size, SIZE_REACH);
            f32::from(u8::from(is_beside)) * each.clarity * alike * nearness(each.y - own.y, reach)
        }))
    }
}

/// Raises each score by up to its `most` logits, for the neighbour of its label that says most for it.
pub fn vouch(
    candidates: &mut [Candidate],
    most: impl Fn(&Candidate) -> f32,
    budget: &Budget,
) -> Result<()> {
    let company = Company::among(candidates, CLEAR_AT_THE_END);
    for candidate in candidates {
        candidate.score +=
            most(candidate) * company.shares(*candidate, budget)?.fold(0.0, f32::max);
    }
    Ok(())
}

/// The candidates that score their `margin` above the floor, less the share that a neighbour waives.
pub fn vouched_for(
    candidates: &[Candidate],
    floor: f32,
    margin: impl Fn(&Candidate) -> f32,
    budget: &Budget,
) -> Result<Vec<Candidate>> {
    let company = Company::among(candidates, CLEAR_OF_THE_FLOOR.map(|above| floor + above));
    let mut kept = Vec::with_capacity(candidates.len());
    for candidate in candidates {
        let margin = margin(candidate);
        let lacking = floor + margin - candidate.score;
        if lacking <= 0.0
            || company.shares(*candidate, budget)?.any(|share| share * margin >= lacking)
        {
            kept.push(*candidate);
        }
    }
    Ok(kept)
}
