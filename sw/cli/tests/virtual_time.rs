//! The runtime and the exercises on simulated hardware, sound and faulty.

use std::time::Duration;

use ferrogate::exercise::{self, Request};
use ferrogate::simulator;
use ferrogate_driver::{Complex32, Driver};
use ferrogate_runtime::policy::{Assignment, Estimates, one_by_one};
use ferrogate_runtime::tasks::{Fft, Matmul, Operation, Shape, Stage, Zip};
use ferrogate_runtime::{Context, Launch, Placement, Platform, Policy, Runtime, Statistics};
use ferrogate_sim::{Access, Board, MemoryModel, Response};
use ferrogate_spec::design::Design;
use ferrogate_spec::kernels::BUILT_IN;

const DMA_BYTES: u32 = 8192;

/// Uses an accelerator whenever one can do the task.
struct Offloading;

impl Policy for Offloading {
    fn name(&self) -> &'static str {
        "offloading"
    }

    fn assign(&self, ready: &[Estimates], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, placement, |estimates, _| estimates.iter().rposition(Option::is_some))
    }
}

fn driver() -> Driver {
    let text = "unit = [
        { kernel = 'fft', max_points = 16 },
        { kernel = 'zip' },
        { kernel = 'matmul', depth = 2, columns = 2, tile_rows = 8, tile_blocks = 2 },
    ]";
    let design = Design::parse("small", text, BUILT_IN).unwrap();
    let circuit = simulator::elaborate(&design).unwrap();
    let board = Board::new(&design, &circuit, MemoryModel::Hostile, 1).unwrap();
    Driver::open(board.with_dma_bytes(DMA_BYTES), &design).unwrap()
}

/// Three tasks for each accelerator, and three that none of them can take.
fn mixed_tasks(context: &Context) {
    let ones = |length| vec![Complex32::ONE; length];
    let ffts = [8, 16, 8, 12].map(|points| (points, context.submit(Fft::forward(ones(points)))));
    let zips = [1, 5, 20, 5000].map(|rows| {
        context.submit(Zip { operation: Operation::Add, a: ones(2 * rows), b: ones(2) })
    });
    let shape = Shape { m: 1, k: 2, n: 1 };
    let products =
        [1, 2, 3].map(|x| (x, context.submit(Matmul { shape, a: vec![x, 1], b: vec![10, 7] })));
    assert_eq!(
        context.call(Matmul { shape, a: vec![0.5, 1.0], b: vec![4.0_f32; 2] }).unwrap(),
        [6.0]
    );
    for (points, fft) in ffts {
        assert!((fft.wait().unwrap()[0] - points as f32).norm() < 1e-5);
    }
    for zip in zips {
        assert!(zip.wait().unwrap().iter().all(|sum| *sum == Complex32::from(2.0)));
    }
    for (x, product) in products {
        assert_eq!(product.wait().unwrap(), [10 * x + 7]);
    }
}

fn run(driver: &mut Driver, apps: Vec<Launch<()>>) -> Statistics {
    let report =
        Runtime { policy: &Offloading, ..Runtime::new(Platform::Sim(driver)) }.run(apps).unwrap();
    assert!(report.results.iter().all(Result::is_ok), "{:?}", report.results);
    report.statistics
}

/// The tasks that the accelerators completed, and the number of reruns.
fn offloaded(driver: &mut Driver) -> (Vec<u64>, usize) {
    let Statistics { tasks_per_unit, reruns, .. } =
        run(driver, vec![Launch::new("mixed", mixed_tasks)]);
    (tasks_per_unit[2..].iter().map(|(_, count)| *count).collect(), reruns.len())
}

#[test]
fn results_are_right_whether_jobs_succeed_fail_or_hang() {
    let driver = &mut driver();
    assert_eq!(offloaded(driver), (vec![3; 3], 0));

    let board = driver.bus::<Board>().unwrap();
    board.fail_memory(Access::Write, 0..1 << 32, Response::SlaveError);
    assert_eq!(offloaded(driver), (vec![0; 3], 9));

    driver.set_patience(Duration::from_micros(50));
    let board = driver.bus::<Board>().unwrap();
    board.heal_memory();
    board.pause_memory(true);
    assert_eq!(offloaded(driver), (vec![0; 3], 9));

    let board = driver.bus::<Board>().unwrap();
    board.pause_memory(false);
    ferrogate_driver::Bus::wait(board, 0, Duration::from_micros(100)).unwrap();
    assert_eq!(offloaded(driver), (vec![3; 3], 0));
    assert_eq!(driver.room(), DMA_BYTES as usize);
}

#[test]
fn virtual_time_is_made_of_declared_costs_and_arrivals() {
    let app = |arrival| {
        let three_microseconds = || Stage { name: "stage", flops: 1000, body: || () };
        let twice = move |context: &Context| {
            (0..2).for_each(|_| context.call(three_microseconds()).unwrap())
        };
        Launch::new("app", twice).arriving_at(arrival)
    };
    let hour = Duration::from_secs(3600);
    let statistics = run(&mut driver(), vec![app(hour), app(Duration::ZERO), app(hour)]);
    assert_eq!(Duration::from_nanos(statistics.makespan_ns()), hour + Duration::from_micros(12));
}

#[test]
fn exercises_stream_through_a_small_pool() {
    let driver = &mut driver();
    for (kernel, size) in [("fft", "2048"), ("zip", "3000"), ("matmul", "33x70x21")] {
        let request = Request { size: Some(size.into()), ..Request::default() };
        let trial = exercise::find(kernel).unwrap().prepare(&request, driver.design()).unwrap();
        let measurement = trial.run(driver).unwrap();
        measurement.verdict.unwrap();
        assert!(measurement.counters.jobs_done > 2, "{kernel}");
    }
}
