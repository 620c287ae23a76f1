//! A product of int32 matrices, which wraps as the hardware's does.

use ferrogate_runtime::tasks::{self, Shape, Stage};
use ferrogate_runtime::{Array, Context, Error};
use ferrogate_spec::dtype::Dtype;
use rand::Rng;

use crate::numbers::write_rows;
use crate::{Answer, App, Body, Input, InputError, SceneRng};

const OUTPUT: &str = "c.txt";
const SCENE_SHAPE: Shape = Shape { m: 128, k: 128, n: 128 };
/// The most elements in the product, and the most multiplications to get it.
const MAX_ELEMENTS: u64 = 1 << 25;
const MAX_MULTIPLICATIONS: u64 = 1 << 36;
/// A is cut into bands of rows, so that CPUs share the product and a unit starts on the first band
/// while the next is being copied. Each band is a job that reads all of B, so none is small.
const MOST_BANDS: usize = 8;
const LEAST_BAND_ROWS: usize = 32;
const LEAST_BAND_MULTIPLICATIONS: usize = 1 << 21;

/// Reads A from `a.txt` and B from `b.txt`, a row to a line. Answers with `rows`, `columns` and
/// `checksum`.
#[derive(Clone, Copy, Debug)]
pub struct Matmul;

impl App for Matmul {
    fn name(&self) -> &'static str {
        "matmul"
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[OUTPUT]
    }

    fn built_in(&self) -> Body {
        Body::new(bytes(SCENE_SHAPE), |context, rng| {
            let [a, b, _] = SCENE_SHAPE.lengths();
            let (a, b) = (noise(rng, a), noise(rng, b));
            let expected = expected_checksum(SCENE_SHAPE, &a, &b);
            let mut answer = multiply(context, SCENE_SHAPE, &a, &b)?;
            answer.expect_exactly("checksum", expected);
            Ok(answer)
        })
    }

    fn read(&self, input: &mut Input) -> Result<Body, InputError> {
        let (a, b) = (input.table("a")?, input.table("b")?);
        let ((m, k), (depth, n)) = (a.free_shape()?, b.free_shape()?);
        let (shape, elements) = (Shape { m, k, n }, m as u64 * n as u64);
        let refuse = |problem: String| {
            let message = format!("is {depth}×{n} and {} is {m}×{k}; {problem}", a.path.display());
            Err(b.unsuitable(message))
        };
        if depth != k {
            return refuse(
                "B needs a row for each column of A, and neither a numbered header nor an index"
                    .to_owned(),
            );
        }
        if elements > MAX_ELEMENTS || elements * k as u64 > MAX_MULTIPLICATIONS {
            return refuse(format!(
                "split them, for a product has at most {MAX_ELEMENTS} elements and takes at most \
                 {MAX_MULTIPLICATIONS} multiplications"
            ));
        }
        let wide =
            [&a, &b].into_iter().find(|table| table.dtype.is_some_and(|it| it != Dtype::I32));
        let (a, b) = (a.integers()?, b.integers()?);
        if can_wrap(&a, &b, n) {
            let cause = "the product's sums can leave the range of an int32";
            if let Some(table) = wide {
                let fix = "scale it down, or save both matrices as int32 to have them wrap";
                return Err(table.unsuitable(format!("is not int32, and {cause}; {fix}")));
            }
            (input.warn)(format!("{cause}, and then they wrap"));
        }
        Ok(Body::new(bytes(shape), move |context, _| multiply(context, shape, &a, &b)))
    }
}

/// Bounds each sum by the largest element in each row of B.
fn can_wrap(a: &[i32], b: &[i32], n: usize) -> bool {
    let size = |element: &i32| u128::from(element.unsigned_abs());
    let peaks: Vec<_> = b.chunks(n).filter_map(|row| row.iter().map(size).max()).collect();
    let bound = |row: &[i32]| row.iter().zip(&peaks).map(|(a, peak)| size(a) * peak).sum::<u128>();
    a.chunks(peaks.len()).any(|row| bound(row) > i32::MAX as u128)
}

fn bytes(shape: Shape) -> usize {
    shape.lengths().iter().sum::<usize>() * size_of::<i32>()
}

fn noise(rng: &mut SceneRng, length: usize) -> Vec<i32> {
    let mut numbers = vec![0; length];
    rng.fill(&mut numbers[..]);
    numbers
}

fn multiply(context: &Context, shape: Shape, a: &[i32], b: &[i32]) -> Result<Answer, Error> {
    let (Shape { m, k, n }, b) = (shape, Array::from(b.to_vec()));
    let rows = m.div_ceil(MOST_BANDS).max(LEAST_BAND_MULTIPLICATIONS / (k * n)).max(1);
    let band = |a: &[i32]| tasks::Matmul::of(Shape { m: a.len() / k, k, n }, a.to_vec(), &b);
    let bands = context.submit_all(a.chunks(rows.next_multiple_of(LEAST_BAND_ROWS) * k).map(band));
    let (checksum, c) =
        context.call(Stage::reading("checksum", 2 * m * n, bands, move |bands| {
            let c = bands.concat();
            (checksum(&c, n), c)
        }))?;
    let answer = Answer::new(
        format!("a {m}×{n} product with checksum {checksum}"),
        [("rows", m.into()), ("columns", n.into()), ("checksum", checksum.into())],
    );
    Ok(answer.with_file(OUTPUT, move |file| write_rows(file, c.iter(), n, " ")))
}

/// Σ (2i + 1)(2j + 1)·C[i][j], wrapping. The weights are odd, so any one wrong element changes it.
fn checksum(c: &[i32], columns: usize) -> i32 {
    weigh(c.chunks(columns).map(|row| weigh(row.iter().copied())))
}

/// The checksum of A·B, found without the product by weighing the rows of B first.
fn expected_checksum(Shape { k, n, .. }: Shape, a: &[i32], b: &[i32]) -> i32 {
    let weighed: Vec<_> = b.chunks(n).map(|row| weigh(row.iter().copied())).collect();
    weigh(a.chunks(k).map(|row| dot(row.iter().copied(), weighed.iter().copied())))
}

fn weigh(numbers: impl Iterator<Item = i32>) -> i32 {
    dot(numbers, (0..).map(|position| 2 * position + 1))
}

fn dot(a: impl Iterator<Item = i32>, b: impl Iterator<Item = i32>) -> i32 {
    a.zip(b).fold(0, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(b)))
}
