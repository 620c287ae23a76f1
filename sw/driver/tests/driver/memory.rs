//! The pool, and who may touch it when.

use std::time::Duration;

use ferrogate_driver::{CACHE_LINE, Error};

use crate::*;

#[test]
fn buffers_never_share_a_cache_line_and_all_memory_comes_back() {
    let mut driver = open(1 << 14);
    let mut rng = Pcg64::seed_from_u64(1);
    let mut buffers: Vec<Buffer<u32>> = Vec::new();
    let lines = |buffer: &Buffer<u32>| {
        let end = buffer.address() + 4 * buffer.len() as u32;
        buffer.address() / CACHE_LINE..end.div_ceil(CACHE_LINE)
    };
    for _ in 0..2000 {
        let length = rng.random_range(0..400);
        match driver.alloc(length) {
            Ok(new) => {
                assert!(
                    buffers.iter().all(|old| lines(old).all(|line| !lines(&new).contains(&line)))
                );
                assert_eq!(driver.read(&new).unwrap(), vec![0; length]);
                buffers.push(new);
            }
            Err(Error::OutOfMemory { wanted, largest }) => {
                assert!(wanted.max(1) > largest);
                buffers.swap_remove(rng.random_range(0..buffers.len()));
            }
            Err(error) => panic!("{error}"),
        }
    }
    buffers.clear();
    assert_eq!(driver.room(), 1 << 14);
    assert!(matches!(driver.alloc::<u32>(usize::MAX), Err(Error::OutOfMemory { .. })));
}

#[test]
fn a_job_guards_its_memory_from_the_cpu_and_from_other_jobs() {
    let mut driver = open(4096);
    let [mut input, mut output, spare] = [(); 3].map(|()| driver.upload(&noise(8)).unwrap());
    let copy = |from: &Buffer<_>, to: &Buffer<_>| add([from.view(), from.view(), to.view()], 1, 8);
    let ticket = driver.submit(ZIP, &copy(&input, &output)).unwrap();

    let is_in_use = |error| matches!(error, Some(Error::InUse { unit }) if unit == "zip1");
    assert!(driver.read(&input).is_ok());
    assert!(is_in_use(driver.write(&mut input).err()));
    assert!(is_in_use(driver.read(&output).err()));
    assert!(is_in_use(driver.write(&mut output).err()));
    assert!(is_in_use(driver.submit(OTHER_ZIP, &copy(&output, &spare)).err()));
    assert!(is_in_use(driver.submit(OTHER_ZIP, &copy(&spare, &input)).err()));

    driver.wait(ticket).unwrap();
    assert_eq!(driver.write(&mut output).unwrap()[3], noise(8)[3] * 2.0);
}

#[test]
fn memory_of_a_dropped_or_forgotten_job_is_reused_only_after_it_ends() {
    for discard in [drop, std::mem::forget] {
        let mut driver = open(4096);
        let (buffer, job) = doubling(&mut driver, 512);
        discard(driver.submit(ZIP, &job).unwrap());
        drop((buffer, job));
        assert_eq!(driver.room(), 0);
        driver.poll(Duration::MAX).unwrap();
        assert_eq!(driver.room(), 4096);
    }
}

#[test]
fn another_drivers_buffers_and_tickets_are_refused() {
    let (mut owner, mut other) = (open(4096), open(4096));
    let (buffer, job) = doubling(&mut owner, 8);
    assert!(matches!(other.read(&buffer), Err(Error::Foreign)));
    assert!(matches!(other.submit(ZIP, &job), Err(Error::Foreign)));
    assert!(matches!(other.wait(owner.submit(ZIP, &job).unwrap()), Err(Error::Foreign)));
}

#[test]
fn other_threads_fill_and_read_buffers_in_place_at_one_sync_each() {
    let mut driver = open(4096);
    for value in [1.0, 2.0].map(Complex32::from) {
        // No job sees this one, so it leaves changes in the cache.
        driver.draft::<Complex32>(256).unwrap().fill(-value);
        let syncs = model(&mut driver).syncs;
        let mut draft = driver.draft(64).unwrap();
        std::thread::scope(|scope| drop(scope.spawn(|| draft.fill(value))));
        let (input, written) = draft.seal();
        let output = driver.reserve(64).unwrap();
        driver.run(ZIP, &add([input.view(), input.view(), output.view()], 1, 64)).unwrap();
        let sum = driver.seal(&output).unwrap();
        let sum = std::thread::spawn(move || sum.to_vec()).join().unwrap();
        assert_eq!((&*written, &*sum), (&[value; 64][..], &[2.0 * value; 64][..]));
        assert_eq!(model(&mut driver).syncs - syncs, 2);
    }
    assert_eq!(driver.room(), 4096);
}

#[test]
fn a_sealed_buffer_never_changes_and_outlives_its_driver() {
    let mut driver = open(4096);
    let (mut buffer, job) = doubling(&mut driver, 8);
    let ticket = driver.submit(ZIP, &job).unwrap();
    assert!(matches!(driver.seal(&buffer), Err(Error::InUse { .. })));
    driver.wait(ticket).unwrap();
    let sealed = driver.seal(&buffer).unwrap();
    assert!(matches!(driver.submit(ZIP, &job), Err(Error::Sealed)));
    assert!(matches!(driver.write(&mut buffer), Err(Error::Sealed)));
    assert!(matches!(driver.seal(&buffer), Err(Error::Sealed)));
    assert!(matches!(driver.draft::<u32>(513), Err(Error::OutOfMemory { .. })));
    drop((driver, buffer, job));
    assert_eq!(*sealed, [Complex32::from(2.0); 8]);
}

#[test]
fn a_job_that_reaches_a_dropped_drafts_memory_is_not_overwritten_from_the_cache() {
    let mut driver = open(4096);
    let (input, _) = doubling(&mut driver, 256);
    driver.draft::<Complex32>(256).unwrap().fill(Complex32::I);
    let output = driver.reserve::<Complex32>(256).unwrap();
    assert!(output.is_dirty());
    driver.run(ZIP, &add([input.view(), input.view(), output.view()], 1, 256)).unwrap();
    assert_eq!(driver.read(&output).unwrap(), [Complex32::from(2.0); 256]);
}
