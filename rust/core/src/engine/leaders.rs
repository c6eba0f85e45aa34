//! The leaders of merged groups, kept by place, so that a candidate meets only those near it.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::budget::{COMPARISON, LINK};
use super::candidate::{Candidate, wrapped};
use super::merging::Merging;

const LANES: usize = 16;
/// So many candidates leave about a block of leaders.
const CANDIDATES_A_CELL: f32 = 32.0;
const NONE: u32 = u32::MAX;

/// What the leaders make of a candidate.
pub struct Verdict {
    /// The earliest group that it may join, or a number past them all.
    pub joins: usize,
    /// The greatest share of the smaller box that it has in common with a leader.
    pub nested: f32,
    /// What the comparisons cost, in the budget's units.
    pub cost: usize,
}

/// A box as [`Block::compare`] reads it.
fn fields(candidate: &Candidate, (sin, cos): (f32, f32)) -> [f32; 8] {
    let Candidate { x, y, width, height, roll, label, .. } = *candidate;
    [x, y, width, height, wrapped(roll), label as f32, sin, cos]
}

/// Some of a cell's leaders, one in each lane. An empty lane has no candidate's label.
#[repr(align(64))]
struct Block {
    fields: [[f32; LANES]; 8],
    groups: [u32; LANES],
    count: usize,
    /// The cell's block before this one.
    earlier: u32,
}

impl Block {
    #[inline(always)]
    fn compare<S: Simd>(&self, simd: S, own: [f32; 8], rules: &Merging, verdict: &mut Verdict) {
        let [own_x, own_y, own_width, own_height, own_roll, own_label, ..] = own;
        let [x, y, width, height, roll, label, sin, cos] = &self.fields;
        let [x, y, width, height, roll, label, sin, cos] = [
            f32x16::from_slice(simd, x),
            f32x16::from_slice(simd, y),
            f32x16::from_slice(simd, width),
            f32x16::from_slice(simd, height),
            f32x16::from_slice(simd, roll),
            f32x16::from_slice(simd, label),
            f32x16::from_slice(simd, sin),
            f32x16::from_slice(simd, cos),
        ];
        let (dx, dy) = (x - own_x, y - own_y);
        let reach = width.max(height) * 0.5 + rules.reach(own_width.max(own_height));
        let near = dx.abs().max(dy.abs()).simd_le(reach) & label.simd_eq(own_label);
        // Measured along the leader's sides, as if the candidate had its roll.
        let shared = shared_length(dx * cos + dy * sin, width, own_width)
            * shared_length(dy * cos - dx * sin, height, own_height);
        let (area, own_area) = (width * height, own_width * own_height);
        let turn = (roll - own_roll).abs();
        let claims = near
            & shared.simd_gt((area + own_area - shared) * rules.overlap)
            & turn.min(-turn + 360.0).simd_le(rules.roll_gap);
        let first = self.groups.get(claims.to_bitmask().trailing_zeros() as usize);
        verdict.joins = verdict.joins.min(*first.unwrap_or(&NONE) as usize);
        if rules.minds_nesting() {
            let shares = near.select(shared / area.min(own_area), f32x16::splat(simd, 0.0));
            verdict.nested =
                <[f32; LANES]>::from(shares).into_iter().fold(verdict.nested, f32::max);
        }
    }
}

#[inline(always)]
fn shared_length<S: Simd>(apart: f32x16<S>, side: f32x16<S>, own_side: f32) -> f32x16<S> {
    ((side + own_side) * 0.5 - apart.abs()).min(side.min(own_side)).max(0.0)
}

/// Square cells over the candidates, each with the leaders that reach into it.
pub struct Leaders {
    origin: [f32; 2],
    cells_a_pixel: f32,
    cells: [usize; 2],
    /// Each cell's latest block.
    heads: Vec<u32>,
    blocks: Vec<Block>,
}

