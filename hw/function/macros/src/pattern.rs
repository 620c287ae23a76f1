//! Patterns, in `let`, `for`, `match` and a function's arguments.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprLit, Lit, Pat, RangeLimits, Result, parse_quote};

use crate::body::{Body, NO_REFERENCES, is_capitalised};
use crate::refuse;

impl Body {
    /// The tree of a pattern. Its variables are in scope from here on.
    pub fn pattern(&mut self, pattern: &Pat) -> Result<TokenStream> {
        let tree = match pattern {
            Pat::Type(typed) => return self.pattern(&typed.pat),
            Pat::Paren(inner) => return self.pattern(&inner.pat),
            Pat::Wild(_) => quote!(Any),
            Pat::Ident(binding) if binding.by_ref.is_some() => {
                return refuse(binding, NO_REFERENCES);
            }
            Pat::Ident(constant) if self.is_matching && is_capitalised(&constant.ident) => {
                self.equals(parse_quote!(#constant))
            }
            Pat::Ident(binding) => {
                let name = self.declare(&binding.ident);
                let inner =
                    binding.subpat.as_ref().map(|(_, inner)| self.pattern(inner)).transpose()?;
                let inner = inner.unwrap_or_else(|| quote!(__kernel::Pattern::Any));
                quote!(Bind(#name, &#inner))
            }
            Pat::Lit(literal) => self.equals(Expr::Lit(literal.clone())),
            Pat::Path(constant) => self.equals(Expr::Path(constant.clone())),
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { "<=" } else { "<" };
                let ends = [(">=", &range.start), (below, &range.end)].into_iter();
                let tests: Vec<_> =
                    ends.filter_map(|(test, end)| Some(self.test(test, end.as_deref()?))).collect();
                quote!(Compare(&[#(#tests),*]))
            }
            Pat::Tuple(tuple) => self.numbered(&tuple.elems)?,
            Pat::TupleStruct(tuple) => self.numbered(&tuple.elems)?,
            Pat::Slice(array) => self.numbered(&array.elems)?,
            Pat::Struct(record) => self.fields(
                record.fields.iter().map(|it| (it.member.to_token_stream().to_string(), &*it.pat)),
            )?,
            Pat::Or(cases) => {
                let declared = self.variables.len();
                let trees: Vec<_> =
                    cases.cases.iter().map(|it| self.pattern(it)).collect::<Result<_>>()?;
                if self.variables.len() > declared {
                    return refuse(
                        cases,
                        "alternatives cannot bind variables here; give each its own arm",
                    );
                }
                quote!(Either(&[#(#trees),*]))
            }
            Pat::Reference(_) => return refuse(pattern, NO_REFERENCES),
            Pat::Rest(_) => return refuse(pattern, "write `_` for each part that is left out"),
            _ => return refuse(pattern, "hardware has no such pattern; test the value with `if`"),
        };
        Ok(quote!(__kernel::Pattern::#tree))
    }

    fn equals(&mut self, constant: Expr) -> TokenStream {
        let test = self.test("==", &constant);
        quote!(Compare(&[#test]))
    }

    fn test(&mut self, operator: &str, bound: &Expr) -> TokenStream {
        // A pattern cannot hold a variable, so inference does not reach its literals. They take the
        // widest type instead, and the tracer compares values of any two integer types.
        let bound = self.constant(&mut match bound {
            Expr::Lit(ExprLit { lit: Lit::Float(_), .. }) => parse_quote!(#bound as f32),
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. })
                if number.base10_parse::<i64>().is_ok() =>
            {
                parse_quote!(#bound as i64)
            }
            Expr::Lit(ExprLit { lit: Lit::Int(_), .. }) => parse_quote!(#bound as u64),
            _ => bound.clone(),
        });
        quote!((#operator, #bound))
    }

    fn numbered<'a>(&mut self, parts: impl IntoIterator<Item = &'a Pat>) -> Result<TokenStream> {
        self.fields(parts.into_iter().enumerate().map(|(number, part)| (number.to_string(), part)))
    }

    fn fields<'a>(
        &mut self,
        fields: impl Iterator<Item = (String, &'a Pat)>,
    ) -> Result<TokenStream> {
        let fields =
            fields.map(|(name, field)| self.pattern(field).map(|tree| quote!((#name, #tree))));
        let fields: Vec<_> = fields.collect::<Result<_>>()?;
        Ok(quote!(Fields(&[#(#fields),*])))
    }
}
