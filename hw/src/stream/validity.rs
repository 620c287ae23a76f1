//! Following words through a pipeline of fixed latency.

use std::marker::PhantomData;

use ferrogate_hdl::prelude::*;

/// Delays a valid flag by `CYCLES` enabled cycles, at most 64. Unlike a `Delay`, it is emptied by
/// a reset, so no word of a stopped job comes out during the next.
///
/// ```compile_fail,E0277
/// struct TooLong(ferrogate_hw::stream::Validity<77>);
/// ```
#[derive(LogicBlock, Default)]
pub struct Validity<const CYCLES: usize, Length: FitsAWord = Cycles<CYCLES>> {
    /// Clock, enable and reset.
    pub clock: Signal<In, Clock>,
    /// A word enters the pipeline.
    pub entering: Signal<In, bool>,
    /// A word leaves it.
    pub leaving: Signal<Out, bool>,
    flags: StateReg<U<CYCLES>>,
    _length: PhantomData<Length>,
}

impl<const CYCLES: usize, Length: FitsAWord> Logic for Validity<CYCLES, Length> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, flags);
        self.flags.d.next = self.flags.q.val() >> 1;
        // Shifting the complement brings a one in at the top.
        if self.entering.val() {
            self.flags.d.next = !(!self.flags.q.val() >> 1);
        }
        self.leaving.next = self.flags.q.val().get_bit(0);
    }
}

/// A length as a type, so that rustc refuses a wrong one on the line that names it.
#[derive(Default)]
pub struct Cycles<const CYCLES: usize>;

/// The lengths that a [`Validity`] can have.
#[diagnostic::on_unimplemented(
    message = "a `Validity` lasts 1 to 64 cycles, not `{Self}`",
    note = "for a longer pipeline, feed one's `leaving` to another's `entering`"
)]
pub trait FitsAWord {}

macro_rules! fit {
    ($($cycles:literal)+) => { $(#[diagnostic::do_not_recommend] impl FitsAWord for Cycles<$cycles> {})+ };
}

fit!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
fit!(33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64);
