//! The clock, which carries its enable and reset with it.

crate::bundle! {
    /// What every storage element obeys. A block hands its own `Clock` down unchanged, or narrows
    /// it for a part: clearing `enable` stalls a whole pipeline, with no wiring in its stages.
    pub struct Clock {
        /// The design's one clock. Never gated or derived.
        pub tick: bool,
        /// Storage changes only on ticks where this is set.
        pub enable: bool,
        /// Zeroes every `StateReg` on the next tick, enabled or not.
        pub reset: bool,
    }
}

/// Hands a clock to sub-blocks: `clock!(self, clock, fifo, ram)`.
#[macro_export]
macro_rules! clock {
    ($self:ident, $clock:ident, $($block:ident),+ $(,)?) => {
        $($self.$block.clock.next = $self.$clock.val();)+
    };
}

/// Hands a clock to registers and makes each hold its value unless the kernel assigns another.
#[macro_export]
macro_rules! dff_setup {
    ($self:ident, $clock:ident, $($register:ident),+ $(,)?) => {
        $crate::clock!($self, $clock, $($register),+);
        $($self.$register.d.next = $self.$register.q.val();)+
    };
}
