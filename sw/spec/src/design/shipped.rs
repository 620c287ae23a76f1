//! The design files of `bitstreams/`, built into the program.

use super::Design;
use crate::kernels::BUILT_IN;

// `designs` is a link to `bitstreams/`, which `cargo package` follows.
macro_rules! embed {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../designs/", $name, ".toml")))),+]
    };
}

/// The name and text of each shipped design. The first is the default.
pub const SHIPPED: &[(&str, &str)] =
    embed!("zedboard", "tutorial", "matmul-i32", "matmul-f32", "matmul-naive", "vision");

impl Design {
    /// The shipped design of that name.
    pub fn shipped(name: &str) -> Option<Self> {
        let (_, text) = SHIPPED.iter().find(|(shipped, _)| *shipped == name)?;
        Some(Self::parse(name, text, BUILT_IN).expect("shipped designs are valid"))
    }

    /// Every shipped design.
    pub fn all_shipped() -> impl Iterator<Item = Self> {
        SHIPPED.iter().filter_map(|(name, _)| Self::shipped(name))
    }
}