impl Leaders {
    /// No leaders yet, and room for any of `candidates`, of which there is at least one.
    pub fn among(candidates: &[Candidate]) -> Self {
        let (mut low, mut high, mut smallest) = ([f32::MAX; 2], [f32::MIN; 2], f32::MAX);
        for candidate in candidates {
            low = [low[0].min(candidate.x), low[1].min(candidate.y)];
            high = [high[0].max(candidate.x), high[1].max(candidate.y)];
            smallest = smallest.min(candidate.size());
        }
        let extent = [high[0] - low[0], high[1] - low[1]];
        let wanted = candidates.len() as f32 / CANDIDATES_A_CELL;
        // A cell much smaller than an object would only repeat its neighbours' leaders.
        let side = (extent[0] * extent[1] / wanted).sqrt().max((extent[0] + extent[1]) / wanted);
        let cells_a_pixel = side.max(smallest).max(1.0).recip();
        let cells = extent.map(|extent| (extent * cells_a_pixel) as usize + 1);
        let heads = vec![NONE; cells[0] * cells[1]];
        Self { origin: low, cells_a_pixel, cells, blocks: Vec::with_capacity(heads.len()), heads }
    }

    /// The cells within `radius` of a candidate's centre, across and down.
    #[inline(always)]
    fn around(&self, candidate: &Candidate, radius: f32) -> [Range<usize>; 2] {
        [(0, candidate.x), (1, candidate.y)].map(|(axis, centre)| {
            let cell = |at: f32| {
                let cell = ((at - self.origin[axis]) * self.cells_a_pixel) as u32;
                (cell as usize).min(self.cells[axis] - 1)
            };
            cell(centre - radius)..cell(centre + radius) + 1
        })
    }

    /// Returns what it cost, in the budget's units.
    pub fn insert(&mut self, leader: &Candidate, group: usize) -> usize {
        let fields = fields(leader, leader.roll.to_radians().sin_cos());
        let [columns, rows] = self.around(leader, leader.width.max(leader.height) / 2.0);
        for row in rows.clone() {
            for head in &mut self.heads[row * self.cells[0]..][columns.clone()] {
                if self.blocks.get(*head as usize).is_none_or(|block| block.count == LANES) {
                    let earlier = std::mem::replace(head, self.blocks.len() as u32);
                    let (fields, groups) = ([[-1.0; LANES]; 8], [NONE; LANES]);
                    self.blocks.push(Block { fields, groups, count: 0, earlier });
                }
                let block = &mut self.blocks[*head as usize];
                for (lanes, value) in block.fields.iter_mut().zip(fields) {
                    lanes[block.count] = value;
                }
                block.groups[block.count] = group as u32;
                block.count += 1;
            }
        }
        columns.len() * rows.len() * LINK
    }

    /// Loads the leaders at some candidates' centres. In a large image each is a cache miss, and
    /// here the misses overlap.
    pub fn fetch_near(&self, candidates: &[Candidate]) {
        for candidate in candidates {
            let [columns, rows] = self.around(candidate, 0.0);
            let mut link = self.heads[rows.start * self.cells[0] + columns.start];
            for _ in 0..2 {
                let Some(block) = self.blocks.get(link as usize) else { break };
                std::hint::black_box((block.fields.map(|lanes| lanes[0]), block.groups[0]));
                link = block.earlier;
            }
        }
    }

    #[inline(always)]
    pub fn verdict<S: Simd>(&self, simd: S, candidate: &Candidate, rules: &Merging) -> Verdict {
        let own = fields(candidate, (0.0, 1.0));
        let [columns, rows] =
            self.around(candidate, rules.reach(candidate.width.max(candidate.height)));
        let mut verdict =
            Verdict { joins: usize::MAX, nested: 0.0, cost: columns.len() * rows.len() };
        for row in rows {
            for &(mut link) in &self.heads[row * self.cells[0]..][columns.clone()] {
                while let Some(block) = self.blocks.get(link as usize) {
                    block.compare(simd, own, rules, &mut verdict);
                    (link, verdict.cost) = (block.earlier, verdict.cost + COMPARISON);
                }
            }
        }
        verdict
    }
}
