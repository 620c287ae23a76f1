//! Says in rust-hdl's smaller language what a kernel's author wrote.

use std::collections::BTreeSet;

use proc_macro2::Span;
use quote::format_ident;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprIndex, ExprMethodCall, ExprPath, Ident, ItemFn, Stmt, parse_quote};

pub fn kernel(mut kernel: ItemFn) -> ItemFn {
    block(&mut kernel.block, None);
    // rust-hdl keeps an index as text, in which only loop variables have values. So each constant
    // gets a loop that runs once, whose variable elaboration finds by that prefix.
    let mut constants = ConstantsInIndices::default();
    constants.visit_block(&kernel.block);
    for constant in constants.found {
        let (variable, body) =
            (format_ident!("_const_{constant}", span = Span::call_site()), &kernel.block);
        kernel.block = parse_quote!({ for #variable in #constant..(#constant + 1) #body });
    }
    kernel
}

/// If there is a `target`, the block's value is assigned to it.
fn block(block: &mut Block, target: Option<&Expr>) {
    let last = block.stmts.len().saturating_sub(1);
    for (position, item) in block.stmts.iter_mut().enumerate() {
        if let Stmt::Expr(expression, _) = item {
            statement(expression, target.filter(|_| position == last));
        }
    }
}

fn statement(expression: &mut Expr, target: Option<&Expr>) {
    match expression {
        Expr::Block(inner) => block(&mut inner.block, target),
        Expr::If(branch) => {
            block(&mut branch.then_branch, target);
            branch.else_branch.iter_mut().for_each(|(_, otherwise)| statement(otherwise, target));
        }
        Expr::Match(selection) => {
            selection.arms.iter_mut().for_each(|arm| statement(&mut arm.body, target));
        }
        Expr::ForLoop(repeat) => {
            // rust-hdl appends `.into()` to each bound, which would bind to its last operand.
            if let Expr::Range(range) = &mut *repeat.expr {
                for bound in [&mut range.start, &mut range.end].into_iter().flatten() {
                    **bound = parse_quote!((#bound));
                }
            }
            block(&mut repeat.body, None);
        }
        // `x = if c { a } else { b }` becomes `if c { x = a } else { x = b }`.
        Expr::Assign(assignment) if matches!(*assignment.right, Expr::If(_) | Expr::Match(_)) => {
            let mut choice = (*assignment.right).clone();
            statement(&mut choice, Some(&assignment.left));
            *expression = choice;
        }
        value => {
            if let Some(target) = target {
                *value = parse_quote!(#target = #value);
            }
        }
    }
}

/// The names in capitals that stand in an array's index or a bit's position.
#[derive(Default)]
struct ConstantsInIndices {
    found: BTreeSet<Ident>,
    is_inside: bool,
}

impl ConstantsInIndices {
    fn visit_position(&mut self, position: &Expr) {
        let outer = std::mem::replace(&mut self.is_inside, true);
        self.visit_expr(position);
        self.is_inside = outer;
    }
}

impl Visit<'_> for ConstantsInIndices {
    fn visit_expr_index(&mut self, index: &ExprIndex) {
        self.visit_expr(&index.expr);
        self.visit_position(&index.index);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        if call.method == "get_bit" || call.method == "get_bits" {
            call.args.iter().for_each(|position| self.visit_position(position));
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_path(&mut self, path: &ExprPath) {
        let is_constant = |name: &&Ident| !name.to_string().contains(char::is_lowercase);
        let name = path.path.get_ident().filter(is_constant).filter(|_| self.is_inside);
        self.found.extend(name.cloned());
    }
}
