//! Non-maximum suppression with box voting, in time linear in the number of candidates.

use fearless_simd::{dispatch, prelude::*};

use super::budget::Budget;
use super::candidate::{Candidate, best_first, wrapped};
use super::leaders::Leaders;
use super::merging::Merging;
use crate::{Result, simd};

/// The leaders of so many candidates stay in the second-level cache.
const MOST_CACHED: usize = 1 << 14;

struct Group {
    leader: Candidate,
    weight: f32,
    /// In logits, for lying in or around a stronger group.
    penalty: f32,
    /// Weighted sums of the members' differences from the leader, in `Candidate`'s order.
    pull: [f32; 6],
}

impl Group {
    fn add(&mut self, member: &Candidate, softness: f32) {
        let leader = &self.leader;
        let weight = ((member.score - leader.score) / softness).exp();
        let differences = [
            member.x - leader.x,
            member.y - leader.y,
            member.width - leader.width,
            member.height - leader.height,
            wrapped(member.roll - leader.roll),
            member.yaw - leader.yaw,
        ];
        self.weight += weight;
        for (pull, difference) in self.pull.iter_mut().zip(differences) {
            *pull += weight * difference;
        }
    }

    fn merged(&self, softness: f32) -> Candidate {
        let (leader, pull) = (self.leader, self.pull.map(|pull| pull / self.weight));
        Candidate {
            x: leader.x + pull[0],
            y: leader.y + pull[1],
            width: leader.width + pull[2],
            height: leader.height + pull[3],
            roll: wrapped(leader.roll + pull[4]),
            yaw: leader.yaw + pull[5],
            score: leader.score + softness * self.weight.ln() - self.penalty,
            ..leader
        }
    }
}

impl Merging {
    /// The groups, best first. Each candidate goes to the strongest leader that claims it.
    pub fn apply(&self, candidates: &[Candidate], budget: &Budget) -> Result<Vec<Candidate>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let candidates = best_first(candidates);
        let groups = dispatch!(simd::level(), simd => self.groups(simd, &candidates, budget))?;
        let mut merged: Vec<_> = groups.iter().map(|group| group.merged(self.softness)).collect();
        merged.retain(|candidate| candidate.score >= self.floor);
        Ok(best_first(&merged))
    }

    #[inline(always)]
    fn groups<S: Simd>(
        &self,
        simd: S,
        sorted: &[Candidate],
        budget: &Budget,
    ) -> Result<Vec<Group>> {
        let mut leaders = Leaders::among(sorted);
        let mut groups: Vec<Group> = Vec::with_capacity(sorted.len());
        // The budget is shared between threads, so it is slow to ask after each candidate.
        for some in sorted.chunks(16) {
            if sorted.len() > MOST_CACHED {
                leaders.fetch_near(some);
            }
            let mut cost = 0;
            for candidate in some {
                let verdict = leaders.verdict(simd, candidate, self);
                cost += verdict.cost;
                if let Some(group) = groups.get_mut(verdict.joins) {
                    group.add(candidate, self.softness);
                } else if verdict.nested.min(1.0) <= self.inside {
                    cost += leaders.insert(candidate, groups.len());
                    let penalty = self.crowding * verdict.nested * verdict.nested;
                    groups.push(Group { leader: *candidate, weight: 1.0, penalty, pull: [0.0; 6] });
                }
            }
            budget.spend(cost)?;
        }
        Ok(groups)
    }
}
