//! The registers of [`ferrogate_spec::registers`].

use ferrogate_hdl::prelude::*;
use ferrogate_spec::design::Unit;
use ferrogate_spec::registers::{ARGUMENTS, Command, MAX_ARGUMENTS, Register, Status};

use super::sequencer::{Orders, Progress, Sequencer};
use crate::axi::{LiteAddress, LiteSlave, RegisterPort, RegisterWrite};

bundle! {
    /// What the performance counters add in this cycle.
    pub struct Activity {
        pub load_stall: bool,
        pub store_stall: bool,
        pub beats_read: U<4>,
        pub beats_written: U<4>,
    }
}

bundle! {
    /// The register map, in the form that a kernel can read.
    struct Map {
        identity: LiteAddress,
        design_hash: LiteAddress,
        capabilities: LiteAddress,
        status: LiteAddress,
        fault: LiteAddress,
        command: LiteAddress,
        interrupt_enable: LiteAddress,
        jobs_done: LiteAddress,
        busy_cycles: LiteAddress,
        load_stall_cycles: LiteAddress,
        store_stall_cycles: LiteAddress,
        bytes_read: LiteAddress,
        bytes_written: LiteAddress,
    }
}

bundle! {
    /// The positions of the status and command bits.
    struct BitMap {
        busy: U<5>,
        queue_full: U<5>,
        interrupt_pending: U<5>,
        start_ignored: U<5>,
        start: U<5>,
        abort: U<5>,
        clear_fault: U<5>,
        acknowledge: U<5>,
    }
}

/// A unit as the CPU sees it: identity, job queue, status, interrupt and counters.
#[derive(LogicBlock, Default)]
pub struct Control {
    pub clock: Signal<In, Clock>,
    pub bus: LiteSlave,
    pub interrupt: Signal<Out, bool>,
    pub busy: Signal<Out, bool>,
    pub faulted: Signal<Out, bool>,
    pub orders: Signal<Out, Orders>,
    pub arguments: Vec<Signal<Out, U<32>>>,
    pub progress: Signal<In, Progress>,
    pub activity: Signal<In, Activity>,
    port: RegisterPort,
    sequencer: Sequencer,
    queue: Vec<QueuedArgument>,
    command: StateReg<U<32>>,
    interrupt_enabled: StateReg<bool>,
    interrupt_pending: StateReg<bool>,
    jobs_done: Counter,
    busy_cycles: Counter,
    load_stall_cycles: Counter,
    store_stall_cycles: Counter,
    beats_read: Counter,
    beats_written: Counter,
    at: Constant<Map>,
    bit: Constant<BitMap>,
    identity: Constant<U<32>>,
    design_hash: Constant<U<32>>,
    capabilities: Constant<U<32>>,
    offset: Signal<Local, LiteAddress>,
    write: Signal<Local, RegisterWrite>,
}

impl Control {
    pub fn new(unit: &Unit, design_hash: u32) -> Self {
        let arguments = unit.kernel.arguments.len();
        assert!(arguments <= MAX_ARGUMENTS, "`{}` has too many arguments", unit.kernel.name);
        let at = |register: Register| (register as usize).into();
        let argument = |position| QueuedArgument {
            offset: constant(ARGUMENTS as usize + 4 * position),
            ..QueuedArgument::default()
        };
        Self {
            arguments: defaults(arguments),
            sequencer: Sequencer::new(),
            queue: (0..arguments).map(argument).collect(),
            at: Constant::new(Map {
                identity: at(Register::Identity),
                design_hash: at(Register::DesignHash),
                capabilities: at(Register::Capabilities),
                status: at(Register::Status),
                fault: at(Register::Fault),
                command: at(Register::Command),
                interrupt_enable: at(Register::InterruptEnable),
                jobs_done: at(Register::JobsDone),
                busy_cycles: at(Register::BusyCycles),
                load_stall_cycles: at(Register::LoadStallCycles),
                store_stall_cycles: at(Register::StoreStallCycles),
                bytes_read: at(Register::BytesRead),
                bytes_written: at(Register::BytesWritten),
            }),
            bit: Constant::new(BitMap {
                busy: (Status::Busy as usize).into(),
                queue_full: (Status::QueueFull as usize).into(),
                interrupt_pending: (Status::InterruptPending as usize).into(),
                start_ignored: (Status::StartIgnored as usize).into(),
                start: (Command::Start as usize).into(),
                abort: (Command::Abort as usize).into(),
                clear_fault: (Command::ClearFault as usize).into(),
                acknowledge: (Command::Acknowledge as usize).into(),
            }),
            identity: constant(unit.kernel.identity() as usize),
            design_hash: constant(design_hash as usize),
            capabilities: constant(unit.capabilities() as usize),
            ..Self::default()
        }
    }
}

