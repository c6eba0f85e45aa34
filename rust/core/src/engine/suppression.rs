//! Non-maximum suppression with box voting, in time linear in the number of candidates.

use fearless_simd::{dispatch, prelude::*};

use super::budget::Budget;
use super::candidate::{Candidate, best_first};
use super::group::Group;
use super::leaders::Leaders;
use super::merging::Merging;
use crate::{Result, simd};

/// The leaders of so many candidates stay in the second-level cache.
const MOST_CACHED: usize = 1 << 14;

impl Merging {
    /// The groups, best first. Each candidate goes to the strongest leader that claims it.
    pub fn apply(&self, candidates: &[Candidate], budget: &Budget) -> Result<Vec<Candidate>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let candidates = best_first(candidates);
        let groups = dispatch!(simd::level(), simd => self.groups(simd, &candidates, budget))?;
        let merged = groups.iter().map(|(group, penalty)| {
            let merged = group.merged(self.softness);
            Candidate { score: merged.score - penalty, ..merged }
        });
        let mut merged: Vec<_> = merged.collect();
        merged.retain(|candidate| candidate.score >= self.floor);
        Ok(best_first(&merged))
    }

    /// Each group, with the logits that it loses for lying in or around a stronger one.
    #[inline(always)]
    fn groups<S: Simd>(
        &self,
        simd: S,
        sorted: &[Candidate],
        budget: &Budget,
    ) -> Result<Vec<(Group, f32)>> {
        let mut leaders = Leaders::among(sorted);
        let mut groups: Vec<(Group, f32)> = Vec::with_capacity(sorted.len());
        // The budget is shared between threads, so it is slow to ask after each candidate.
        for some in sorted.chunks(16) {
            if sorted.len() > MOST_CACHED {
                leaders.fetch_near(some);
            }
            let mut cost = 0;
            for candidate in some {
                let verdict = leaders.verdict(simd, candidate, self);
                cost += verdict.cost;
                if let Some((group, _)) = groups.get_mut(verdict.joins) {
                    group.add(candidate, self.softness);
                } else if verdict.nested.min(1.0) <= self.inside {
                    cost += leaders.insert(candidate, groups.len());
                    let penalty = self.crowding * verdict.nested * verdict.nested;
                    groups.push((Group::of(*candidate), penalty));
                }
            }
            budget.spend(cost)?;
        }
        Ok(groups)
    }
}
