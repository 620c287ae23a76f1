//! Which HP port each DMA engine uses. The hardware is wired by this, and the runtime plans by it.

use super::{Design, HpPort};
use crate::kernel::{Count, Kernel};

/// The ports of one unit's DMA engines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Engines {
    /// That of each reader.
    pub readers: Vec<HpPort>,
    /// That of each writer.
    pub writers: Vec<HpPort>,
}

impl Design {
    /// Those of each unit. Its engines take its ports in turn, starting on the one that earlier
    /// units use least, so that single engines spread out.
    pub fn engines(&self) -> Vec<Engines> {
        let (readers, writers) = (self.deal(|it| it.readers), self.deal(|it| it.writers));
        readers.zip(writers).map(|(readers, writers)| Engines { readers, writers }).collect()
    }

    fn deal(&self, engines: fn(&Kernel) -> Count) -> impl Iterator<Item = Vec<HpPort>> {
        let mut clients = [0; HpPort::ALL.len()];
        self.units.iter().map(move |unit| {
            let mut ports = unit.ports.clone();
            ports.sort_by_key(|&port| (clients[port as usize], port));
            let dealt = ports.into_iter().cycle().take(unit.count(engines(unit.kernel)));
            dealt.inspect(|&port| clients[port as usize] += 1).collect()
        })
    }
}
