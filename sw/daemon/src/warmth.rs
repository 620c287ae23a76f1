//! Takes an instance's first page faults while it waits.
//!
//! A fork copies no mapping of code, and every written page is copied again on its first write.
//! For a short application that is more than half of its time.

#![allow(unsafe_code)]

use std::fs;
use std::hint::black_box;
use std::io;
use std::ptr;

use ferrogate_runtime::Complex32;
use ferrogate_runtime::tasks::Direction;
use libloading::os::unix::Library;
use rustix::mm::{Advice, madvise};

const POINTS: usize = 512;
/// Touched memory for small allocations. They are small enough to come from the heap.
const HEAP_PIECES: [usize; 32] = [3000; 32];
/// Once it has freed a block this large, glibc takes smaller ones from the heap and keeps them.
const LARGE_BLOCK_BYTES: usize = 16 << 20;
/// More than the used end of the heap.
const PLUG_BYTES: usize = 1 << 20;
const STACK_BYTES: usize = 48 << 10;

type Transform = unsafe extern "C" fn(*mut Complex32, *mut Complex32, usize, bool);

/// The `DASH_FFT_flt` that a library would find in this program.
pub(crate) fn exported_transform() -> Option<Transform> {
    black_box(&dash::SYMBOLS);
    // SAFETY: it has that type, and stays as long as the program.
    unsafe { Library::this().get::<Transform>(b"DASH_FFT_flt\0") }.ok().map(|symbol| *symbol)
}

/// The shared libraries, the heap and the other data: each one's start and length, and how to bring it in.
pub(crate) struct Warmth(Vec<(usize, usize, Advice)>);

impl Warmth {
    /// Does once, in the nursery, what its children inherit.
    pub fn prepare() -> io::Result<Self> {
        for points in (1..=12).map(|stages| 1 << stages) {
            for direction in [Direction::Forward, Direction::Inverse] {
                ferrogate_kernels::fft::transform(
                    direction,
                    points,
                    &mut vec![Complex32::ZERO; points],
                );
            }
        }
        let pages = |line: &str| {
            let (range, rights) = line.split_once(' ')?;
            let is_written = rights.starts_with("rw-p");
            (line.contains(".so") || is_written && !line.contains("[stack]")).then_some(())?;
            let [start, end] = <[_; 2]>::from(range.split_once('-')?)
                .map(|hex| usize::from_str_radix(hex, 16).ok());
            let advice =
                if is_written { Advice::LinuxPopulateWrite } else { Advice::LinuxPopulateRead };
            Some((start?, end? - start?, advice))
        };
        let pieces = black_box(HEAP_PIECES.map(|bytes| vec![1_u8; bytes]));
        let ranges = fs::read_to_string("/proc/self/maps")?.lines().filter_map(pages).collect();
        black_box(Vec::<u8>::with_capacity(LARGE_BLOCK_BYTES));
        // Beyond this, large blocks start as zeros, which careless applications count on.
        black_box(Vec::<u8>::with_capacity(PLUG_BYTES).leak());
        drop(pieces);
        Ok(Self(ranges))
    }

    /// For a new instance, before its calls have a host.
    #[inline(never)]
    pub fn spread(&self) {
        for &(start, length, advice) in &self.0 {
            // SAFETY: this changes no contents. Linux before 5.14 refuses, which only costs time.
            let _ = unsafe { madvise(ptr::without_provenance_mut(start), length, advice) };
        }
        black_box(&mut [1_u8; STACK_BYTES]);
        let mut frame = [Complex32::ZERO; POINTS];
        let frame = frame.as_mut_ptr();
        // SAFETY: the frame has that many points.
        exported_transform().inspect(|transform| unsafe { transform(frame, frame, POINTS, true) });
    }
}
