//! A random job for any unit, with its operands guarded and its right answer known.

use std::ops::Range;

use bytemuck::Pod;
use ferrogate_driver::kernels::fft::{self, Direction, Fft};
use ferrogate_driver::kernels::matmul::{self, Matmul, Shape};
use ferrogate_driver::kernels::zip::{Operation, Zip};
use ferrogate_driver::{Complex32, Driver, Job};
use ferrogate_kernels::compare::{self, Accuracy, Mismatch, NOISE_SNR_DB};
use ferrogate_kernels::zip::apply;
use ferrogate_spec::kernel::Setting;
use ferrogate_spec::kernels::matmul::DTYPE;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

use crate::support::{Guarded, Placement, noise};

type Verdict = Result<Accuracy, Mismatch>;

pub struct Trial {
    pub job: Box<dyn Job>,
    /// The first row of an input, and of the output.
    pub rows: [Range<u64>; 2],
    judge: Box<dyn Fn(&mut Driver) -> Verdict>,
}

impl Trial {
    /// A job on up to about `size` elements.
    pub fn new(driver: &mut Driver, unit: usize, size: usize, random: &mut Pcg64) -> Self {
        let unit = driver.unit(unit).unwrap().clone();
        let mut maker = Maker { driver, size, random };
        match unit.kernel.name {
            "fft" => maker.fft(fft::max_points(&unit).unwrap()),
            "zip" => maker.zip(),
            _ if unit.setting(&DTYPE) == Setting::Name("i32") => maker.matmul::<i32>(Rng::random),
            _ if maker.random.random() => maker.matmul(|random| noise(1, random.random())[0]),
            _ => maker.matmul(|random| noise(1, random.random())[0].re),
        }
    }

    /// Compares the output with the golden model. Panics if any other memory has changed.
    pub fn judge(&self, driver: &mut Driver) -> Verdict {
        (self.judge)(driver)
    }
}

struct Maker<'a> {
    driver: &'a mut Driver,
    size: usize,
    random: &'a mut Pcg64,
}

impl Maker<'_> {
    fn fft(&mut self, max_points: usize) -> Trial {
        let points = 1 << self.random.random_range(3..=max_points.min(self.size).ilog2());
        let frames = self.random.random_range(1..=self.size / points);
        let direction = *[Direction::Forward, Direction::Inverse].choose(self.random).unwrap();
        let input = noise(frames * points, self.random.random());
        let (source, output) = (self.input(&input, points), self.output(frames, points));
        let job = Fft {
            source: source.view.clone(),
            destination: output.view.clone(),
            points,
            frames,
            direction,
        };
        trial(job, [(source, input)], output, move |[input], output| {
            compare::fft(direction, points, input, output, NOISE_SNR_DB)
        })
    }

    fn zip(&mut self) -> Trial {
        let rows = self.random.random_range(1..=4);
        let length = self.random.random_range(1..=self.size / rows);
        let operation = *Operation::ALL.choose(self.random).unwrap();
        let inputs = [(); 2].map(|()| {
            let data = noise(rows * length, self.random.random());
            (self.input(&data, length), data)
        });
        let ([a, b], output) =
            (inputs.each_ref().map(|it| it.0.view.clone()), self.output(rows, length));
        let job = Zip { a, b, destination: output.view.clone(), length, rows, operation };
        trial(job, inputs, output, move |[a, b], output| {
            let expected: Vec<Complex32> =
                a.iter().zip(b).map(|(&a, &b)| apply(operation, a, b)).collect();
            compare::exact(&expected, output)
        })
    }

    fn matmul<T>(&mut self, element: fn(&mut Pcg64) -> T) -> Trial
    where
        T: matmul::Element + ferrogate_kernels::matmul::Element,
    {
        let [m, k, n] = [(); 3].map(|()| self.random.random_range(1..=self.size.isqrt()));
        let shape = Shape { m, k, n };
        let inputs = [(m, k), (k, n)].map(|(rows, length)| {
            let data: Vec<_> = (0..rows * length).map(|_| element(self.random)).collect();
            (self.input(&data, length), data)
        });
        let ([a, b], output) = (inputs.each_ref().map(|it| it.0.view.clone()), self.output(m, n));
        let job = Matmul { a, b, c: output.view.clone(), shape };
        trial(job, inputs, output, move |[a, b], output| T::check(shape, a, b, output))
    }

    fn input<T: Pod>(&mut self, data: &[T], length: usize) -> Guarded<T> {
        Guarded::holding(self.driver, data, length, Placement::random(self.random))
    }

    fn output<T: Pod>(&mut self, rows: usize, length: usize) -> Guarded<T> {
        Guarded::blank(self.driver, rows, length, Placement::random(self.random))
    }
}

fn trial<T: Pod, const N: usize>(
    job: impl Job + 'static,
    inputs: [(Guarded<T>, Vec<T>); N],
    output: Guarded<T>,
    compare: impl Fn([&[T]; N], &[T]) -> Verdict + 'static,
) -> Trial {
    Trial {
        job: Box::new(job),
        rows: [inputs[0].0.first_row(), output.first_row()],
        judge: Box::new(move |driver| {
            for (guarded, data) in &inputs {
                let words = |data: &[T]| bytemuck::cast_slice::<T, u32>(data).to_vec();
                assert!(words(&guarded.read(driver)) == words(data), "an input has changed");
            }
            compare(inputs.each_ref().map(|(_, data)| &data[..]), &output.read(driver))
        }),
    }
}
