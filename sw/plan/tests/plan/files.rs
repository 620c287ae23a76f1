//! Graph files as people type them.

use crate::{plan, refuses};

const MATRIX: &str = r#"{
    "processors": 2,
    "cost": [[2, 3], [9, 1.5]],
    "edges": [{"from": 2, "to": 1, "comm": 6}]
}"#;

#[test]
fn one_graph_reads_the_same_in_every_form() {
    let toml = "units = ['p1', 'p2']
        [[task]]
        name = 't1'
        cost = [2, 3]
        after = 't2'
        [[task]]
        name = 't2'
        cost = { p1 = 9, p2 = 1.5 }
        comm = 6.0";
    let json = r#"{"units": ["p1", "p2"], "task": [
        {"name": "t1", "cost": [2, 3], "after": [{"task": "t2", "comm": 6}]},
        {"name": "t2", "cost": {"p": 9, "p2": 1.5}}]}"#;
    let expected = plan(MATRIX);
    assert_eq!(expected.makespan, 4.5);
    for text in [MATRIX, toml, json, &MATRIX.replace(": 2,", ": 2.0,")] {
        for text in [text, &format!("\u{feff}\n{text}").replace('\n', "\r\n")] {
            assert_eq!(plan(text).tasks, expected.tasks, "{text}");
        }
    }
}

#[test]
fn mistakes_in_a_matrix_are_named() {
    for (clean, typed, words) in [
        ("\"edges\"", "\"edge\"", "no key `edge`; did you mean `edges`?"),
        ("\"comm\"", "\"com\"", "in `edges.0.com`: `edges` has no key `com`; did you mean `comm`?"),
        ("\"to\": 1", "\"to\": 1, \"to\": 1", "duplicate key: `to`"),
        ("\"to\": 1", "\"to\": 0", "`to` cannot be 0; give a number from 1"),
        ("\"to\": 1", "\"to\": 3", "in `edges.0.to`: `to` cannot be 3; give a number from 1 to 2"),
        ("\"to\": 1", "\"to\": 2", "cycle: t2 → t2"),
        ("\"to\": 1, ", "", "in `edges.0`: `edges` needs a key `to`"),
        ("6}", "6}, {\"from\": 2, \"to\": 1}", "`t1` comes after `t2` twice"),
        ("6}", "-6}", "`t1` cannot have a comm of -6.0"),
        ("6}", "\"6\"}", "remove the quotes"),
        ("{\n", "// note\n{\n", "if it is JSON, remove all before"),
        ("6}]", "6},]", "line 4: this is not valid JSON"),
        ("1.5", "-1", "`t2` cannot have a cost of -1.0"),
        ("1.5", "1e300", "`t2` cannot have a cost of 1e300"),
        ("1.5", "1,5", "`t2` has 3 costs; give one for each of p1, p2"),
        ("1.5", "null", "line 3: `cost` cannot be null; give a value"),
        ("1.5", "\"x\"", "in `cost.1.1`: `cost` cannot be \"x\"; give a number"),
        ("[[2, 3], [9, 1.5]]", "[]", "no tasks"),
        (": 2,\n", ": 1e9,\n", "from 1 to 64"),
    ] {
        refuses(&[(&MATRIX.replace(clean, typed), words)]);
    }
}

#[test]
fn mistakes_in_named_tasks_are_named() {
    for (task, words) in [
        ("name = 'b', cots = 1", "task `b` has no key `cots`; did you mean `cost`?"),
        ("name = 'b', cost = 1, repeats = 2", "did you mean `repeat`?"),
        ("name = 'b'", "needs one of the keys cost, kernel"),
        ("name = 'b', inverse = true", "needs one of the keys cost, kernel"),
        ("cost = 1", "task `#2` needs a key `name`"),
        ("name = 'samples', cost = 1", "has that name twice"),
        ("name = 'b/c', cost = 1", "needs another name"),
        ("name = 'b', cost = nan", "cannot have a cost of NaN"),
        ("name = 'b', cost = 1, flops = 1", "has both `cost` and `flops`"),
        ("name = 'b', cost = 1, repeat = 0", "give a number from 1"),
        ("name = 'b', cost = 1, copies = 1.5", "give a number from 1"),
        ("name = 'b', cost = 1, after = 'sample'", "did you mean `samples`?"),
        ("name = 'b', cost = 1, after = 1", "give a name in quotes"),
        ("name = 'b', kernel = 'conv', size = [8, 8], mask = 'blur'", "the choices are gaussian"),
        (
            "name = 'b', kernel = 'conv', size = [8, 8], mask = [1, 2]",
            "`mask` cannot be [1, 2]; a mask is a square",
        ),
        ("name = 'b', task = []", "`b` lacks a task"),
        (
            "name = 'b', task = [{ name = 'c', kernel = 'ftt' }]",
            "`kernel` cannot be \"ftt\"; the choices are fft",
        ),
        ("name = 'b', kernel = 'fft', op = 'mul'", "has no key `op`"),
        ("name = 'b', kernel = 'fft'", "`b` takes 1 operand(s) but comes after 0"),
        ("name = 'b', kernel = 'fft', points = 48, after = 'samples'", "not whole frames of 48"),
        ("name = 'b', kernel = 'fft', after = { task = 'samples', comm = 1 }", "remove its `comm`"),
        ("name = 'b', kernel = 'matmul', size = [8, 8], after = 'samples'", "three whole numbers"),
        (
            "name = 'b', kernel = 'matmul', size = [8, 8, 4], after = ['samples', 'samples']",
            "but 8x8x4 takes 8 × 8 and 8 × 4",
        ),
        (
            "name = 'b', kernel = 'matmul', dtype = 'i32', size = [8, 8, 8], after = ['samples', 'samples']",
            "takes an array of i32, not 64 × complex64",
        ),
    ] {
        refuses(&[(&format!("task = [{{ name = 'samples', input = 64 }}, {{ {task} }}]"), words)]);
    }
    refuses(&[
        ("", "no tasks"),
        ("[[tasks]]", "did you mean `task`?"),
        ("[[task]]\nname = 'a'\nname = 'b'", "line 3: this is not valid TOML: duplicate key"),
        ("units = ['a', 'a']", "rename the unit \"a\""),
        ("units = []", "1 to 64 units"),
        ("units = 'a'\ntask = { name = 'b', flops = 1 }", "plan it for a board"),
    ]);
}

#[test]
fn bottomless_nesting_is_an_error() {
    refuses(&[
        (&("{\"task\":".repeat(100_000) + "1" + &"}".repeat(100_000)), "recursion limit"),
        (&format!("task = {}", "[".repeat(100_000)), "line 1"),
        (&format!("[{}task]", "task.".repeat(100_000)), "line 1"),
    ]);
}
