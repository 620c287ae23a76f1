//! The things of which a board has only so much.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// One core, as an amount of [`Capacity::Cpu`].
pub const CORE: u64 = 100;
const MIB: u64 = 1 << 20;
const EXCLUSIVE: &str = "exclusive.";

/// Something that instances take and give back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capacity {
    /// CPU time, in hundredths of a core.
    Cpu,
    /// DMA memory, in bytes.
    Dma,
    /// Units of this kernel that no other instance may use.
    Exclusive(String),
}

/// So much of each capacity.
pub type Amounts = BTreeMap<Capacity, u64>;

impl Capacity {
    /// Reads an amount of it, or says how one is written.
    pub(super) fn read(&self, text: &str) -> Result<u64, &'static str> {
        let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, unit) = text.split_at(digits);
        let scale = match (self, unit.trim().to_lowercase().as_str()) {
            (Self::Cpu, "") => Some(CORE),
            (Self::Cpu, "%") | (Self::Dma, "" | "b") => Some(1),
            (Self::Dma, "k" | "kb" | "kib") => Some(1 << 10),
            (Self::Dma, "m" | "mb" | "mib") => Some(MIB),
            (Self::Dma, "g" | "gb" | "gib") => Some(1 << 30),
            (Self::Exclusive(_), "") if !number.contains('.') => Some(1),
            _ => None,
        };
        let amount = |(number, scale): (f64, u64)| (number * scale as f64).round() as u64;
        number.parse().ok().zip(scale).map(amount).ok_or(match self {
            Self::Cpu => "give a share of a core, such as 0.5 or 50%",
            Self::Dma => "give a size, such as 16MiB",
            Self::Exclusive(_) => "give a whole number of units",
        })
    }

    /// An amount of it, as a requirement would give it.
    pub fn show(&self, amount: u64) -> String {
        match self {
            Self::Cpu => (amount as f64 / CORE as f64).to_string(),
            Self::Dma if amount >= MIB => format!("{}MiB", (amount * 10 / MIB) as f64 / 10.0),
            Self::Dma | Self::Exclusive(_) => amount.to_string(),
        }
    }
}

impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Dma => f.write_str("dma"),
            Self::Exclusive(kernel) => write!(f, "{EXCLUSIVE}{kernel}"),
        }
    }
}

impl FromStr for Capacity {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        match name {
            "cpu" => Ok(Self::Cpu),
            "dma" => Ok(Self::Dma),
            _ => {
                name.strip_prefix(EXCLUSIVE).map(|kernel| Self::Exclusive(kernel.into())).ok_or(())
            }
        }
    }
}

serde_plain::derive_serialize_from_display!(Capacity);
serde_plain::derive_deserialize_from_fromstr!(Capacity, "a capacity");
