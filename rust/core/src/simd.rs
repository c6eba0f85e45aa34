//! The choice of instruction set. Kernels are written once, over `fearless_simd`'s vectors.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::Level;

use crate::{Error, Result};

static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// The instruction sets that this processor has, best first.
fn levels() -> &'static [(&'static str, Level)] {
    static LEVELS: OnceLock<Vec<(&'static str, Level)>> = OnceLock::new();
    LEVELS.get_or_init(|| {
        let best = Level::new();
        [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", best.as_avx512().map(Level::Avx512)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", best.as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse4", best.as_sse4_2().map(Level::Sse4_2)),
            #[cfg(target_arch = "aarch64")]
            ("neon", best.as_neon().map(Level::Neon)),
            ("scalar", Some(Level::fallback())),
        ]
        .into_iter()
        .filter_map(|(name, level)| Some((name, level?)))
        .collect()
    })
}

/// The names that [`choose`] accepts on this processor, best first.
pub fn available() -> Vec<&'static str> {
    levels().iter().map(|&(name, _)| name).collect()
}

/// Sets the instruction set for the whole process. Results never depend on it.
pub fn choose(name: &str) -> Result<()> {
    let names = available();
    let index = names.iter().position(|&known| known == name).ok_or_else(|| {
        let names = names.join(", ");
        Error(format!("this processor has no instruction set {name:?}; it has {names}"))
    })?;
    CHOSEN.store(index, Ordering::Relaxed);
    Ok(())
}

pub fn name() -> &'static str {
    levels()[CHOSEN.load(Ordering::Relaxed)].0
}

/// The level to pass to `fearless_simd::dispatch!`.
pub fn level() -> Level {
    levels()[CHOSEN.load(Ordering::Relaxed)].1
}
