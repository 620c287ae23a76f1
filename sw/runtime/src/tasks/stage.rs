//! An application's own code as a task.

use std::sync::mpsc::sync_channel;

use crate::routine::typed;
use crate::task::{Claim, Order, Work};
use crate::{Array, Element, Task};

/// Makes tasks of code that only a CPU can run. Virtual time counts no other code.
#[derive(Debug)]
pub enum Stage {}

impl Stage {
    /// Runs `body`, which does about `flops` floating-point operations.
    #[expect(clippy::new_ret_no_self, reason = "like the kernels, it stands for a kind of task")]
    pub fn new<T: Send + 'static>(
        name: &'static str,
        flops: usize,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        Self::reading(name, flops, None::<Array<u32>>, |_| body())
    }

    /// Runs `body` on the contents of `arrays`, once they have all been made.
    pub fn reading<E: Element, T: Send + 'static>(
        name: &'static str,
        flops: usize,
        arrays: impl IntoIterator<Item: Into<Array<E>>>,
        body: impl FnOnce(&[&[E]]) -> T + Send + 'static,
    ) -> Task<T> {
        let inputs = arrays.into_iter().map(|array| array.into().store).collect();
        let mut pending = Order::pending(Work::Stage { name, flops }, inputs, 0);
        let (sender, result) = sync_channel(1);
        // The application may have dropped its handle.
        pending.body = Some(Box::new(move |inputs| drop(sender.send(body(&typed(inputs))))));
        Task { pending, claim: Claim::Sent(result) }
    }
}
