//! How a kind of accelerator describes itself.

use std::fmt;

use crate::registers::MAGIC;

/// A kind of accelerator, as design files, hardware and the driver know it.
#[derive(Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Its name in design files and on the command line.
    pub name: &'static str,
    /// What its units report in their identity register.
    pub id: u16,
    /// What a design file may set.
    pub parameters: &'static [Parameter],
    /// The words of a job, in register order.
    pub arguments: &'static [Argument],
    /// The streams that a unit loads from memory at once. Each gets a DMA engine.
    pub readers: Count,
    /// The same for the streams that it stores.
    pub writers: Count,
}

impl Kernel {
    /// What its units' identity register reads.
    pub fn identity(&self) -> u32 {
        u32::from(MAGIC) << 16 | u32::from(self.id)
    }
}

/// How many of something a unit has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// The same in every unit.
    Fixed(usize),
    /// The value of a numeric parameter.
    Of(&'static Parameter),
}

/// A setting that is fixed when the hardware is built.
#[derive(Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its key in a design file.
    pub name: &'static str,
    /// One line for the user.
    pub meaning: &'static str,
    /// Its value where the design file gives none.
    pub default: Setting,
    /// Every value that it may take.
    pub choices: &'static [Setting],
}

/// The value of a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// A count or size.
    Number(u32),
    /// One of a few named options.
    Name(&'static str),
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// One 32-bit word of a job.
#[derive(Debug, PartialEq, Eq)]
pub struct Argument {
    /// Its name in register tables and Verilog.
    pub name: &'static str,
    /// One line for the register table.
    pub meaning: &'static str,
}

/// A job's arguments by name. The driver fills one with numbers, the hardware with signals.
pub trait Arguments: Default {
    /// What stands for one argument.
    type Word;
    /// The arguments in register order.
    const LAYOUT: &'static [Argument];
    /// The words in register order.
    fn words(&self) -> Vec<&Self::Word>;
    /// The words in register order.
    fn words_mut(&mut self) -> Vec<&mut Self::Word>;
}

/// Declares a struct of [`Arguments`] from a list of names, each with one line of documentation.
#[macro_export]
macro_rules! arguments {
    ($(#[$meta:meta])* pub struct $Name:ident { $(#[doc = $meaning:literal] $word:ident,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $Name<Word = u32> {
            $(#[doc = $meaning] pub $word: Word,)+
        }

        impl<Word: Default> $crate::kernel::Arguments for $Name<Word> {
            type Word = Word;

            const LAYOUT: &'static [$crate::kernel::Argument] = &[$($crate::kernel::Argument {
                name: stringify!($word),
                meaning: $meaning.trim_ascii(),
            }),+];

            fn words(&self) -> Vec<&Word> {
                vec![$(&self.$word),+]
            }

            fn words_mut(&mut self) -> Vec<&mut Word> {
                vec![$(&mut self.$word),+]
            }
        }
    };
}
