//! What the board's eight LEDs show.

use ferrogate_hdl::prelude::*;

/// LD0 blinks while the clock runs, LD1 to LD6 show the units at work (the seventh unit shares
/// LD1, and so on), and LD7 shows a fault.
#[derive(LogicBlock, Default)]
pub struct Leds {
    pub clock: Signal<In, Clock>,
    pub busy: Signal<In, U<16>>,
    pub fault: Signal<In, bool>,
    pub leds: Signal<Out, U<8>>,
    cycles: Reg<U<26>>,
    /// A job is too short to see, so activity is gathered over 2²² cycles and shown for as long.
    gathered: Reg<U<6>>,
    shown: Reg<U<6>>,
    fault_shown: Reg<bool>,
    active: Signal<Local, U<6>>,
}

impl Logic for Leds {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, cycles, gathered, shown, fault_shown);
        self.cycles.d.next = self.cycles.q.val() + 1;
        self.fault_shown.d.next = self.fault.val();
        self.active.next =
            bits::<6>(self.busy.val() | self.busy.val() >> 6 | self.busy.val() >> 12);
        self.gathered.d.next = self.gathered.q.val() | self.active.val();
        if bits::<22>(self.cycles.q.val()) == 0 {
            self.shown.d.next = self.gathered.q.val();
            self.gathered.d.next = self.active.val();
        }
        self.leds.next = bits::<8>(self.cycles.q.val().get_bit(25))
            | bits::<8>(self.shown.q.val()) << 1
            | bits::<8>(self.fault_shown.q.val()) << 7;
    }
}
