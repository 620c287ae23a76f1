//! Two wrapping multiply-accumulates for the price of one multiplier.

use ferrogate_hdl::prelude::*;

use crate::dma::Beat;
use crate::matmul::column::Operands;

/// The low 32 bits of `x · y`, at one per clock.
///
/// Two DSPs and their adders cover all of it but an 8 × 8 corner, which LUTs supply.
#[derive(LogicBlock, Default)]
pub struct Multiplier {
    pub clock: Signal<In, Clock>,
    pub x: Signal<In, U<32>>,
    pub y: Signal<In, U<32>>,
    pub product: Signal<Out, U<32>>,
    x_top: Signal<Local, U<8>>,
    corner: Reg<U<8>>,
    cross: Reg<U<15>>,
    x_low: Reg<U<24>>,
    y_low: Reg<U<17>>,
    upper: Reg<U<15>>,
    lower: Reg<U<32>>,
    sum: Reg<U<32>>,
}

impl Multiplier {
    pub const LATENCY: usize = 3;
}

impl Logic for Multiplier {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, corner, cross, x_low, y_low, upper, lower, sum);
        self.x_top.next = self.x.val().get_bits::<8>(24);
        self.corner.d.next = self.x_top.val() * bits::<8>(self.y.val());
        self.cross.d.next = bits::<15>(self.x.val()) * self.y.val().get_bits::<15>(17);
        self.x_low.d.next = bits::<24>(self.x.val());
        self.y_low.d.next = bits::<17>(self.y.val());

        self.upper.d.next = self.cross.q.val() + (bits::<15>(self.corner.q.val()) << 7);
        self.lower.d.next = bits::<32>(self.x_low.q.val()) * bits::<32>(self.y_low.q.val());

        self.sum.d.next = self.lower.q.val() + (bits::<32>(self.upper.q.val()) << 17);
        self.product.next = self.sum.q.val();
    }
}

/// Winograd's term (a₀ + b₁)(a₁ + b₀), which is a₀b₀ + a₁b₁ + a₀a₁ + b₀b₁.
#[derive(LogicBlock, Default)]
pub struct Lane {
    pub clock: Signal<In, Clock>,
    pub opens: Signal<In, bool>,
    pub next_terms: Signal<In, Beat>,
    pub next_weights: Signal<In, Beat>,
    pub terms: Signal<Out, Beat>,
    pub product: Signal<Out, U<32>>,
    operands: Operands<Beat>,
    x: Reg<U<32>>,
    y: Reg<U<32>>,
    multiplier: Multiplier,
}

impl Lane {
    /// Cycles from `terms` to `product`.
    pub const LATENCY: usize = 1 + Multiplier::LATENCY;
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, operands, x, y, multiplier);
        self.operands.opens.next = self.opens.val();
        self.operands.next_term.next = self.next_terms.val();
        self.operands.next_weight.next = self.next_weights.val();
        self.terms.next = self.operands.term.val();

        self.x.d.next =
            self.terms.val().get_bits::<32>(0) + self.operands.weight.val().get_bits::<32>(32);
        self.y.d.next =
            self.terms.val().get_bits::<32>(32) + self.operands.weight.val().get_bits::<32>(0);

        self.multiplier.x.next = self.x.q.val();
        self.multiplier.y.next = self.y.q.val();
        self.product.next = self.multiplier.product.val();
    }
}
