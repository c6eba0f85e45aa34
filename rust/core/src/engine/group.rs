//! Candidates that vote as one: their odds add up, and their boxes are averaged by those odds.

use super::candidate::{Candidate, wrapped};

pub struct Group {
    /// The first member, with the best member's score.
    first: Candidate,
    /// Of all members, where the best one weighs 1.
    weight: f32,
    /// Weighted sums of the members' differences from the first, in `Candidate`'s order.
    pull: [f32; 6],
}

impl Group {
    pub fn of(first: Candidate) -> Self {
        Self { first, weight: 1.0, pull: [0.0; 6] }
    }

    /// A member's weight is `exp(score / softness)`.
    #[inline]
    pub fn add(&mut self, member: &Candidate, softness: f32) {
        let first = &mut self.first;
        let lesser = (-(member.score - first.score).abs() / softness).exp();
        let is_best = usize::from(member.score > first.score);
        let (kept, weight) = ([1.0, lesser][is_best], [lesser, 1.0][is_best]);
        let differences = [
            member.x - first.x,
            member.y - first.y,
            member.width - first.width,
            member.height - first.height,
            wrapped(member.roll - first.roll),
            member.yaw - first.yaw,
        ];
        first.score = first.score.max(member.score);
        self.weight = self.weight * kept + weight;
        for (pull, difference) in self.pull.iter_mut().zip(differences) {
            *pull = *pull * kept + weight * difference;
        }
    }

    #[inline]
    pub fn merged(&self, softness: f32) -> Candidate {
        let (first, pull) = (self.first, self.pull.map(|pull| pull / self.weight));
        Candidate {
            x: first.x + pull[0],
            y: first.y + pull[1],
            width: first.width + pull[2],
            height: first.height + pull[3],
            roll: wrapped(first.roll + pull[4]),
            yaw: first.yaw + pull[5],
            score: first.score + softness * self.weight.ln(),
            ..first
        }
    }
}

/// One candidate for all those that share a key. The keys are under `count`.
pub fn pooled(keyed: impl Iterator<Item = (usize, Candidate)>, count: usize) -> Vec<Candidate> {
    let (mut numbers, mut groups) = (vec![u32::MAX; count], Vec::<Group>::new());
    for (key, candidate) in keyed {
        if let Some(group) = groups.get_mut(numbers[key] as usize) {
            group.add(&candidate, 1.0);
        } else {
            numbers[key] = groups.len() as u32;
            groups.push(Group::of(candidate));
        }
    }
    groups.iter().map(|group| group.merged(1.0)).collect()
}
