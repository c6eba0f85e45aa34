//! What passes from stage to stage.

/// The label of a candidate from a view that all labels share.
pub const UNLABELLED: u32 = 1 << 16;

/// A possible object: its box before its roll, its pose in degrees and its evidence in logits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub roll: f32,
    pub yaw: f32,
    pub score: f32,
    pub label: u32,
    /// The number of the view that proposed it.
    pub view: u32,
}

/// The same angle in (−180, 180].
pub fn wrapped(degrees: f32) -> f32 {
    let within_a_turn = if degrees.abs() > 360.0 { degrees % 360.0 } else { degrees };
    let turns = i8::from(within_a_turn > 180.0) - i8::from(within_a_turn <= -180.0);
    within_a_turn - 360.0 * f32::from(turns)
}

/// How many halvings a size is under the usual one, if any.
pub fn halvings(size: f32, usual_size: f32) -> f32 {
    (usual_size / size).log2().max(0.0)
}

/// What thrift grows with. The smallest objects cost by far the most, so it grows ever faster.
pub fn smallness(size: f32, usual_size: f32) -> f32 {
    halvings(size, usual_size).powi(2)
}

impl Candidate {
    pub fn size(&self) -> f32 {
        self.width.min(self.height)
    }

    /// The side of a square with the box's area.
    pub fn mean_side(&self) -> f32 {
        (self.width * self.height).sqrt()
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
}

/// Sorts by falling score. Equal scores keep their order.
pub fn best_first(candidates: &[Candidate]) -> Vec<Candidate> {
    // Whole numbers sort several times as fast as the candidates themselves.
    let key = |(place, candidate): (u64, &Candidate)| {
        let bits = candidate.score.to_bits();
        let falling = if candidate.score.is_sign_negative() { bits } else { !bits << 1 >> 1 };
        u64::from(falling) << 32 | place
    };
    let mut keys: Vec<_> = (0..).zip(candidates).map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| candidates[key as u32 as usize]).collect()
}
