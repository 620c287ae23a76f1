//! Follows the steps of a task through their rows and frames.

use ferrogate_hw::prelude::*;

/// A number of elements, up to the 8 of a beat.
pub type Count = U<4>;

bundle! {
    /// Where a step lies. The graph's `Input` says what the fields of its names mean.
    pub struct Step {
        pub column: U<32>,
        pub row: U<32>,
        pub count: Count,
        pub inside: bool,
        pub opens_row: bool,
        pub closes_row: bool,
        pub in_first_row: bool,
        pub opens_task: bool,
        pub closes_task: bool,
    }
}

/// Gives the steps of one task after another, from a register.
///
/// A step holds `lanes` elements, or what is left of its row. For a window that looks ahead, steps
/// with no elements follow each row, and rows of them follow each frame.
#[derive(LogicBlock, Default)]
pub struct Raster {
    /// A reset returns it to the start of a task.
    pub clock: Signal<In, Clock>,
    /// The last index along each of one to three axes, in elements.
    pub last: Vec<Signal<In, U<32>>>,
    /// `step` is valid, as it is from the second cycle after a reset.
    pub primed: Signal<Out, bool>,
    pub step: Signal<Out, Step>,
    /// Moves on to the next step.
    pub taken: Signal<In, bool>,
    axes: Vec<Axis>,
    current: StateReg<Step>,
    has_step: StateReg<bool>,
    lane_bits: Constant<U<2>>,
    lanes: Constant<Count>,
    has_rows: Constant<bool>,
    moving: Signal<Local, Clock>,
    closes: Signal<Local, bool>,
    last_lane: Signal<Local, Count>,
}

impl Raster {
    pub fn new(axes: usize, lanes: usize, lookahead: usize) -> Self {
        let paddings = [lookahead.div_ceil(lanes), lookahead, 0];
        Self {
            last: defaults(axes),
            axes: paddings[..axes]
                .iter()
                .map(|&it| Axis { padding: constant(it), ..Axis::default() })
                .collect(),
            lane_bits: constant(lanes.ilog2() as usize),
            lanes: constant(lanes),
            has_rows: Constant::new(axes > 1),
            ..Self::default()
        }
    }
}

impl Logic for Raster {
    #[hdl_gen]
    fn update(&mut self) {
        self.step.next = self.current.q.val();
        self.primed.next = self.has_step.q.val();
        self.moving.next = self.clock.val();
        self.moving.next.enable =
            self.clock.val().enable && (self.taken.val() || !self.primed.val());
        clock!(self, moving, current, has_step);
        self.has_step.d.next = true;

        // Each axis moves when all before it close.
        self.closes.next = true;
        for i in 0..self.axes.len() {
            self.axes[i].clock.next = self.moving.val();
            self.axes[i].moves.next = self.closes.val();
            self.axes[i].last.next = self.last[i].val();
            self.closes.next = self.closes.val() && self.axes[i].closes.val();
        }
        self.axes[0].last.next = self.last[0].val() >> self.lane_bits.val();
        self.current.d.next.closes_task = self.closes.val();
        self.current.d.next.opens_task = self.step.val().closes_task || !self.primed.val();

        self.current.d.next.column = self.axes[0].position.val();
        self.current.d.next.opens_row = self.step.val().closes_row || !self.primed.val();
        self.current.d.next.closes_row = self.axes[0].closes.val();
        self.last_lane.next = bits::<4>(self.last[0].val()) & (self.lanes.val() - 1);
        self.current.d.next.count = if self.axes[0].in_padding.val() {
            0.into()
        } else if self.axes[0].at_last.val() {
            self.last_lane.val() + 1
        } else {
            self.lanes.val()
        };

        self.current.d.next.row = 0.into();
        self.current.d.next.in_first_row = true;
        self.current.d.next.inside = true;
        if self.has_rows.val() {
            self.current.d.next.row = self.axes[1].position.val();
            self.current.d.next.in_first_row = self.axes[1].position.val() == 0;
            self.current.d.next.inside =
                !self.axes[0].in_padding.val() && !self.axes[1].in_padding.val();
        }
    }
}

/// Counts from 0 to `last`, goes on through its padding, and starts again.
#[derive(LogicBlock, Default)]
struct Axis {
    clock: Signal<In, Clock>,
    last: Signal<In, U<32>>,
    moves: Signal<In, bool>,
    position: Signal<Out, U<32>>,
    at_last: Signal<Out, bool>,
    in_padding: Signal<Out, bool>,
    /// The next move starts it again.
    closes: Signal<Out, bool>,
    count: StateReg<U<32>>,
    /// How far it is past `last`.
    overrun: StateReg<U<3>>,
    padding: Constant<U<3>>,
    counting: Signal<Local, Clock>,
}

impl Logic for Axis {
    #[hdl_gen]
    fn update(&mut self) {
        self.position.next = self.count.q.val();
        self.at_last.next = self.count.q.val() == self.last.val();
        self.in_padding.next = self.padding.val().any() && self.overrun.q.val().any();
        self.closes.next = if self.padding.val().any() {
            self.overrun.q.val() == self.padding.val()
        } else {
            self.at_last.val()
        };

        // Starting again through the flip-flops' reset pins takes no LUTs.
        self.counting.next = self.clock.val();
        self.counting.next.enable = self.clock.val().enable && self.moves.val();
        self.counting.next.reset =
            self.clock.val().reset || (self.counting.val().enable && self.closes.val());
        clock!(self, counting, count, overrun);
        self.count.d.next = self.count.q.val() + 1;
        self.overrun.d.next =
            self.overrun.q.val() + bits::<3>(self.at_last.val() || self.in_padding.val());
    }
}
