//! `ferrogate sweep`.

mod file;
mod results;
mod runs;

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use self::file::Plan;
use self::results::Results;
use crate::{Classify, Failure, Outcome, logs, output};

/// The CSV, then a plot for each figure of merit.
const FILES: [&str; 4] = ["sweep.csv", "execution.svg", "cumulative.svg", "scheduling.svg"];

#[derive(Args)]
pub struct Sweep {
    /// The TOML file that lists what to vary
    file: PathBuf,
    /// A folder for the CSV and the plots [default: the next log_dir/experimentN]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Sweep {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let plan = &Plan::load(&self.file).or_bad_input()?;
        let folder = logs::folder(self.out.as_deref()).or_bad_input()?;
        let paths = output::prepare(&folder, FILES).or_bad_input()?;

        let results = Results { plan, runs: runs::all(plan).or_failed()? };
        let [csv, plots @ ..] = &paths;
        output::write(csv, |file| results.write_csv(file)).or_failed()?;
        for (figure, path) in plots.iter().enumerate() {
            output::write(path, |file| file.write_all(results.plot(figure)?.as_bytes()))
                .or_failed()?;
        }

        let (runs, timing) = (results.runs.len(), results.timing());
        let text = format!(
            "{}Means per application over {runs} runs ({timing})\nWrote {} and three plots\n",
            results.table(),
            csv.display()
        );
        let files = paths.map(|path| path.display().to_string());
        let json = json!({ "timing": timing, "runs": results.json(), "files": files });
        Ok(Outcome { text, json, failed_check: None })
    }
}
