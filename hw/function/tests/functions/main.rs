//! Kernel functions as people write them, each held to rustc on every number of lanes.

mod forms;
mod language;
mod numbers;
mod refusals;
mod synthesis;

use ferrogate_function::cpu::Shape;
use ferrogate_function::{Compiled, Function, Pipeline};
use ferrogate_function_tests::Bench;

/// Frames, rows and columns: a single element, rows that end within a beat, and a longer run.
const SHAPES: [[usize; 3]; 5] = [[1, 1, 1], [2, 3, 5], [3, 1, 2], [1, 4, 16], [1, 9, 43]];

fn compiled<I, P, O>(function: Function<I, P, O>) -> &'static Compiled {
    function.compile().unwrap_or_else(|mistake| panic!("{mistake}"))
}

fn one_lane<I, P, O>(function: Function<I, P, O>) -> &'static Pipeline {
    &compiled(function).pipelines()[0]
}

fn agrees<I, P, O>(function: Function<I, P, O>) {
    let function = compiled(function);
    for pipeline in function.pipelines() {
        let mut bench = Bench::new(function, pipeline);
        for [frames, rows, columns] in SHAPES {
            let shape = Shape { frames, rows, columns };
            bench.check(shape, 0.4);
            // With no stalls, two tasks take the clocks that the runtime plans with.
            let planned =
                2 * function.clocks(pipeline, shape) + u64::from(pipeline.schedule.latency);
            assert!(bench.check(shape, 0.0) as u64 <= planned + 4, "{shape:?}");
        }
    }
}

/// For each kernel function, a test that its hardware agrees with it.
#[macro_export]
macro_rules! agreeing {
    ($($test:ident: $FUNCTION:ident,)+) => {$(
        #[test]
        fn $test() {
            $crate::agrees($FUNCTION);
        }
    )+};
}
