//! The per-sample work of training. The loop around it is in Python.

pub mod augment;
pub mod descent;
pub mod fit;
pub mod patches;
pub mod search;
