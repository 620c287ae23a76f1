//! The butterflies' delay lines.

use ferrogate_hdl::prelude::*;

use super::sample::Sample;

/// Delays from this length up go in block RAM, shorter ones in shift-register LUTs.
const SHORTEST_IN_RAM: usize = 64;

/// A delay of any power of two, in whichever storage suits it: at most one of the lists is filled.
#[derive(LogicBlock, Default)]
pub struct SampleDelay {
    pub clock: Signal<In, Clock>,
    pub d: Signal<In, Sample>,
    pub q: Signal<Out, Sample>,
    short: Vec<Delay<Sample>>,
    long: Vec<RamDelay>,
    /// Both kinds of storage are slow to read. The reset keeps this from being merged into them.
    last: StateReg<Sample>,
}

impl SampleDelay {
    pub fn new(cycles: usize) -> Self {
        let mut delay = Self::default();
        if cycles >= SHORTEST_IN_RAM {
            delay.long.push(RamDelay { ring: Ram::new(cycles), ..RamDelay::default() });
        } else if cycles > 1 {
            delay.short.push(Delay::new(cycles - 1));
        }
        delay
    }
}

impl Logic for SampleDelay {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, last);
        self.last.d.next = self.d.val();
        for i in 0..self.short.len() {
            self.short[i].clock.next = self.clock.val();
            self.short[i].d.next = self.d.val();
            self.last.d.next = self.short[i].q.val();
        }
        for i in 0..self.long.len() {
            self.long[i].clock.next = self.clock.val();
            self.long[i].d.next = self.d.val();
            self.last.d.next = self.long[i].q.val();
        }
        self.q.next = self.last.q.val();
    }
}

/// Delays by one cycle less than the depth of its ring.
#[derive(LogicBlock, Default)]
struct RamDelay {
    clock: Signal<In, Clock>,
    d: Signal<In, Sample>,
    q: Signal<Out, Sample>,
    ring: Ram<Sample>,
    address: Reg<RamAddress>,
}

impl Logic for RamDelay {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ring, address);
        self.address.d.next = self.address.q.val() + 1;
        self.ring.write_enable.next = true;
        self.ring.write_address.next = self.address.q.val();
        self.ring.write_data.next = self.d.val();
        self.ring.read_enable.next = true;
        self.ring.read_address.next = self.address.q.val() + 2;
        self.q.next = self.ring.read_data.val();
    }
}
