use ferrogate::hw::float::{FloatAdd, FloatMultiply, FromBeat, Pairer};
use ferrogate::hw::prelude::*;

pub const POWER: Accelerator = Accelerator {
    kernel: &crate::KERNEL,
    build: |unit| Box::new(Power { shell: ShellPorts::new(unit), ..Power::default() }),
};

/// Squares and adds the parts of one sample per clock.
#[derive(LogicBlock, Default)]
struct Power {
    shell: ShellPorts,
    job: Job<crate::Args<Signal<Out, U<32>>>>,
    clock: Signal<Local, Clock>,
    advancing: Signal<Local, Clock>,
    source: Span,
    destination: Span,
    sample: FromBeat,
    re_squared: FloatMultiply,
    im_squared: FloatMultiply,
    sum: FloatAdd,
    valid: Validity<{ FloatMultiply::LATENCY + FloatAdd::LATENCY }>,
    results: Pairer,
}

datapath!(Power);

impl Logic for Power {
    #[hdl_gen]
    fn update(&mut self) {
        self.clock.next = self.shell.clock.val();
        clock!(self, clock, source, destination, results);
        for i in 0..self.job.words.len() {
            self.job.words[i].next = self.shell.arguments[i].val();
        }
        self.shell.refused.next = self.job.length.val() == 0 || (self.job.length.val() >> 29).any();

        // Load: a sample is two words, or one beat.
        self.source.address.next = self.job.source.val();
        self.source.words.next = self.job.length.val() << 1;
        Sender::<Region>::link(&mut self.shell.loads[0].regions, &mut self.source.regions);
        self.sample.beat.next = self.shell.loads[0].beats.data.val();
        self.valid.entering.next = self.shell.loads[0].beats.valid.val();

        // Compute: every stage moves on whenever there is room for a result.
        self.shell.loads[0].beats.ready.next = self.results.inlet.ready.val();
        self.advancing.next = self.clock.val();
        self.advancing.next.enable = self.clock.val().enable && self.results.inlet.ready.val();
        clock!(self, advancing, re_squared, im_squared, sum, valid);
        self.re_squared.a.next = self.sample.number.val().re;
        self.re_squared.b.next = self.sample.number.val().re;
        self.im_squared.a.next = self.sample.number.val().im;
        self.im_squared.b.next = self.sample.number.val().im;
        self.sum.a.next = self.re_squared.result.val();
        self.sum.b.next = self.im_squared.result.val();

        // Store: two results fill a beat.
        self.results.count.next = self.job.length.val();
        self.results.inlet.data.next = self.sum.result.val();
        self.results.inlet.valid.next = self.valid.leaving.val();
        Sender::<Beat>::link(&mut self.shell.stores[0].beats, &mut self.results.outlet);
        self.destination.address.next = self.job.destination.val();
        self.destination.words.next = self.job.length.val();
        Sender::<Region>::link(&mut self.shell.stores[0].regions, &mut self.destination.regions);
        self.shell.finished.next = self.destination.finished.val();
    }
}
