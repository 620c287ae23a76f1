//! The caller's arrays.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ops::Range;
use std::ptr::NonNull;

/// Why a call's arguments cannot be right.
pub type Fault = String;

/// An array that C has lent for the length of a call.
pub struct Lent<T>(NonNull<[T]>);

// SAFETY: the caller leaves it to the call until that ends, on whichever thread.
unsafe impl<T: Send> Send for Lent<T> {}

impl<T: Copy> Lent<T> {
    /// The array `name`, whose length is the product of `sizes`.
    ///
    /// # Safety
    /// Unless this refuses it, `start` must be that of such an array while the result lives.
    pub unsafe fn new<const N: usize>(
        name: &str,
        start: *mut T,
        sizes: [usize; N],
    ) -> Result<Self, Fault> {
        let length = sizes.into_iter().fold(1, usize::saturating_mul);
        let start = match NonNull::new(start) {
            _ if length == 0 => NonNull::dangling(),
            _ if length > isize::MAX as usize / size_of::<T>() => {
                return Err(format!("no `{name}` can have the size {sizes:?}"));
            }
            None => return Err(format!("`{name}` is null")),
            Some(start) if !start.is_aligned() => return Err(format!("`{name}` is misaligned")),
            Some(start) => start,
        };
        Ok(Self(NonNull::slice_from_raw_parts(start, length)))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Its contents, which are a copy if `output` overlaps them.
    pub fn beside<U: Copy>(&self, output: &Lent<U>) -> Cow<'_, [T]> {
        // SAFETY: it is valid by `new`. A call's one output is all that is written, and what
        // overlaps that is copied first.
        let contents = unsafe { self.0.as_ref() };
        let (own, other) = (self.addresses(), output.addresses());
        if own.start < other.end && other.start < own.end {
            contents.to_vec().into()
        } else {
            contents.into()
        }
    }

    /// The array as a call's output, for after its inputs have been taken [`beside`](Self::beside) it.
    pub fn contents(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }

    fn addresses(&self) -> Range<usize> {
        let start = self.0.addr().get();
        start..start + self.len() * size_of::<T>()
    }
}
