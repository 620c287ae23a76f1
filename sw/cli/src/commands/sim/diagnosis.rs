//! Says where a failed run went wrong, and how to look at it.

use std::env;
use std::ops::Range;

use anyhow::Result;
use ferrogate_sim::Violation;
use ferrogate_spec::design::Design;
use serde_json::json;

use super::Sim;
use crate::exercise::{Request, Trial};
use crate::{Outcome, notice, registry, simulator};

/// Checking streams slows the simulator many times over, so a long run is checked only this far.
const CHECKED_CYCLES: u64 = 100_000;
/// How much of a waveform comes before the moment that it is to show.
const LEAD_CYCLES: u64 = 2000;
/// A waveform of more cycles than this is unwieldy.
const WIELDY_CYCLES: u64 = 10_000;

/// How a run ended when it was repeated on a fresh board.
enum Ending {
    /// It passed, in this many cycles.
    Passed(u64),
    Broke(Violation),
    /// It hung or faulted, and no data moved after this cycle.
    Stopped(u64),
    /// It gave a wrong result, in this many cycles.
    Erred(String, u64),
}

impl Sim {
    /// Repeats a failed `request` with the streams checked, and adds the findings to its `outcome`.
    pub(super) fn diagnose(
        &self,
        design: &Design,
        trial: &Trial,
        request: &Request,
        outcome: &mut Outcome,
    ) -> Result<()> {
        notice("note: repeating the run with every stream checked");
        let (unit, mut lines) = (&trial.workload.unit, Vec::from_iter(outcome.failed_check.take()));
        let around = |cycle: u64| cycle.saturating_sub(LEAD_CYCLES)..cycle + LEAD_CYCLES;
        let mut request = request.clone();
        let cycles = match self.repeat(design, trial)? {
            Ending::Broke(violation) => {
                let Violation { cycle, place, rule } = &violation;
                let line = violation.to_string();
                lines.extend((!lines.contains(&line)).then(|| format!("Before that, in {line}")));
                outcome.json["violation"] =
                    json!({ "cycle": cycle, "place": place, "rule": rule.to_string() });
                Some(around(*cycle))
            }
            Ending::Stopped(cycle) => {
                lines.push(format!("No data moved after cycle {cycle}"));
                Some(around(cycle))
            }
            Ending::Erred(_, cycles) if cycles > WIELDY_CYCLES && request.is_unsized() => {
                request.brief = true;
                match self.repeat(design, &registry::trial(unit, design, request.clone())?)? {
                    Ending::Erred(mismatch, _) => {
                        lines.push(format!("A shorter job fails too: {mismatch}"));
                        None
                    }
                    _ => Some(0..cycles),
                }
            }
            Ending::Erred(_, cycles) => Some(0..cycles),
            Ending::Passed(cycles) => {
                lines.push("On a fresh board it passes, so an earlier job has a part in it".into());
                Some(0..cycles)
            }
        };
        let replay = self.replay(unit.kernel.name, &request, cycles)?;
        lines.push(format!("To replay it with a waveform: {replay}"));
        outcome.json["replay"] = json!(replay);
        outcome.failed_check = Some(lines.join("\n"));
        Ok(())
    }

    fn repeat(&self, design: &Design, trial: &Trial) -> Result<Ending> {
        let mut driver = simulator::open(design, self.memory, self.options.seed)?;
        let engine = simulator::board(&mut driver)?.rtl();
        engine.check_streams();
        engine.observe_only(0..CHECKED_CYCLES);
        let measurement = simulator::watch(&mut driver, |driver| trial.run(driver))?;
        let board = simulator::board(&mut driver)?;
        Ok(match (board.violation(), measurement.map(|it| it.verdict)) {
            (Some(violation), _) => Ending::Broke(violation.clone()),
            (None, Ok(Ok(_))) => Ending::Passed(board.cycle()),
            (None, Ok(Err(mismatch))) => Ending::Erred(mismatch.to_string(), board.cycle()),
            (None, Err(_)) => Ending::Stopped(board.last_traffic()),
        })
    }

    /// The command that dumps `cycles` of a run. Without them, its default sizes are the brief ones.
    fn replay(
        &self,
        kernel: &str,
        request: &Request,
        cycles: Option<Range<u64>>,
    ) -> Result<String> {
        let program = env::args_os().next().unwrap_or_default();
        let mut words = vec![program.to_string_lossy().into_owned(), "sim".into(), kernel.into()];
        let design = self.design.design.as_ref().map(|path| path.display().to_string());
        let own = [
            ("--design", design),
            ("--memory", Some(self.memory.name().to_owned())),
            ("--vcd", Some(format!("{kernel}.vcd"))),
            ("--cycles", cycles.map(|Range { start, end }| format!("{start}..{end}"))),
        ];
        words.extend(request.words(own));
        Ok(shlex::try_join(words.iter().map(String::as_str))?)
    }
}
