//! The arrays that go into a run and come out of it.

use std::collections::BTreeMap;

use ferrogate_exercise::narrowing::Operand;
use ferrogate_files::npy::{Array, Tensor};
use ferrogate_runtime::Element;

use crate::Typed;

/// Arrays by the paths of their nodes, such as `rows[2]/samples`.
#[derive(Clone, Debug, Default)]
pub struct Values(pub BTreeMap<String, Operand>);

impl Values {
    /// Adds an array.
    #[must_use]
    pub fn with<T: Typed + Element>(mut self, name: impl Into<String>, elements: Vec<T>) -> Self {
        let tensor = Tensor::from(Array { shape: vec![elements.len()], elements });
        self.0.insert(name.into(), tensor.into());
        self
    }

    /// The elements of the array of that name, if they are `T`s.
    pub fn get<T: Typed + Element>(&self, name: &str) -> Option<&[T]> {
        let Operand { tensor, .. } = self.0.get(name).filter(|it| it.tensor.dtype == T::DTYPE)?;
        bytemuck::try_cast_slice(tensor.bytes()).ok()
    }
}
