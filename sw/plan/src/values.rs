//! The arrays that go into a run and come out of it.

use std::collections::BTreeMap;
use std::fmt;

use ferrogate_runtime::Element;
pub use ferrogate_spec::dtype::{Dtype, Typed};

/// What is known of an array before the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Data {
    /// The type of its elements.
    pub dtype: Dtype,
    /// Their number.
    pub len: usize,
}

impl Data {
    /// `len` elements of `T`.
    pub fn of<T: Typed>(len: usize) -> Self {
        Self { dtype: T::DTYPE, len }
    }

    /// Its size in 32-bit words.
    pub fn words(self) -> usize {
        self.len.saturating_mul(self.dtype.bytes()).div_ceil(size_of::<u32>())
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} × {}", self.len, self.dtype.name())
    }
}

/// Arrays by the paths of their nodes, such as `rows[2]/samples`.
#[derive(Clone, Debug, Default)]
pub struct Values(pub(crate) BTreeMap<String, (Dtype, Vec<u32>)>);

impl Values {
    /// Adds an array.
    #[must_use]
    pub fn with<T: Typed + Element>(mut self, name: impl Into<String>, elements: Vec<T>) -> Self {
        self.0.insert(name.into(), (T::DTYPE, bytemuck::cast_vec(elements)));
        self
    }

    /// The array of that name, if it holds `T`s.
    pub fn get<T: Typed + Element>(&self, name: &str) -> Option<&[T]> {
        let (dtype, words) = self.0.get(name)?;
        (*dtype == T::DTYPE).then(|| bytemuck::cast_slice(words))
    }

    /// The words of the array of that name, if it is such `data`.
    pub(crate) fn words(&self, name: &str, data: Data) -> Option<&[u32]> {
        let (dtype, words) = self.0.get(name)?;
        ((*dtype, words.len()) == (data.dtype, data.words())).then_some(words)
    }
}
