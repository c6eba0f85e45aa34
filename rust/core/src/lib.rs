//! Boosted cascades of look-up tables. `docs/architecture.md` maps the modules.

pub mod adaboost;
pub mod chroma;
pub mod engine;
pub mod error;
pub mod grey;
pub mod haar;
pub mod histogram;
pub mod image;
pub mod integral;
mod lanes;
pub mod memory;
pub mod opencv;
pub mod paint;
pub mod simd;
pub mod threads;
pub mod training;
pub mod ycbcr;

pub use error::{Error, Result};
