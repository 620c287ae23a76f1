//! Applications on the ferrogate runtime.

pub mod numbers;
mod radar;

use std::path::Path;

use ferrogate_runtime::{Context, Error};
pub use numbers::InputError;
pub use radar::Radar;
use serde_json::{Map, Value};

/// The built-in applications.
pub const BUILT_IN: &[&dyn App] = &[&Radar];

/// An application that `ferrogate run` can start.
pub trait App: Sync {
    /// Its name on the command line.
    fn name(&self) -> &'static str;

    /// Reads its files from the folder `input`, once for all instances. With no folder, each
    /// instance makes a scene whose answer is known.
    fn load(&self, input: Option<&Path>, warn: &mut dyn FnMut(String)) -> Result<Body, InputError>;
}

/// Runs one instance, given a seed for its scene.
pub type Body = Box<dyn Fn(&Context, u64) -> Result<Answer, Error> + Sync>;

/// What one instance found.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// For scripts.
    pub values: Map<String, Value>,
    /// For people, on one line.
    pub summary: String,
    /// Whether it is right, where that is known.
    pub passed: Option<bool>,
}
