//! Merging candidates that show the same object, in time linear in their number.

use std::ops::Range;

use super::budget::{Budget, COMPARISON};
use crate::{Result, ensure};

/// A possible object: its box before its roll, its pose in degrees and its evidence in logits.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub roll: f32,
    pub yaw: f32,
    pub score: f32,
    pub label: u32,
}

/// The same angle in (−180, 180].
pub fn wrapped(degrees: f32) -> f32 {
    let within_a_turn = if degrees.abs() > 360.0 { degrees % 360.0 } else { degrees };
    let turns = i8::from(within_a_turn > 180.0) - i8::from(within_a_turn <= -180.0);
    within_a_turn - 360.0 * f32::from(turns)
}

impl Candidate {
    pub fn size(&self) -> f32 {
        self.width.min(self.height)
    }

    /// Left, top, right and bottom, enlarged by `scale` and clipped to an image of `size`.
    pub fn corners(&self, scale: f32, size: (f32, f32)) -> [f32; 4] {
        let edge = |centre: f32, side: f32, limit: f32| {
            ((centre + side / 2.0) * scale).min(limit).max(0.0)
        };
        [
            edge(self.x, -self.width, size.0),
            edge(self.y, -self.height, size.1),
            edge(self.x, self.width, size.0),
            edge(self.y, self.height, size.1),
        ]
    }

    fn radius(&self) -> f32 {
        self.width.max(self.height) / 2.0
    }

    fn area(&self) -> f32 {
        self.width * self.height
    }

    /// The area shared with a box of about the same roll, measured along this box's sides.
    fn shared_area(&self, (sin, cos): (f32, f32), other: &Self) -> f32 {
        let (dx, dy) = (other.x - self.x, other.y - self.y);
        let shared =
            |apart: f32, a: f32, b: f32| ((a + b) / 2.0 - apart.abs()).min(a.min(b)).max(0.0);
        shared(dx * cos + dy * sin, self.width, other.width)
            * shared(dy * cos - dx * sin, self.height, other.height)
    }
}

/// When a candidate gives way to a stronger one of its label.
#[derive(Clone, Copy)]
pub struct Merging {
    /// It joins the stronger one if their intersection over union is above this…
    pub overlap: f32,
    /// …and their rolls differ by no more than this.
    pub roll_gap: f32,
    /// Otherwise it is dropped if more than this share of the smaller box is inside the other.
    pub inside: f32,
    /// A group scores `softness · ln Σ exp(score / softness)`, and averages by those terms.
    pub softness: f32,
    /// Groups that score less are dropped.
    pub floor: f32,
}

struct Group {
    leader: Candidate,
    direction: (f32, f32),
    weight: f32,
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
            score: leader.score + softness * self.weight.ln(),
            label: leader.label,
        }
    }
}

/// A cell's groups lie together in blocks, since in a large image each link is a cache miss.
const BLOCK: usize = 8;

/// Square cells over the candidates, each with a list of the groups that reach into it.
struct Grid {
    origin: [f32; 2],
    side: f32,
    cells: [usize; 2],
    /// Where each cell's latest group is in `blocks`, or 0.
    heads: Vec<u32>,
    /// Blocks of [`BLOCK`] numbers: the place of the cell's group before them, and then groups.
    blocks: Vec<u32>,
}

impl Grid {
    fn new(candidates: &[Candidate]) -> Self {
        let (mut low, mut high, mut smallest) = ([f32::MAX; 2], [f32::MIN; 2], f32::MAX);
        for candidate in candidates {
            low = [low[0].min(candidate.x), low[1].min(candidate.y)];
            high = [high[0].max(candidate.x), high[1].max(candidate.y)];
            smallest = smallest.min(candidate.size());
        }
        let (extent, count) = ([high[0] - low[0], high[1] - low[1]], candidates.len() as f32);
        // About one cell a candidate at most, and none much smaller than an object.
        let side = (extent[0] * extent[1] / count).sqrt().max((extent[0] + extent[1]) / count);
        let side = side.max(smallest).max(1.0);
        let cells = extent.map(|extent| (extent / side) as usize + 1);
        Self { origin: low, side, cells, heads: vec![0; cells[0] * cells[1]], blocks: Vec::new() }
    }

