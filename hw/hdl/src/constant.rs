//! Design parameters as kernels see them.

use rust_hdl::core::prelude as stock;

use crate::prelude::*;

/// A value fixed when the block is built; kernels cannot name Rust constants. Unlike rust-hdl's
/// own, it has a `Default`, so that a constructor lists only its parameters.
pub struct Constant<T: Synth>(stock::Constant<T>);

/// An unsigned [`Constant`].
pub fn constant<const N: usize>(value: usize) -> Constant<U<N>> {
    Constant::new(value.into())
}

impl<T: Synth> Constant<T> {
    /// A constant of any type.
    pub fn new(value: T) -> Self {
        Self(stock::Constant::new(value))
    }

    /// Its value.
    pub fn val(&self) -> T {
        self.0.val()
    }
}

impl<T: Synth> Default for Constant<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Synth> Logic for Constant<T> {
    fn update(&mut self) {}
}

impl<T: Synth> Block for Constant<T> {
    fn connect_all(&mut self) {}

    fn update_all(&mut self) {}

    fn has_changed(&self) -> bool {
        false
    }

    fn accept(&self, name: &str, probe: &mut dyn probe::Probe) {
        self.0.accept(name, probe);
    }
}
