//! The Rust side of `harness.cpp`.

#![expect(unsafe_code, reason = "Verilator's model is C++ in a shared library")]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use anyhow::Result;
use ferrogate_hdl::{Direction, Port};
use ferrogate_sim::{EngineError, Rtl};
use libloading::Library;

use super::Verilated;

type Create = unsafe extern "C" fn(seed: c_int, ports: *mut *mut c_void) -> *mut c_void;
type Method = unsafe extern "C" fn(model: *mut c_void);

/// A running core. Its ports are read and written in place, with no call into the library.
pub struct Model {
    model: *mut c_void,
    tick: Method,
    destroy: Method,
    /// Verilator keeps each port in the smallest unsigned integer that holds it.
    ports: Vec<(Port, *mut c_void)>,
    _library: Library,
}

// SAFETY: its pointers lead only into its own model, which has its own context and starts no thread.
unsafe impl Send for Model {}

impl Model {
    pub(super) fn load(core: &Verilated, seed: u16) -> Result<Self> {
        let mut addresses = vec![null_mut(); core.ports.len()];
        // SAFETY: the library was built from `harness.cpp`, whose functions have these signatures,
        // and from a list of exactly these ports.
        let mut this = unsafe {
            let library = Library::new(&core.library)?;
            Self {
                tick: *library.get(b"tick")?,
                destroy: *library.get(b"destroy")?,
                model: library.get::<Create>(b"create")?(seed.into(), addresses.as_mut_ptr()),
                ports: core.ports.iter().cloned().zip(addresses).collect(),
                _library: library,
            }
        };
        for (pin, port) in core.ports.iter().enumerate() {
            if port.direction == Direction::Input {
                this.set(pin, 0);
            }
        }
        Ok(this)
    }
}

impl Rtl for Model {
    type Pin = usize;

    fn pin(&self, name: &str) -> Result<usize, EngineError> {
        let position = self.ports.iter().position(|(port, _)| port.name == name);
        position.ok_or_else(|| EngineError::NoSuchPort(name.into()))
    }

    #[inline]
    fn set(&mut self, pin: usize, value: u64) {
        let (Port { width, .. }, address) = self.ports[pin];
        let value = value & u64::MAX >> (64 - width);
        // SAFETY: the address is that of an integer of this size in the live model.
        unsafe {
            match width {
                ..=8 => *address.cast() = value as u8,
                9..=16 => *address.cast() = value as u16,
                17..=32 => *address.cast() = value as u32,
                _ => *address.cast() = value,
            }
        }
    }

    #[inline]
    fn get(&self, pin: usize) -> u64 {
        let (Port { width, .. }, address) = self.ports[pin];
        // SAFETY: as in `set`.
        unsafe {
            match width {
                ..=8 => (*address.cast::<u8>()).into(),
                9..=16 => (*address.cast::<u16>()).into(),
                17..=32 => (*address.cast::<u32>()).into(),
                _ => *address.cast(),
            }
        }
    }

    #[inline]
    fn tick(&mut self) {
        // SAFETY: the model and its library live as long as `self`.
        unsafe { (self.tick)(self.model) }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: the library is unloaded only after this, and the model is not used again.
        unsafe { (self.destroy)(self.model) }
    }
}
