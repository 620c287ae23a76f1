//! The arithmetic on one pixel.

use ferrogate_hdl::prelude::*;
use ferrogate_spec::kernels::conv::FRACTION_BITS;

/// Red in the lowest byte, then green and blue.
pub type Colour = U<24>;
/// A coefficient, in 65,536ths.
pub type Weight = S<24>;
/// Holds 25 products exactly. It counts from the middle of its range, so its top bit is set unless
/// it is negative. In two's complement Yosys 0.69 would narrow the first sum and lose its sign.
type Sum = U<37>;

bundle! {
    /// A result so far, in 65,536ths.
    pub struct Sums { pub red: Sum, pub green: Sum, pub blue: Sum }
}

impl Sums {
    /// Sums start from one half, so that dropping their fractions rounds half up.
    pub fn half() -> Self {
        let half = Sum::wrapping(1 << (Sum::BITS - 1) | 1 << (FRACTION_BITS - 1));
        Self { red: half, green: half, blue: half }
    }
}

bundle! {
    struct Products { red: S<33>, green: S<33>, blue: S<33> }
}

/// Adds one weighted pixel to the sums, in three DSP slices. Taps form a chain, each a cycle behind
/// the one before, so that the slices' own adders do all the adding.
///
/// Latency: one cycle from `partial`, and from `colour` three more than its position in its row.
#[derive(LogicBlock, Default)]
pub struct Tap {
    pub clock: Signal<In, Clock>,
    pub colour: Signal<In, Colour>,
    pub weight: Signal<In, Weight>,
    pub partial: Signal<In, Sums>,
    pub total: Signal<Out, Sums>,
    waiting: Delay<Colour>,
    factor: Signal<Local, S<33>>,
    products: Reg<Products>,
    sums: Reg<Sums>,
}

impl Tap {
    pub fn new(position: usize) -> Self {
        Self { waiting: Delay::new(position + 1), ..Self::default() }
    }
}

impl Logic for Tap {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, waiting, products, sums);
        self.waiting.d.next = self.colour.val();

        // Multiply.
        self.factor.next = bits_signed::<33>(self.weight.val());
        self.products.d.next.red =
            self.factor.val() * signed_cast(bits::<33>(self.waiting.q.val().get_bits::<8>(0)));
        self.products.d.next.green =
            self.factor.val() * signed_cast(bits::<33>(self.waiting.q.val().get_bits::<8>(8)));
        self.products.d.next.blue =
            self.factor.val() * signed_cast(bits::<33>(self.waiting.q.val().get_bits::<8>(16)));

        // Add.
        self.sums.d.next.red =
            self.partial.val().red + unsigned_cast(bits_signed::<37>(self.products.q.val().red));
        self.sums.d.next.green = self.partial.val().green
            + unsigned_cast(bits_signed::<37>(self.products.q.val().green));
        self.sums.d.next.blue =
            self.partial.val().blue + unsigned_cast(bits_signed::<37>(self.products.q.val().blue));
        self.total.next = self.sums.q.val();
    }
}

/// Drops the fractions of finished sums, and holds each to 0–255. Latency: one cycle.
#[derive(LogicBlock, Default)]
pub struct Clamp {
    pub clock: Signal<In, Clock>,
    pub sums: Signal<In, Sums>,
    pub colour: Signal<Out, Colour>,
    totals: [Signal<Local, Sum>; 3],
    channels: [Reg<U<8>>; 3],
}

impl Logic for Clamp {
    #[hdl_gen]
    fn update(&mut self) {
        self.totals[0].next = self.sums.val().red;
        self.totals[1].next = self.sums.val().green;
        self.totals[2].next = self.sums.val().blue;
        for i in 0..self.channels.len() {
            self.channels[i].clock.next = self.clock.val();
            self.channels[i].d.next = self.totals[i].val().get_bits::<8>(16);
            if !self.totals[i].val().get_bit(36) {
                self.channels[i].d.next = 0.into();
            } else if self.totals[i].val().get_bits::<12>(24).any() {
                self.channels[i].d.next = 255.into();
            }
        }
        self.colour.next = bits::<24>(self.channels[0].q.val())
            | bits::<24>(self.channels[1].q.val()) << 8
            | bits::<24>(self.channels[2].q.val()) << 16;
    }
}
