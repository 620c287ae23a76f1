//! A function's form and the roles of its arguments, and the constant that carries them.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Ident, Pat, PatType, Result, ReturnType, Signature, Type};

use crate::function::arguments;
use crate::refuse;

const FORMS: [&str; 6] = ["map", "window", "fold", "sum", "max", "argmax"];
const MARKERS: [&str; 3] = ["param", "row", "column"];
const MOST_INPUTS: usize = 2;

/// Removes our attributes from each argument, and gives them.
pub fn take_markers(sig: &mut Signature) -> Vec<Vec<Attribute>> {
    let is_marker = |it: &mut Attribute| MARKERS.iter().any(|marker| it.path().is_ident(marker));
    let take = |argument: &mut FnArg| match argument {
        FnArg::Typed(typed) => typed.attrs.extract_if(.., is_marker).collect(),
        FnArg::Receiver(_) => Vec::new(),
    };
    sig.inputs.iter_mut().map(take).collect()
}

/// Errors point at the type, while names resolve as ours do even if it came through `macro_rules!`.
fn located_at(ty: &Type) -> Span {
    Span::call_site().located_at(ty.span())
}

pub struct Interface<'a> {
    form: Ident,
    function: &'a Ident,
    returns: &'a Type,
    inputs: Vec<(String, &'a Type)>,
    parameters: Vec<(String, &'a Type)>,
    /// For each argument, its `Role`, and its value in the CPU's loop.
    arguments: Vec<(TokenStream, TokenStream)>,
}

impl<'a> Interface<'a> {
    pub fn new(form: Ident, sig: &'a Signature, markers: &[Vec<Attribute>]) -> Result<Self> {
        if !FORMS.iter().any(|known| form == known) {
            return refuse(
                form,
                format!("the forms are `{}`; a helper has none", FORMS.join("`, `")),
            );
        }
        let ReturnType::Type(_, returns) = &sig.output else { unreachable!("checked before") };
        let (inputs, parameters, arguments_so_far) = Default::default();
        let mut this = Self {
            form,
            function: &sig.ident,
            returns,
            inputs,
            parameters,
            arguments: arguments_so_far,
        };
        for (argument, markers) in arguments(sig).zip(markers) {
            let argument = this.argument(argument, markers)?;
            this.arguments.push(argument);
        }
        if this.inputs.is_empty() {
            let fix = if this.form == "fold" { "after its state" } else { "without `#[param]`" };
            return refuse(
                &sig.ident,
                format!("this function reads no array; give it an argument {fix}"),
            );
        }
        Ok(this)
    }

    fn argument(
        &mut self,
        argument: &'a PatType,
        markers: &[Attribute],
    ) -> Result<(TokenStream, TokenStream)> {
        let (ty, span) = (&*argument.ty, located_at(&argument.ty));
        let name = match &*argument.pat {
            Pat::Ident(binding) => binding.ident.unraw().to_string(),
            _ => format!("argument{}", self.arguments.len() + 1),
        };
        let is_state = self.form == "fold" && self.arguments.is_empty();
        Ok(match markers {
            [] if is_state => (quote!(State), quote!(__state)),
            [marker, ..] if is_state => {
                return refuse(
                    marker,
                    "a fold's first argument is its state; put this one after it",
                );
            }
            [] if self.inputs.len() == MOST_INPUTS => {
                return refuse(
                    argument,
                    "a kernel function reads at most two arrays; mark this `#[param]` if it is the same for a whole job",
                );
            }
            [] if self.form != "window" && matches!(ty, Type::Array(_)) => {
                return refuse(
                    ty,
                    "only `#[kernel(window)]` takes several elements at once; use that form, or mark this `#[param]`",
                );
            }
            [] => {
                let number = self.inputs.len();
                self.inputs.push((name, ty));
                let input = format_ident!("__input{number}");
                (
                    quote!(Input(#number)),
                    quote_spanned!(span=> <#ty as __kernel::cpu::Operand>::gather(&#input, __at)),
                )
            }
            [marker] if marker.path().is_ident("param") => {
                let number = self.parameters.len();
                self.parameters.push((name, ty));
                let parameter = format_ident!("__parameter{number}");
                (quote!(Parameter(#number)), quote!(#parameter))
            }
            [_] if !matches!(ty, Type::Path(path) if path.path.is_ident("u32")) => {
                return refuse(ty, "a position is a `u32`");
            }
            [marker] if marker.path().is_ident("row") => (quote!(Row), quote!(__at.row as u32)),
            [_] => (quote!(Column), quote!(__at.column as u32)),
            [_, second, ..] => return refuse(second, "an argument has one role; remove this"),
        })
    }

    /// The type and the value of the function's constant.
    pub fn constant(&self, source: &TokenStream) -> (TokenStream, TokenStream) {
        let (output, signature, compute) = (self.output(), self.signature(), self.compute());
        let elements = self
            .inputs
            .iter()
            .map(|(_, ty)| quote_spanned!(ty.span()=> <#ty as __kernel::cpu::Operand>::Element));
        let parameters = self.parameters.iter().map(|(_, ty)| ty);
        let value = quote! {
            __kernel::Function {
                source: #source,
                definition: || {
                    static __DEFINITION: __kernel::Definition = __kernel::Definition::new(|| #signature, #compute);
                    &__DEFINITION
                },
                types: ::std::marker::PhantomData,
            }
        };
        (quote!(__kernel::Function<(#(#elements,)*), (#(#parameters,)*), #output>), value)
    }

    /// A fold whose state is a tuple gives its first member.
    fn kept_member(&self) -> Option<&Type> {
        match self.returns {
            Type::Tuple(state) if self.form == "fold" => state.elems.first(),
            _ => None,
        }
    }

    fn output(&self) -> TokenStream {
        let element = self.kept_member().unwrap_or(self.returns);
        if self.form == "argmax" { quote!(i32) } else { quote!(#element) }
    }

    fn signature(&self) -> TokenStream {
        let form = match self.form.to_string().as_str() {
            "fold" => quote!(Fold),
            "sum" => quote!(Sum),
            "max" => quote!(Max),
            "argmax" => quote!(Argmax),
            _ => quote!(Map),
        };
        let constructor = if self.form == "window" { quote!(of) } else { quote!(element) };
        let inputs = self
            .inputs
            .iter()
            .map(|(name, ty)| quote!(__kernel::Input::#constructor::<#ty>(#name)));
        let parameters = self.parameters.iter().map(|(name, ty)| {
            quote!(__kernel::Parameter { name: #name, ty: <#ty as __kernel::Data>::ty() })
        });
        let roles = self.arguments.iter().map(|(role, _)| role);
        let (returns, output) = (self.returns, self.output());
        quote! {
            __kernel::Signature {
                form: __kernel::Form::#form,
                roles: &[#(__kernel::Role::#roles),*],
                inputs: vec![#(#inputs),*],
                parameters: vec![#(#parameters),*],
                returns: <#returns as __kernel::Data>::ty(),
                output: <#output as __kernel::Data>::ty(),
                output_dtype: <#output as __kernel::Typed>::DTYPE,
            }
        }
    }

    /// The CPU kernel, in which rustc can inline the function.
    fn compute(&self) -> TokenStream {
        let inputs = (0..self.inputs.len()).map(|number| {
            let input = format_ident!("__input{number}");
            quote!(let #input = __call.input(#number);)
        });
        let parameters = self.parameters.iter().enumerate().map(|(number, (_, ty))| {
            let parameter = format_ident!("__parameter{number}");
            quote!(let #parameter = <#ty as __kernel::Data>::read(&mut __leaves);)
        });
        let (function, returns, span) = (self.function, self.returns, located_at(self.returns));
        let values = self.arguments.iter().map(|(_, value)| value);
        let call = quote!(#function(#(#values),*));
        let member = self.kept_member().map(|_| quote!(.0));
        let run = match self.form.to_string().as_str() {
            "fold" => {
                quote_spanned!(span=> fold(__call.shape, __output, |__state, __at| #call, |__state: #returns| __state #member))
            }
            "window" => quote_spanned!(span=> map(__call.shape, __output, |__at| #call)),
            form => {
                let form = Ident::new(form, span);
                quote_spanned!(span=> #form(__call.shape, __output, |__at| #call))
            }
        };
        quote_spanned! {span=>
            |__call, __output| {
                let mut __leaves = __call.parameters.iter().copied();
                #(#inputs)*
                #(#parameters)*
                __kernel::cpu::#run
            }
        }
    }
}
