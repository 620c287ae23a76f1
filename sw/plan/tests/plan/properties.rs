//! What holds of every plan, on seeded random graphs.

use ferrogate_plan::{Algorithm, Cost, Graph, Link, Machine, Node, Plan, Planner};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::QUICK;

/// Whole numbers keep the arithmetic exact.
struct Sample {
    costs: Vec<Vec<f64>>,
    /// From, to and comm.
    edges: Vec<(usize, usize, f64)>,
    /// The unit that each task is kept off, if any.
    barred: Vec<Option<usize>>,
    /// How many tasks, from the first on, are kept together.
    team: usize,
}

impl Sample {
    fn new(seed: u64, tasks: usize, most_units: usize) -> Self {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let (units, team) = (rng.random_range(2..=most_units), rng.random_range(0..3));
        let (density, most_comm) =
            (rng.random_range(0.0..4.0) / tasks as f64, rng.random_range(0..40));
        // Dependencies run against the numbering too, but a group's are those of all its members.
        let mut order: Vec<_> = (team..tasks).collect();
        order.shuffle(rng);
        let pairs = (0..order.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
        let mut edges = Vec::new();
        for (from, to) in pairs
            .map(|(from, to)| (order[from], order[to]))
            .chain((0..team).map(|to| (order[0], to)))
        {
            if rng.random_bool(density.min(1.0)) {
                edges.push((from, to, rng.random_range(0..=most_comm).into()));
            }
        }
        let mut cost = || f64::from(rng.random_range(-2..20).max(0));
        let costs = (0..tasks).map(|_| (0..units).map(|_| cost()).collect()).collect();
        let barred = (0..tasks)
            .map(|task| rng.random_range(..4 * units).checked_sub(3 * units).filter(|_| task > 0));
        Self { costs, edges, barred: barred.collect(), team }
    }

    fn plan(&self, planner: Planner) -> Plan {
        let node = |task: usize| {
            let into = self.edges.iter().filter(|(_, to, _)| *to == task);
            Node::costing(task.to_string(), Cost::PerUnit(self.costs[task].clone()))
                .after(into.map(|(from, _, comm)| Link::to(from.to_string()).comm(*comm)))
                .not_on(self.barred[task].map(|unit| format!("p{unit}")))
        };
        let team =
            (self.team > 0).then(|| Node::group("team", (0..self.team).map(node)).together());
        let graph = Graph::new(team.into_iter().chain((self.team..self.costs.len()).map(node)));
        let machine = Machine::of((0..self.costs[0].len()).map(|unit| format!("p{unit}")));
        let plan = planner.plan(&graph, &machine.unwrap()).unwrap();
        self.check(&plan);
        plan
    }

    fn check(&self, Plan { tasks, makespan, critical_path, .. }: &Plan) {
        assert_eq!(tasks.len(), self.costs.len());
        for (number, task) in tasks.iter().enumerate() {
            assert_eq!(task.name, number.to_string());
            assert_eq!(task.finish - task.start, self.costs[number][task.unit]);
            assert!(task.start >= 0.0 && self.barred[number] != Some(task.unit));
            assert!(number >= self.team || task.unit == tasks[0].unit);
            let mut rivals = tasks[..number].iter().filter(|other| other.unit == task.unit);
            assert!(rivals.all(|other| other.finish <= task.start || task.finish <= other.start));
        }
        let arrival = |&(from, to, comm): &(usize, usize, f64)| {
            tasks[from].finish + if tasks[from].unit == tasks[to].unit { 0.0 } else { comm }
        };
        assert!(self.edges.iter().all(|edge| arrival(edge) <= tasks[edge.1].start));
        assert_eq!(tasks.iter().map(|task| task.finish).fold(0.0, f64::max), *makespan);

        // The critical path has no slack from the start to the end.
        assert_eq!(tasks[critical_path[0]].start, 0.0);
        assert_eq!(tasks[*critical_path.last().unwrap()].finish, *makespan);
        for &[from, to] in critical_path.array_windows() {
            let mut edges = self.edges.iter().filter(|edge| (edge.0, edge.1) == (from, to));
            assert!(
                edges.any(|edge| arrival(edge) == tasks[to].start)
                    || (tasks[from].unit, tasks[from].finish) == (tasks[to].unit, tasks[to].start)
            );
        }
    }

    /// The least makespan over every order and every assignment, with no pruning.
    fn optimum(&self, placed: &mut [Option<(usize, f64)>]) -> f64 {
        if placed.iter().all(Option::is_some) {
            return placed.iter().flatten().map(|(_, finish)| *finish).fold(0.0, f64::max);
        }
        let mut best = f64::INFINITY;
        for task in 0..placed.len() {
            for unit in 0..self.costs[task].len() {
                if let Some(start) = self.start(task, unit, placed) {
                    placed[task] = Some((unit, start + self.costs[task][unit]));
                    best = best.min(self.optimum(placed));
                    placed[task] = None;
                }
            }
        }
        best
    }

    fn start(&self, task: usize, unit: usize, placed: &[Option<(usize, f64)>]) -> Option<f64> {
        let strays =
            task < self.team && placed[..self.team].iter().flatten().any(|mate| mate.0 != unit);
        if placed[task].is_some() || self.barred[task] == Some(unit) || strays {
            return None;
        }
        let free = placed.iter().flatten().filter(|other| other.0 == unit).map(|other| other.1);
        let mut into = self.edges.iter().filter(|(_, to, _)| *to == task);
        into.try_fold(free.fold(0.0, f64::max), |start, &(from, _, comm)| {
            let (there, finish) = placed[from]?;
            Some(start.max(finish + if there == unit { 0.0 } else { comm }))
        })
    }
}

#[test]
fn every_plan_is_feasible_and_best_is_never_worse() {
    let mut gains = 0;
    for seed in 0..100 {
        let sample = Sample::new(seed, 10 + seed as usize, 6);
        let [best, heft, peft] = [Algorithm::Best, Algorithm::Heft, Algorithm::Peft]
            .map(|algorithm| sample.plan(Planner { algorithm, effort: 0.01 }).makespan);
        assert!(best <= heft.min(peft), "seed {seed}: {best}, {heft}, {peft}");
        gains += usize::from(best < heft.min(peft));
    }
    assert!(gains > 60, "the search gained on {gains} graphs");
}

#[test]
fn small_graphs_get_the_optimum_of_a_brute_force() {
    for seed in 0..150 {
        let tasks = 3 + seed as usize % 4;
        let sample = Sample::new(seed, tasks, 3);
        let plan = sample.plan(Planner { effort: 0.02, ..QUICK });
        assert_eq!(plan.makespan, sample.optimum(&mut vec![None; tasks]), "seed {seed}");
        assert!(plan.is_optimal, "seed {seed}");
    }
}

#[test]
fn a_plan_is_the_same_each_time() {
    let sample = Sample::new(1, 200, 5);
    assert_eq!(sample.plan(QUICK).tasks, sample.plan(QUICK).tasks);
}

/// HEFT starts `a` where it ends first, and then cannot leave. PEFT sees that coming.
#[test]
fn heft_and_peft_give_the_schedules_worked_out_by_hand() {
    let text = r#"{"processors": 2, "cost": [[2, 3], [9, 1], [1, 8], [2, 2]],
        "edges": [{"from": 1, "to": 2, "comm": 6}]}"#;
    for (algorithm, expected) in [
        (Algorithm::Heft, [(0, 0.0), (1, 8.0), (0, 2.0), (1, 0.0)]),
        (Algorithm::Peft, [(1, 0.0), (1, 3.0), (0, 0.0), (0, 1.0)]),
    ] {
        let plan = crate::try_plan(Planner { algorithm, ..QUICK }, text).unwrap();
        let slots: Vec<_> = plan.tasks.iter().map(|task| (task.unit, task.start)).collect();
        assert_eq!((&slots[..], plan.one_core), (&expected[..], Some(14.0)));
    }
}
