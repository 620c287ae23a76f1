//! `ferrogate doctor`.

use clap::Args;
use ferrogate_driver::Driver;
use ferrogate_driver::linux::{Finding, LinuxBus, Problem, System};
use ferrogate_spec::design::Design;
use serde_json::json;

use super::DesignOption;
use crate::{Failure, Outcome, board, table};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    design: DesignOption,
}

impl Doctor {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let (design, system) = (self.design.load()?, board::system());
        let mut findings = system.examine(&design);
        if findings.iter().all(|finding| finding.verdict.is_ok()) {
            findings.push(Finding { subject: "units", verdict: ask_units(&system, &design) });
        } else if system.is_zynq() {
            // Most fixes are a load, so what that needs comes first.
            findings.splice(..0, system.examine_loader());
        }

        let (mut rows, mut checks, mut failed_check) = (Vec::new(), Vec::new(), None);
        for Finding { subject, verdict } in findings {
            match verdict {
                Ok(found) => {
                    checks.push(json!({ "subject": subject, "passed": true, "found": found }));
                    rows.push([subject.into(), "ok".into(), found]);
                }
                Err(problem) => {
                    failed_check.get_or_insert_with(|| problem.to_string());
                    let Problem { cause, fix } = problem;
                    checks.push(
                        json!({ "subject": subject, "passed": false, "found": cause, "fix": fix }),
                    );
                    rows.push([subject.into(), "FAIL".into(), cause]);
                    rows.push([String::new(), "fix".into(), fix]);
                }
            }
        }
        let json =
            json!({ "design": design.name, "checks": checks, "passed": failed_check.is_none() });
        Ok(Outcome { text: table(["subject", "check", "found"], &rows), json, failed_check })
    }
}

fn ask_units(system: &System, design: &Design) -> Result<String, Problem> {
    match Driver::open(LinuxBus::open(system, design)?, design) {
        Ok(_) => Ok(format!("all answer as design `{}`, and are idle", design.name)),
        Err(error) => Err(Problem {
            cause: error.to_string(),
            fix: "reboot, and run `ferrogate load`".into(),
        }),
    }
}