    /// The cells within `radius` of a candidate's centre, across and down.
    fn around(&self, candidate: &Candidate, radius: f32) -> [Range<usize>; 2] {
        [(0, candidate.x), (1, candidate.y)].map(|(axis, centre)| {
            let cell = |at: f32| {
                (((at - self.origin[axis]) / self.side) as usize).min(self.cells[axis] - 1)
            };
            cell(centre - radius)..cell(centre + radius) + 1
        })
    }

    /// Returns the number of cells that the group reaches into.
    fn insert(&mut self, leader: &Candidate, group: usize) -> usize {
        let [columns, rows] = self.around(leader, leader.radius());
        for row in rows.clone() {
            for head in &mut self.heads[row * self.cells[0]..][columns.clone()] {
                if *head == 0 || *head as usize % BLOCK == BLOCK - 1 {
                    let start = self.blocks.len() as u32;
                    self.blocks.extend([*head; BLOCK]);
                    *head = start;
                }
                *head += 1;
                self.blocks[*head as usize] = group as u32;
            }
        }
        columns.len() * rows.len()
    }

    /// Returns the number of cells and groups that it went through.
    fn for_each_near(
        &self,
        candidate: &Candidate,
        radius: f32,
        mut visit: impl FnMut(usize),
    ) -> usize {
        let [columns, rows] = self.around(candidate, radius);
        let mut steps = columns.len() * rows.len();
        for row in rows {
            for &(mut link) in &self.heads[row * self.cells[0]..][columns.clone()] {
                while link != 0 {
                    let block = &self.blocks[link as usize / BLOCK * BLOCK..=link as usize];
                    block[1..].iter().for_each(|&group| visit(group as usize));
                    (link, steps) = (block[0], steps + block.len() - 1);
                }
            }
        }
        steps
    }
}

fn sort_best_first(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
}

impl Merging {
    pub fn check(&self) -> Result<()> {
        ensure!((0.05..=0.9).contains(&self.overlap), "merging's overlap is from 0.05 to 0.9");
        ensure!(self.roll_gap >= 10.0 && self.inside >= 0.05, "merging's limits are too small");
        ensure!((0.01..=100.0).contains(&self.softness), "merging's softness is from 0.01 to 100");
        Ok(())
    }

    /// The groups, best first. Each candidate goes to the strongest leader that claims it.
    pub fn apply(&self, mut candidates: Vec<Candidate>, budget: &Budget) -> Result<Vec<Candidate>> {
        if candidates.is_empty() {
            return Ok(candidates);
        }
        sort_best_first(&mut candidates);
        let mut grid = Grid::new(&candidates);
        let mut groups: Vec<Group> = Vec::new();
        for candidate in &candidates {
            let (mut joins, mut hidden) = (usize::MAX, false);
            // Where nothing is hidden, only the leaders over a candidate's centre can claim it.
            let radius = if self.inside < 1.0 { candidate.radius() } else { 0.0 };
            let mut steps = grid.for_each_near(candidate, radius, |index| {
                let Group { leader, direction, .. } = &groups[index];
                let apart = (leader.x - candidate.x).abs().max((leader.y - candidate.y).abs());
                // No branches, since which way they would go is a toss-up.
                let is_near =
                    (apart <= leader.radius() + radius) & (leader.label == candidate.label);
                let shared = leader.shared_area(*direction, candidate);
                let claims = is_near
                    & (shared > self.overlap * (leader.area() + candidate.area() - shared))
                    & (wrapped(candidate.roll - leader.roll).abs() <= self.roll_gap);
                joins = joins.min(std::hint::select_unpredictable(claims, index, usize::MAX));
                hidden |= is_near
                    & (self.inside < 1.0)
                    & (shared > self.inside * leader.area().min(candidate.area()));
            });
            if let Some(group) = groups.get_mut(joins) {
                group.add(candidate, self.softness);
            } else if !hidden {
                // A link takes memory too.
                steps += 16 * grid.insert(candidate, groups.len());
                let direction = candidate.roll.to_radians().sin_cos();
                groups.push(Group { leader: *candidate, direction, weight: 1.0, pull: [0.0; 6] });
            }
            budget.spend(steps * COMPARISON)?;
        }
        let mut merged: Vec<_> = groups.iter().map(|group| group.merged(self.softness)).collect();
        merged.retain(|candidate| candidate.score >= self.floor);
        sort_best_first(&mut merged);
        Ok(merged)
    }
}
