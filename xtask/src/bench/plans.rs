//! How short the planner's plans are, and how long it takes over them on this machine.

use std::time::Instant;

use anyhow::Result;
use ferrogate::{designs, table};
use ferrogate_plan::work::{Fft, StandIn, Zip};
use ferrogate_plan::{Algorithm, Cost, Data, Graph, Link, Machine, Node, Planner};
use ferrogate_runtime::tasks::{Direction, Operation};
use ferrogate_runtime::{Complex32, Costs};
use ferrogate_trace::{median, percent};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;

use super::Section;

/// Numbers of tasks, and how often each graph of that size is timed.
const SIZES: [(usize, usize); 2] = [(1000, 3), (10_000, 1)];
const UNITS: usize = 8;

/// The tasks that a task comes after, given its number and the square root of their count.
type Shape = fn(usize, usize, &mut Pcg64) -> Vec<usize>;

const SHAPES: [(&str, Shape); 5] = [
    ("independent", |_, _, _| Vec::new()),
    ("layers", |task, side, rng| {
        let layer = (task / side).checked_sub(1);
        layer.map_or(Vec::new(), |layer| {
            (0..3).map(|_| layer * side + rng.random_range(..side)).collect()
        })
    }),
    ("narrow", |task, _, rng| {
        (0..2).filter_map(|_| task.checked_sub(rng.random_range(1..20))).collect()
    }),
    ("fork-join", |task, side, _| match task % side {
        0 => (task.saturating_sub(side - 1)..task).collect(),
        place => vec![task - place],
    }),
    ("wavefront", |task, side, _| {
        task.checked_sub(side).into_iter().chain((task % side > 0).then(|| task - 1)).collect()
    }),
];

pub(super) fn section(seed: u64) -> Result<Section> {
    let rng = &mut Pcg64::seed_from_u64(seed);
    let units = Machine::of((1..=UNITS).map(|unit| format!("p{unit}")))?;
    let board =
        Machine::board(Some(&designs::load(designs::DEFAULT.as_ref())?), 2, Costs::cortex_a9())?;
    let (mut cells, mut rows) = (Vec::new(), Vec::new());
    for (tasks, heats) in SIZES {
        let mut cases =
            Vec::from(SHAPES.map(|(name, shape)| (name, costed(tasks, shape, 1, rng), &units)));
        cases.push(("fork-join, tiled", costed(tasks, SHAPES[3].1, 4, rng), &units));
        cases.push(("kernels on the board", filters(tasks), &board));
        for (name, graph, machine) in cases {
            let time = |algorithm| {
                let (planner, start) =
                    (Planner { algorithm, ..Planner::default() }, Instant::now());
                planner
                    .plan(&graph, machine)
                    .map(|plan| (plan.makespan, start.elapsed().as_secs_f64()))
            };
            let (heft, peft) = (time(Algorithm::Heft)?.0, time(Algorithm::Peft)?.0);
            let heats: (Vec<_>, _) =
                (0..heats).map(|_| time(Algorithm::Best)).collect::<Result<_, _>>()?;
            let (best, seconds) = (heats.0[0], median(heats.1));
            rows.push(json!({
                "shape": name, "tasks": tasks, "heft": heft, "peft": peft, "best": best, "seconds": seconds,
            }));
            let gain = percent(1.0 - best / heft.min(peft));
            let [heft, peft, best] = [heft, peft, best].map(|makespan| format!("{makespan:.0}"));
            cells.push([
                name.into(),
                tasks.to_string(),
                heft,
                peft,
                best,
                gain,
                format!("{seconds:.2}"),
            ]);
        }
    }
    let heading =
        ["planned makespans", "tasks", "heft", "peft", "best", "shorter by", "measured seconds"];
    Ok(Section { key: "plans", text: table(heading, &cells), rows })
}

/// Costs vary by a factor of three between units, and a transfer takes about as long as a task.
fn costed(tasks: usize, shape: Shape, tiles: usize, rng: &mut Pcg64) -> Graph {
    Graph::new((0..tasks).map(|task| {
        let mut after = shape(task, tasks.isqrt(), rng);
        after.sort_unstable();
        after.dedup();
        let mean = rng.random_range(10.0..100.0);
        let costs = (0..UNITS).map(|_| mean * rng.random_range(0.5..1.5)).collect();
        let link = |from: usize| Link::to(from.to_string()).comm(rng.random_range(0.0..100.0));
        let node = Node::costing(task.to_string(), Cost::PerUnit(costs));
        node.after(after.into_iter().map(link)).tiles(tiles).tile_cost(2.0)
    }))
}

/// Rows that are each filtered through FFTs, and then searched.
fn filters(tasks: usize) -> Graph {
    let (row, fft) = (Data::of::<Complex32>(1024), |direction| Fft { direction, points: None });
    let filter = [
        Node::input("samples", row.clone()),
        Node::doing("spectrum", fft(Direction::Forward)).after(["samples"]),
        Node::doing("product", Zip(Operation::Mul)).after(["spectrum", "response"]),
        Node::doing("filtered", fft(Direction::Inverse)).after(["product"]),
        Node::doing("peak", StandIn { flops: 4096 }).after(["filtered"]),
    ];
    Graph::new([Node::input("response", row), Node::group("row", filter).copies(tasks / 4)])
}
