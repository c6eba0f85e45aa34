//! A cascade as its file gives it. The reader has checked every index and rectangle.

use std::ops::Range;

/// The most pixels whose sum always fits in 16 bits.
pub const SHORT_AREA: i32 = 257;

pub struct Cascade {
    pub width: usize,
    pub height: usize,
    pub is_lbp: bool,
    pub(super) stages: Vec<Stage>,
    /// Each tree's nodes, root first. A child comes after its parent.
    pub(super) trees: Vec<Range<usize>>,
    pub(super) nodes: Vec<Node>,
}

pub(super) struct Stage {
    pub trees: Range<usize>,
    pub threshold: f32,
}

pub(super) struct Node {
    pub test: Test,
    pub left: Child,
    pub right: Child,
}

#[derive(Clone, Copy)]
pub(super) enum Child {
    Leaf(f32),
    /// An index among the tree's nodes.
    Node(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    /// Goes left below the threshold. Unused rectangles are empty.
    Haar { rects: [(Rect, f32); 3], threshold: f32 },
    /// Goes left if the code of the 3x3 grid that starts with `cell` is in the subset.
    Lbp { cell: Rect, subset: [u32; 8] },
}

/// The outer cells of an LBP grid as (column, row), from the code's highest bit to its lowest.
pub(super) const LBP_RING: [(usize, usize); 8] =
    [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];

/// A tilted rectangle hangs from `(x, y)`: its width runs down to the right, its height to the left.
#[derive(Clone, Copy, Default)]
pub(super) struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
    pub tilted: bool,
}

/// An entry of the upright or the tilted integral image, from a window's origin.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Corner {
    pub x: u16,
    pub y: u16,
    pub tilted: bool,
}

impl Rect {
    pub fn area(self) -> i32 {
        (self.width * self.height) << u8::from(self.tilted)
    }

    /// The point that lies `across` along the width and `down` along the height.
    pub fn point(self, across: i32, down: i32) -> (i32, i32) {
        if self.tilted {
            (self.x + across - down, self.y + across + down)
        } else {
            (self.x + across, self.y + down)
        }
    }

    pub fn corner(self, across: i32, down: i32) -> Corner {
        let (x, y) = self.point(across, down);
        Corner { x: x as u16, y: y as u16, tilted: self.tilted }
    }

    /// The pixel sum is the first two corners less the last two.
    #[inline]
    pub fn corners(self) -> [Corner; 4] {
        let Self { width, height, .. } = self;
        [
            self.corner(0, 0),
            self.corner(width, height),
            self.corner(width, 0),
            self.corner(0, height),
        ]
    }

    /// The rectangle cut into parts of at most [`SHORT_AREA`] pixels.
    pub fn pieces(self) -> impl Iterator<Item = Rect> {
        let most = SHORT_AREA >> u8::from(self.tilted);
        let wide = self.width.clamp(1, most);
        let tall = most / wide;
        (0..self.width).step_by(wide as usize).flat_map(move |across| {
            (0..self.height).step_by(tall as usize).map(move |down| {
                let (x, y) = self.point(across, down);
                let (width, height) = (wide.min(self.width - across), tall.min(self.height - down));
                Rect { x, y, width, height, ..self }
            })
        })
    }
}

impl Cascade {
    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    pub fn has_tilted(&self) -> bool {
        self.nodes.iter().any(|node| match node.test {
            Test::Haar { rects, .. } => rects.iter().any(|(rect, _)| rect.tilted),
            Test::Lbp { .. } => false,
        })
    }

    /// The part of the window whose contrast normalises Haar features.
    pub(super) fn inner(&self) -> Rect {
        let (width, height) = (self.width as i32 - 2, self.height as i32 - 2);
        Rect { x: 1, y: 1, width, height, tilted: false }
    }
}
