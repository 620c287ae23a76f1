//! The whole hierarchy as a value change dump.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ferrogate_hdl::graph::Node;
use ferrogate_hdl::netlist::Netlist;
use vcd::{IdCode, TimescaleUnit, Value, VarType, Writer};

/// All the signals with one node share one trace.
struct Trace {
    id: IdCode,
    width: u32,
    last: Option<u64>,
}

pub struct Waveform {
    writer: Writer<Box<dyn Write + Send>>,
    traces: BTreeMap<Node, Trace>,
    tick: Option<IdCode>,
    period_ps: u64,
    /// A tick cannot fail, so the first error waits here.
    outcome: io::Result<()>,
}

impl Waveform {
    pub fn start(
        netlist: &Netlist,
        file: Box<dyn Write + Send>,
        period_ns: f64,
    ) -> io::Result<Self> {
        let mut writer = Writer::new(file);
        writer.timescale(1, TimescaleUnit::PS)?;
        let mut traces = BTreeMap::<Node, Trace>::new();
        let mut open = Vec::new();
        for (index, scope) in netlist.scopes.iter().enumerate() {
            while open.pop_if(|inner| Some(*inner) != scope.parent).is_some() {
                writer.upscope()?;
            }
            open.push(index);
            let name = scope.path.rsplit('.').next().filter(|name| !name.is_empty());
            writer.add_module(name.unwrap_or("top"))?;
            for signal in &scope.signals {
                let width = netlist.graph.width(signal.node);
                if let Some(trace) = traces.get(&signal.node) {
                    writer.var_def(VarType::Wire, width, trace.id, &signal.name, None)?;
                } else {
                    let id = writer.add_wire(width, &signal.name)?;
                    traces.insert(signal.node, Trace { id, width, last: None });
                }
            }
        }
        open.iter().try_for_each(|_| writer.upscope())?;
        writer.enddefinitions()?;
        let tick = netlist.tick.and_then(|tick| traces.remove(&tick)).map(|trace| trace.id);
        let period_ps = (period_ns * 1e3).round() as u64;
        Ok(Self { writer, traces, tick, period_ps, outcome: Ok(()) })
    }

    /// Writes one cycle, from the rising edge that starts it.
    pub fn sample(&mut self, cycle: u64, values: &[u64]) {
        if self.outcome.is_ok() {
            self.outcome = self.write(cycle * self.period_ps, values);
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.outcome.and_then(|()| self.writer.flush())
    }

    fn write(&mut self, time: u64, values: &[u64]) -> io::Result<()> {
        self.writer.timestamp(time)?;
        for (node, trace) in &mut self.traces {
            let value = values[node.index()];
            let bit = |index: u32| Value::from(value >> index & 1 == 1);
            match trace.width {
                _ if trace.last.replace(value) == Some(value) => {}
                1 => self.writer.change_scalar(trace.id, bit(0))?,
                width => self.writer.change_vector(trace.id, (0..width).rev().map(bit))?,
            }
        }
        if let Some(tick) = self.tick {
            self.writer.change_scalar(tick, true)?;
            self.writer.timestamp(time + self.period_ps / 2)?;
            self.writer.change_scalar(tick, false)?;
        }
        Ok(())
    }
}
