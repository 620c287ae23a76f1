//! The words of a kernel function's job, for the driver and for the hardware alike.

use ferrogate_spec::kernel::Argument;

use crate::cpu::Shape;
use crate::signature::Signature;

/// An array of each of a job's tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand<Word = u32> {
    /// Where the first task's starts.
    pub address: Word,
    /// Bytes from one task's to the next's.
    pub stride: Word,
    /// The 32-bit words of each.
    pub words: Word,
}

/// A job's arguments, or something else about each, such as its position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arguments<Word = u32> {
    /// The last index along each of the [axes](Signature::axes), the columns first.
    pub last: Vec<Word>,
    /// The parameters.
    pub parameters: Vec<Word>,
    /// The number of tasks.
    pub tasks: Word,
    /// The inputs, and then the output.
    pub operands: Vec<Operand<Word>>,
}

impl<Word> Arguments<Word> {
    /// The words in register order.
    pub fn into_words(self) -> Vec<Word> {
        let operands = self.operands.into_iter().flat_map(|it| [it.address, it.stride, it.words]);
        self.last.into_iter().chain(self.parameters).chain([self.tasks]).chain(operands).collect()
    }
}

impl Arguments<usize> {
    /// Where each argument is among the registers.
    pub fn positions(signature: &Signature) -> Self {
        let axes = signature.axes();
        let tasks = axes + signature.parameter_words(&[]).len();
        let starts = (tasks + 1..).step_by(3).take(signature.inputs.len() + 1);
        Self {
            last: (0..axes).collect(),
            parameters: (axes..tasks).collect(),
            tasks,
            operands: starts
                .map(|at| Operand { address: at, stride: at + 1, words: at + 2 })
                .collect(),
        }
    }
}

/// The length of each of the [axes](Signature::axes) that the hardware counts, the columns first.
pub fn lengths(signature: &Signature, shape: Shape) -> Vec<usize> {
    let all = [shape.columns, shape.rows, shape.frames];
    let (own, merged) = all.split_at(signature.axes() - 1);
    own.iter().copied().chain([merged.iter().copied().fold(1, usize::saturating_mul)]).collect()
}

/// The name and meaning of each word. They last as long as the program.
pub(crate) fn describe(signature: &Signature) -> Vec<Argument> {
    let argument =
        |name: String, meaning: String| Argument { name: name.leak(), meaning: meaning.leak() };
    let axes: &[_] = match signature.axes() {
        1 => &[("element", "Elements in a task")],
        2 => &[("column", "Elements in a row"), ("row", "Rows in a task")],
        _ => &[
            ("column", "Elements in a row"),
            ("row", "Rows in a frame"),
            ("frame", "Frames in a task"),
        ],
    };
    let last = axes
        .iter()
        .map(|(axis, what)| argument(format!("last_{axis}"), format!("{what}, less one")));
    let layouts = signature.parameters.iter().zip(signature.parameter_layout());
    let parameters = layouts.flat_map(|(parameter, layout)| {
        let span = layout.first().zip(layout.last());
        let bits = span.map_or(0, |((_, start), (scalar, last))| last + scalar.bits() - start);
        let name = parameter.name;
        (0..bits.div_ceil(32)).map(move |word| match bits {
            ..=32 => argument(name.into(), format!("The parameter `{name}`")),
            _ => {
                argument(format!("{name}_{word}"), format!("Word {word} of the parameter `{name}`"))
            }
        })
    });
    let names = signature.inputs.iter().map(|input| input.name).chain(["result"]);
    let operands = names.map(|name| Operand {
        address: argument(
            format!("{name}_address"),
            format!("Address of the first task's `{name}`"),
        ),
        stride: argument(
            format!("{name}_stride"),
            format!("Bytes from one task's `{name}` to the next's"),
        ),
        words: argument(format!("{name}_words"), format!("32-bit words in a task's `{name}`")),
    });
    let tasks = argument("tasks".into(), "Number of tasks, at least 1".into());
    Arguments {
        last: last.collect(),
        parameters: parameters.collect(),
        tasks,
        operands: operands.collect(),
    }
    .into_words()
}
