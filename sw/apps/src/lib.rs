//! Applications on the ferrogate runtime.
