//! Tiles and variants are taken only where they shorten the plan.

use ferrogate_plan::{Algorithm, Choice, Planner};

use crate::{QUICK, plan, refuses, try_plan};

#[track_caller]
fn chooses(tasks: &str, makespan: f64, choices: &[Choice]) {
    let plan = plan(&format!("units = ['p1', 'p2', 'p3', 'p4']\ntask = [{tasks}]"));
    assert_eq!((plan.makespan, &plan.choices[..]), (makespan, choices), "{tasks}");
}

fn tiles(path: &str, count: usize) -> Choice {
    Choice::Tiles(path.into(), count)
}

#[test]
fn a_task_is_tiled_only_where_that_pays() {
    chooses("{ name = 'a', cost = 40, tiles = 16, tile_cost = 1 }", 11.0, &[tiles("a", 4)]);
    chooses("{ name = 'a', cost = 40, tiles = 16, tile_cost = 30 }", 40.0, &[]);
    chooses("{ name = 'a', cost = 40, tiles = 4, copies = 4 }", 40.0, &[]);
    chooses("{ name = 'a', cost = 40, tiles = 4, together = true }", 40.0, &[]);
    chooses("{ name = 'a', cost = 40, tiles = 4 }, { name = 'b', cost = 40 }", 40.0, &[]);
    let one_of_two = "{ name = 'a', cost = 60, tiles = 3 }, { name = 'b', cost = 20, tiles = 3 }";
    chooses(one_of_two, 20.0, &[tiles("a", 3)]);
    // Neither split gains anything alone.
    let both = [tiles("a[1]", 2), tiles("a[2]", 2)];
    chooses("{ name = 'a', cost = 40, tiles = 2, copies = 2 }", 20.0, &both);
}

#[test]
fn the_rounding_of_costs_earns_no_more_tiles() {
    let plan = plan(
        "task = [
            { name = 'x', input = 490_000 },
            { name = 'y', kernel = 'fft', points = 7000, tiles = 8, after = 'x' },
        ]",
    );
    assert_eq!(plan.choices, [tiles("y", 2)]);
}

#[test]
fn a_tile_waits_for_all_of_a_result_unless_it_is_tilewise() {
    let chain = |link: &str| {
        format!(
            "{{ name = 'a', cost = 40, tiles = 4, comm = 400 }},
            {{ name = 'b', cost = 40, tiles = 4, after = [{{ task = 'a', {link} }}] }}"
        )
    };
    chooses(&chain("tilewise = true"), 20.0, &[tiles("a", 4), tiles("b", 4)]);
    chooses(&chain("tilewise = false"), 80.0, &[]);
    chooses(&chain("comm = 8"), 22.0, &[tiles("a", 4), tiles("b", 4)]);
}

#[test]
fn a_variant_is_taken_only_where_that_pays() {
    let fft = |copies: usize| {
        format!(
            "{{ name = 'fft', copies = {copies}, variant = [
                {{ name = 'one', cost = 100 }},
                {{ name = 'two', task = [
                    {{ name = 'half', cost = 45, copies = 2 }},
                    {{ name = 'join', cost = 20, after = 'half' }},
                ] }},
            ] }}"
        )
    };
    chooses(&fft(1), 65.0, &[Choice::Variant("fft".into(), "two".into())]);
    chooses(&fft(4), 100.0, &[]);
}

#[test]
fn an_fft_too_long_for_its_unit_is_halved_but_only_by_best() {
    let text = include_str!("../../graphs/long-fft.toml");
    let (best, heft) =
        (plan(text), try_plan(Planner { algorithm: Algorithm::Heft, ..QUICK }, text).unwrap());
    assert_eq!(best.choices, [Choice::Variant("spectrum".into(), "halves".into())]);
    assert!(heft.choices.is_empty() && best.makespan < 0.7 * heft.makespan);
}

#[test]
fn a_variant_must_be_sound_even_if_it_would_lose() {
    let with = |variant: &str| {
        format!(
            "task = [{{ name = 'x', input = 64 }}, {{ name = 'y', after = 'x', variant = [
                {{ name = 'a', kernel = 'fft' }}, {{ name = 'b', {variant} }}] }}]"
        )
    };
    refuses(&[
        (&with("kernel = 'even'"), "`y` has variants whose results differ"),
        (&with("kernel = 'fft', on = 'zip'"), "`y/b` may use only zip1"),
        (&with("kernel = 'fft', after = 'a'"), "`y/b` comes after \"a\", which is not in"),
    ]);
}
