//! What `sim` tells the author of a block that is wrong.

use clap::Parser;
use ferrogate::{Command, Outcome, Registry};

/// A kernel that copies words, with one of several mistakes.
mod copy {
    use ferrogate::prelude::*;
    use ferrogate::spec::kernel::Setting::Name;
    use ferrogate::spec::kernel::{Arguments, Count, Parameter};

    pub const MISTAKE: Parameter = Parameter {
        name: "mistake",
        meaning: "what it does wrong",
        default: Name("none"),
        choices: &[
            Name("none"),
            Name("value"),
            Name("overrun"),
            Name("address"),
            Name("stream"),
            Name("hang"),
        ],
    };
    pub const KERNEL: Kernel = Kernel {
        name: "copy",
        id: 256,
        parameters: &[MISTAKE],
        arguments: <Args>::LAYOUT,
        readers: Count::Fixed(1),
        writers: Count::Fixed(1),
    };

    ferrogate::spec::arguments! {
        /// One job.
        pub struct Args {
            /// From
            source,
            /// To
            destination,
            /// How many
            length,
        }
    }

    pub struct Software;

    impl Exercise for Software {
        fn kernel(&self) -> &'static Kernel {
            &KERNEL
        }

        fn prepare(&self, request: &Request, design: &Design) -> anyhow::Result<Trial> {
            let [words] = request.operands::<u32, 1>(KERNEL.name)?;
            let length = words.elements.len();
            let workload = ferrogate::exercise::Workload {
                unit: request.unit_of(design, &KERNEL)?.clone(),
                description: format!("{length} words"),
                amount: length as u64,
                counted_in: "words",
            };
            let copy = move |[source]: [View<u32>; 1], destination: View<u32>| {
                job(&KERNEL, move |_| {
                    let from = source.region("source", 1, length)?;
                    let to = destination.region("destination", 1, length)?;
                    let (source, destination) = (from.address(), to.address());
                    let arguments = Args { source, destination, length: length as u32 };
                    Ok(Plan::new(&arguments, [from], [to], length as u64))
                })
            };
            Ok(Trial::new(workload, [words], vec![length], copy, |[words], copied| {
                ferrogate::kernels::compare::exact(words, copied)
            }))
        }
    }
}

mod hardware {
    use ferrogate::hw::prelude::*;
    use ferrogate::spec::kernel::Setting::Name;

    use crate::copy::{Args, KERNEL, MISTAKE};

    pub const COPY: Accelerator = Accelerator {
        kernel: &KERNEL,
        build: |unit| {
            let makes = |mistake| Constant::new(unit.setting(&MISTAKE) == Name(mistake));
            Box::new(Copier {
                shell: ShellPorts::new(unit),
                flips_a_bit: makes("value"),
                overruns: makes("overrun"),
                strays: makes("address"),
                ignores_ready: makes("stream"),
                stops_early: makes("hang"),
                ..Copier::default()
            })
        },
    };

    #[derive(LogicBlock, Default)]
    struct Copier {
        shell: ShellPorts,
        job: Job<Args<Signal<Out, U<32>>>>,
        clock: Signal<Local, Clock>,
        length: Signal<Local, U<32>>,
        source: Span,
        destination: Span,
        beats: StateReg<U<32>>,
        flips_a_bit: Constant<bool>,
        overruns: Constant<bool>,
        strays: Constant<bool>,
        ignores_ready: Constant<bool>,
        stops_early: Constant<bool>,
    }

    datapath!(Copier);

    impl Logic for Copier {
        #[hdl_gen]
        fn update(&mut self) {
            self.clock.next = self.shell.clock.val();
            clock!(self, clock, source, destination, beats);
            for i in 0..self.job.words.len() {
                self.job.words[i].next = self.shell.arguments[i].val();
            }
            self.shell.refused.next = false;
            self.shell.finished.next = self.destination.finished.val();

            self.length.next = self.job.length.val() + bits::<32>(self.overruns.val());
            self.source.address.next = self.job.source.val();
            self.source.words.next = self.length.val() >> bits::<1>(self.stops_early.val());
            self.destination.address.next =
                self.job.destination.val() >> bits::<1>(self.strays.val());
            self.destination.words.next = self.length.val();
            Sender::<Region>::link(&mut self.shell.loads[0].regions, &mut self.source.regions);
            Sender::<Region>::link(
                &mut self.shell.stores[0].regions,
                &mut self.destination.regions,
            );

            self.shell.loads[0].beats.ready.next =
                self.shell.stores[0].beats.ready.val() || self.ignores_ready.val();
            self.shell.stores[0].beats.valid.next = self.shell.loads[0].beats.valid.val();
            self.shell.stores[0].beats.data.next = self.shell.loads[0].beats.data.val()
                ^ bits::<64>(self.flips_a_bit.val() && self.beats.q.val() == 21);
            self.beats.d.next =
                self.beats.q.val() + bits::<32>(self.shell.loads[0].beats.valid.val());
        }
    }
}

#[derive(Parser)]
struct Line {
    #[command(subcommand)]
    command: Command,
}

fn execute(line: &str) -> Outcome {
    Line::parse_from(shlex::split(line).unwrap()).command.execute().unwrap()
}

/// One test, since the registry and the working folder are the process's.
#[test]
fn each_mistake_is_located_and_replays_with_a_waveform() {
    Registry::default().hardware(hardware::COPY).software(&copy::Software).install().unwrap();
    assert!(Registry::default().install().is_err());
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let sim = |mistake: &str, arguments: &str| {
        let design = format!("unit = [{{ kernel = 'copy', mistake = '{mistake}' }}]");
        std::fs::write("my design.toml", design).unwrap();
        execute(&format!("own sim {arguments} --design 'my design.toml'"))
    };
    assert_eq!(sim("none", "copy --size 9001 --memory hostile --check-streams").failed_check, None);

    let stream = "copy1.datapath.shell_stores0_beats: `data` changed";
    for (mistake, arguments, words) in [
        ("value", "copy", "golden model: element 42 is "),
        ("value", "", "golden model: element 42 is "),
        ("overrun", "copy --size 101", "element 101 is 0x00000000, expected no write"),
        ("address", "copy --seed 5", "lies outside DMA memory"),
        ("stream", "copy --size 5000 --memory hostile", stream),
        ("hang", "copy --size 100", "it timed out"),
    ] {
        let Outcome { json, failed_check, .. } = sim(mistake, arguments);
        let (message, replay) = (failed_check.unwrap(), json["replay"].as_str().unwrap());
        assert!(message.contains(words) && message.ends_with(replay), "{message}");

        let again = execute(replay).failed_check.unwrap();
        assert!(again.contains(words), "{replay}: {again}");
        let dump = std::fs::read_to_string("copy.vcd").unwrap();
        let moments: Vec<_> = dump.lines().filter_map(|line| line.strip_prefix('#')).collect();
        assert!(
            dump.contains("shell_stores0_beats_valid") && (100..10_000).contains(&moments.len())
        );
        if let Some(cycle) = json["violation"]["cycle"].as_u64() {
            assert!(again.contains(&format!("cycle {cycle}, ")), "{again}");
            assert!(moments.contains(&(cycle * 10_000).to_string().as_str()), "{mistake}");
        }
    }
}
