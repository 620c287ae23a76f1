//! What a daemon advertises.

use std::fs;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use ferrogate_daemon::allocation::{Amounts, Capacity, Name, Offer, Tag};
use ferrogate_runtime::Runtime;
use ferrogate_spec::design::Unit;

use crate::registry;

const HOST_NAME: &str = "/proc/sys/kernel/hostname";

#[derive(Args)]
pub struct OfferOptions {
    /// This board's name [default: the host's]
    #[arg(long)]
    name: Option<Name>,
    /// Take only work that asks for this with --require
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    label: Vec<Tag>,
    /// Advertise this too, and still take work that does not ask for it
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    property: Vec<Tag>,
}

impl OfferOptions {
    /// `units` are those of the runtime's accelerators that are in use.
    pub fn offer(&self, runtime: &Runtime, units: &[Unit]) -> Result<Offer> {
        let name = self.name.clone().map_or_else(host_name, Ok)?;
        let mut offer = Offer::new(name, runtime.cpus, units);
        offer.describe("platform", runtime.platform.name());
        offer.describe("version", env!("CARGO_PKG_VERSION"));
        match runtime.platform.design() {
            Some(design) => {
                offer.describe("design", &design.name);
                offer.describe("clock_mhz", design.clock_mhz);
            }
            None => offer.describe("design", "none"),
        }
        for kernel in registry::kernels() {
            offer.describe(kernel.name, units.iter().filter(|unit| unit.kernel == *kernel).count());
        }
        registry::apps().iter().for_each(|app| offer.describe("app", app.name()));
        offer.tag(&self.property, &self.label).map_err(|cause| anyhow!(cause))?;
        Ok(offer)
    }
}

fn host_name() -> Result<Name> {
    let host =
        fs::read_to_string(HOST_NAME).context("cannot read the host's name; give a --name")?;
    let plain: String =
        host.trim().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    plain.parse().map_err(|_| anyhow!("this host has no name; give a --name"))
}

/// An offer's properties, labels and allocations, a line each.
pub fn describe(offer: &Offer, allocated: &Amounts) -> String {
    let properties =
        offer.properties.iter().map(|(key, values)| format!("{key}={}", values.join(",")));
    let labels = offer.labels.iter().map(|(key, value)| format!("{key}={value}"));
    let share = |(capacity, &total): (&Capacity, _)| {
        let taken = allocated.get(capacity).copied().unwrap_or(0);
        format!("{capacity} {} of {}", capacity.show(taken), capacity.show(total))
    };
    let lines: [(_, Vec<_>, _); 3] = [
        ("Properties", properties.collect(), " "),
        ("Labels", labels.collect(), " "),
        ("Allocated", offer.capacities.iter().map(share).collect(), ", "),
    ];
    let filled = lines.into_iter().filter(|(_, items, _)| !items.is_empty());
    filled.map(|(title, items, gap)| format!("{title}: {}\n", items.join(gap))).collect()
}