impl Logic for Control {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, port, sequencer, command, jobs_done, busy_cycles);
        clock!(self, clock, load_stall_cycles, store_stall_cycles, beats_read, beats_written);
        dff_setup!(self, clock, interrupt_enabled, interrupt_pending);
        LiteSlave::link(&mut self.bus, &mut self.port.bus);
        self.write.next = self.port.write.val();

        // Commands last one cycle.
        self.command.d.next = 0.into();
        if self.write.val().valid && self.write.val().offset == self.at.val().command {
            self.command.d.next = self.write.val().data;
        }
        self.sequencer.commands.next.start =
            (self.command.q.val() >> self.bit.val().start).get_bit(0);
        self.sequencer.commands.next.abort =
            (self.command.q.val() >> self.bit.val().abort).get_bit(0);
        self.sequencer.commands.next.clear_fault =
            (self.command.q.val() >> self.bit.val().clear_fault).get_bit(0);
        self.sequencer.progress.next = self.progress.val();
        self.orders.next = self.sequencer.orders.val();
        self.busy.next = self.sequencer.busy.val();
        self.faulted.next = self.sequencer.fault.val() != 0;

        for i in 0..self.queue.len() {
            self.queue[i].clock.next = self.clock.val();
            self.queue[i].write.next = self.write.val();
            self.queue[i].enqueue.next = self.sequencer.enqueue.val();
            self.queue[i].launch.next = self.sequencer.launch.val();
            self.arguments[i].next = self.queue[i].value.val();
        }

        // The interrupt. A job that ends as the last is acknowledged is not lost.
        if self.write.val().valid && self.write.val().offset == self.at.val().interrupt_enable {
            self.interrupt_enabled.d.next = self.write.val().data.get_bit(0);
        }
        if self.sequencer.ended.val() {
            self.interrupt_pending.d.next = true;
        } else if (self.command.q.val() >> self.bit.val().acknowledge).get_bit(0) {
            self.interrupt_pending.d.next = false;
        }
        self.interrupt.next = self.interrupt_enabled.q.val() && self.interrupt_pending.q.val();

        self.jobs_done.step.next = bits::<4>(self.sequencer.succeeded.val());
        self.busy_cycles.step.next = bits::<4>(self.busy.val());
        self.load_stall_cycles.step.next = bits::<4>(self.activity.val().load_stall);
        self.store_stall_cycles.step.next = bits::<4>(self.activity.val().store_stall);
        self.beats_read.step.next = self.activity.val().beats_read;
        self.beats_written.step.next = self.activity.val().beats_written;

        self.offset.next = self.port.read_offset.val();
        self.port.read_data.next = 0.into();
        if self.offset.val() == self.at.val().identity {
            self.port.read_data.next = self.identity.val();
        } else if self.offset.val() == self.at.val().design_hash {
            self.port.read_data.next = self.design_hash.val();
        } else if self.offset.val() == self.at.val().capabilities {
            self.port.read_data.next = self.capabilities.val();
        } else if self.offset.val() == self.at.val().status {
            self.port.read_data.next = bits::<32>(self.busy.val()) << self.bit.val().busy
                | bits::<32>(self.sequencer.queue_full.val()) << self.bit.val().queue_full
                | bits::<32>(self.interrupt_pending.q.val()) << self.bit.val().interrupt_pending
                | bits::<32>(self.sequencer.start_ignored.val()) << self.bit.val().start_ignored;
        } else if self.offset.val() == self.at.val().fault {
            self.port.read_data.next = bits::<32>(self.sequencer.fault.val());
        } else if self.offset.val() == self.at.val().interrupt_enable {
            self.port.read_data.next = bits::<32>(self.interrupt_enabled.q.val());
        } else if self.offset.val() == self.at.val().jobs_done {
            self.port.read_data.next = self.jobs_done.total.val();
        } else if self.offset.val() == self.at.val().busy_cycles {
            self.port.read_data.next = self.busy_cycles.total.val();
        } else if self.offset.val() == self.at.val().load_stall_cycles {
            self.port.read_data.next = self.load_stall_cycles.total.val();
        } else if self.offset.val() == self.at.val().store_stall_cycles {
            self.port.read_data.next = self.store_stall_cycles.total.val();
        } else if self.offset.val() == self.at.val().bytes_read {
            self.port.read_data.next = self.beats_read.total.val() << 3;
        } else if self.offset.val() == self.at.val().bytes_written {
            self.port.read_data.next = self.beats_written.total.val() << 3;
        }
    }
}

/// One argument's way through the queue: as written, as waiting, and as running.
#[derive(LogicBlock, Default)]
struct QueuedArgument {
    clock: Signal<In, Clock>,
    write: Signal<In, RegisterWrite>,
    enqueue: Signal<In, bool>,
    launch: Signal<In, bool>,
    value: Signal<Out, U<32>>,
    written: Reg<U<32>>,
    waiting: Reg<U<32>>,
    running: Reg<U<32>>,
    offset: Constant<LiteAddress>,
}

impl Logic for QueuedArgument {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, written, waiting, running);
        self.written.clock.next.enable = self.write.val().valid;
        self.written.d.next = self.written.q.val();
        if self.write.val().offset == self.offset.val() {
            self.written.d.next = self.write.val().data;
        }
        self.waiting.clock.next.enable = self.enqueue.val();
        self.waiting.d.next = self.written.q.val();
        self.running.clock.next.enable = self.launch.val();
        self.running.d.next = self.waiting.q.val();
        self.value.next = self.running.q.val();
    }
}

/// A wrapping sum, which follows `step` by two cycles to keep its adder off the callers' paths.
#[derive(LogicBlock, Default)]
struct Counter {
    clock: Signal<In, Clock>,
    step: Signal<In, U<4>>,
    total: Signal<Out, U<32>>,
    pending: StateReg<U<4>>,
    sum: StateReg<U<32>>,
}

impl Logic for Counter {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, pending, sum);
        self.pending.d.next = self.step.val();
        self.total.next = self.sum.q.val();
        self.sum.d.next = self.sum.q.val() + bits::<32>(self.pending.q.val());
    }
}
