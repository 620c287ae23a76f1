//! One AXI channel at the core's pins, from either side.

use super::{Rtl, Rule};
use crate::EngineError;

struct Pins<Pin, const N: usize> {
    name: String,
    valid: Pin,
    ready: Pin,
    payload: [Pin; N],
}

impl<Pin: Copy, const N: usize> Pins<Pin, N> {
    fn find<R: Rtl<Pin = Pin>>(
        rtl: &R,
        name: String,
        fields: [&str; N],
    ) -> Result<Self, EngineError> {
        let valid = rtl.pin(&format!("{name}valid"))?;
        let mut payload = [valid; N];
        for (pin, field) in payload.iter_mut().zip(fields) {
            *pin = rtl.pin(&format!("{name}{field}"))?;
        }
        Ok(Self { valid, ready: rtl.pin(&format!("{name}ready"))?, payload, name })
    }
}

/// A rule broken on the named channel or port.
pub type Breach = (String, Rule);

/// A channel that the core drives. It checks that an offer stands until it is taken.
pub struct FromCore<Pin, const N: usize> {
    pins: Pins<Pin, N>,
    waiting: Option<[u64; N]>,
}

impl<Pin: Copy, const N: usize> FromCore<Pin, N> {
    /// The channel whose pins start with `name`, as in `m_axi_mem0_ar`.
    pub fn new<R: Rtl<Pin = Pin>>(
        rtl: &R,
        name: String,
        fields: [&str; N],
    ) -> Result<Self, EngineError> {
        Ok(Self { pins: Pins::find(rtl, name, fields)?, waiting: None })
    }

    #[inline]
    pub fn is_offering<R: Rtl<Pin = Pin>>(&self, rtl: &R) -> bool {
        rtl.get(self.pins.valid) != 0
    }

    /// Plays the receiver for the coming tick, and returns what that tick will transfer. Call it
    /// once per cycle.
    #[inline]
    pub fn receive<R: Rtl<Pin = Pin>>(
        &mut self,
        rtl: &mut R,
        ready: bool,
    ) -> Result<Option<[u64; N]>, Breach> {
        rtl.set(self.pins.ready, ready.into());
        let offer = self.is_offering(rtl).then(|| self.pins.payload.map(|pin| rtl.get(pin)));
        if self.waiting.is_some() && self.waiting != offer {
            return Err(self.breach(Rule::Unstable));
        }
        self.waiting = offer.filter(|_| !ready);
        Ok(offer.filter(|_| ready))
    }

    #[cold]
    pub fn breach(&self, rule: Rule) -> Breach {
        (self.pins.name.clone(), rule)
    }

    /// The channel's name, if its last offer was not taken.
    pub fn held_up(&self) -> Option<&str> {
        self.waiting.map(|_| self.pins.name.as_str())
    }
}

/// A channel that the core receives.
pub struct ToCore<Pin, const N: usize>(Pins<Pin, N>);

impl<Pin: Copy, const N: usize> ToCore<Pin, N> {
    pub fn new<R: Rtl<Pin = Pin>>(
        rtl: &R,
        name: String,
        fields: [&str; N],
    ) -> Result<Self, EngineError> {
        Pins::find(rtl, name, fields).map(Self)
    }

    /// Plays the sender for the coming tick, and says whether that tick will transfer the offer.
    #[inline]
    pub fn send<R: Rtl<Pin = Pin>>(&self, rtl: &mut R, offer: Option<[u64; N]>) -> bool {
        rtl.set(self.0.valid, offer.is_some().into());
        let Some(payload) = offer else { return false };
        self.0.payload.into_iter().zip(payload).for_each(|(pin, value)| rtl.set(pin, value));
        rtl.get(self.0.ready) != 0
    }

    /// Sends what the core has promised always to have room for.
    #[inline]
    pub fn deliver<R: Rtl<Pin = Pin>>(
        &self,
        rtl: &mut R,
        offer: Option<[u64; N]>,
    ) -> Result<(), Breach> {
        match self.send(rtl, offer) == offer.is_some() {
            true => Ok(()),
            false => Err((self.0.name.clone(), Rule::ResponseRefused)),
        }
    }
}
