//! A design's machine code together with the state that it runs on.

#![expect(unsafe_code, reason = "calls and frees generated code")]

use cranelift_codegen::ir::AbiParam;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleError, default_libcall_names};
use ferrogate_hdl::netlist::Netlist;

use super::codegen;
use super::layout::Layout;
use super::schedule::Step;

type Function = unsafe extern "C" fn(state: *mut u8);

/// Gives its memory back when dropped, which a bare `JITModule` does not.
struct Code(Option<JITModule>);

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: the only pointers into this code are in the `Machine` that owns it.
            unsafe { module.free_memory() }
        }
    }
}

pub struct Machine<const FUNCTIONS: usize> {
    state: Box<[u8]>,
    port_masks: Vec<u64>,
    functions: [Function; FUNCTIONS],
    _code: Code,
}

impl<const FUNCTIONS: usize> Machine<FUNCTIONS> {
    /// Compiles one function for each list of steps.
    pub fn compile(
        netlist: &Netlist,
        layout: &mut Layout,
        programs: [Vec<Step>; FUNCTIONS],
    ) -> Result<Self, Box<ModuleError>> {
        // The graph is already simplified, and Cranelift's optimiser would undo the schedule.
        let flags = [("opt_level", "none"), ("enable_verifier", "false")];
        let mut code = Code(None);
        let builder = JITBuilder::with_flags(&flags, default_libcall_names())?;
        let module = code.0.insert(JITModule::new(builder));
        let ids = programs.iter().map(|steps| define(module, netlist, layout, steps));
        let ids = ids.collect::<Result<Vec<_>, _>>()?;
        module.finalize_definitions()?;
        let functions = std::array::from_fn(|index| {
            let address = module.get_finalized_function(ids[index]);
            // SAFETY: `define` gave the function this signature, in the host's C convention.
            unsafe { std::mem::transmute::<*const u8, Function>(address) }
        });
        let (state, port_masks) = (layout.initial_state(netlist), layout.port_masks.clone());
        Ok(Self { state, port_masks, functions, _code: code })
    }

    #[inline]
    pub fn run(&mut self, function: usize) {
        // SAFETY: the code touches only slots of the layout that sized `state`, and memories at
        // addresses exactly as wide as their depths need. No value exceeds its width, because every
        // operation wraps and `set_port`, the only other way into the state, masks.
        unsafe { self.functions[function](self.state.as_mut_ptr()) }
    }

    #[inline]
    pub fn state(&self) -> &[u8] {
        &self.state
    }

    #[inline]
    pub fn port(&self, port: usize) -> u64 {
        u64::from_le_bytes(self.state.as_chunks().0[port])
    }

    #[inline]
    pub fn set_port(&mut self, port: usize, value: u64) {
        self.state.as_chunks_mut().0[port] = (value & self.port_masks[port]).to_le_bytes();
    }
}

fn define(
    module: &mut JITModule,
    netlist: &Netlist,
    layout: &mut Layout,
    steps: &[Step],
) -> Result<FuncId, Box<ModuleError>> {
    let target = module.target_config();
    let mut context = module.make_context();
    context.func.signature.params.push(AbiParam::new(target.pointer_type()));
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    codegen::generate(&mut builder, &netlist.graph, layout, steps);
    builder.finalize(target);
    let id = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(id, &mut context)?;
    Ok(id)
}
