//! Groups, loops and constraints.

use ferrogate_plan::{Cost, Graph, MAX_DEPTH, Machine, Node};

use crate::{QUICK, paths, plan, refuses, task};

#[test]
fn groups_and_loops_are_written_out_with_their_dependencies() {
    let plan = plan(
        "units = ['a', 'b']
        [[task]]
        name = 'end'
        cost = 1
        after = 'side'
        [[task]]
        name = 'side'
        after = 'start'
        copies = 2
        task = [{ name = 'turn', repeat = 2, task = [
            { name = 'y', cost = 1, after = ['x', 'table'] },
            { name = 'x', cost = 1 },
        ] }]
        [[task]]
        name = 'start'
        cost = 1
        [[task]]
        name = 'table'
        cost = 1",
    );
    assert_eq!((plan.tasks.len(), plan.makespan), (11, 6.0));
    assert_eq!(paths(&plan, 0..3), ["end", "side[1]/turn[1]/y", "side[1]/turn[1]/x"]);
    for (path, after) in [
        ("side[2]/turn[1]/x", &["start"][..]),
        ("side[2]/turn[2]/x", &["side[2]/turn[1]/y"]),
        ("side[2]/turn[2]/y", &["side[2]/turn[2]/x", "table"]),
        ("end", &["side[1]/turn[2]/y", "side[2]/turn[2]/y"]),
    ] {
        assert_eq!(paths(&plan, task(&plan, path).after.clone()), after);
    }
}

#[test]
fn constraints_hold_although_they_cost_time() {
    for (constraint, makespan) in [
        ("together = false", 2.0),
        ("on = 'cpu'", 4.0),
        ("on = ['cpu2']", 8.0),
        ("not_on = 'dsp'", 4.0),
        ("together = true", 5.0),
        ("together = true, copies = 2", 8.0),
    ] {
        let plan = plan(&format!(
            "units = ['cpu1', 'cpu2', 'dsp']
            task = [{{ name = 'pair', {constraint}, task = [
                {{ name = 'a', cost = {{ cpu = 6, dsp = 2, cpu1 = 4 }} }},
                {{ name = 'b', cost = {{ cpu = 2, dsp = 3, cpu1 = 9 }} }},
            ] }}]"
        ));
        assert_eq!(plan.makespan, makespan, "{constraint}");
    }
}

#[test]
fn cycles_and_impossible_constraints_are_refused_by_name() {
    let cases = [
        ("{ name = 'a', cost = 1, after = 'a' }", "cycle: a → a"),
        (
            "{ name = 'tail', cost = 1, after = 'a' }, { name = 'a', cost = 1, after = 'c' },
            { name = 'b', cost = 1, after = 'a' }, { name = 'c', cost = 1, after = 'b' }",
            "cycle: a → b → c → a;",
        ),
        (
            "{ name = 'g', task = [{ name = 'x', cost = 1, after = 'y' }] },
            { name = 'y', cost = 1, after = 'g' }",
            "cycle: g → y → g",
        ),
        ("{ name = 'a', cost = 1, on = 'dps' }", "`a` names a unit \"dps\" that is not there"),
        ("{ name = 'a', cost = 1, on = [] }", "`a` is pinned to no unit"),
        ("{ name = 'a', cost = 1, on = 'cpu1', not_on = 'cpu' }", "`a` is kept off all"),
        ("{ name = 'a', cost = { dsp = 1 }, on = 'cpu' }", "only cpu1, cpu2, but runs only on dsp"),
        ("{ name = 'a', cost = {} }", "`a` has a cost on no unit"),
        (
            "{ name = 'g', on = 'dsp', task = [{ name = 'x', cost = 1, on = 'cpu1' }] }",
            "`g/x` may use only cpu1, but its group only dsp",
        ),
        (
            "{ name = 'g', together = true, task = [
                { name = 'x', cost = 1, on = 'cpu' }, { name = 'y', cost = { dsp = 1 } }] }",
            "`g` cannot be kept together: `g/y` runs only on dsp",
        ),
        ("{ name = 'a', cost = 1, repeat = 50_001 }", "`a` takes the graph past the limit"),
        (
            "{ name = 'g', repeat = 4e9, copies = 4e9, task = [{ name = 'x', cost = 1, copies = 9 }] }",
            "`g` takes the graph past the limit",
        ),
        (
            "{ name = 'a', cost = 1, copies = 1001 }, { name = 'b', cost = 1, copies = 1001, after = 'a' }",
            "`b[1000]` takes the graph past the limit",
        ),
    ];
    for (tasks, words) in cases {
        refuses(&[(&format!("units = ['cpu1', 'cpu2', 'dsp']\ntask = [{tasks}]"), words)]);
    }
}

#[test]
fn nesting_has_a_limit() {
    for (depth, is_accepted) in [(MAX_DEPTH, true), (MAX_DEPTH + 1, false)] {
        let task = Node::costing("task", Cost::Everywhere(1.0));
        let graph = Graph::new([(0..depth).fold(task, |inner, _| Node::group("g", [inner]))]);
        assert_eq!(QUICK.plan(&graph, &Machine::of(["cpu"]).unwrap()).is_ok(), is_accepted);
    }
}

#[test]
fn the_chart_shows_the_plan_and_keeps_names_as_text() {
    let plan = plan(
        r#"units = ['<u>', 'b']
        task = [{ name = '<script>&"', cost = 5 }, { name = 'next', cost = [9, 2], after = '<script>&"' }]"#,
    );
    let chart = plan.chart("</svg>", Some(6.0));
    for shown in
        ["&lt;script&gt;&amp;&quot;", "&lt;/svg&gt;", "Misses the deadline", "class=\"deadline\""]
    {
        assert!(chart.contains(shown), "{shown}");
    }
    assert!(!chart.contains("<script") && !chart.contains("<u>"));
}
