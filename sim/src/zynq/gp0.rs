//! The CPU's side of the GP0 port.

use super::channel::{Breach, FromCore, ToCore};
use super::timing::Timing;
use super::{Rtl, Rule};
use crate::EngineError;

const ADDRESS_FIELDS: [&str; 5] = ["id", "addr", "len", "size", "burst"];

/// How an access ended.
pub struct Reply {
    pub data: u32,
    pub is_error: bool,
}

/// A transfer that waits to be offered, and then to be taken.
struct Outgoing<Pin, const N: usize> {
    channel: ToCore<Pin, N>,
    payload: Option<[u64; N]>,
    offered: bool,
}

impl<Pin: Copy, const N: usize> Outgoing<Pin, N> {
    fn new(channel: ToCore<Pin, N>) -> Self {
        Self { channel, payload: None, offered: false }
    }

    fn serve<R: Rtl<Pin = Pin>>(&mut self, rtl: &mut R, timing: &mut Timing) {
        self.offered = self.payload.is_some() && (self.offered || !timing.hesitates());
        if self.channel.send(rtl, self.payload.filter(|_| self.offered)) {
            (self.payload, self.offered) = (None, false);
        }
    }
}

/// Makes one single-word access at a time. A hostile one sends AW and W in either order, and is
/// slow to take the response.
pub struct Gp0<Pin> {
    aw: Outgoing<Pin, 5>,
    w: Outgoing<Pin, 4>,
    b: FromCore<Pin, 2>,
    ar: Outgoing<Pin, 5>,
    r: FromCore<Pin, 4>,
    /// The ID of the access under way, and whether it is a write.
    expected: Option<(u64, bool)>,
    reply: Option<Reply>,
}

impl<Pin: Copy> Gp0<Pin> {
    pub fn new<R: Rtl<Pin = Pin>>(rtl: &R) -> Result<Self, EngineError> {
        let channel = |name| format!("s_axi_{name}");
        Ok(Self {
            aw: Outgoing::new(ToCore::new(rtl, channel("aw"), ADDRESS_FIELDS)?),
            w: Outgoing::new(ToCore::new(rtl, channel("w"), ["id", "data", "strb", "last"])?),
            b: FromCore::new(rtl, channel("b"), ["id", "resp"])?,
            ar: Outgoing::new(ToCore::new(rtl, channel("ar"), ADDRESS_FIELDS)?),
            r: FromCore::new(rtl, channel("r"), ["id", "data", "resp", "last"])?,
            expected: None,
            reply: None,
        })
    }

    /// Starts a write of `value`, or a read if there is none.
    pub fn begin(&mut self, id: u64, address: u32, value: Option<u32>) {
        let request = Some([id, address.into(), 0, 2, 1]);
        self.expected = Some((id, value.is_some()));
        match value {
            Some(value) => {
                (self.aw.payload, self.w.payload) = (request, Some([id, value.into(), 0xF, 1]))
            }
            None => self.ar.payload = request,
        }
    }

    pub fn take_reply(&mut self) -> Option<Reply> {
        self.reply.take()
    }

    /// Plays all channels for the coming tick.
    #[inline]
    pub fn serve<R: Rtl<Pin = Pin>>(
        &mut self,
        rtl: &mut R,
        timing: &mut Timing,
    ) -> Result<(), Breach> {
        if self.expected.is_none() && !self.b.is_offering(rtl) && !self.r.is_offering(rtl) {
            return Ok(());
        }
        let all_sent =
            self.aw.payload.is_none() && self.w.payload.is_none() && self.ar.payload.is_none();
        self.aw.serve(rtl, timing);
        self.w.serve(rtl, timing);
        self.ar.serve(rtl, timing);

        if let Some([id, response]) = self.b.receive(rtl, !timing.hesitates())? {
            if !all_sent || self.expected.take() != Some((id, true)) {
                return Err(self.b.breach(Rule::StrayResponse));
            }
            self.reply = Some(Reply { data: 0, is_error: response != 0 });
        }
        if let Some([id, data, response, last]) = self.r.receive(rtl, !timing.hesitates())? {
            if !all_sent || last == 0 || self.expected.take() != Some((id, false)) {
                return Err(self.r.breach(Rule::StrayResponse));
            }
            self.reply = Some(Reply { data: data as u32, is_error: response != 0 });
        }
        Ok(())
    }
}
