//! Polarization imaging: shows how strongly, and in which direction, each pixel's light is polarised.
//!
//! It is a static graph, which is planned for the run's CPUs and then executed as planned.

mod scene;
mod stages;

use std::array;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use ferrogate_plan::{Machine, Plan, Planner, Values};
use ferrogate_runtime::{Context, Costs, Error, MAX_CPUS};
use image::RgbImage;
use stages::Size;

use crate::{Answer, App, Body, Input, InputError, picture};

const OUTPUT: &str = "polarization.png";
const MAX_PIXELS: usize = 1 << 24;
/// The stages' arrays, and the mosaic and the results in their several forms.
const BYTES_PER_PIXEL: usize = 80;
/// A chain of four stages needs little search.
const EFFORT: f64 = 0.05;

/// Reads the mosaic of a polarisation camera, and writes a colour picture. Answers with the
/// `degree` and `angle` of linear polarisation of all its light together.
#[derive(Clone, Copy, Debug)]
pub struct Polarization;

/// The plans for mosaics of one size, by the number of CPUs. Each is made when it is first needed.
struct Camera {
    size: Size,
    plans: [OnceLock<Result<Plan, ferrogate_plan::Error>>; MAX_CPUS + 1],
}

impl App for Polarization {
    fn name(&self) -> &'static str {
        "polarization"
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[OUTPUT]
    }

    fn built_in(&self) -> Body {
        let camera = Camera::new(scene::SIZE);
        Body::new(camera.bytes(), move |context, rng| {
            let scene = scene::Scene::new(rng);
            let (mut answer, picture) = camera.develop(context, scene.mosaic())?;
            scene.check(&picture, &mut answer);
            Ok(answer)
        })
    }

    fn read(&self, input: &mut Input) -> Result<Body, InputError> {
        let path = input.only_file(&["mosaic.png", "mosaic.jpg", "mosaic.jpeg"])?;
        // Turning the picture upright would move the polarisers.
        let picture = picture::decode_as_stored(&path)?;
        let [width, height] = [picture.width(), picture.height()].map(|side| side as usize);
        if width % 2 + height % 2 > 0 || width * height > MAX_PIXELS {
            let message = format!(
                "is {width}×{height}; a mosaic has even sides, and {MAX_PIXELS} pixels at most"
            );
            return Err(InputError::unsuitable(&path, message));
        }
        // A sensor's 10 or 12 bits are often stored in 16.
        let levels = picture.into_luma16().into_raw();
        let white = f32::from(levels.iter().copied().fold(1, u16::max));
        let mosaic: Vec<_> = levels.into_iter().map(|level| f32::from(level) / white).collect();
        let camera = Camera::new(Size { width, height });
        Ok(Body::new(camera.bytes(), move |context, _| {
            Ok(camera.develop(context, mosaic.clone())?.0)
        }))
    }
}

impl Camera {
    fn new(size: Size) -> Self {
        Self { size, plans: array::from_fn(|_| OnceLock::new()) }
    }

    fn bytes(&self) -> usize {
        self.size.width * self.size.height * BYTES_PER_PIXEL
    }

    fn run(
        &self,
        context: &Context,
        mosaic: Vec<f32>,
    ) -> Result<(&Plan, Values), ferrogate_plan::Error> {
        let cpus = context.cpus();
        let plan = self.plans[cpus].get_or_init(|| {
            let machine = Machine::board(None, cpus, Costs::cortex_a9())?;
            Planner { effort: EFFORT, ..Planner::default() }
                .plan(&stages::graph(self.size, cpus), &machine)
        });
        let plan = plan.as_ref().map_err(Clone::clone)?;
        Ok((plan, plan.run(context, &Values::default().with(stages::MOSAIC, mosaic))?))
    }

    fn develop(
        &self,
        context: &Context,
        mosaic: Vec<f32>,
    ) -> Result<(Answer, Arc<RgbImage>), Error> {
        let (plan, outputs) = self.run(context, mosaic)?;
        let colours = outputs.get::<i32>(stages::COLOUR).expect("no stage reads the colours");
        let totals = outputs.get(stages::TOTALS).expect("no stage reads the totals");
        let mut picture = RgbImage::new(self.size.width as u32, self.size.height as u32);
        for (pixel, colour) in picture.pixels_mut().zip(colours) {
            pixel.0.copy_from_slice(&colour.to_le_bytes()[..3]);
        }

        let [_, degree, angle] = stages::polarisation(stages::total(totals));
        let (tasks, speed_up) = (plan.tasks.len(), plan.speed_up().unwrap_or(1.0));
        let angle = (degree > 0.0).then_some(angle.to_degrees());
        let light = angle.map_or("unpolarised".into(), |angle| {
            format!("{:.1}% polarised at {angle:.1}°", 100.0 * degree)
        });
        let summary =
            format!("{light}; planned as {tasks} tasks, {speed_up:.2}× one modelled core");
        let values = [
            ("degree", degree.into()),
            ("angle", angle.into()),
            ("planned_ns", ((plan.makespan * 1e3).round() as u64).into()),
            ("planned_speed_up", speed_up.into()),
        ];
        let picture = Arc::new(picture);
        let saved = Arc::clone(&picture);
        let save = move |file: &mut dyn Write| picture::write_png(file, RgbImage::clone(&saved));
        Ok((Answer::new(summary, values).with_file(OUTPUT, save), picture))
    }
}
