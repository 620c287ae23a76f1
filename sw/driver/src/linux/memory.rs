//! The two kinds of DMA memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use ferrogate_spec::registers::DMA_MEMORY;

use super::mapping::Mapping;
use super::system::{open_device, read_number, read_text};
use super::uio::Node;
use super::{Problem, System};
use crate::CpuMemory;

pub(super) const U_DMA_BUF: &str = "sys/class/u-dma-buf/ferrogate";
/// Directions in u-dma-buf's sync commands.
const TO_DEVICE: u32 = 1;
const FROM_DEVICE: u32 = 2;

#[derive(Debug)]
pub(super) struct Memory {
    pub range: Range<u32>,
    pub view: CpuMemory,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    /// The u-dma-buf module maps it cached, and syncs ranges on command.
    Cached { for_device: File, for_cpu: File },
    /// UIO maps it strongly ordered, where `memcpy` and vectorised code are slow or fault. So the
    /// CPU works on a copy, which stands in for the cache.
    Reserved { mapping: Mapping },
}

impl Memory {
    /// The faster kind, if the kernel has it.
    pub fn open(system: &System) -> Result<Self, Problem> {
        if system.path(U_DMA_BUF).exists() { Self::cached(system) } else { Self::reserved(system) }
    }

    fn cached(system: &System) -> Result<Self, Problem> {
        let attribute = |name| system.path(U_DMA_BUF).join(name);
        let (start, size) =
            (read_number(&attribute("phys_addr"))?, read_number(&attribute("size"))?);
        let kind = Kind::Cached {
            for_device: open_device(&attribute("sync_for_device"))?,
            for_cpu: open_device(&attribute("sync_for_cpu"))?,
        };
        let view = Mapping::new(&system.path("dev/ferrogate"), 0, size)?.into_cpu_memory(start);
        Ok(Self { range: start..start.saturating_add(size), view, kind })
    }

    fn reserved(system: &System) -> Result<Self, Problem> {
        let fix = format!("boot with `mem={}M`, or load u-dma-buf", DMA_MEMORY.start >> 20);
        let node = Node::all(system)?.into_iter().find(|node| node.design.is_none());
        let Node { device, addresses: range, .. } = node.ok_or_else(|| {
            Problem::new("there is no DMA memory", format!("{fix}, then run `ferrogate load`"))
        })?;
        if system_ram(system)?.iter().any(|ram| ram.start < range.end && range.start < ram.end) {
            let cause = format!("Linux is using the DMA memory at {:#x}", range.start);
            return Err(Problem::new(cause, fix));
        }
        let mapping = Mapping::new(&device, 0, range.len() as u32)?;
        let view = CpuMemory::zeroed(range.clone()).map_err(Problem::with(&device))?;
        Ok(Self { range, view, kind: Kind::Reserved { mapping } })
    }

    /// Writes back what an earlier owner left in the cache, before it can land on a job's output.
    pub fn clean(&self) -> io::Result<()> {
        match &self.kind {
            Kind::Cached { for_device, .. } => {
                sync(for_device, self.offsets(self.range.clone()), TO_DEVICE)
            }
            Kind::Reserved { .. } => Ok(()),
        }
    }

    pub fn describe(&self) -> String {
        let kind = match self.kind {
            Kind::Cached { .. } => "cached, from u-dma-buf",
            Kind::Reserved { .. } => "reserved and uncached; u-dma-buf is faster",
        };
        format!("{} MiB at {:#x}, {kind}", self.range.len() >> 20, self.range.start)
    }

    pub fn sync_for_device(&mut self, range: Range<u32>) -> io::Result<()> {
        let bytes = self.offsets(range.clone());
        match &mut self.kind {
            Kind::Cached { for_device, .. } => sync(for_device, bytes, TO_DEVICE)?,
            Kind::Reserved { mapping } => {
                let pairs: &[u64] = bytemuck::cast_slice(self.view.words(range));
                pair_offsets(bytes).zip(pairs).for_each(|(at, pair)| mapping.write(at, *pair));
            }
        }
        Ok(())
    }

    pub fn sync_for_cpu(&mut self, range: Range<u32>) -> io::Result<()> {
        let bytes = self.offsets(range.clone());
        match &mut self.kind {
            Kind::Cached { for_cpu, .. } => sync(for_cpu, bytes, FROM_DEVICE)?,
            Kind::Reserved { mapping } => {
                let pairs: &mut [u64] = bytemuck::cast_slice_mut(self.view.words_mut(range));
                pair_offsets(bytes).zip(pairs).for_each(|(at, pair)| *pair = mapping.read(at));
            }
        }
        Ok(())
    }

    fn offsets(&self, range: Range<u32>) -> Range<u32> {
        range.start - self.range.start..range.end - self.range.start
    }
}

fn pair_offsets(bytes: Range<u32>) -> impl Iterator<Item = u32> {
    bytes.step_by(size_of::<u64>())
}

/// One write carries offset, size and direction; bit 0 says so.
fn sync(attribute: &File, bytes: Range<u32>, direction: u32) -> io::Result<()> {
    let command = format!("{:#010X}{:08X}", bytes.start, bytes.len() as u32 | direction << 2 | 1);
    attribute.write_all_at(command.as_bytes(), 0)
}

/// The memory that Linux manages, from lines such as `00000000-17ffffff : System RAM`.
fn system_ram(system: &System) -> Result<Vec<Range<u32>>, Problem> {
    let range = |line: &str| {
        let (first, last) = line.strip_suffix(" : System RAM")?.trim().split_once('-')?;
        let [first, last] = [first, last].map(|hex| u32::from_str_radix(hex, 16).ok());
        Some(first?..last?.saturating_add(1))
    };
    let ram: Vec<_> = read_text(&system.path("proc/iomem"))?.lines().filter_map(range).collect();
    // Other users are shown zeros.
    match ram.iter().any(|range| range.len() > 1) {
        true => Ok(ram),
        false => Err(Problem::new("/proc/iomem hides its addresses", "run as root")),
    }
}
