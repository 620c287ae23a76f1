//! The runtime on the `cpu` platform, and the policies by themselves.

use std::thread;

use ferrogate_runtime::policy::{Assignment, EarliestFinish, Estimates, RoundRobin};
use ferrogate_runtime::tasks::{Fft, Matmul, Operation, Shape, Stage, Zip};
use ferrogate_runtime::{Complex32, Context, Error, Launch, Placement, Platform, Policy, Runtime};

fn alone<R: Send>(body: impl FnOnce(&Context) -> R + Send) -> R {
    let report = Runtime::new(Platform::Cpu).run(vec![Launch::new("test", body)]);
    report.unwrap().results.remove(0).unwrap()
}

fn stage<F>(body: F) -> Stage<F> {
    Stage { name: "stage", flops: 100, body }
}

#[test]
fn policies_choose_as_defined() {
    let (cpu_only, offloadable) =
        (vec![Some(10), Some(10), None], vec![Some(10), Some(10), Some(4)]);
    let ready = [&offloadable, &offloadable, &cpu_only, &offloadable, &offloadable].map(Vec::clone);
    let units = |policy: &dyn Policy| -> Vec<_> {
        policy.assign(&ready, Placement::new(3)).iter().map(|choice| choice.unit).collect()
    };
    assert_eq!(units(&RoundRobin), [0, 1, 0, 1, 2]);
    assert_eq!(units(&EarliestFinish), [2, 2, 0, 1, 2]);
}

#[test]
fn every_kernel_gives_its_result() {
    let complex = |parts: &[f32]| parts.iter().map(Complex32::from).collect::<Vec<_>>();
    alone(|context| {
        let mean = context.submit(Fft::inverse(complex(&[1.0, 2.0, 6.0])));
        let (a, b) = (complex(&[1.0, 2.0, 3.0, 4.0]), complex(&[10.0, 100.0]));
        let scaled = context.submit(Zip { operation: Operation::Mul, a, b });
        let product = Matmul { shape: Shape { m: 1, k: 2, n: 1 }, a: vec![1, 2], b: vec![3, 4] };
        assert_eq!(context.call(product).unwrap(), [11]);
        assert_eq!(scaled.wait().unwrap(), complex(&[10.0, 200.0, 30.0, 400.0]));
        assert_eq!(mean.wait().unwrap()[0].re, 3.0);
    });
}

#[test]
fn a_blocking_call_on_a_free_cpu_stays_on_the_callers_thread() {
    alone(|context| {
        let thread_id = || thread::current().id();
        assert_eq!(context.call(stage(thread_id)).unwrap(), thread_id());
        assert_ne!(context.submit(stage(thread_id)).wait().unwrap(), thread_id());
    });
}

#[test]
fn a_bad_task_fails_alone() {
    alone(|context| {
        assert!(matches!(context.call(Fft::forward(Vec::new())), Err(Error::Invalid(_))));
        let panicked = context.submit(stage(|| panic!("planted"))).wait();
        assert!(matches!(panicked, Err(Error::Panicked(message)) if message == "planted"));
        assert_eq!(context.submit(stage(|| 7)).wait().unwrap(), 7);
    });
}

#[test]
fn many_apps_get_their_own_results_and_dropped_tasks_still_run() {
    let app = |number: usize| {
        Launch::new("test", move |context| {
            let mut sum = 0;
            for term in 0..200 {
                drop(context.submit(stage(|| ())));
                sum += context.call(stage(move || number + term)).unwrap();
            }
            assert!(number != 5, "planted");
            sum
        })
    };
    let mut observed = 0;
    let observer = &mut |_: ferrogate_runtime::TaskRecord| observed += 1;
    let runtime = Runtime { cpus: 3, observer: Some(observer), ..Runtime::new(Platform::Cpu) };
    let report = runtime.run((0..8).map(app).collect()).unwrap();
    for (number, result) in report.results.into_iter().enumerate() {
        assert_eq!(result.ok(), (number != 5).then_some(200 * number + 19_900));
    }
    let counted: u64 = report.statistics.tasks_per_unit.iter().map(|(_, count)| count).sum();
    assert_eq!((counted, observed), (3200, 3200));
}

#[test]
fn a_policy_that_names_no_real_unit_fails_the_task() {
    struct Astray;
    impl Policy for Astray {
        fn name(&self) -> &'static str {
            "astray"
        }

        fn assign(&self, _: &[Estimates], _: Placement) -> Vec<Assignment> {
            vec![Assignment { task: 0, unit: 99 }, Assignment { task: 99, unit: 0 }]
        }
    }
    let app = Launch::new("test", |context| context.call(stage(|| ())));
    let report = Runtime { policy: &Astray, ..Runtime::new(Platform::Cpu) }.run(vec![app]);
    assert!(matches!(report.unwrap().results[..], [Ok(Err(Error::Unplaced("astray")))]));
}
