//! Names for a job's argument words.

use std::ops::Deref;

use ferrogate_hdl::prelude::ast::{VerilogExpression, VerilogStatement};
use ferrogate_hdl::prelude::*;
use ferrogate_spec::kernel::Arguments;

/// Plain wires from numbered `words` to outputs named as in the kernel's job description, so that
/// the order of the registers is written once. A kernel reads `self.job.source.val()`.
pub struct Job<A> {
    /// The shell's arguments.
    pub words: Vec<Signal<In, U<32>>>,
    named: A,
}

impl<A: Arguments> Default for Job<A> {
    fn default() -> Self {
        Self { words: defaults(A::LAYOUT.len()), named: A::default() }
    }
}

impl<A> Deref for Job<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.named
    }
}

impl<A: Arguments<Word = Signal<Out, U<32>>>> Logic for Job<A> {
    fn update(&mut self) {
        for (named, word) in self.named.words_mut().into_iter().zip(&self.words) {
            named.next = word.val();
        }
    }

    fn hdl(&self) -> Verilog {
        let wires = A::LAYOUT.iter().enumerate().map(|(position, argument)| {
            VerilogStatement::Assignment(
                VerilogExpression::Signal(format!("{}$next", argument.name)),
                VerilogExpression::Signal(format!("words[{position}]")),
            )
        });
        Verilog::Combinatorial(wires.collect())
    }
}

impl<A: Arguments<Word = Signal<Out, U<32>>>> Block for Job<A> {
    fn connect_all(&mut self) {}

    fn update_all(&mut self) {
        self.update();
        self.words.update_all();
        self.named.words_mut().into_iter().for_each(Block::update_all);
    }

    fn has_changed(&self) -> bool {
        self.words.has_changed() || self.named.words().into_iter().any(Block::has_changed)
    }

    fn accept(&self, name: &str, probe: &mut dyn probe::Probe) {
        probe.visit_start_scope(name, self);
        self.words.accept("words", probe);
        for (argument, named) in A::LAYOUT.iter().zip(self.named.words()) {
            named.accept(argument.name, probe);
        }
        probe.visit_end_scope(name, self);
    }
}
